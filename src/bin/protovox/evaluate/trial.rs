//! One trial. The scan's labels go to the scorer and its simulated user alone.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use protovox::annotation::{Annotation, Correction, Sparse};
use protovox::metrics::{Outcome, Reliability, Score, click, draw_boxes, label_slices, score};
use protovox::random::Random;
use protovox::segment::{Example, Findings, Method, Prediction, labels_of};
use protovox::volume::{Bounds, Canonical, Image, LabelMap, Segments, Volume, point};

use crate::run::Runner;

const CORRECTIVE_CLICKS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Prompt {
    /// Whole masks on the examples
    Mask,
    /// A box around each structure of the examples
    Boxes,
    /// A box around each structure of the scan itself, and no example
    OwnBoxes,
    /// One example with masks, and three or --shots less one with boxes
    Mixed,
    /// Three labelled slices for each structure of the examples
    Slices,
    /// Whole masks, then five corrective clicks for each structure
    Clicks,
    /// One click in each structure of the scan itself, and no example
    OwnClick,
}

impl Prompt {
    pub fn needs_examples(self) -> bool {
        !matches!(self, Self::OwnBoxes | Self::OwnClick)
    }
}

pub struct Subject {
    pub name: String,
    /// Seeds the simulated user.
    pub number: u64,
    pub volume: Volume,
    pub image: Arc<Image>,
    pub truth: LabelMap,
    /// As an example with masks, and as one with prompts.
    pub examples: [OnceCell<Example>; 2],
    /// What each example has found in it.
    pub findings: RefCell<HashMap<String, Findings>>,
}

impl Subject {
    fn annotation(&self, prompt: Prompt) -> Annotation {
        let mut annotation = Annotation::default();
        match prompt {
            Prompt::Mask | Prompt::Clicks => {
                annotation.structures =
                    Canonical::new(&self.truth.grid).structures(&Segments::of(&self.truth), |_| true)
            }
            Prompt::Slices => {
                annotation =
                    Annotation::from_labels(&self.volume, &Segments::of(&label_slices(&self.truth)), Sparse::Auto)
            }
            Prompt::Boxes | Prompt::OwnBoxes | Prompt::Mixed => {
                for drawn in draw_boxes(&self.truth, &mut Random::new(&[self.number])) {
                    annotation.prompt(drawn.label).boxes.extend(drawn.on(&self.truth.grid));
                }
            }
            Prompt::OwnClick => {
                let nothing = LabelMap { grid: self.truth.grid, values: self.truth.values.map(|_| 0) };
                for stroke in
                    self.truth.counts().into_iter().filter_map(|(label, _)| click(&nothing, &self.truth, label))
                {
                    annotation.prompt(stroke.label).inside.push(self.truth.grid.world(point(stroke.voxels[0])));
                }
            }
        }
        annotation
    }

    fn example(&self, runner: &mut Runner, prompt: Prompt) -> Result<&Example> {
        let cell = &self.examples[usize::from(!matches!(prompt, Prompt::Mask | Prompt::Clicks))];
        if let Some(example) = cell.get() {
            return Ok(example);
        }
        let example = runner.example(&self.image, &self.annotation(prompt), &self.name)?;
        Ok(cell.get_or_init(|| example))
    }
}

pub fn run_trial(
    runner: &mut Runner,
    prompt: Prompt,
    subjects: &[&Subject],
    scan: &Subject,
) -> Result<Option<Outcome>> {
    let names: Vec<_> = subjects.iter().map(|subject| subject.name.clone()).collect();
    let given = |rank: usize| if prompt == Prompt::Mixed && rank == 0 { Prompt::Mask } else { prompt };
    let examples = subjects
        .iter()
        .enumerate()
        .map(|(rank, subject)| subject.example(runner, given(rank)))
        .collect::<Result<Vec<_>>>()?;
    let own = if prompt.needs_examples() { Annotation::default() } else { scan.annotation(prompt) };
    let labels: Vec<u16> = labels_of(&examples).into_iter().chain(own.labels()).collect();
    let title = if names.is_empty() { scan.name.clone() } else { format!("{} -> {}", names.join(", "), scan.name) };
    if labels.is_empty() {
        return Ok(None);
    }
    let mut prediction = if runner.method() == Method::Auto && examples.len() > 1 {
        let named =
            examples.iter().enumerate().map(|(rank, &example)| (format!("{} {:?}", names[rank], given(rank)), example));
        runner.predict_again(&named.collect::<Vec<_>>(), &scan.image, &mut scan.findings.borrow_mut(), &title)?
    } else {
        runner.predict(&examples, &scan.image, &own, &title)?
    };
    let mut result = prediction.paint(&scan.truth.grid);
    let reliability = (runner.method() != Method::Adnet && prompt != Prompt::Clicks)
        .then(|| Reliability::new(&result.labels, &result.uncertainty, &scan.truth))
        .flatten();
    if prompt == Prompt::Clicks {
        correct(runner, scan, &labels, &mut result.labels)?;
        prediction = Prediction::default();
    }
    // Where classes may overlap, the paper scores each on its own.
    let scored = |label: u16| match runner.method().is_binary() && prompt.needs_examples() && prompt != Prompt::Clicks {
        true => score(&prediction.only(label).paint(&scan.truth.grid).labels, &scan.truth, label),
        false => score(&result.labels, &scan.truth, label),
    };
    let rated =
        |score: Score| Score { confidence: prediction.appraisal.confidence(score.label).map(|one| one.value), ..score };
    let scores: Vec<_> = labels.into_iter().filter_map(scored).map(rated).collect();
    eprintln!("{title}: Dice {:.1?}", scores.iter().map(|score| score.dice).collect::<Vec<_>>());
    let uncertainty_auroc = reliability.as_ref().and_then(Reliability::error_ranking);
    Ok(Some(Outcome { examples: names, scan: scan.name.clone(), scores, uncertainty_auroc, reliability }))
}

fn correct(runner: &mut Runner, scan: &Subject, labels: &[u16], found: &mut LabelMap) -> Result<()> {
    let mut strokes = Vec::new();
    for &label in labels.iter().cycle().take(CORRECTIVE_CLICKS * labels.len()) {
        let Some(stroke) = click(found, &scan.truth, label) else { continue };
        strokes.push(stroke);
        let bounds = found.bounds();
        let (bounds_of, label_at) =
            (|label| *bounds.get(&label).unwrap_or(&Bounds::EMPTY), |index| found.values[index]);
        if let Some(correction) = Correction::new(&found.grid, label_at, &Vec::from_iter(&strokes), bounds_of) {
            let redrawn = runner.correct(&scan.image, &correction)?;
            let mut changes = Vec::new();
            Correction::changes(correction.all.label, &redrawn, &found.grid, label_at, |index, label, _| {
                changes.push((index, label))
            });
            changes.into_iter().for_each(|(index, label)| found.values[index] = label);
        }
        strokes.iter().for_each(|stroke| found.values[stroke.voxels[0]] = stroke.label);
    }
    Ok(())
}
