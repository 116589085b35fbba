//! Paths to volumes and back. Every error names its file.

use std::fmt::Display;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, anyhow, ensure};
use protovox::formats::{Compression, read_nifti};
use protovox::network::{Model, ParidaModel};
use protovox::volume::{LabelMap, Volume};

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

pub fn read_volume(path: &Path, frame: Option<u64>) -> Result<Volume> {
    read_nifti(&read(path)?, frame).about(path)
}

/// Labels on the grid of `image`. With `resample` they may come from another grid.
pub fn read_labels(path: &Path, image: &Volume, image_path: &Path, resample: bool) -> Result<LabelMap> {
    let (labels, name) =
        (LabelMap::from_volume(&read_volume(path, None)?).about(path)?, image_path.display().to_string());
    if resample { labels.resampled_to(&image.grid, &name) } else { labels.matched_to(&image.grid, &name) }.about(path)
}

pub fn read_model(path: Option<&Path>) -> Result<Model> {
    path.map_or_else(|| Ok(Model::shipped()), |path| Model::from_bytes(&read(path)?).about(path))
}

pub fn read_parida(path: Option<&Path>) -> Result<ParidaModel> {
    path.map_or_else(|| Ok(ParidaModel::shipped()), |path| ParidaModel::from_bytes(&read(path)?).about(path))
}

/// The format that a name asks for, if it is a volume's name at all.
pub fn compression_of(path: &Path) -> Option<Compression> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    [(".nii", Compression::None), (".nii.gz", Compression::Gzip)]
        .into_iter()
        .find(|(end, _)| name.ends_with(end))
        .map(|(_, kind)| kind)
}

pub fn required_compression(path: &Path) -> Result<Compression> {
    compression_of(path).ok_or("must end in .nii or .nii.gz.").about(path)
}

/// A volume's file name without `.nii` or `.nii.gz`.
pub fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension =
        compression_of(path).map_or(0, |kind| if kind == Compression::Gzip { ".nii.gz".len() } else { ".nii".len() });
    name[..name.len() - extension].into()
}

/// The volumes in a folder, in the order of the numbers in their names.
pub fn volumes_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut paths = entries.with_context(|| format!("cannot read the folder {}", folder.display()))?;
    // macOS leaves a hidden companion beside each file that it copies to a foreign disk.
    paths.retain(|path| compression_of(path).is_some() && !stem(path).starts_with('.'));
    ensure!(!paths.is_empty(), "{} holds no .nii or .nii.gz file.", folder.display());
    paths.sort_by_cached_key(|path| {
        let numbers: Vec<u128> =
            stem(path).split(|letter: char| !letter.is_ascii_digit()).flat_map(str::parse).collect();
        (numbers, path.clone())
    });
    Ok(paths)
}

/// The paths, with each folder replaced by the volumes in it.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let each = paths.iter().map(|path| if path.is_dir() { volumes_in(path) } else { Ok(vec![path.clone()]) });
    Ok(each.collect::<Result<Vec<_>>>()?.concat())
}

/// Refuses outputs that would replace an input or each other.
pub fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let identity = |path: &Path| {
        let in_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into())
    };
    let inputs: std::collections::HashSet<_> = inputs.into_iter().map(|path| identity(path)).collect();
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

/// Like [`write`], with the compression that the name asks for.
pub fn write_volume(path: &Path, contents: impl FnOnce(Compression, &mut dyn Write) -> io::Result<()>) -> Result<()> {
    let compression = required_compression(path)?;
    write(path, |file| contents(compression, file))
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
