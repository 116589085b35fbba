//! The default method: align, draw each structure at several places, redraw the likeliest, and blend by merit.

mod drawing;
mod evidence;
mod pieces;

use self::drawing::{Draughtsman, Drawing};
use self::pieces::pieces;
use super::encoded::Encoded;
use super::prediction::{Layer, Prediction};
use super::{Example, Progress, Stage};
use crate::align::{Sought, align};
use crate::network::{DeviceError, Refiner};
use crate::volume::Image;

/// The places that are tried besides the one from the whole alignment, and the drawings that are then redrawn.
const OTHER_PLACES: usize = 2;
const REDRAWN: usize = 2;
/// Each drawing of a piece is mirrored another way, so that their errors differ.
const MIRRORINGS: [[bool; 3]; 5] =
    [[false; 3], [true, false, false], [false, true, false], [false, false, true], [true; 3]];
/// The lead in merit at which one drawing, or one example, counts e times as much as another.
const DRAWING_LEAD: f32 = 0.12;
const EXAMPLE_LEAD: f32 = 0.3;

/// One piece of one example's structure, and its drawings in the scan, best first.
struct Search<'a> {
    label: u16,
    example: usize,
    draughtsman: Draughtsman<'a>,
    drawings: Vec<Drawing>,
}

pub async fn auto(
    refiner: &Refiner,
    encoded: &Encoded,
    examples: &[&Example],
    scan: &Image,
    progress: Progress<'_>,
) -> Result<Prediction, DeviceError> {
    let aligned = |(number, example): (usize, &&Example)| {
        progress(Stage::Aligning, number as f32 / examples.len() as f32);
        let masks = example
            .structures
            .iter()
            .flat_map(|structure| pieces(&structure.mask).into_iter().map(|mask| (structure.label, mask)));
        (align(&example.image, &example.structures, scan), masks.collect::<Vec<_>>())
    };
    let alignments: Vec<_> = examples.iter().enumerate().map(aligned).collect();
    let mut searches = Vec::new();
    for (number, (example, (whole, masks))) in examples.iter().zip(&alignments).enumerate() {
        searches.extend(masks.iter().map(|(label, mask)| {
            let draughtsman = Draughtsman {
                refiner,
                sought: Sought::new(&example.image, mask, scan, whole),
                others: example
                    .structures
                    .iter()
                    .filter(|other| other.label != *label)
                    .map(|other| &other.mask)
                    .collect(),
                example_features: &encoded.example_features[number],
                scan_features: &encoded.scan_features,
            };
            Search { label: *label, example: number, draughtsman, drawings: Vec::new() }
        }));
    }

    let count = searches.len() as f32;
    for (done, search) in searches.iter_mut().enumerate() {
        progress(Stage::Locating, done as f32 / count);
        search.locate().await?;
    }
    let leader = |search: &Search| Some((search.label, search.example, search.drawings.first()?.probability.clone()));
    let leaders: Vec<_> = searches.iter().filter_map(leader).collect();
    for (done, search) in searches.iter_mut().enumerate() {
        progress(Stage::Refining, done as f32 / count);
        let rivals = leaders.iter().filter(|(label, example, _)| *label != search.label && *example == search.example);
        search.redraw(&rivals.map(|(.., mask)| mask).collect::<Vec<_>>()).await?;
    }
    Ok(Prediction { layers: blend(&searches, examples.len()), uncertainty: None })
}

impl Search<'_> {
    /// Draws the piece where the whole alignment puts it, and at the places nearby that resemble it.
    async fn locate(&mut self) -> Result<(), DeviceError> {
        let sought = &self.draughtsman.sought;
        // If the piece lies beyond the scan, whatever resembles it within is something else.
        let Some(expected) = self.draughtsman.draw(sought.whole, MIRRORINGS[0]).await? else { return Ok(()) };
        self.drawings.push(expected);
        for (warp, &mirroring) in sought.resembling_places(OTHER_PLACES).iter().zip(&MIRRORINGS[1..]) {
            self.drawings.extend(self.draughtsman.draw(warp, mirroring).await?);
        }
        self.rank(&[]);
        Ok(())
    }

    /// Aligns the piece to each of its best drawings and draws it again, which lets a partial find grow whole.
    async fn redraw(&mut self, rivals: &[&Image]) -> Result<(), DeviceError> {
        self.rank(rivals);
        self.drawings.truncate(REDRAWN);
        for (drawing, &mirroring) in self.drawings.iter_mut().zip(MIRRORINGS.iter().rev()) {
            if let Some(warp) = self.draughtsman.sought.laid_on(&drawing.probability)
                && let Some(redrawn) = self.draughtsman.draw(&warp, mirroring).await?
            {
                *drawing = redrawn;
            }
        }
        self.rank(rivals);
        Ok(())
    }

    fn rank(&mut self, rivals: &[&Image]) {
        self.drawings.iter_mut().for_each(|drawing| drawing.contest(rivals));
        self.drawings.sort_by(|a, b| b.evidence.merit().total_cmp(&a.evidence.merit()));
    }
}

/// Every drawing as a layer. A piece's drawings share its weight by merit, and so do the examples of a label.
fn blend(searches: &[Search], examples: usize) -> Vec<Layer> {
    let mut layers = Vec::new();
    for search in searches {
        let best_merit = |example: usize| {
            let same = searches.iter().filter(|other| other.label == search.label && other.example == example);
            same.flat_map(|other| other.drawings.first())
                .map(|drawing| drawing.evidence.merit())
                .fold(f32::MIN, f32::max)
        };
        let of_example = shares((0..examples).map(best_merit).collect(), EXAMPLE_LEAD)[search.example];
        let of_drawings =
            shares(search.drawings.iter().map(|drawing| drawing.evidence.merit()).collect(), DRAWING_LEAD);
        for (Drawing { probability, .. }, share) in search.drawings.iter().zip(of_drawings) {
            let weighted = Image::new(probability.grid, probability.values.map(|value| value * share * of_example));
            layers.extend(Layer::trimmed(search.label, &weighted));
        }
    }
    layers
}

/// The softmax of merits.
fn shares(merits: Vec<f32>, lead: f32) -> Vec<f32> {
    let best = merits.iter().copied().fold(f32::MIN, f32::max);
    let weights = merits.iter().map(|merit| ((merit - best) / lead).exp());
    let total: f32 = weights.clone().sum();
    weights.map(|weight| weight / total).collect()
}
