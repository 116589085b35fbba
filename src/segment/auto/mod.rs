//! The default method: align, draw each structure at several places, redraw the likeliest, and blend by merit.

mod blend;
mod drawing;
mod evidence;
mod pieces;
mod roaming;
mod search;
mod second_opinion;

use std::collections::BTreeSet;

use rayon::prelude::*;

use self::blend::Blend;
use self::drawing::Draughtsman;
use self::pieces::pieces;
use self::search::Search;
use self::second_opinion::add_second_opinion;
use super::clues::Appearance;
use super::doubt::suspicion;
use super::encoded::Encoded;
use super::marked::Marked;
use super::together::{Tally, together};
use super::{Appraisal, Confidence, Example, Layer, Prediction, Progress, Stage, Step};
use crate::align::{Alignment, Pattern, Sought};
use crate::network::{DeviceError, Refiner};
use crate::volume::Image;

/// Below this confidence, a structure is most likely absent. What was drawn for it shows only as doubt.
const HOPELESS: f32 = 0.12;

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
        encoded: &Encoded<Appearance>,
        example: &Example,
        scan: &Image,
        mut alignment: Alignment,
        without: Option<Step>,
        progress: Progress<'_>,
    ) -> Result<Self, DeviceError> {
        if without == Some(Step::Deformation) {
            alignment.warp.shifts.data.fill(glam::Vec3A::ZERO);
        }
        let split = example
            .structures
            .par_iter()
            .flat_map_iter(|whole| pieces(&whole.mask).into_iter().map(|mask| (whole.label, mask)));
        let masks: Vec<_> = split.collect();
        let draughtsmen = masks.par_iter().map(|(label, mask)| Draughtsman {
            refiner,
            sought: Sought::new(&example.image, mask, scan, &alignment.warp),
            lump: Pattern::of(&example.image, mask).filter(|_| without != Some(Step::Roaming)),
            others: example.structures.iter().filter(|other| other.label != *label).map(|other| &other.mask).collect(),
            example_features: &encoded.example_features[0],
            scan_features: &encoded.scan_features,
            without,
        });
        let draughtsmen: Vec<_> = draughtsmen.collect();
        let mut searches: Vec<_> = masks.iter().map(|&(label, _)| Search { label, ..Search::default() }).collect();
        let located = Tally::start(Stage::Locating, 2 * masks.len(), progress);
        round(&mut searches, &draughtsmen, &located, async |search, draughtsman, _| search.expect(draughtsman).await)
            .await?;
        round(&mut searches, &draughtsmen, &located, Search::look_around).await?;
        let refined = Tally::start(Stage::Refining, masks.len(), progress);
        round(&mut searches, &draughtsmen, &refined, async |search, draughtsman, rivals| {
            search.redraw(draughtsman, rivals).await?;
            search.roam(draughtsman).await
        })
        .await?;
        Ok(Self { searches, rough: example.drawn.clone(), resemblance: alignment.resemblance })
    }
}

/// One step of every search, each with the best drawings of the other labels so far.
async fn round<'a>(
    searches: &mut [Search],
    draughtsmen: &[Draughtsman<'a>],
    tally: &Tally<'_>,
    step: impl AsyncFn(&mut Search, &Draughtsman<'a>, &[&Image]) -> Result<(), DeviceError> + Sync,
) -> Result<(), DeviceError> {
    let leader = |search: &Search| Some((search.label, search.drawings.first()?.probability.clone()));
    let leaders: Vec<_> = searches.iter().filter_map(leader).collect();
    let each = async |(search, draughtsman): (&mut Search, _)| {
        let rivals: Vec<_> = leaders.iter().filter(|(label, _)| *label != search.label).map(|(_, mask)| mask).collect();
        step(search, draughtsman, &rivals).await.map(|()| tally.add())
    };
    together(searches.iter_mut().zip(draughtsmen), each).await.map(drop)
}

/// One prediction from what each example has found.
pub(super) async fn conclude(
    marked: &Marked<'_>,
    findings: &[&Findings],
    without: Option<Step>,
) -> Result<Prediction, DeviceError> {
    let searches = || findings.iter().flat_map(|found| &found.searches);
    let labels = Vec::from_iter(BTreeSet::from_iter(searches().map(|search| search.label)));
    let blends: Vec<Blend> = labels.into_par_iter().map(|label| Blend::new(label, findings)).collect();
    let settle = async |first: &Blend| {
        let (label, mut blend) = (first.label, first.clone());
        if !matches!(without, Some(Step::SecondOpinion | Step::Refiner)) {
            let others: Vec<&Image> =
                blends.iter().filter(|other| other.label != label).flat_map(Blend::masks).collect();
            add_second_opinion(&mut blend, marked, &others).await?;
        }
        let alternatives: Vec<_> =
            searches().filter(|search| search.label == label).flat_map(|search| &search.passed_over).collect();
        let confidence = blend.confidence(&blends);
        Ok((suspicion(marked.scan, &blend.masks(), &alternatives, confidence.unwrap_or(0.0)), confidence, blend))
    };
    let (mut prediction, mut confidences) = (Prediction::default(), Vec::new());
    for (doubts, confidence, Blend { label, layers, .. }) in together(&blends, settle).await? {
        prediction.doubts.extend(doubts);
        if confidence.is_some_and(|confidence| confidence > HOPELESS) {
            prediction.layers.extend(layers.into_iter().map(|probability| Layer { label, probability }));
        }
        confidences.extend(confidence.map(|confidence| Confidence::new(label, confidence)));
    }
    let resemblance = findings.iter().map(|found| found.resemblance).fold(f32::MIN, f32::max);
    Ok(Prediction { appraisal: Appraisal::new(confidences, resemblance), ..prediction })
}
