//! A folder of results, with a ledger that lets a later run go on where this one stopped.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use protovox::formats::{Row, write_report};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::files::{self, About};

const LEDGER: &str = ".protovox-cohort.json";
const FORMAT: &str = "protovox cohort 1";

/// One scan's results.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    /// The name that the scan has, and the one that its results have because that was taken.
    pub wanted: String,
    pub name: String,
    pub fingerprint: u64,
    /// A hash of the examples and the settings.
    pub recipe: u64,
    pub accepted: bool,
    /// The names of the files that were written, each with a hash of its contents.
    pub files: Vec<(String, u64)>,
    pub rows: Vec<Row>,
}

impl Record {
    /// Whether a file is there, and is not as it was written.
    pub fn is_changed(&self, path: &Path) -> bool {
        hash_of(path).is_some_and(|hash| !self.files.contains(&(file_name(path), hash)))
    }

    pub fn note_written(&mut self, path: &Path) {
        self.files.retain(|(name, _)| *name != file_name(path));
        self.files.extend(hash_of(path).map(|hash| (file_name(path), hash)));
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn hash_of(path: &Path) -> Option<u64> {
    std::fs::read(path).ok().map(|bytes| xxh3_64(&bytes))
}

#[derive(Default, Serialize, Deserialize)]
pub struct Cohort {
    format: String,
    records: Vec<Record>,
    /// Stands for the table of measurements.
    table: Record,
    #[serde(skip)]
    folder: PathBuf,
}

impl Cohort {
    pub fn open(folder: &Path) -> Result<Self> {
        let (path, fresh) = (folder.join(LEDGER), Self { format: FORMAT.into(), ..Self::default() });
        let read = || {
            serde_json::from_slice(&files::read(&path)?)
                .map_err(|error| format!("is damaged ({error}). Delete it to start anew."))
                .about(&path)
        };
        let cohort: Self = if path.exists() { read()? } else { fresh };
        ensure!(cohort.format == FORMAT, "{} comes from a later release.", path.display());
        Ok(Self { folder: folder.into(), ..cohort })
    }

    pub fn accept(&mut self, name: &str) -> Result<()> {
        let record = self.records.iter_mut().find(|record| record.name == name);
        record.ok_or(format!("holds no result for {name} to accept.")).about(&self.folder)?.accepted = true;
        Ok(())
    }

    /// The record of a scan. A new one gets the first name that no other has and that `is_free` allows.
    pub fn record(&self, wanted: &str, fingerprint: u64, is_free: impl Fn(&str) -> bool) -> Record {
        let known = self.records.iter().find(|record| (&*record.wanted, record.fingerprint) == (wanted, fingerprint));
        known.cloned().unwrap_or_else(|| {
            let unlisted =
                |name: &str| self.records.iter().all(|record| record.name.to_lowercase() != name.to_lowercase());
            let name = numbered(wanted).find(|name| unlisted(name) && is_free(name)).unwrap_or_default();
            Record { wanted: wanted.into(), name, fingerprint, ..Record::default() }
        })
    }

    /// Writes the ledger at once, so that an interrupted run loses nothing.
    pub fn enter(&mut self, record: Record) -> Result<()> {
        self.records.retain(|own| own.name != record.name);
        self.records.push(record);
        self.save()
    }

    /// Lists every scan that the folder has results for, the least confident first, and then the `failures`.
    pub fn write_table(&mut self, failures: &[Row]) -> Result<PathBuf> {
        let worst = |record: &Record| record.rows.iter().filter_map(|row| row.confidence).fold(1.0, f32::min);
        self.records.sort_by(|a, b| worst(a).total_cmp(&worst(b)).then(a.name.cmp(&b.name)));
        let reviewed = |record: &Record| {
            let review = if record.accepted { "accepted" } else { "" };
            record.rows.clone().into_iter().map(move |row| Row { review: review.into(), ..row })
        };
        let rows: Vec<Row> = self.records.iter().flat_map(reviewed).chain(failures.iter().cloned()).collect();
        let mut paths = numbered("measurements").map(|name| self.folder.join(format!("{name}.csv")));
        let path = paths.find(|path| !self.table.is_changed(path)).unwrap_or_default();
        files::write(&path, |file| write_report(&rows, file))?;
        self.table.note_written(&path);
        self.save().map(|()| path)
    }

    fn save(&self) -> Result<()> {
        files::write(&self.folder.join(LEDGER), |file| Ok(serde_json::to_writer(file, self)?))
    }
}

fn numbered(name: &str) -> impl Iterator<Item = String> {
    (1..).map(move |count| if count == 1 { name.into() } else { format!("{name}_{count}") })
}
