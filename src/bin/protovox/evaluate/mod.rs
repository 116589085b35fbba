mod trial;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use protovox::formats::{Entry, stem};
use protovox::metrics::{Summary, folds, trials};
use protovox::segment::prepare;
use protovox::volume::LabelTable;

use self::trial::{Prompt, Subject, run_trial};
use crate::files::About;
use crate::inputs::{self, Pick};
use crate::run::{Options, Runner};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder with images/ and labels/, whose files have matching names
    #[arg(value_name = "DATASET_DIR")]
    dataset: PathBuf,
    /// The labels to use and score, such as 1,2,3,6 [default: all]
    #[arg(long, value_delimiter = ',')]
    labels: Vec<u16>,
    /// What the simulated user gives the method
    #[arg(long, value_enum, default_value_t = Prompt::Mask)]
    prompt: Prompt,
    /// Examples for each scan [default: 1, or 4 with --prompt mixed]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=4))]
    shots: Option<u8>,
    /// Score this fold alone, counted from 1
    #[arg(long, value_name = "N")]
    fold: Option<usize>,
    /// Print JSON, with every pair's scores
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let images = inputs::scans(&[arguments.dataset.join("images")], &[])?.readable()?;
    let (labels, prompt) = (inputs::entries(&[arguments.dataset.join("labels")])?, arguments.prompt);
    ensure!(prompt.needs_examples() || arguments.shots.is_none(), "--shots is for prompts that use examples.");
    let shots = arguments
        .shots
        .map_or(if prompt == Prompt::Mixed { 4 } else { usize::from(prompt.needs_examples()) }, usize::from);
    ensure!(images.len() > shots, "{} has too few subjects: {} are needed.", arguments.dataset.display(), shots + 1);
    let labels_for = |image: &Entry| {
        let found = labels.iter().find(|labels| stem(labels.name()) == stem(image.name()));
        found.with_context(|| format!("{} has no file of the same name in labels/.", image.path))
    };
    let labels = images.iter().map(labels_for).collect::<Result<Vec<_>>>()?;

    let (mut runner, mut outcomes) = (Runner::new(&arguments.options)?, Vec::new());
    let mut folds = folds(images.len(), shots);
    if let Some(number) = arguments.fold {
        ensure!((1..=folds.len()).contains(&number), "there is no fold {number}: there are {}.", folds.len());
        folds = vec![folds.swap_remove(number - 1)];
    }
    for fold in folds {
        let subjects =
            fold.map(|at| read_subject(at, &images[at], labels[at], &arguments.labels)).collect::<Result<Vec<_>>>()?;
        for (examples, scan) in trials(subjects.len(), shots) {
            let (examples, scan): (Vec<_>, _) = (examples.iter().map(|&at| &subjects[at]).collect(), &subjects[scan]);
            outcomes.extend(run_trial(&mut runner, prompt, &examples, scan)?);
        }
    }
    ensure!(!outcomes.is_empty(), "none of the labels asked for occurs in {}.", arguments.dataset.display());
    print(&Summary::new(outcomes), arguments.json)
}

fn read_subject(number: usize, image: &Entry, labels: &Entry, wanted: &[u16]) -> Result<Subject> {
    let volume = inputs::read(image, &Pick::default())?;
    let mut truth = inputs::place(std::slice::from_ref(labels), &volume, image, &mut LabelTable::default(), false)?;
    truth.runs.retain(|label, _| wanted.is_empty() || wanted.contains(label));
    let (name, image, truth) =
        (stem(image.name()).into(), prepare(&volume).about(image.path.as_ref())?, truth.flattened());
    Ok(Subject {
        name,
        number: number as u64,
        volume,
        image: image.into(),
        truth,
        examples: Default::default(),
        findings: Default::default(),
    })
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
