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
        let masks: Vec<_> = now.sheets().map(|sheet| &*sheet.mask).collect();
        let apart = |sheet: &Sheet| {
            let closed = |same: &dyn Fn(&Sheet) -> bool| usize::from(!now.sheets().any(same));
            let (scan, overlay) = (&sheet.scan, sheet.overlay.iter());
            let overlay = overlay.map(|own| {
                own.volume.voxels.bytes().len()
                    * closed(&|open| open.overlay.iter().any(|other| Rc::ptr_eq(own, other)))
            });
            let mask = if closed(&|open| Rc::ptr_eq(&open.mask, &sheet.mask)) > 0 {
                sheet.mask.bytes_apart_from(&masks)
            } else {
                0
            };
            let image = scan.volume.voxels.bytes().len();
            image * closed(&|open| Rc::ptr_eq(&open.scan, scan)) + mask + overlay.sum::<usize>()
        };
        let bytes = before.sheets().map(apart).sum();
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
