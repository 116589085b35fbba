//! Measurements as CSV.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

const COLUMNS: &str = "scan,label,name,voxels,volume_ml,volume_low_ml,volume_high_ml,mean,sd,min,max,confidence,\
    review,edited,method,model,examples,version,problem";

/// What made a mask.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub method: String,
    pub model: String,
    pub examples: Vec<String>,
    pub version: String,
}

/// One structure of one scan, or a scan that failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub scan: String,
    pub label: Option<u16>,
    pub name: String,
    pub voxels: usize,
    /// The volume, and the ends of its range.
    pub millilitres: [f64; 3],
    /// Mean, standard deviation, least and greatest.
    pub intensities: Option<[f64; 4]>,
    pub confidence: Option<f32>,
    pub review: String,
    pub edited: bool,
    pub provenance: Provenance,
    pub problem: String,
}

pub fn write_report(rows: &[Row], sink: &mut dyn Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.split(','))?;
    for Row { scan, label, name, voxels, millilitres, intensities, confidence, review, edited, provenance, problem } in
        rows
    {
        let number = |value: Option<f64>| value.filter(|_| label.is_some()).map(|value| (value as f32).to_string());
        let counts = [label.map(|label| label.to_string()), Some(inert(name)), label.map(|_| voxels.to_string())];
        let numbers = millilitres.map(Some).into_iter().chain([0, 1, 2, 3].map(|at| intensities.map(|all| all[at])));
        let rating = confidence.map(|value| format!("{value:.3}"));
        let Provenance { method, model, examples, version } = provenance;
        let version = if version.is_empty() { env!("CARGO_PKG_VERSION") } else { version };
        let texts: [&str; 7] =
            [review, if *edited { "yes" } else { "no" }, method, model, &examples.join("; "), version, problem];
        let middle = counts.into_iter().chain(numbers.map(number)).chain([rating]).map(Option::unwrap_or_default);
        writer.write_record([inert(scan)].into_iter().chain(middle).chain(texts.map(inert)))?;
    }
    let table = writer.into_inner().map_err(|error| error.into_error())?;
    // Excel needs a byte order mark for names that are not ASCII, and some other readers trip over one.
    sink.write_all(if table.is_ascii() { b"" } else { "\u{feff}".as_bytes() })?;
    sink.write_all(&table)
}

/// Text that a spreadsheet does not take for a formula.
fn inert(text: &str) -> String {
    let formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if formula { format!("'{text}") } else { text.into() }
}
