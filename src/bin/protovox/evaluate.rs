use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use protovox::metrics::{Outcome, Score, Summary, error_ranking, folds, score, trials};
use protovox::segment::{Example, Method, labels_of};
use protovox::volume::LabelMap;

use crate::files::{self, About};
use crate::run::{Options, Runner};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder with images/ and labels/, whose files have matching names
    #[arg(value_name = "DATASET_DIR")]
    dataset: PathBuf,
    /// The labels to use and score, such as 1,2,3,6 [default: all]
    #[arg(long, value_delimiter = ',')]
    labels: Vec<u16>,
    /// Examples for each scan
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=4))]
    shots: u8,
    /// Print JSON, with every pair's scores
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
}

struct Subject {
    name: String,
    example: Example,
    truth: LabelMap,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let [images, labels] = ["images", "labels"].map(|folder| files::volumes_in(&arguments.dataset.join(folder)));
    let (images, labels, shots) = (images?, labels?, usize::from(arguments.shots));
    ensure!(images.len() > shots, "{} has too few subjects: {} are needed.", arguments.dataset.display(), shots + 1);
    let labels_for = |image: &PathBuf| {
        let found = labels.iter().find(|labels| files::stem(labels) == files::stem(image));
        found.with_context(|| format!("{} has no file of the same name in labels/.", image.display()))
    };
    let labels = images.iter().map(labels_for).collect::<Result<Vec<_>>>()?;

    let (mut runner, mut outcomes) = (Runner::new(&arguments.options)?, Vec::new());
    for fold in folds(images.len(), shots) {
        let subjects =
            fold.map(|at| read_subject(&images[at], labels[at], &arguments.labels)).collect::<Result<Vec<_>>>()?;
        for (examples, scan) in trials(subjects.len(), shots) {
            let (examples, scan): (Vec<_>, _) = (examples.iter().map(|&at| &subjects[at]).collect(), &subjects[scan]);
            outcomes.extend(run_trial(&mut runner, arguments.options.method, &examples, scan)?);
        }
    }
    ensure!(!outcomes.is_empty(), "none of the labels asked for occurs in {}.", arguments.dataset.display());
    print(&Summary::new(outcomes), arguments.json)
}

fn read_subject(image: &Path, labels: &Path, wanted: &[u16]) -> Result<Subject> {
    let volume = files::read_volume(image, None)?;
    let mut truth = files::read_labels(labels, &volume, image, false)?;
    if !wanted.is_empty() {
        truth.retain(wanted);
    }
    Ok(Subject { name: files::stem(image), example: Example::new(&volume, &truth).about(image)?, truth })
}

/// The method is given the scan's image alone; its labels go only to the scorer.
fn run_trial(runner: &mut Runner, method: Method, subjects: &[&Subject], scan: &Subject) -> Result<Option<Outcome>> {
    let (names, examples): (Vec<_>, Vec<_>) =
        subjects.iter().map(|subject| (subject.name.clone(), &subject.example)).unzip();
    let (labels, title) = (labels_of(&examples), format!("{} -> {}", names.join(", "), scan.name));
    if labels.is_empty() {
        return Ok(None);
    }
    let prediction = runner.predict(&examples, &scan.example.image, &title)?;
    // The baseline's classes may overlap, and the paper scores each on its own.
    let together = (method != Method::Adnet).then(|| prediction.paint(&scan.truth.grid));
    let scored = |label: u16| match &together {
        Some(result) => score(&result.labels, &scan.truth, label),
        None => score(&prediction.only(label).paint(&scan.truth.grid).labels, &scan.truth, label),
    };
    let rated =
        |score: Score| Score { confidence: prediction.appraisal.confidence(score.label).map(|one| one.value), ..score };
    let outcome = Outcome {
        examples: names,
        scan: scan.name.clone(),
        scores: labels.into_iter().filter_map(scored).map(rated).collect(),
        uncertainty_auroc: together.and_then(|result| error_ranking(&result.labels, &result.uncertainty, &scan.truth)),
    };
    eprintln!("{title}: Dice {:.1?}", outcome.scores.iter().map(|score| score.dice).collect::<Vec<_>>());
    Ok(Some(outcome))
}

fn print(summary: &Summary, json: bool) -> Result<()> {
    let mut out = std::io::stdout().lock();
    if json {
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(summary)?)?);
    }
    let figure = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.2}"));
    writeln!(out, "{:>6} {:>7} {:>9} {:>6} {:>6}", "label", "Dice", "HD95 (mm)", "pairs", "empty")?;
    for class in &summary.classes {
        writeln!(
            out,
            "{:>6} {:>7.2} {:>9} {:>6} {:>6}",
            class.label,
            class.dice,
            figure(class.hd95),
            class.pairs,
            class.empty
        )?;
    }
    writeln!(out, "{:>6} {:>7.2} {:>9}", "mean", summary.mean_dice, figure(summary.mean_hd95))?;
    writeln!(out, "AUROC of uncertainty for errors: {}", figure(summary.uncertainty_auroc))?;
    Ok(writeln!(out, "Spearman of confidence with Dice: {}", figure(summary.confidence_spearman))?)
}
