//! What the page has open: examples, a scan and their masks. A step that fails changes nothing, and any other can be undone.

mod correcting;
mod demo;
mod display;
mod editing;
mod history;
mod opening;
mod overview;
mod running;
mod sheet;
mod table;

pub use demo::synthetic_subject;
pub use display::Display;
pub use editing::{Edit, Gesture, Limits, Reshape};
pub use opening::Role;
pub use overview::{ImageOverview, Overview, SheetOverview};
pub use running::{Job, Outcome};
pub use sheet::Sheet;
pub use table::{LabelInfo, LabelTable};

use self::history::{History, Patches};
use crate::annotation::Stroke;
use crate::volume::Shape;

/// A message for the user, which names the cause and any file that it is about.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DocumentError(String);

type Result<T = ()> = std::result::Result<T, DocumentError>;

/// All that undo restores, but for the masks' voxels.
#[derive(Clone, Default)]
struct Contents {
    /// The examples that are set aside, and the one that the next file goes to.
    kept: Vec<Sheet>,
    example: Option<Sheet>,
    waiting: Option<opening::WaitingLabels>,
    scan: Option<Sheet>,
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

    fn sheet_mut(&mut self, id: u32) -> Result<&mut Sheet> {
        self.sheets_mut().find(|sheet| sheet.id() == id).ok_or_else(not_open)
    }
}

#[derive(Default)]
pub struct Document {
    contents: Contents,
    history: History,
    /// Counts the steps, so that a result cannot land on anything but what it was computed from.
    revision: u32,
    /// A stroke that waits for the refiner, with its sheet and the label that it corrects.
    stroke: Option<(u32, Stroke, u16)>,
    /// The doubtful places that were shown since the last run.
    visited: Vec<Shape>,
}

impl Document {
    pub fn sheet(&self, id: u32) -> Result<&Sheet> {
        self.contents.sheets().find(|sheet| sheet.id() == id).ok_or_else(not_open)
    }

    pub fn table(&self) -> &LabelTable {
        &self.contents.table
    }

    pub fn undo(&mut self) {
        self.history.undo(&mut self.contents);
        (self.revision, self.stroke) = (self.revision + 1, None);
    }

    pub fn redo(&mut self) {
        self.history.redo(&mut self.contents);
        (self.revision, self.stroke) = (self.revision + 1, None);
    }

    /// Makes one step that can be undone. `change` may fail only before it writes to a mask.
    fn step(&mut self, change: impl FnOnce(&mut Contents, &mut Patches) -> Result) -> Result {
        let (mut contents, mut patches) = (self.contents.clone(), Patches::new());
        change(&mut contents, &mut patches)?;
        self.history.record(std::mem::replace(&mut self.contents, contents), patches, &self.contents);
        (self.revision, self.stroke) = (self.revision + 1, None);
        Ok(())
    }
}

fn not_open() -> DocumentError {
    DocumentError("That image is not open.".into())
}

fn about(name: &str, error: impl std::fmt::Display) -> DocumentError {
    DocumentError(format!("{name} {error}"))
}
