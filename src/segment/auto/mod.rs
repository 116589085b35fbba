//! The default method: align, draw each structure at several places, redraw the likeliest, and blend by merit.

mod blend;
mod drawing;
mod evidence;
mod pieces;

use self::blend::blend;
use self::drawing::{Draughtsman, Drawing};
use self::pieces::pieces;
use super::encoded::Encoded;
use super::prediction::Prediction;
use super::{Appraisal, Example, Progress, Stage, labels_of};
use crate::align::{Sought, align};
use crate::network::{DeviceError, Refiner};
use crate::volume::Image;

/// The places that are tried besides the one from the whole alignment, and the drawings that are then redrawn.
const OTHER_PLACES: usize = 2;
const REDRAWN: usize = 2;
/// Each drawing of a piece is mirrored another way, so that their errors differ.
const MIRRORINGS: [[bool; 3]; 5] =
    [[false; 3], [true, false, false], [false, true, false], [false, false, true], [true; 3]];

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
    for (number, (example, (alignment, masks))) in examples.iter().zip(&alignments).enumerate() {
        searches.extend(masks.iter().map(|(label, mask)| {
            let draughtsman = Draughtsman {
                refiner,
                sought: Sought::new(&example.image, mask, scan, &alignment.warp),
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
    let (mut layers, mut confidences) = (Vec::new(), Vec::new());
    for label in labels_of(examples) {
        let (own, confidence) =
            blend(label, &searches.iter().filter(|search| search.label == label).collect::<Vec<_>>());
        layers.extend(own);
        confidences.extend(confidence);
    }
    let resemblance = alignments.iter().map(|(alignment, _)| alignment.resemblance).fold(f32::MIN, f32::max);
    Ok(Prediction { layers, uncertainty: None, appraisal: Appraisal::new(confidences, resemblance) })
}

impl Search<'_> {
    /// Draws the piece where the whole alignment puts it, and at the places nearby that resemble it.
    async fn locate(&mut self) -> Result<(), DeviceError> {
        let sought = &self.draughtsman.sought;
        let Some(expected) = self.draughtsman.draw(sought.whole, MIRRORINGS[0]).await? else { return Ok(()) };
        // If the piece lies mostly beyond the scan, whatever resembles it within is something else.
        let places = if expected.in_view > 0.5 { sought.resembling_places(OTHER_PLACES) } else { Vec::new() };
        self.drawings.push(expected);
        for (warp, &mirroring) in places.iter().zip(&MIRRORINGS[1..]) {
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
        self.drawings.sort_by(|a, b| b.merit().total_cmp(&a.merit()));
    }
}
