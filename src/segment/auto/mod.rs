//! The default method: align, draw each structure at several places, redraw the likeliest, and blend by merit.

mod blend;
mod drawing;
mod evidence;
mod pieces;
mod roaming;
mod search;
mod second_opinion;

use std::collections::BTreeSet;

use self::blend::Blend;
use self::drawing::Draughtsman;
use self::pieces::pieces;
use self::search::Search;
use self::second_opinion::add_second_opinion;
use super::doubt::suspicion;
use super::encoded::Encoded;
use super::formulas::sigmoid;
use super::marked::Marked;
use super::{Appraisal, Confidence, Example, Layer, Prediction, Progress, Stage, Step};
use crate::align::{Pattern, Sought, align};
use crate::network::{DeviceError, Refiner};
use crate::volume::Image;

/// Below this confidence, a structure is most likely absent. What was drawn for it shows only as doubt.
const HOPELESS: f32 = 0.15;

/// What one example has found in one scan. It does not depend on the other examples.
pub struct Findings {
    searches: Vec<Search>,
    /// The labels whose masks in the example were themselves drawn from prompts.
    rough: Vec<u16>,
    resemblance: f32,
}

impl Findings {
    /// `encoded` holds this example alone.
    pub(super) async fn new(
        refiner: &Refiner,
        encoded: &Encoded,
        example: &Example,
        scan: &Image,
        without: Option<Step>,
        progress: Progress<'_>,
    ) -> Result<Self, DeviceError> {
        progress(Stage::Aligning, 0.0);
        let mut alignment = align(&example.image, &example.structures, scan);
        if without == Some(Step::Deformation) {
            alignment.warp.shifts.data.fill(glam::Vec3A::ZERO);
        }
        let split =
            example.structures.iter().flat_map(|whole| pieces(&whole.mask).into_iter().map(|mask| (whole.label, mask)));
        let masks: Vec<(u16, Image)> = split.collect();
        let draughtsmen = masks.iter().map(|(label, mask)| Draughtsman {
            refiner,
            sought: Sought::new(&example.image, mask, scan, &alignment.warp),
            lump: Pattern::of(&example.image, mask).filter(|_| without != Some(Step::Roaming)),
            others: example.structures.iter().filter(|other| other.label != *label).map(|other| &other.mask).collect(),
            example_features: &encoded.example_features[0],
            scan_features: &encoded.scan_features,
            without,
        });
        let (draughtsmen, count): (Vec<_>, _) = (draughtsmen.collect(), masks.len() as f32);
        let mut searches: Vec<_> = masks.iter().map(|&(label, _)| Search { label, ..Search::default() }).collect();
        for (done, (search, draughtsman)) in searches.iter_mut().zip(&draughtsmen).enumerate() {
            progress(Stage::Locating, done as f32 / count);
            search.locate(draughtsman).await?;
        }
        let leader = |search: &Search| Some((search.label, search.drawings.first()?.probability.clone()));
        let leaders: Vec<_> = searches.iter().filter_map(leader).collect();
        for (done, (search, draughtsman)) in searches.iter_mut().zip(&draughtsmen).enumerate() {
            progress(Stage::Refining, done as f32 / count);
            let rivals = leaders.iter().filter(|(label, _)| *label != search.label).map(|(_, mask)| mask);
            search.redraw(draughtsman, &rivals.collect::<Vec<_>>()).await?;
            search.roam(draughtsman).await?;
        }
        Ok(Self { searches, rough: example.drawn.clone(), resemblance: alignment.resemblance })
    }
}

/// One prediction from what each example has found.
pub(super) async fn conclude(
    marked: &Marked<'_>,
    findings: &[&Findings],
    without: Option<Step>,
) -> Result<Prediction, DeviceError> {
    let searches = || findings.iter().flat_map(|found| &found.searches);
    let (mut prediction, mut confidences) = (Prediction::default(), Vec::new());
    let blends: Vec<Blend> = BTreeSet::from_iter(searches().map(|search| search.label))
        .into_iter()
        .map(|label| Blend::new(label, findings))
        .collect();
    for first in &blends {
        let (label, mut blend) = (first.label, first.clone());
        if !matches!(without, Some(Step::SecondOpinion | Step::Refiner)) {
            let others: Vec<&Image> =
                blends.iter().filter(|other| other.label != label).flat_map(Blend::masks).collect();
            add_second_opinion(&mut blend, marked, &others).await?;
        }
        let alternatives: Vec<_> =
            searches().filter(|search| search.label == label).flat_map(|search| &search.passed_over).collect();
        let confidence = blend.log_odds.map_or(0.0, sigmoid);
        prediction.doubts.extend(suspicion(marked.scan, &blend.masks(), &alternatives, confidence));
        if confidence > HOPELESS {
            prediction.layers.extend(blend.layers.into_iter().map(|probability| Layer { label, probability }));
        }
        confidences.extend(blend.log_odds.map(|_| Confidence::new(label, confidence)));
    }
    let resemblance = findings.iter().map(|found| found.resemblance).fold(f32::MIN, f32::max);
    Ok(Prediction { appraisal: Appraisal::new(confidences, resemblance), ..prediction })
}
