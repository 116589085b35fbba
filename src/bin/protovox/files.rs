//! Reading and writing whole files. Every error names its file.

use std::fmt::Display;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, anyhow, ensure};
use protovox::formats::Format;
use protovox::network::{Model, ParidaModel};

/// For errors whose text follows the name of the file that they are about.
pub trait About<T> {
    fn about(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> About<T> for Result<T, E> {
    fn about(self, path: &Path) -> Result<T> {
        self.map_err(|error| anyhow!("{} {error}", path.display()))
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_model(path: Option<&Path>) -> Result<Model> {
    path.map_or_else(|| Ok(Model::shipped()), |path| Model::from_bytes(&read(path)?).about(path))
}

pub fn read_parida(path: Option<&Path>) -> Result<ParidaModel> {
    path.map_or_else(|| Ok(ParidaModel::shipped()), |path| ParidaModel::from_bytes(&read(path)?).about(path))
}

/// The format that a name asks for, if any.
pub fn format_of(path: &Path) -> Option<Format> {
    Format::of(&path.to_string_lossy())
}

pub fn required_format(path: &Path) -> Result<Format> {
    let endings = Format::ALL.map(|format| format!(".{}", format.extension())).join(", ");
    format_of(path).ok_or(format!("must end in one of {endings}.")).about(path)
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Refuses outputs that would replace an input or each other.
pub fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = PathBuf>,
) -> Result<()> {
    let identity = |path: &Path| {
        let in_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into())
    };
    let inputs: std::collections::HashSet<_> = inputs.into_iter().map(|path| identity(&path)).collect();
    let mut taken = std::collections::HashSet::new();
    for output in outputs {
        ensure!(
            !inputs.contains(&identity(output)),
            "{} is an input, and would be overwritten. Choose another output.",
            output.display()
        );
        ensure!(
            taken.insert(identity(output)),
            "two results would both be written to {}. Give them different names.",
            output.display()
        );
    }
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Replaces a file only once all of it is written, so that a failure loses nothing.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        fs::create_dir_all(folder_of(path))?;
        let mut file = tempfile::Builder::new().make_in(folder_of(path), |path| fs::File::create_new(path))?;
        let mut sink = BufWriter::new(file.as_file_mut());
        contents(&mut sink)?;
        sink.flush()?;
        drop(sink);
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
