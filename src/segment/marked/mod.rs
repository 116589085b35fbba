//! Draws structures from what is marked in the scan itself: boxes, slices, strokes and clicks.

mod correct;
mod marks;

use glam::Vec3A;

use self::marks::marks;
use super::clues::MarkedCrops;
use super::doubt::suspicion;
use super::formulas::{expected_dice, sigmoid};
use super::masks::{claims, without_strays};
use super::{Appraisal, Confidence, Layer, Prediction, Progress, Stage};
use crate::annotation::{Annotation, Prompt};
use crate::network::{CROP, DeviceError, Refiner};
use crate::random::Random;
use crate::volume::{Bounds, Field, Grid, Image, indices, point};

/// A click is read twice: as a point in a small box, and as a ball in a large one, which reaches past a vessel
/// that the click may have hit. Each is the box's side and the ball's radius, as shares of the scan's side.
const READINGS: [(f32, f32); 2] = [(0.2, 0.0), (0.5, 0.04)];
/// The merit that a reading gains by being e times as large.
const SIZE_MERIT: f32 = 0.03;
/// How often a click's box is fitted to what was drawn in it.
const REFITS: usize = 2;
/// The share of a first drawing that remains in the second.
const KEPT: f32 = 0.3;

pub struct Marked<'a> {
    pub refiner: &'a Refiner,
    pub scan: &'a Image,
}

/// One piece of a structure: its marks, and the box around it if there is one.
#[derive(Clone, Copy)]
struct Piece<'a> {
    prompt: &'a Prompt,
    within: Option<&'a Grid>,
}

impl Marked<'_> {
    /// Draws every prompt. Small structures go first, so that one which lies in another's box is not taken for it.
    pub async fn complete(&self, annotation: &Annotation, progress: Progress<'_>) -> Result<Prediction, DeviceError> {
        let prompts: Vec<Prompt> = annotation.prompts.iter().map(|prompt| with_rivals(prompt, annotation)).collect();
        let mut pieces: Vec<Piece> = Vec::new();
        for prompt in &prompts {
            pieces.extend(prompt.boxes.iter().map(|within| Piece { prompt, within: Some(within) }));
            pieces.extend(prompt.boxes.is_empty().then_some(Piece { prompt, within: None }));
        }
        pieces.sort_by_cached_key(|&piece| self.known_bounds(piece).size().element_product() as u64);

        let mut drawings: Vec<Option<Image>> = vec![None; pieces.len()];
        for (step, number) in (0..pieces.len()).chain(0..pieces.len()).enumerate() {
            progress(Stage::Completing, step as f32 / (2 * pieces.len()) as f32);
            let (piece, label) = (pieces[number], pieces[number].prompt.label);
            let drawn = pieces
                .iter()
                .zip(&drawings)
                .filter(|(other, _)| other.prompt.label != label)
                .flat_map(|(_, mask)| mask);
            let others: Vec<&Image> = annotation.structures.iter().map(|whole| &whole.mask).chain(drawn).collect();
            let wall =
                || pieces.iter().zip(&drawings).find_map(|(&inner, mask)| self.wall(piece, inner, mask.as_ref()?));
            drawings[number] = Some(match &drawings[number].clone().or_else(wall) {
                None => self.find(piece, &others).await?,
                Some(first) => self.redraw(piece, first, &others).await?,
            });
        }

        let mut prediction = Prediction { obeyed: annotation.prompts.clone(), ..Prediction::default() };
        let mut confidences = Vec::new();
        for prompt in &prompts {
            let own = pieces.iter().zip(&drawings).filter(|(piece, _)| piece.prompt.label == prompt.label);
            let own: Vec<&Image> = own.flat_map(|(_, mask)| mask).collect();
            let sureness = own.iter().map(|mask| expected_dice(&mask.values)).sum::<f32>() / own.len() as f32;
            let confidence = sureness.powf(1.5);
            prediction.layers.extend(own.iter().filter_map(|mask| Layer::trimmed(prompt.label, mask)));
            prediction.doubts.extend(own.iter().filter_map(|mask| suspicion(self.scan, &[mask], &[], confidence)));
            confidences.push(Confidence::new(prompt.label, confidence));
        }
        Ok(Prediction { appraisal: Appraisal { confidences, unlike_examples: false }, ..prediction })
    }

    /// Draws the structure that a few clicks deep within a rough mask lie in. `None` if the mask is empty.
    pub async fn draw_from_core(&self, mask: &Image, others: &[&Image]) -> Result<Option<Image>, DeviceError> {
        let Some(bounds) = self.room_for(mask, Bounds::EMPTY) else { return Ok(None) };
        let depths = mask.values.zip(&mask.values.blurred(4), |share, around| share * around);
        let (least, random) = (0.9 * depths.max(), &mut Random::new(&[]));
        let core: Vec<_> =
            depths.entries().filter(|&(_, depth)| depth >= least).map(|(at, _)| mask.grid.world(point(at))).collect();
        let prompt = Prompt { inside: (0..6).map(|_| *random.pick(&core)).collect(), ..Prompt::default() };
        Ok(Some(self.draw(Piece { prompt: &prompt, within: None }, bounds, None, others, 0).await?))
    }

    /// The box around a piece's marks, in the scan's voxels.
    fn known_bounds(&self, piece: Piece) -> Bounds {
        let to_voxels = self.scan.grid.to_world.inverse();
        let marked =
            || Bounds::of(piece.prompt.marked().map(|at| to_voxels.transform_point3(at).as_vec3a())).padded([0.5; 3]);
        piece.within.map_or_else(marked, |within| within.bounds_in(&self.scan.grid))
    }

    /// If one box lies closely around another, its structure is a wall around the other's, which gives a first drawing.
    fn wall(&self, outer: Piece, inner: Piece, cavity: &Image) -> Option<Image> {
        let [around, within] = [outer.within?, inner.within?].map(|one| one.bounds_in(&self.scan.grid));
        let room = around.padded(0.1 * around.size() + 0.5);
        let nested = room.contains(within.min) && room.contains(within.max) && outer.prompt.label != inner.prompt.label;
        (nested && (within.size() / around.size()).element_product() > 0.25).then(|| {
            let grid = self.scan.grid.spanning(around.padded(0.11 * around.size() + 0.5), CROP);
            let whole =
                cavity.resampled_or_zero(&self.scan.grid.spanning(within.padded(0.11 * within.size() + 0.5), CROP));
            Image::new(
                grid,
                whole.values.zip(&cavity.resampled_or_zero(&grid).values, |whole, cavity| whole * (1.0 - cavity)),
            )
        })
    }

    /// A first drawing, in a box that is guessed from the marks.
    async fn find(&self, piece: Piece<'_>, others: &[&Image]) -> Result<Image, DeviceError> {
        let (known, spacing) = (self.known_bounds(piece), self.scan.grid.spacing().as_vec3a());
        if piece.within.is_some() {
            return self.draw(piece, known.padded(0.11 * known.size() + 0.5), None, others, 0).await;
        }
        if piece.prompt.slices.is_empty() {
            return self.grow(piece.prompt, known, others).await;
        }
        let mut guess = known;
        for axis in 0..3 {
            let normal = |(mask, across): &&(Image, usize)| {
                mask.grid.map_to(&self.scan.grid).matrix3.col(*across)[axis].abs() > 1e-3
            };
            let count = piece.prompt.slices.iter().filter(normal).count();
            let width =
                ((known.size() * spacing).element_product() / (known.size() * spacing)[axis]).sqrt() / spacing[axis];
            // The structure goes on beyond the outer slices, by about half of a gap.
            let beyond = match count {
                _ if count < piece.prompt.slices.len() => 0.0,
                1 => 0.55 * width,
                _ => f32::max(known.size()[axis] / (count - 1) as f32 / 2.0, (0.5 * width - known.size()[axis]) / 2.0),
            };
            guess = guess.padded(Vec3A::AXES[axis] * beyond);
        }
        self.draw(piece, guess.with_surroundings(), None, others, 0).await
    }

    /// A click says nothing of size, so it is looked at from near and from far.
    async fn grow(&self, prompt: &Prompt, known: Bounds, others: &[&Image]) -> Result<Image, DeviceError> {
        let spacing = self.scan.grid.spacing().as_vec3a();
        let body = self.scan.grid.extent().element_product().cbrt() as f32;
        let mut best: Option<(f32, Image)> = None;
        for (side, ball) in READINGS {
            let steps = indices([3; 3])
                .map(|index| (point(index) - 1.0).normalize_or_zero().as_dvec3() * f64::from(ball * body));
            let inside = prompt.inside.iter().flat_map(|&at| steps.clone().map(move |step| at + step)).collect();
            let wide = Prompt { inside, ..prompt.clone() };
            let piece = Piece { prompt: &wide, within: None };
            let mut drawing = self.draw(piece, known.padded(side * body / 2.0 / spacing), None, others, 0).await?;
            for turn in 1..=REFITS {
                let Some(bounds) = self.room_for(&drawing, known) else { break };
                drawing = self.draw(piece, bounds, None, others, turn).await?;
            }
            let merit = expected_dice(&drawing.values) + SIZE_MERIT * (drawing.mass() as f32 + 1.0).ln();
            best = best.filter(|(other, _)| *other >= merit).or(Some((merit, drawing)));
        }
        Ok(best.expect("there are readings").1)
    }

    /// A drawing once more, in a box that fits it, averaged with the first where the box was right already.
    async fn redraw(&self, piece: Piece<'_>, first: &Image, others: &[&Image]) -> Result<Image, DeviceError> {
        let known = self.known_bounds(piece);
        let bounds = if piece.within.is_some() {
            Some(first.grid.bounds_in(&self.scan.grid))
        } else {
            self.room_for(first, known)
        };
        let Some(bounds) = bounds else { return Ok(first.clone()) };
        let again = self.draw(piece, bounds, Some(first), others, 4).await?;
        let (earlier, seen) = (first.resampled_or_zero(&again.grid).values, first.coverage(&again.grid));
        let mean = Field::from_fn(CROP, |at| again.values[at] + KEPT * seen[at] * (earlier[at] - again.values[at]));
        Ok(Image::new(again.grid, mean))
    }

    /// The box for a drawing and its marks, with more room wherever the drawing met the side of its own box.
    fn room_for(&self, drawing: &Image, known: Bounds) -> Option<Bounds> {
        let found = Some(drawing.values.bounds_where(|share| share > 0.5)).filter(|found| !found.is_empty())?;
        let more = |cramped| Vec3A::select(cramped, 0.3 * found.size(), Vec3A::ZERO) + 0.5;
        let corners =
            [found.min - more(found.min.cmple(Vec3A::ONE)), found.max + more(found.max.cmpge(point(CROP) - 2.0))];
        let map = drawing.grid.map_to(&self.scan.grid);
        Some(Bounds::of(corners.map(|corner| map.transform_point3a(corner))).union(known).with_surroundings())
    }

    /// The refiner's probability in a box of the scan. Each `turn` is mirrored another way, so that errors differ.
    async fn draw(
        &self,
        piece: Piece<'_>,
        bounds: Bounds,
        draft: Option<&Image>,
        others: &[&Image],
        turn: usize,
    ) -> Result<Image, DeviceError> {
        let grid = self.scan.grid.spanning(bounds, CROP);
        let sharp = |shares: Field<f32>| shares.map(|share| f32::from(share > 0.5)).blurred(1);
        let draft = draft.map(|draft| sharp(draft.resampled_or_zero(&grid).values)).filter(|draft| draft.max() > 0.3);
        let crops = MarkedCrops {
            scan: self.scan.resampled(&grid).values,
            marks: marks(piece.prompt, piece.within, &grid),
            others: sharp(claims(others, &grid)),
            draft,
        };
        let mirroring = [0, 1, 2].map(|axis| turn >> axis & 1 == 1);
        let log_odds = self.refiner.log_odds(crops.clues().flipped(mirroring)).await?.flipped(mirroring);
        let (in_scan, marks) = (self.scan.coverage(&grid), &crops.marks);
        let allowed = |at| in_scan[at] * (1.0 - marks.outside[at]);
        let probability = Field::from_fn(CROP, |at| sigmoid(log_odds[at]).max(marks.inside[at]) * allowed(at));
        // A piece that holds a mark is no stray.
        let anchor =
            Field::from_fn(CROP, |at| 300.0 * marks.inside[at] + crops.draft.as_ref().map_or(0.0, |draft| draft[at]));
        Ok(Image::new(grid, without_strays(&probability, &anchor)))
    }
}

/// A prompt with the strokes of every other structure as its outside.
fn with_rivals(prompt: &Prompt, annotation: &Annotation) -> Prompt {
    let rivals = annotation.prompts.iter().filter(|other| other.label != prompt.label).flat_map(|other| &other.inside);
    Prompt { outside: prompt.outside.iter().chain(rivals).copied().collect(), ..prompt.clone() }
}
