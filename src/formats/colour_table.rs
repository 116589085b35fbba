//! Names and colours of labels, as ITK-SNAP, 3D Slicer and FreeSurfer save them.

use super::file::text;
use super::{File, ReadError};
use crate::volume::{Names, Naming};

const MOST_BYTES: u64 = 1 << 23;

fn entries(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.split_terminator(if text.contains('\n') { '\n' } else { '\r' }).map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

fn is_slicer_csv(text: &str) -> bool {
    entries(text).next().is_some_and(|(_, line)| line.contains("LabelValue") && line.contains("Color_R"))
}

pub fn starts_table(text: &str) -> bool {
    is_slicer_csv(text) || entries(text).next().is_some_and(|(_, line)| entry(line).is_some())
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
    let mut names: Names = if is_slicer_csv(&text) {
        let mut reader =
            csv::ReaderBuilder::new().trim(csv::Trim::All).comment(Some(b'#')).from_reader(text.as_bytes());
        let columns = reader.headers().map_err(ReadError::corrupt)?.clone();
        let entry = |record: csv::StringRecord| {
            let cell = |name: &str| record.get(columns.iter().position(|column| column == name)?);
            named(cell("LabelValue")?, cell("Name")?, [cell("Color_R")?, cell("Color_G")?, cell("Color_B")?])
        };
        let records = (2..).zip(reader.records());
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
    let colour = Some([r.parse().ok()?, g.parse().ok()?, b.parse().ok()?]);
    let value = value.parse().ok()?;
    Some((value, Naming { name: if name.trim().is_empty() { format!("Label {value}") } else { name.into() }, colour }))
}
