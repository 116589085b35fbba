//! The document into files.

use std::io::{self, Write};

use serde::Deserialize;

use super::sheet::unpack;
use super::work::Work;
use super::{Document, DocumentError, Result, measurements, refuse_if};
use crate::edit::Mask;
use crate::formats::{ArchiveWriter, Format, Planes, Row, distinct_names, write_report};
use crate::volume::{LabelTable, Volume};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Output {
    Mask {
        sheet: u32,
        format: Format,
    },
    /// In the format that goes with a mask's.
    Uncertainty {
        sheet: u32,
        format: Format,
    },
    Measurements {
        sheet: u32,
    },
    /// As the command line's `--boxes` takes them.
    Boxes {
        sheet: u32,
    },
    /// A zip of every mask, with one table of measurements.
    Cohort {
        format: Format,
    },
    Session,
    Examples,
}

pub(super) fn unwritten(error: io::Error) -> DocumentError {
    DocumentError(format!("It cannot be saved: {error}."))
}

fn write_mask(format: Format, scan: &Volume, mask: &Mask, table: &LabelTable, sink: &mut dyn Write) -> io::Result<()> {
    // A surface file cannot tell its structures apart, so hiding is the way to choose among them.
    let left_out = table.lookup(|label| label.hidden && format == Format::Stl);
    format.write_labels(scan, &mask.segments(|cell| !left_out[usize::from(cell.label)]), table, sink)
}

fn rows(name: &str, scan: &Volume, mask: &Mask, work: &Work, table: &LabelTable) -> Vec<Row> {
    let (review, provenance) =
        (["", "accepted", "to fix"][work.review as usize].into(), work.run.clone().unwrap_or_default().0);
    let shared = Row { scan: name.into(), review, edited: work.edited, provenance, ..Row::default() };
    measurements(scan, mask, &work.appraisal, table, &shared)
}

impl Document {
    /// Writes a file, and returns a name for it.
    pub fn save(&self, output: Output, sink: &mut dyn Write, progress: &dyn Fn(f32)) -> Result<String> {
        let table = &self.contents.table;
        let (sheet, ending) = match output {
            Output::Cohort { format } => return self.write_cohort(format, sink, progress).map(|()| "masks.zip".into()),
            Output::Session => return self.write_session(false, sink, progress).map(|()| "session.protovox".into()),
            Output::Examples => return self.write_session(true, sink, progress).map(|()| "examples.protovox".into()),
            Output::Mask { sheet, format } => (sheet, format!("mask.{}", format.extension())),
            Output::Uncertainty { sheet, format } => {
                (sheet, format!("uncertainty.{}", format.for_values().extension()))
            }
            Output::Measurements { sheet } => (sheet, "measurements.csv".into()),
            Output::Boxes { sheet } => (sheet, "boxes.json".into()),
        };
        let sheet = self.sheet(sheet)?;
        refuse_if(sheet.work.question.is_some(), "Say first whether the labels belong to this scan.")?;
        let (scan, mask) = (&sheet.scan.volume, &*sheet.mask);
        let name = distinct_names([sheet.name()].into_iter(), [].into_iter()).concat();
        let written = match output {
            Output::Mask { format, .. } => write_mask(format, scan, mask, table, sink),
            Output::Uncertainty { format, .. } => {
                format.for_values().write_values(&Planes::floats(scan, |z| mask.uncertainty(z)), sink)
            }
            Output::Boxes { .. } => serde_json::to_writer(sink, &sheet.work.boxes).map_err(io::Error::from),
            _ => write_report(&rows(&name, scan, mask, &sheet.work, table), sink),
        };
        written.map(|()| format!("{name}_{ending}")).map_err(unwritten)
    }

    /// A scan without a mask gets a row that says why.
    fn write_cohort(&self, format: Format, sink: &mut dyn Write, progress: &dyn Fn(f32)) -> Result {
        let (members, mut archive, mut report) = (self.contents.members(), ArchiveWriter::new(sink), Vec::new());
        for (number, member) in members.iter().enumerate() {
            progress(number as f32 / members.len() as f32);
            let name = &member.source.name;
            let mut add = |scan: &Volume, mask: &Mask, work: &Work, table: &LabelTable| {
                refuse_if(work.question.is_some(), "Its labels may be another subject's.")?;
                // In memory first, so that a mask which this format cannot hold leaves no broken file.
                let mut file = Vec::new();
                write_mask(format, scan, mask, table, &mut file).map_err(unwritten)?;
                archive
                    .add(&format!("{name}_mask.{}", format.extension()), |sink| sink.write_all(&file))
                    .map_err(unwritten)?;
                Ok(rows(name, scan, mask, work, table))
            };
            let open =
                self.contents.scan.as_ref().filter(|sheet| sheet.member == Some(number) && member.work.is_some());
            let added: Result<_> = match (open, member.work.as_ref().and_then(|address| self.stored_file(address))) {
                (Some(sheet), _) => add(&sheet.scan.volume, &sheet.mask, &sheet.work, &self.contents.table),
                (None, Some(file)) => member.source.volume().and_then(|scan| {
                    let mut table = self.contents.table.clone();
                    let stored = unpack(file, name, &scan, &mut table)?;
                    add(&scan, &stored.mask, &stored.work, &table)
                }),
                (None, None) => Err(member.problem.as_deref().unwrap_or("Not segmented.").into()),
            };
            report.extend(
                added.unwrap_or_else(|error| vec![Row { scan: name.clone(), problem: error.0, ..Row::default() }]),
            );
        }
        archive.add("measurements.csv", |sink| write_report(&report, sink)).map_err(unwritten)?;
        archive.finish().map(drop).map_err(unwritten)
    }
}
