//! Paths to scans and labels.

use std::fmt::Write;
use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use protovox::formats::{Catalogue, Entry, File, Kind, Labels, MOST_FILES, Refusal, stem};
use protovox::volume::{LabelTable, Segments, Volume};
use walkdir::WalkDir;

/// Which of several volumes to take.
#[derive(clap::Args, Default)]
pub struct Pick {
    /// The DICOM series to take, by its number in the list that is printed without this option, or by its UID
    #[arg(long, value_name = "N")]
    pub series: Option<String>,
    /// The volume to take from a series of them, counted from 0
    #[arg(long, value_name = "N")]
    pub frame: Option<u64>,
}

fn file_at(path: &Path) -> std::io::Result<File> {
    let (size, own) = (fs::metadata(path)?.len(), path.to_owned());
    Ok(File::new(&path.to_string_lossy().replace(MAIN_SEPARATOR, "/"), size, move || {
        Ok(Box::new(fs::File::open(&own)?))
    }))
}

/// A file, or all in a folder and below it but the hidden ones.
pub fn files_in(path: &Path) -> Result<Vec<File>> {
    // A folder's own name becomes its series', and `.` has none.
    let named = if path.file_name().is_none() { path.canonicalize().unwrap_or(path.into()) } else { path.into() };
    let walk = WalkDir::new(named).follow_links(true).into_iter();
    let shown =
        walk.filter_entry(|found| found.depth() == 0 || !found.file_name().as_encoded_bytes().starts_with(b"."));
    let files =
        shown.filter(|found| !found.as_ref().is_ok_and(|found| !found.file_type().is_file())).take(MOST_FILES + 1);
    let files = files.map(|found| file_at(found?.path())).collect::<std::io::Result<_>>();
    files.with_context(|| format!("cannot read {}", path.display()))
}

pub fn catalogue(paths: &[PathBuf]) -> Result<Catalogue> {
    let mut files = paths.iter().map(|path| files_in(path)).collect::<Result<Vec<_>>>()?.concat();
    let is_data = |file: &&File| file.name().ends_with(".img") || file.name().ends_with(".img.gz");
    let headers = files
        .iter()
        .filter(is_data)
        .flat_map(|file| ["hdr", "hdr.gz"].map(|end| format!("{}.{end}", stem(&file.path))));
    files.extend(Vec::from_iter(headers.flat_map(|header| file_at(header.as_ref()))));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);
    let beside = |path: &str| Some(Path::new(path)).filter(|path| path.is_file()).and_then(|path| file_at(path).ok());
    let name = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
    let mut catalogue = Catalogue::new(files, &beside).nonempty(&name)?;
    catalogue
        .entries
        .sort_by_cached_key(|entry| paths.iter().position(|path| Path::new(&*entry.file.path).starts_with(path)));
    Ok(catalogue)
}

/// All that some paths hold. A file that cannot be read is an error if it was named, and otherwise gets a warning.
pub fn entries(paths: &[PathBuf]) -> Result<Vec<Entry>> {
    let Catalogue { entries, refused, unrelated } = catalogue(paths)?;
    let named = |name: &str| paths.iter().any(|path| path == Path::new(name));
    for refusal in refused {
        ensure!(!named(&refusal.name), refusal);
        eprintln!("warning: {refusal}");
    }
    unrelated
        .iter()
        .filter(|file| named(&file.path) && paths.len() < 4)
        .for_each(|file| eprintln!("warning: {} is no image.", file.path));
    Ok(entries)
}

pub fn paths<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> impl Iterator<Item = PathBuf> {
    entries.into_iter().flat_map(Entry::files).map(|file| PathBuf::from(&*file.path))
}

pub fn is_image(entry: &Entry) -> bool {
    matches!(entry.kind(), Kind::Volume | Kind::Series | Kind::Aside)
}

/// The one image that is meant: the chosen one, the one that the labels refer to, or the only one that is a stack.
pub fn choose(mut images: Vec<Entry>, labels: &[Entry], series: Option<&str>) -> Result<Entry> {
    images.sort_by_key(|entry| (entry.kind() == Kind::Aside, std::cmp::Reverse(entry.slices())));
    let referred =
        |entry: &Entry| entry.uids().first().is_some_and(|uid| labels.iter().any(|own| own.uids().contains(uid)));
    let numbered = |number: usize, entry: &Entry| {
        series == Some(&number.to_string()) || entry.uids().first().map(String::as_str) == series
    };
    let tests: [&dyn Fn(&Entry) -> bool; 3] = [&|_| true, &referred, &|entry| entry.kind() != Kind::Aside];
    for test in tests {
        let meant =
            |&(number, entry): &(usize, &Entry)| if series.is_some() { numbered(number, entry) } else { test(entry) };
        if let [(_, only)] = Vec::from_iter((1..).zip(&images).filter(meant))[..] {
            return Ok(only.clone());
        }
    }
    let mut list = String::new();
    for (number, entry) in (1..).zip(&images) {
        write!(list, "\n  {number}: {} ({})", entry.name(), entry.description())?;
    }
    ensure!(!images.is_empty(), "there is no scan among the files.");
    bail!(
        "there are {} series. Choose one with --series N, or take it out with `protovox convert`:{list}",
        images.len()
    )
}

/// The scan at a path that is to hold one.
pub fn scan_at(path: &Path, labels: &[Entry]) -> Result<Entry> {
    let all = entries(&[path.into()])?;
    let images = if all.len() == 1 { all } else { all.into_iter().filter(is_image).collect() };
    choose(images, labels, None).with_context(|| path.display().to_string())
}

/// The label files and colour tables at a path: a file, or a folder of them.
pub fn label_entries(path: &Path) -> Result<Vec<Entry>> {
    let mut all = entries(&[path.into()])?;
    if all.len() > 1 {
        all.retain(|entry| !matches!(entry.kind(), Kind::Series | Kind::Aside));
    }
    Ok(all)
}

pub fn tell_notes(entry: &Entry) {
    entry.notes().iter().for_each(|note| eprintln!("warning: {} {note}", entry.path));
}

pub fn read(entry: &Entry, pick: &Pick) -> Result<Volume> {
    let volume = entry.volume(pick.frame)?;
    tell_notes(entry);
    Ok(volume)
}

/// Reads label files, and enters any colour table among them.
pub fn read_labels(entries: &[Entry], table: &mut LabelTable) -> Result<Vec<Labels>> {
    let (tables, files): (Vec<_>, Vec<_>) =
        entries.iter().partition(|entry| entry.kind() == Kind::ColourTable && entries.len() > 1);
    tables.into_iter().filter_map(Entry::colour_table).for_each(|names| table.follow(names.clone()));
    Ok(files.into_iter().map(Entry::labels).collect::<Result<_, _>>()?)
}

/// Labels on a scan's grid, one for each voxel. With `resample` they need not show that they belong to it.
pub fn place(
    entries: &[Entry],
    scan: &Volume,
    source: &Entry,
    table: &mut LabelTable,
    resample: bool,
) -> Result<Segments> {
    let placed = Labels::place(&read_labels(entries, table)?, scan, &source.path, table)?;
    if let Some(doubt) = placed.doubt.as_ref().filter(|_| !resample) {
        bail!("{doubt} If they do, `segment --resample-labels` or `convert` places them by their world coordinates.");
    }
    placed.overlap_note().iter().for_each(|note| eprintln!("warning: {note}"));
    Ok(placed.segments.exclusive())
}

/// The scans at some paths, and the files among them that cannot be read.
#[derive(Default)]
pub struct Scans {
    pub entries: Vec<Entry>,
    pub refused: Vec<Refusal>,
}

impl Scans {
    pub fn readable(self) -> Result<Vec<Entry>> {
        self.refused.into_iter().next().map_or(Ok(self.entries), |refusal| Err(refusal.into()))
    }
}

/// In a folder, the scans are its DICOM stacks and its other volumes but those that look like labels. Volumes in
/// folders below it count only if it has none of its own. Nothing within `outputs` counts.
pub fn scans(paths: &[PathBuf], outputs: &[&Path]) -> Result<Scans> {
    let (folders, files): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| path.is_dir());
    let mut scans = Scans::default();
    for group in folders.into_iter().map(|folder| vec![folder]).chain([files]).filter(|group| !group.is_empty()) {
        let Catalogue { mut entries, refused, .. } = catalogue(&group)?;
        let folder = group[0].is_dir().then(|| group[0].canonicalize()).transpose()?;
        let home =
            |entry: &Entry| Path::new(&*entry.file.path).ancestors().skip(1).find_map(|path| path.canonicalize().ok());
        let outputs = Vec::from_iter(
            outputs.iter().flat_map(|output| output.canonicalize()).filter(|output| Some(output) != folder.as_ref()),
        );
        if folder.is_some() || entries.len() > group.len() {
            entries.retain(|entry| {
                is_image(entry) && !home(entry).is_some_and(|home| folder.is_some() && outputs.contains(&home))
            });
            let labels = Entry::tell_labels(&Vec::from_iter(&entries));
            let mut wanted = labels.iter().map(|&is| !is || !labels.contains(&false));
            entries.retain(|_| wanted.next().unwrap_or(true));
        }
        let own_volume = |entry: &Entry| entry.kind() == Kind::Volume && folder.is_some() && home(entry) == folder;
        let (shallow, stacks) =
            (entries.iter().any(own_volume), entries.iter().any(|entry| entry.kind() != Kind::Aside));
        entries.retain(|entry| match entry.kind() {
            Kind::Volume => !shallow || own_volume(entry),
            kind => kind != Kind::Aside || !stacks,
        });
        ensure!(!entries.is_empty(), "{} holds no scan.", group[0].display());
        scans.entries.extend(entries);
        scans.refused.extend(refused);
    }
    Ok(scans)
}
