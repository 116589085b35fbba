//! Draws structures from what is marked in the scan itself: boxes, slices, strokes and clicks.

mod complete;
mod correct;
mod find;
mod marks;

use glam::Vec3A;

use self::marks::marks;
use super::clues::MarkedCrops;
use super::formulas::sigmoid;
use super::masks::{claims, without_strays};
use crate::annotation::Prompt;
use crate::network::{Answer, CROP, DeviceError, Refiner};
use crate::random::Random;
use crate::volume::{Bounds, Field, Grid, Image, point};

/// The share of a first drawing that remains in the second.
const KEPT: f32 = 0.3;
/// A structure fills at least this share of a box around it, unless that takes more than this boost to its log-odds.
const LEAST_FILL: f32 = 0.15;
const MOST_BOOST: f32 = 2.0;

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

struct Drawn {
    probability: Image,
    /// See [`Answer::verdict`].
    verdict: f32,
}

impl Marked<'_> {
    /// Draws the structure that a few clicks deep within a rough mask lie in. `None` if the mask is empty.
    pub async fn draw_from_core(&self, mask: &Image, others: &[&Image]) -> Result<Option<Image>, DeviceError> {
        let Some(bounds) = self.room_for(mask, Bounds::EMPTY) else { return Ok(None) };
        let depths = mask.values.zip(&mask.values.blurred(4), |share, around| share * around);
        let (least, random) = (0.9 * depths.max(), &mut Random::new(&[]));
        let core: Vec<_> =
            depths.entries().filter(|&(_, depth)| depth >= least).map(|(at, _)| mask.grid.world(point(at))).collect();
        let prompt = Prompt { inside: (0..6).map(|_| *random.pick(&core)).collect(), ..Prompt::default() };
        Ok(Some(self.draw(Piece { prompt: &prompt, within: None }, bounds, None, others, 0).await?.probability))
    }

    /// The box around a piece's marks, in the scan's voxels.
    fn known_bounds(&self, piece: Piece) -> Bounds {
        let to_voxels = self.scan.grid.to_world.inverse();
        let marked =
            || Bounds::of(piece.prompt.marked().map(|at| to_voxels.transform_point3(at).as_vec3a())).padded([0.5; 3]);
        piece.within.map_or_else(marked, |within| within.bounds_in(&self.scan.grid))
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
        let again = self.draw(piece, bounds, Some(first), others, 4).await?.probability;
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
    ) -> Result<Drawn, DeviceError> {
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
        let Answer { log_odds, verdict } = self.refiner.answer(crops.clues(), mirroring).await?;
        let (in_scan, marks) = (self.scan.coverage(&grid), &crops.marks);
        let boost = piece.within.map_or(0.0, |_| boost_to_fill(&log_odds, &marks.outside));
        let allowed = |at| in_scan[at] * (1.0 - marks.outside[at]);
        let probability = Field::from_fn(CROP, |at| sigmoid(log_odds[at] + boost).max(marks.inside[at]) * allowed(at));
        // A piece that holds a mark is no stray.
        let anchor =
            Field::from_fn(CROP, |at| 300.0 * marks.inside[at] + crops.draft.as_ref().map_or(0.0, |draft| draft[at]));
        Ok(Drawn { probability: Image::new(grid, without_strays(&probability, &anchor)), verdict })
    }
}

/// A box says that something is there. Without a clear edge, the refiner alone would leave it nearly empty.
fn boost_to_fill(log_odds: &Field<f32>, outside: &Field<f32>) -> f32 {
    let within = log_odds.data.iter().zip(&outside.data).filter(|&(_, &outside)| outside < 0.5);
    let mut lacking: Vec<f32> = within.map(|(odds, _)| -odds).collect();
    if lacking.is_empty() {
        return 0.0;
    }
    let rank = (LEAST_FILL * lacking.len() as f32) as usize;
    lacking.select_nth_unstable_by(rank, f32::total_cmp).1.clamp(0.0, MOST_BOOST)
}
