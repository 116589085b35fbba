//! The paper's protocol: which subjects meet, and how their scores are averaged.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::{Band, Reliability, Score, rank_correlation};

const FOLD: usize = 5;

/// Consecutive folds of five subjects. A remainder too small for a trial joins the fold before it.
pub fn folds(subjects: usize, shots: usize) -> Vec<Range<usize>> {
    let count = (subjects / FOLD + usize::from(subjects % FOLD > shots)).max(1);
    (0..count).map(|fold| fold * FOLD..if fold + 1 == count { subjects } else { (fold + 1) * FOLD }).collect()
}

/// Every ordered pair of a fold, as examples and a scan. Further examples are the subjects after the first.
/// With no shots, each subject is a scan once.
pub fn trials(subjects: usize, shots: usize) -> impl Iterator<Item = (Vec<usize>, usize)> {
    let pairs = (0..subjects).flat_map(move |first| {
        (0..subjects).filter(move |&scan| (scan == first) == (shots == 0)).map(move |scan| (first, scan))
    });
    pairs.map(move |(first, scan)| {
        ((first..subjects).chain(0..first).filter(|&other| other != scan).take(shots).collect(), scan)
    })
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub examples: Vec<String>,
    pub scan: String,
    pub scores: Vec<Score>,
    /// See [`Reliability::error_ranking`].
    pub uncertainty_auroc: Option<f64>,
    #[serde(skip)]
    pub reliability: Option<Reliability>,
}

#[derive(Debug, Serialize)]
pub struct ClassSummary {
    pub label: u16,
    pub dice: f64,
    /// Over the pairs in which both masks exist.
    pub hd95: Option<f64>,
    pub pairs: usize,
    /// The pairs in which one of the masks is empty. They count with Dice 0.
    pub empty: usize,
}

/// Each class averaged over its pairs, then the classes averaged.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub mean_dice: f64,
    pub mean_hd95: Option<f64>,
    pub uncertainty_auroc: Option<f64>,
    /// Between confidence and Dice, over every structure that has a confidence.
    pub confidence_spearman: Option<f64>,
    /// Over the voxels of every pair.
    pub accuracy_by_uncertainty: Vec<Band>,
    pub classes: Vec<ClassSummary>,
    pub pairs: Vec<Outcome>,
}

impl Summary {
    pub fn new(pairs: Vec<Outcome>) -> Self {
        let mut by_label = BTreeMap::<u16, Vec<&Score>>::new();
        pairs
            .iter()
            .flat_map(|pair| &pair.scores)
            .for_each(|score| by_label.entry(score.label).or_default().push(score));
        let summarise = |(label, scores): (u16, Vec<&Score>)| ClassSummary {
            label,
            dice: mean(scores.iter().map(|score| score.dice)).unwrap_or_default(),
            hd95: mean(scores.iter().filter_map(|score| score.hd95)),
            pairs: scores.len(),
            empty: scores.iter().filter(|score| score.hd95.is_none()).count(),
        };
        let classes: Vec<_> = by_label.into_iter().map(summarise).collect();
        let rated = pairs
            .iter()
            .flat_map(|pair| &pair.scores)
            .filter_map(|score| Some((f64::from(score.confidence?), score.dice)));
        let (confidences, dice): (Vec<_>, Vec<_>) = rated.unzip();
        Self {
            uncertainty_auroc: mean(pairs.iter().filter_map(|pair| pair.uncertainty_auroc)),
            confidence_spearman: rank_correlation(&confidences, &dice),
            accuracy_by_uncertainty: Reliability::curve(pairs.iter().flat_map(|pair| &pair.reliability)),
            mean_dice: mean(classes.iter().map(|class| class.dice)).unwrap_or_default(),
            mean_hd95: mean(classes.iter().filter_map(|class| class.hd95)),
            classes,
            pairs,
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}
