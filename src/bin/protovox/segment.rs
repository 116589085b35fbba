use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use protovox::annotation::Annotation;
use protovox::formats::{write_nifti, write_nifti_as_float};
use protovox::segment::{Appraisal, Example, Method, prepare};
use protovox::volume::LabelMap;

use crate::examples;
use crate::files::{self, About};
use crate::run::{Options, Runner};

#[derive(clap::Args)]
pub struct Arguments {
    /// The scans to segment, or folders of them
    #[arg(required = true, value_name = "SCAN")]
    scans: Vec<PathBuf>,
    #[command(flatten)]
    examples: examples::Arguments,
    /// The mask, as .nii or .nii.gz, or a folder for NAME_mask.nii.gz
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The uncertainty from 0 to 1, as .nii or .nii.gz, or a folder for NAME_uncertainty.nii.gz
    #[arg(long, value_name = "OUT")]
    uncertainty: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let scans = files::expand(&arguments.scans)?;
    let masks = destinations(&arguments.output, &scans, "mask")?;
    let doubts =
        arguments.uncertainty.as_ref().map_or(Ok(Vec::new()), |out| destinations(out, &scans, "uncertainty"))?;
    files::check_outputs(
        masks.iter().chain(&doubts),
        scans.iter().chain(arguments.examples.paths()).chain(&arguments.options.model),
    )?;

    let (annotated, mut runner) = (arguments.examples.read()?, Runner::new(&arguments.options)?);
    let sought: BTreeSet<u16> = annotated.iter().flat_map(|one| one.annotation.labels()).collect();
    let mut examples: Vec<Option<Example>> = vec![None; annotated.len()];

    let mut segment = |number: usize| -> Result<()> {
        let (path, clock) = (&scans[number], Instant::now());
        let volume = files::read_volume(path, None)?;
        let (image, mut own) = (prepare(&volume).about(path)?, &Annotation::default());
        for (one, example) in annotated.iter().zip(&mut examples) {
            if one.image == image && (runner.method() == Method::Auto || !one.annotation.prompts.is_empty()) {
                own = &one.annotation;
            } else if example.is_none() {
                *example = Some(runner.example(&one.image, &one.annotation, &one.name)?);
            }
        }
        let others = annotated.iter().zip(&examples).filter(|(one, _)| !std::ptr::eq(&one.annotation, own));
        let others: Vec<&Example> = others.flat_map(|(_, example)| example).collect();
        let prediction = runner.predict(&others, &image, own, &files::stem(path))?;
        let result = prediction.paint(&volume.grid);
        files::write_volume(&masks[number], |kind, file| write_nifti(&result.mask_volume(&volume), kind, file))?;
        if let Some(path) = doubts.get(number) {
            files::write_volume(path, |kind, file| {
                write_nifti_as_float(&result.uncertainty_volume(&volume), kind, file)
            })?;
        }
        eprintln!("{}: {:.1} s on {}", masks[number].display(), clock.elapsed().as_secs_f32(), runner.device);
        report(&sought, &result.labels, &prediction.appraisal);
        Ok(())
    };
    if scans.len() == 1 {
        return segment(0);
    }
    let failures = (0..scans.len())
        .filter_map(|number| segment(number).err())
        .inspect(|error| eprintln!("error: {error:#}"))
        .count();
    ensure!(failures == 0, "{failures} of {} scans failed; the others were written.", scans.len());
    Ok(())
}

fn report(sought: &BTreeSet<u16>, found: &LabelMap, appraisal: &Appraisal) {
    if appraisal.unlike_examples {
        eprintln!("  warning: this scan does not resemble the example, so the mask is probably wrong.");
    }
    let counts = found.counts();
    for &label in sought {
        let Some(&(_, voxels)) = counts.iter().find(|(other, _)| *other == label) else {
            eprintln!("  label {label}: not found");
            continue;
        };
        let rating = appraisal
            .confidence(label)
            .map(|one| format!(", confidence {:.2}{}", one.value, if one.doubtful { ", doubtful" } else { "" }));
        eprintln!("  label {label}: {:.1} ml{}", found.grid.millilitres(voxels), rating.unwrap_or_default());
    }
}

/// A file for each scan: `out` itself if it is a volume's name, or else files in that folder.
fn destinations(out: &Path, scans: &[PathBuf], kind: &str) -> Result<Vec<PathBuf>> {
    if files::compression_of(out).is_some() {
        ensure!(scans.len() == 1, "{} is one file, but there are {} scans. Give a folder.", out.display(), scans.len());
        return Ok(vec![out.into()]);
    }
    let folder = out.is_dir() || out.extension().is_none() || out.to_string_lossy().ends_with(std::path::is_separator);
    ensure!(folder, "{} must end in .nii or .nii.gz, or in / for a new folder.", out.display());
    Ok(scans.iter().map(|scan| out.join(format!("{}_{kind}.nii.gz", files::stem(scan)))).collect())
}
