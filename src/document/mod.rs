//! What the page has open: examples, scans and their masks. A step that fails changes nothing, and any other can be undone.

mod cohort;
mod correcting;
mod demo;
mod editing;
mod history;
mod opening;
mod overview;
mod report;
mod running;
mod saving;
mod session;
mod sheet;
mod shelf;
mod sorting;
mod tools;
mod work;
#[cfg(feature = "compute")]
mod workbench;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use cohort::MemberOverview;
pub use demo::{demo_files, synthetic_subject};
pub use editing::Edit;
pub use overview::{ImageOverview, Overview, SheetOverview};
pub use report::measurements;
pub use running::{Annotated, Job, Outcome};
pub use saving::Output;
pub use sheet::{Overlay, Sheet};
pub use shelf::Parcel;
pub use sorting::{Choice, Item, Role, Survey};
pub use tools::{Gesture, Limits, Reshape, Tool};
pub use work::Review;
#[cfg(feature = "compute")]
pub use workbench::Workbench;

use self::history::History;
use crate::annotation::Stroke;
use crate::formats::{Catalogue, Refusal};
use crate::volume::{LabelTable, Shape};

/// A message for the user, which names the cause and any file that it is about.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DocumentError(String);

impl From<Refusal> for DocumentError {
    fn from(refusal: Refusal) -> Self {
        Self(refusal.to_string())
    }
}

impl From<&str> for DocumentError {
    fn from(message: &str) -> Self {
        Self(message.into())
    }
}

type Result<T = ()> = std::result::Result<T, DocumentError>;

/// All that undo restores. A copy shares nearly all of its memory.
#[derive(Clone, Default)]
struct Contents {
    /// The examples that are set aside, and the one that the next file goes to.
    kept: Vec<Sheet>,
    example: Option<Sheet>,
    /// The label files of that example, or those that wait for it.
    labels: Option<opening::LabelFiles>,
    /// One scan is open at a time, even of a cohort.
    scan: Option<Sheet>,
    cohort: Rc<Vec<cohort::Member>>,
    table: LabelTable,
}

impl Contents {
    fn examples(&self) -> impl Iterator<Item = &Sheet> {
        self.kept.iter().chain(&self.example)
    }

    fn sheets(&self) -> impl Iterator<Item = &Sheet> {
        self.examples().chain(&self.scan)
    }

    fn sheets_mut(&mut self) -> impl Iterator<Item = &mut Sheet> {
        self.kept.iter_mut().chain(&mut self.example).chain(&mut self.scan)
    }

    fn sheet(&self, id: u32) -> Result<&Sheet> {
        self.sheets().find(|sheet| sheet.id == id).ok_or_else(not_open)
    }

    fn sheet_mut(&mut self, id: u32) -> Result<&mut Sheet> {
        self.sheets_mut().find(|sheet| sheet.id == id).ok_or_else(not_open)
    }

    /// Makes the table list the labels that are in use.
    fn list_labels(&mut self) {
        let references = self.sheets().flat_map(|sheet| &sheet.reference).flat_map(|reference| reference.labels());
        let in_use: BTreeSet<u16> = self.sheets().flat_map(Sheet::labels).chain(references).collect();
        self.table.prune(|label| in_use.contains(&label));
        in_use.into_iter().for_each(|label| _ = self.table.add(label));
    }
}

#[derive(Default)]
pub struct Document {
    contents: Contents,
    history: History,
    /// What each drop of files holds, by the number that the caller gave it.
    drops: BTreeMap<u32, Catalogue>,
    shelf: shelf::Shelf,
    /// Counts the steps, so that a result cannot land on anything but what it was computed from.
    revision: u32,
    /// Counts the sheets that were ever open.
    opened: std::cell::Cell<u32>,
    /// What the user should know of the last step.
    notes: Vec<String>,
    /// A stroke that waits for the refiner, with its sheet and the label that it corrects.
    stroke: Option<(u32, Stroke, u16)>,
    /// The doubtful places that were shown since the last run.
    visited: Vec<Shape>,
}

impl Document {
    /// An empty document that follows another, and gives none of that one's ids again.
    pub fn after(last_id: u32) -> Self {
        Self { opened: last_id.into(), ..Self::default() }
    }

    pub fn sheet(&self, id: u32) -> Result<&Sheet> {
        self.contents.sheet(id)
    }

    pub fn table(&self) -> &LabelTable {
        &self.contents.table
    }

    pub fn undo(&mut self) {
        self.history.undo(&mut self.contents);
        self.changed(Vec::new());
    }

    pub fn redo(&mut self) {
        self.history.redo(&mut self.contents);
        self.changed(Vec::new());
    }

    /// Makes one step that can be undone. `change` works on a copy, and may add notes for the user.
    fn step(&mut self, change: impl FnOnce(&Self, &mut Contents, &mut Vec<String>) -> Result) -> Result {
        let (mut contents, mut notes) = (self.contents.clone(), Vec::new());
        change(self, &mut contents, &mut notes)?;
        self.history.record(std::mem::replace(&mut self.contents, contents), &self.contents);
        self.changed(notes);
        Ok(())
    }

    fn changed(&mut self, notes: Vec<String>) {
        (self.revision, self.stroke, self.notes) = (self.revision + 1, None, notes);
    }

    fn new_id(&self) -> u32 {
        self.opened.update(|count| count + 1);
        self.opened.get()
    }
}

fn not_open() -> DocumentError {
    "That image is not open.".into()
}

fn refuse_if(condition: bool, message: &str) -> Result {
    if condition { Err(message.into()) } else { Ok(()) }
}

fn about(name: &str, error: impl std::fmt::Display) -> DocumentError {
    DocumentError(format!("{name} {error}"))
}
