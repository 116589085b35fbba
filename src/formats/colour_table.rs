//! Names and colours of labels, as ITK-SNAP, 3D Slicer and FreeSurfer save them.

use super::file::text;
use super::{File, ReadError};
use crate::volume::{Names, Naming};

const MOST_BYTES: u64 = 1 << 23;

fn entries(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.split_terminator(if text.contains('\n') { '\n' } else { '\r' }).map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// The number and the text of the line that names the columns of Slicer's CSV.
fn columns_line(text: &str) -> Option<(usize, &str)> {
    entries(text).find(|(_, line)| line.contains("LabelValue") && line.contains("Color_R"))
}

pub fn starts_table(text: &str) -> bool {
    columns_line(text).is_some() || entries(text).next().is_some_and(|(_, line)| entry(line).is_some())
}

pub fn read(file: &File) -> Result<Names, ReadError> {
    if file.size > MOST_BYTES {
        return Err(ReadError::Unknown);
    }
    let bytes = file.bytes()?;
    let text = text(&bytes);
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(ReadError::Unsupported("text in another encoding than UTF-8 or UTF-16".into()));
    }
    let unsound = |number: usize| ReadError::corrupt(format!("line {number} is not a label with a name and a colour"));
    let mut names: Names = if let Some((first, line)) = columns_line(&text) {
        // Spreadsheets save it with other separators, and with empty rows.
        let delimiter = line.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
        let table = &text.as_bytes()[text.find(line).unwrap_or(0)..];
        let mut reader =
            csv::ReaderBuilder::new().trim(csv::Trim::All).delimiter(delimiter).flexible(true).from_reader(table);
        let columns = reader.headers().map_err(ReadError::corrupt)?.clone();
        let entry = |record: csv::StringRecord| {
            let cell = |name: &str| record.get(columns.iter().position(|column| column == name)?);
            named(cell("LabelValue")?, cell("Name")?, [cell("Color_R")?, cell("Color_G")?, cell("Color_B")?])
        };
        let records = (first + 1..).zip(reader.records());
        let records = records.filter(|(_, record)| !record.as_ref().is_ok_and(|cells| cells.iter().all(str::is_empty)));
        records.map(|(number, record)| record.ok().and_then(entry).ok_or(unsound(number))).collect::<Result<_, _>>()?
    } else {
        entries(&text).map(|(number, line)| entry(line).ok_or(unsound(number))).collect::<Result<_, _>>()?
    };
    names.remove(&0);
    Ok(names)
}

/// ITK-SNAP's `value R G B alpha visible mesh "name"`, or else `value name R G B alpha`.
fn entry(line: &str) -> Option<(u16, Naming)> {
    let (numbers, quoted) = line.split_once('"').unwrap_or((line, ""));
    match (&numbers.split_whitespace().collect::<Vec<_>>()[..], &line.split_whitespace().collect::<Vec<_>>()[..]) {
        (&[value, r, g, b, _, _, _], _) if line.contains('"') => named(value, quoted.rsplit_once('"')?.0, [r, g, b]),
        (_, &[value, ref name @ .., r, g, b, _]) if name.iter().any(|word| word.parse::<f64>().is_err()) => {
            named(value, &name.join(" "), [r, g, b])
        }
        _ => None,
    }
}

fn named(value: &str, name: &str, [r, g, b]: [&str; 3]) -> Option<(u16, Naming)> {
    let (value, colour) = (whole(value)?, Some([whole(r)?, whole(g)?, whole(b)?]));
    Some((value, Naming { name: if name.trim().is_empty() { format!("Label {value}") } else { name.into() }, colour }))
}

fn whole<T: TryFrom<i64>>(text: &str) -> Option<T> {
    (text.parse::<f64>().ok().filter(|number| number.fract() == 0.0)? as i64).try_into().ok()
}
