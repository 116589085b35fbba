//! Undo and redo.

use std::collections::VecDeque;
use std::rc::Rc;

use super::{Contents, Sheet};

/// The oldest steps are forgotten beyond these.
const MOST_STEPS: usize = 200;
const MOST_BYTES: usize = 500_000_000;

/// Each state comes with the memory that it shares with no later one.
#[derive(Default)]
pub struct History {
    past: VecDeque<(Contents, usize)>,
    future: Vec<(Contents, usize)>,
}

impl History {
    /// Remembers the step that led from `before` to `now`.
    pub fn record(&mut self, before: Contents, now: &Contents) {
        let bytes = before.sheets().map(|sheet| bytes_apart(sheet, now)).sum();
        self.future.clear();
        self.past.push_back((before, bytes));
        while self.past.len() > MOST_STEPS
            || self.past.iter().map(|&(_, bytes)| bytes as u64).sum::<u64>() > MOST_BYTES as u64
        {
            self.past.pop_front();
        }
    }

    pub fn can_undo(&self) -> bool {
        !self.past.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.future.is_empty()
    }

    pub fn undo(&mut self, contents: &mut Contents) {
        self.future.extend(self.past.pop_back().map(|(before, bytes)| (std::mem::replace(contents, before), bytes)));
    }

    pub fn redo(&mut self, contents: &mut Contents) {
        self.past.extend(self.future.pop().map(|(after, bytes)| (std::mem::replace(contents, after), bytes)));
    }
}

/// The memory of a sheet that nothing in `now` shares.
fn bytes_apart(sheet: &Sheet, now: &Contents) -> usize {
    let mut bytes = 0;
    if !now.sheets().any(|open| Rc::ptr_eq(&open.scan, &sheet.scan)) {
        bytes += sheet.scan.volume.voxels.bytes().len();
    }
    if !now.sheets().any(|open| Rc::ptr_eq(&open.mask, &sheet.mask)) {
        bytes += sheet.mask.bytes_apart_from(&Vec::from_iter(now.sheets().map(|open| &*open.mask)));
    }
    if let Some(own) = &sheet.overlay
        && !now.sheets().flat_map(|open| &open.overlay).any(|other| Rc::ptr_eq(own, other))
    {
        bytes += own.volume.voxels.bytes().len();
    }
    bytes
}
