//! What NRRD's and MetaImage's headers have in common: lines of fields, and lists of data files.

use std::collections::HashMap;
use std::io::Read;
use std::str::FromStr;

use glam::{DAffine3, DVec3};

use super::catalogue::Neighbours;
use super::file::text;
use super::{File, MOST_FILES, ReadError};

const MOST_HEADER_BYTES: u64 = 1 << 24;

/// The lines up to the one that is `last`, or to the end of the file, and how many bytes they take.
pub fn read_lines(file: &File, last: impl Fn(&str) -> bool) -> Result<(Vec<String>, u64), ReadError> {
    file.read(|source| {
        let (mut source, mut lines, mut bytes) = (source.take(MOST_HEADER_BYTES), Vec::<String>::new(), Vec::new());
        while !lines.last().is_some_and(|line| last(line))
            && std::io::BufRead::read_until(&mut source, b'\n', &mut bytes)? > 0
        {
            lines.push(text(&bytes).trim().into());
            bytes.clear();
        }
        if lines.first().is_some_and(|line| line.contains('\r')) {
            Err(ReadError::header("its lines end in CR alone, not in LF or CRLF"))
        } else if source.limit() == 0 {
            Err(ReadError::header("it never ends"))
        } else {
            Ok((lines, MOST_HEADER_BYTES - source.limit()))
        }
    })
}

/// Fields by name, in which case and spaces do not matter.
#[derive(Default)]
pub struct Fields(HashMap<String, String>);

impl Fields {
    pub fn insert(&mut self, name: &str, value: &str) {
        self.0.insert(plain(name), value.trim().into());
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&plain(name)).map(String::as_str)
    }

    pub fn required(&self, name: &str) -> Result<&str, ReadError> {
        self.get(name).ok_or_else(|| ReadError::header(format!("it lacks the field `{name}`")))
    }

    /// Empty if the field is absent.
    pub fn numbers<T: FromStr>(&self, name: &str) -> Result<Vec<T>, ReadError> {
        numbers(self.get(name).unwrap_or_default(), name)
    }
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace(' ', "")
}

pub fn numbers<T: FromStr>(list: &str, field: &str) -> Result<Vec<T>, ReadError> {
    // A comma parts numbers only within brackets, so a decimal comma is an error and never two numbers.
    let bracketed = list.contains('(');
    let words = list.split(|letter: char| letter.is_whitespace() || (bracketed && "(),".contains(letter)));
    let number = |word: &str| word.parse().map_err(|_| ReadError::header(format!("`{field}` holds `{word}`")));
    words.filter(|word| !word.is_empty()).map(number).collect()
}

/// The files that a field names: one, a `LIST` on the `following` lines, or a pattern such as `slice%03d.raw 1 40 1`.
pub fn data_files(
    field: &str,
    following: &[String],
    header: &File,
    neighbours: &Neighbours,
) -> Result<Vec<File>, ReadError> {
    let words: Vec<&str> = field.split_whitespace().collect();
    let names = match (&words[..], field.split_once('%')) {
        (["LIST", ..], _) => following.iter().filter(|line| !line.is_empty()).cloned().collect(),
        ([pattern, first, last, step, ..], Some((before, _))) if pattern.contains('%') => {
            let unsound = || ReadError::header("its pattern of data files is not valid");
            let (width, after) = pattern[before.len() + 1..].split_once(['d', 'i']).ok_or_else(unsound)?;
            let [first, last, step] = [first, last, step].map(|word| word.parse::<i32>().ok().map(i64::from));
            let ((first, last), step) = first.zip(last).zip(step.filter(|&step| step != 0)).ok_or_else(unsound)?;
            let width = usize::from(width.parse::<u8>().unwrap_or(0));
            let count = ((last - first) / step + 1).clamp(0, MOST_FILES as i64);
            (0..count).map(|number| format!("{before}{:0width$}{after}", first + number * step)).collect()
        }
        _ => vec![field.to_owned()],
    };
    names.iter().map(|name| neighbours.find(header, name)).collect()
}

pub fn vector(numbers: &[f64]) -> DVec3 {
    [0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(0.0)).into()
}

/// An affine from up to three steps. A single slice gets a millimetre along its normal.
pub fn completed(steps: &[DVec3], origin: DVec3) -> DAffine3 {
    let x = steps.first().copied().unwrap_or(DVec3::X);
    let y = steps.get(1).copied().unwrap_or(DVec3::Y);
    DAffine3::from_cols(x, y, steps.get(2).copied().unwrap_or(x.cross(y).normalize_or_zero()), origin)
}

/// Numbers with every digit that they have, and no sign on a zero.
pub fn joined(numbers: impl IntoIterator<Item = f64>, between: &str) -> String {
    numbers.into_iter().map(|number| (number + 0.0).to_string()).collect::<Vec<_>>().join(between)
}
