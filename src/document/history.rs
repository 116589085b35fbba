//! Undo and redo. Going back over a step turns it into the step that goes forward again.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::Contents;
use crate::edit::{Mask, Patch};

/// The oldest steps are forgotten beyond these.
const MOST_STEPS: usize = 200;
const MOST_BYTES: usize = 500_000_000;

pub type Patches = Vec<(Rc<RefCell<Mask>>, Patch)>;

struct Step {
    contents: Contents,
    patches: Patches,
    bytes: usize,
}

#[derive(Default)]
pub struct History {
    past: VecDeque<Step>,
    future: Vec<Step>,
}

impl History {
    /// Remembers the step that led from `before` to `now`.
    pub fn record(&mut self, before: Contents, patches: Patches, now: &Contents) {
        let closed = |sheet: &super::Sheet| {
            let scan = now.sheets().all(|open| !Rc::ptr_eq(&open.scan, &sheet.scan));
            let mask = now.sheets().all(|open| !Rc::ptr_eq(&open.mask, &sheet.mask));
            let voxels = &sheet.scan.volume.voxels;
            usize::from(scan) * (voxels.len() * voxels.bytes_per_voxel() + 4 * sheet.scan.image.values.data.len())
                + usize::from(mask) * sheet.mask.borrow().bytes()
        };
        let bytes = before.sheets().map(closed).chain(patches.iter().map(|(_, patch)| patch.bytes())).sum();
        self.future.clear();
        self.past.push_back(Step { contents: before, patches, bytes });
        while self.past.len() > MOST_STEPS || self.past.iter().map(|step| step.bytes).sum::<usize>() > MOST_BYTES {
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
        self.future.extend(self.past.pop_back().map(|step| step.reversed(contents)));
    }

    pub fn redo(&mut self, contents: &mut Contents) {
        self.past.extend(self.future.pop().map(|step| step.reversed(contents)));
    }
}

impl Step {
    fn reversed(self, contents: &mut Contents) -> Self {
        let revert = |(mask, patch): (Rc<RefCell<Mask>>, Patch)| {
            let again = mask.borrow_mut().revert(patch);
            (mask, again)
        };
        let patches = self.patches.into_iter().rev().map(revert).collect();
        Self { contents: std::mem::replace(contents, self.contents), patches, bytes: self.bytes }
    }
}
