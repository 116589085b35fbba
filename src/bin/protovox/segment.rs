use std::collections::BTreeSet;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use protovox::annotation::Annotation;
use protovox::document::measurements;
use protovox::edit::{Mask, Origin};
use protovox::formats::{Entry, Format, Planes, Row, distinct_names, write_report};
use protovox::segment::{Appraisal, Example, Method, prepare};
use protovox::volume::Volume;

use crate::cohort::Cohort;
use crate::examples::{self, Examples};
use crate::files::{self, About};
use crate::inputs::{self, Pick, Scans};
use crate::run::{Options, Runner};

#[derive(clap::Args)]
pub struct Arguments {
    /// The scans to segment: files, DICOM folders, zips, or folders of them
    #[arg(required = true, value_name = "SCAN")]
    scans: Vec<PathBuf>,
    #[command(flatten)]
    examples: examples::Arguments,
    /// The mask, whose extension picks the format, or a folder for NAME_mask files and measurements.csv
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The uncertainty from 0 to 1, or a folder for NAME_uncertainty files
    #[arg(long, value_name = "OUT")]
    uncertainty: Option<PathBuf>,
    /// Volume and intensity by structure, as CSV
    #[arg(long, value_name = "OUT")]
    measurements: Option<PathBuf>,
    /// The extension of the masks in a folder
    #[arg(long, default_value = "nii.gz", value_parser = parse_format)]
    format: Format,
    /// Scans whose masks in the folder are final, and are never made again
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    accept: Vec<String>,
    /// Make every mask in the folder again, and replace whatever has its name
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    pick: Pick,
    #[command(flatten)]
    options: Options,
}

fn parse_format(text: &str) -> Result<Format, String> {
    let known = Format::ALL.into_iter().find(|format| format.extension() == text.trim_start_matches('.'));
    known.ok_or(format!("must be one of {}", Format::ALL.map(Format::extension).join(", ")))
}

pub fn run(arguments: Arguments) -> Result<()> {
    let outputs = Vec::from_iter([&arguments.output].into_iter().chain(&arguments.uncertainty).map(PathBuf::as_path));
    let Scans { mut entries, refused } = inputs::scans(&arguments.scans, &outputs)?;
    let single = outputs.iter().find(|path| files::format_of(path).is_some());
    if arguments.pick.series.is_some() || (single.is_some() && entries.iter().all(|entry| entry.study().is_some())) {
        let all = inputs::catalogue(&arguments.scans)?.entries.into_iter().filter(inputs::is_image).collect();
        entries = vec![inputs::choose(all, &[], arguments.pick.series.as_deref())?];
    }
    if let Some(out) = single.filter(|_| entries.len() > 1) {
        bail!("{} is one file, but there are {} scans. Give a folder.", out.display(), entries.len());
    }
    for out in outputs.iter().filter(|path| files::format_of(path).is_none()) {
        let folder =
            out.is_dir() || out.extension().is_none() || out.to_string_lossy().ends_with(std::path::is_separator);
        ensure!(folder, "{:#} A new folder's name must end in /.", files::required_format(out).unwrap_err());
    }
    let only_labels =
        arguments.uncertainty.as_deref().and_then(files::format_of).is_some_and(Format::holds_only_labels);
    ensure!(!only_labels, "--uncertainty must end in .nii, .nii.gz, .nrrd or .mha.");

    let examples = arguments.examples.read()?;
    let protected =
        Vec::from_iter(inputs::paths(&entries).chain(examples.files.clone()).chain(arguments.options.model.clone()));
    let names = distinct_names(entries.iter().map(|entry| &*entry.path), [].into_iter());
    let all = Vec::from_iter(
        names.iter().flat_map(|name| arguments.destinations(name)).chain(arguments.measurements.clone()),
    );
    files::check_outputs(&all, protected)?;
    let mut work = Segmenting {
        runner: Runner::new(&arguments.options)?,
        ready: vec![None; examples.all.len()],
        examples,
        arguments: &arguments,
    };
    if files::format_of(&arguments.output).is_none() {
        return work.folder(
            &entries,
            &names,
            refused.iter().map(|refusal| failure(&refusal.name, &refusal.to_string())).collect(),
        );
    }
    refused.iter().for_each(|refusal| eprintln!("warning: {refusal}"));
    let rows = work.segment(&entries[0], &inputs::read(&entries[0], &arguments.pick)?, &names[0], Instant::now())?;
    arguments.measurements.iter().try_for_each(|path| files::write(path, |file| write_report(&rows, file)))
}

fn failure(path: &str, message: &str) -> Row {
    eprintln!("error: {message}");
    let name = path.rsplit('/').next().unwrap_or(path);
    Row { scan: name.into(), problem: message.replace(path, name), ..Row::default() }
}

impl Arguments {
    /// The mask of a scan, and its uncertainty if that is asked for.
    fn destinations(&self, name: &str) -> Vec<PathBuf> {
        let place = |out: &Path, kind: &str, format: Format| match files::format_of(out) {
            Some(_) => out.into(),
            None => out.join(format!("{name}_{kind}.{}", format.extension())),
        };
        let doubt = self.uncertainty.iter().map(|out| place(out, "uncertainty", self.format.for_values()));
        [place(&self.output, "mask", self.format)].into_iter().chain(doubt).collect()
    }
}

struct Segmenting<'a> {
    arguments: &'a Arguments,
    runner: Runner,
    examples: Examples,
    /// Each example, once it has been needed.
    ready: Vec<Option<Example>>,
}

impl Segmenting<'_> {
    fn folder(&mut self, entries: &[Entry], names: &[String], mut failures: Vec<Row>) -> Result<()> {
        let (mut cohort, total) = (Cohort::open(&self.arguments.output)?, entries.len() + failures.len());
        self.arguments.accept.iter().try_for_each(|name| cohort.accept(name))?;
        let mut rows = Vec::new();
        for (number, (entry, name)) in entries.iter().zip(names).enumerate() {
            eprint!("[{}/{}] ", number + 1, entries.len());
            match self.member(&mut cohort, entry, name) {
                Ok(own) => rows.extend(own),
                Err(error) => failures.push(Row { scan: name.clone(), ..failure(&entry.path, &format!("{error:#}")) }),
            }
        }
        eprintln!("{} lists the least confident first.", cohort.write_table(&failures)?.display());
        rows.extend(failures.iter().cloned());
        self.arguments.measurements.iter().try_for_each(|path| files::write(path, |file| write_report(&rows, file)))?;
        ensure!(failures.is_empty(), "{} of {total} scans failed; the others were written.", failures.len());
        Ok(())
    }

    /// Only a mask that was written here, and has been neither changed nor accepted since, is ever replaced.
    fn member(&mut self, cohort: &mut Cohort, entry: &Entry, wanted: &str) -> Result<Vec<Row>> {
        let (arguments, clock, mut hasher) = (self.arguments, Instant::now(), self.examples.hasher.clone());
        self.runner.recipe().hash(&mut hasher);
        let volume = inputs::read(entry, &arguments.pick)?;
        let is_free = |name: &str| {
            arguments
                .destinations(name)
                .iter()
                .all(|path| !path.exists() || *path == arguments.uncertainty.clone().unwrap_or_default())
        };
        let mut record = cohort.record(wanted, volume.fingerprint(), is_free);
        if arguments.overwrite {
            record.name = wanted.into();
        }
        let paths = arguments.destinations(&record.name);
        let (kept, edited) = (!arguments.overwrite && paths[0].exists(), record.is_changed(&paths[0]));
        if kept && edited {
            eprintln!("{}: kept, because it has been changed", paths[0].display());
            let labels = inputs::label_entries(&paths[0])?;
            let mask = Mask::new(
                inputs::place(&labels, &volume, entry, &mut self.examples.table.clone(), false)?,
                Origin::Drawn,
            );
            let provenance = record.rows.first().map(|row| row.provenance.clone()).unwrap_or_default();
            let shared = Row { scan: record.name.clone(), edited, provenance, ..Row::default() };
            record.rows = measurements(&volume, &mask, &Appraisal::default(), &self.examples.table, &shared);
        } else if kept
            && (record.accepted || (record.recipe == hasher.digest() && paths.iter().all(|path| path.exists())))
        {
            eprintln!("{}: {}", paths[0].display(), if record.accepted { "accepted" } else { "done already" });
        } else {
            (record.rows, record.recipe, record.accepted) =
                (self.segment(entry, &volume, &record.name, clock)?, hasher.digest(), false);
            record.note_written(&paths[0]);
        }
        cohort.enter(record.clone()).map(|()| record.rows)
    }

    fn segment(&mut self, entry: &Entry, volume: &Volume, name: &str, clock: Instant) -> Result<Vec<Row>> {
        let paths = self.arguments.destinations(name);
        let Self { runner, examples: Examples { all, table, .. }, ready, .. } = self;
        let format = files::required_format(&paths[0])?;
        ensure!(
            format != Format::DicomSeg || volume.series.is_some(),
            "{} is not DICOM, so no DICOM SEG can refer to it.",
            entry.path
        );
        let (image, mut own) = (prepare(volume).about(entry.path.as_ref())?, &Annotation::default());
        for (one, example) in all.iter().zip(&mut *ready) {
            if *one.image == image && (runner.method() == Method::Auto || !one.annotation.prompts.is_empty()) {
                own = &one.annotation;
            } else if example.is_none() {
                *example = Some(runner.example(&one.image, &one.annotation, &one.name)?);
            }
        }
        let others = all.iter().zip(&*ready).filter(|(one, _)| !std::ptr::eq(&one.annotation, own));
        let prediction = runner.predict(&Vec::from_iter(others.flat_map(|(_, example)| example)), &image, own, name)?;
        let mut mask = Mask::empty(volume.grid);
        prediction.paint_into(&mut mask, &[false; 1 << 16]);
        files::write(&paths[0], |file| format.write_labels(volume, &mask.segments(|_| true), table, file))?;
        if let Some(path) = paths.get(1) {
            let format = files::required_format(path)?;
            files::write(path, |file| format.write_values(&Planes::floats(volume, |z| mask.uncertainty(z)), file))?;
        }

        eprintln!("{}: {:.1} s on {}", paths[0].display(), clock.elapsed().as_secs_f32(), runner.device);
        let shared = Row {
            scan: name.into(),
            provenance: runner.provenance(all.iter().map(|one| one.name.clone()).collect()),
            ..Row::default()
        };
        let rows = measurements(volume, &mask, &prediction.appraisal, table, &shared);
        report(&all.iter().flat_map(|one| one.annotation.labels()).collect(), &rows, &prediction.appraisal);
        Ok(rows)
    }
}

fn report(sought: &BTreeSet<u16>, rows: &[Row], appraisal: &Appraisal) {
    if appraisal.unlike_examples {
        eprintln!("  warning: this scan does not resemble the example, so the mask is probably wrong.");
    }
    for &label in sought {
        let Some(row) = rows.iter().find(|row| row.label == Some(label) && row.voxels > 0) else {
            eprintln!("  label {label}: not found");
            continue;
        };
        let rating = appraisal
            .confidence(label)
            .map(|one| format!(", confidence {:.2}{}", one.value, if one.doubtful { ", doubtful" } else { "" }));
        eprintln!("  label {label}: {:.1} ml{}", row.millilitres[0], rating.unwrap_or_default());
    }
}
