//! One open scan, with its mask and what the user has said about it.

use std::collections::BTreeSet;
use std::rc::Rc;

use glam::Vec3A;

use super::work::{Unpacked, Work};
use super::{Result, about};
use crate::annotation::{Annotation, Coverage, Prompt, read_sparse};
use crate::edit::{Cell, Mask, Origin};
use crate::formats::{Entry, File};
use crate::segment::prepare;
use crate::view::{Display, Window};
use crate::volume::{Canonical, Image, LabelTable, Shape, Volume, point, usual_range};

/// Where a volume can be read again.
#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub drop: u32,
    pub entry: Entry,
    pub frame: Option<u64>,
}

impl Source {
    pub fn volume(&self) -> Result<Volume> {
        Ok(self.entry.volume(self.frame)?)
    }
}

/// What never changes about a scan.
pub struct Scan {
    pub source: Source,
    pub volume: Volume,
    pub display: Display,
    pub window: Window,
    pub fingerprint: u64,
}

impl Scan {
    /// For the methods. It is made when asked for, as only the worker that computes needs to keep it.
    pub fn image(&self) -> Result<Image> {
        prepare(&self.volume).map_err(|error| about(&self.source.name, error))
    }
}

/// A second volume, which lies over a scan by world position.
pub struct Overlay {
    pub source: Source,
    pub volume: Volume,
    pub window: Window,
}

impl Overlay {
    pub(super) fn open(source: Source) -> Result<Self> {
        let volume = source.volume()?;
        Ok(Self { window: usual_window(&volume), volume, source })
    }
}

fn contrast(volume: &Volume) -> Option<[f32; 2]> {
    usual_range(volume.voxels.len(), |offset| volume.value(offset) as f32)
}

fn window_over(contrast: Option<[f32; 2]>) -> Window {
    Window::between(contrast.map_or([0.0, 1.0], |range| range.map(f64::from)))
}

pub(super) fn usual_window(volume: &Volume) -> Window {
    window_over(contrast(volume))
}

#[derive(Clone)]
pub struct Sheet {
    /// No two sheets that were ever open share it.
    pub id: u32,
    pub scan: Rc<Scan>,
    pub mask: Rc<Mask>,
    /// True labels to compare the mask with. No method sees them.
    pub reference: Option<Rc<Mask>>,
    pub overlay: Option<Rc<Overlay>>,
    pub work: Work,
    pub coverage: Vec<Coverage>,
    /// Its place in the cohort.
    pub member: Option<usize>,
}

impl Sheet {
    pub(super) fn open(id: u32, source: Source) -> Result<Self> {
        let volume = source.volume()?;
        let contrast = contrast(&volume);
        let (display, mask) = (Display::new(&volume.grid), Mask::empty(volume.grid).into());
        let scan = Scan { window: window_over(contrast), fingerprint: volume.fingerprint(), source, volume, display };
        if contrast.is_none() {
            // It looks blank, and is refused if it is.
            scan.image()?;
        }
        Ok(Self {
            id,
            scan: scan.into(),
            mask,
            reference: None,
            overlay: None,
            work: Work::default(),
            coverage: Vec::new(),
            member: None,
        })
    }

    pub fn name(&self) -> &str {
        &self.scan.source.name
    }

    pub(super) fn pack(&self, table: &LabelTable) -> Vec<u8> {
        self.work.pack(table.listing(self.labels().into_iter()), &self.mask, self.reference.as_deref())
    }

    /// Takes up stored work. Its labels bring their names, unless the table has others for them.
    pub(super) fn unpack(&mut self, file: &File, table: &mut LabelTable) -> Result {
        let Unpacked { work, mask, reference, .. } = unpack(file, self.name(), &self.scan.volume, table)?;
        (self.work, self.mask, self.reference) = (work, mask.into(), reference.map(Rc::new));
        self.note_coverage();
        Ok(())
    }

    /// The labels that have a voxel or a box.
    pub fn labels(&self) -> BTreeSet<u16> {
        self.mask.labels().chain(self.work.boxes.iter().map(|one| one.label)).collect()
    }

    pub fn is_boxed(&self, label: u16) -> bool {
        self.work.boxes.iter().any(|one| one.label == label)
    }

    /// The slices and strokes among the labels that are neither settled nor boxed.
    pub fn sparse_prompts(&self) -> Vec<Prompt> {
        let open = self.mask.labels().filter(|label| !self.work.settled.contains(label) && !self.is_boxed(*label));
        let drawn =
            open.map(|label| (label, self.mask.segment(label, Origin::Drawn))).filter(|(_, own)| !own.runs.is_empty());
        let pieces =
            drawn.map(|(label, own)| (label, own.cropped(label))).map(|(label, (start, mask))| (label, start, mask));
        read_sparse(&self.scan.volume, pieces, self.work.sparse)
    }

    fn note_coverage(&mut self) {
        self.coverage = self.sparse_prompts().iter().map(Coverage::of).collect();
    }

    /// Settles every label but the sparse ones, and notes how much of those is drawn.
    pub(super) fn settle_whole_labels(&mut self) {
        self.work.settled.clear();
        self.note_coverage();
        let whole = |label: &u16| self.coverage.iter().all(|sparse| sparse.label != *label) && !self.is_boxed(*label);
        self.work.settled = self.labels().into_iter().filter(whole).collect();
    }

    /// What the sheet says of each label. One that a run drew from nothing on this sheet is left out unless it is settled.
    pub fn annotation(&self) -> Annotation {
        let (grid, Work { boxes, settled, computed, .. }) = (self.scan.volume.grid, &self.work);
        let mut annotation = Annotation { structures: Vec::new(), prompts: self.sparse_prompts() };
        for drawn in boxes.iter().filter(|drawn| !settled.contains(&drawn.label)) {
            let prompt = annotation.prompt(drawn.label);
            if let Some(region) =
                self.mask.region(drawn.label, Origin::Drawn, Vec3A::ZERO).filter(|_| prompt.boxes.is_empty())
            {
                prompt.inside.extend(region.voxels().map(|at| grid.world(point(at))));
            }
            prompt.boxes.extend(drawn.on(&grid));
        }
        let prompted: BTreeSet<u16> = annotation.labels().collect();
        let whole = |label: u16| !prompted.contains(&label) && (settled.contains(&label) || !computed.contains(&label));
        if self.mask.labels().any(whole) {
            annotation.structures = Canonical::new(&grid).structures(&self.mask.segments(|_| true), whole);
        }
        annotation
    }

    /// Writes the user's changes. Returns whether any voxel changed.
    pub(super) fn write(&mut self, draw: impl FnOnce(&mut Pen)) -> bool {
        let mut pen = Pen { mask: Rc::make_mut(&mut self.mask), touched: vec![false; 1 << 16], changed: false };
        draw(&mut pen);
        let Pen { touched, changed, .. } = pen;
        // A result that the user has worked on is theirs, and its estimate of the Dice no longer holds.
        let (Work { settled, computed, appraisal, edited, .. }, touched) =
            (&mut self.work, |label: u16| touched[usize::from(label)]);
        settled.extend(computed.iter().filter(|&&label| touched(label)));
        appraisal.confidences.retain(|one| !touched(one.label));
        *edited |= changed;
        self.note_coverage();
        changed
    }
}

/// Changes a mask, and notes which labels that concerns.
pub(super) struct Pen<'a> {
    mask: &'a mut Mask,
    touched: Vec<bool>,
    changed: bool,
}

impl Pen<'_> {
    #[inline]
    pub fn put(&mut self, index: Shape, change: impl Fn(Cell) -> Option<Cell>) {
        let old = self.mask.cell(index);
        if let Some(new) = change(old) {
            (self.touched[usize::from(old.label)], self.touched[usize::from(new.label)]) = (true, true);
            self.changed |= self.mask.set(index, new);
        }
    }
}

pub(super) fn unpack(file: &File, name: &str, scan: &Volume, table: &mut LabelTable) -> Result<Unpacked> {
    let subject = format!("The stored work on {name}");
    let bytes = file.bytes().map_err(|error| about(&subject, error))?;
    let unpacked = Work::unpack(&bytes, scan.grid).map_err(|error| about(&subject, error))?;
    for info in unpacked.labels.iter().filter(|info| info.value != 0) {
        if table.labels.get(&info.value).is_none_or(|own| !own.is_named() && info.is_named()) {
            table.labels.insert(info.value, info.clone());
        }
    }
    Ok(unpacked)
}
