//! Changes that the user makes by hand.

use std::collections::BTreeSet;

use glam::Vec3A;
use serde::Deserialize;

use super::history::Patches;
use super::{Contents, Document, DocumentError, LabelInfo, Result, Sheet};
use crate::annotation::{Coverage, LabelBox, Sparse};
use crate::edit::{Cell, Origin, Patch, Region};
use crate::volume::Shape;

/// A movement of the pointer within one slice.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Gesture {
    /// In shown voxels, whose centres lie at whole numbers.
    pub path: Vec<[f32; 3]>,
    /// The shown axis across the slice.
    pub across: usize,
    /// In millimetres.
    pub radius: f32,
}

/// The voxels that a tool may change.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Limits {
    pub intensities: Option<[f64; 2]>,
    /// The one label, or 0 for the background, that may be drawn over.
    pub over: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Reshape {
    FillBetween,
    Smooth,
    Grow,
    Shrink,
}

/// Label 0 erases.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Edit {
    Brush {
        label: u16,
        gesture: Gesture,
        ball: bool,
        limits: Limits,
    },
    FillSupervoxel {
        label: u16,
        gesture: Gesture,
        limits: Limits,
    },
    /// Erases a label inside a loop, through all slices.
    Scissors {
        label: u16,
        gesture: Gesture,
    },
    RemoveIsland {
        gesture: Gesture,
    },
    Reshape {
        label: u16,
        how: Reshape,
    },
    /// Adds a box in shown voxels, removes the one with a number, or both.
    Box {
        add: Option<LabelBox>,
        remove: Option<usize>,
    },
    Sparse {
        sparse: Sparse,
    },
    /// Adds a label after the highest.
    AddLabel,
    Label {
        info: LabelInfo,
    },
    /// From every open scan.
    DeleteLabel {
        label: u16,
    },
    /// Adds the sheet to the examples, as it stands, and frees its place for the next file.
    Keep,
    Close,
}

impl Document {
    pub fn edit(&mut self, id: u32, edit: Edit) -> Result {
        self.step(|contents, patches| match edit {
            Edit::Label { info } => {
                refuse_if(
                    info.value == 0 || info.name.trim().is_empty(),
                    "A label needs a name, and a value above 0.",
                )?;
                contents.table.0.insert(info.value, info);
                Ok(())
            }
            Edit::AddLabel => {
                let next = contents.table.0.keys().next_back().map_or(Some(1), |highest| highest.checked_add(1));
                next.map(|value| _ = contents.table.add(value))
                    .ok_or(DocumentError("No label can be higher than 65,535.".into()))
            }
            Edit::DeleteLabel { label } => contents.delete_label(label, patches),
            Edit::Box { add, remove } => contents.change_box(id, add, remove),
            Edit::Sparse { sparse } => contents.sheet_mut(id).map(|sheet| sheet.read_again(sparse, patches)),
            Edit::Keep => contents.keep(id),
            Edit::Close => {
                contents.kept.retain(|sheet| sheet.id() != id);
                [&mut contents.example, &mut contents.scan]
                    .into_iter()
                    .for_each(|place| _ = place.take_if(|sheet| sheet.id() == id));
                Ok(())
            }
            tool => contents.use_tool(id, tool, patches),
        })
    }
}

pub(super) fn refuse_if(condition: bool, message: &str) -> Result {
    if condition { Err(DocumentError(message.into())) } else { Ok(()) }
}

impl Gesture {
    /// The path in a sheet's stored voxels, and the stored axis across it.
    pub(super) fn on(&self, sheet: &Sheet) -> Result<(Vec<Vec3A>, usize)> {
        let sound =
            self.path.as_flattened().iter().all(|place| place.abs() < 1e5) && self.across < 3 && self.radius >= 0.0;
        refuse_if(self.path.is_empty() || !sound, "That is no movement in a slice.")?;
        let display = &sheet.scan.overview.display;
        Ok((self.path.iter().map(|&at| display.stored_point(at.into())).collect(), display.stored_axis(self.across)))
    }
}

impl Contents {
    /// Refuses a label that may not be drawn with, and lists the values that may not be drawn over.
    pub(super) fn protected(&mut self, label: u16) -> Result<Vec<bool>> {
        if label != 0 {
            let LabelInfo { name, locked, hidden, .. } = self.table.add(label);
            refuse_if(*locked || *hidden, &format!("{name} is {}.", if *locked { "locked" } else { "hidden" }))?;
        }
        Ok(self.table.lookup(|label| label.locked || label.hidden))
    }

    fn use_tool(&mut self, id: u32, tool: Edit, patches: &mut Patches) -> Result {
        let sheet = self.sheet_mut(id)?.clone();
        let (volume, mask) = (&sheet.scan.volume, sheet.mask.borrow());
        let only = |label| Limits { over: Some(label), intensities: None };
        let spacing = volume.grid.spacing().as_vec3a();
        // Each part is some voxels, the label that they get, and the limits on that.
        let (label, parts) = match tool {
            Edit::Brush { label, gesture, ball, limits } => {
                let (path, across) = gesture.on(&sheet)?;
                (
                    label,
                    vec![(
                        Region::brush(&volume.grid, &path, gesture.radius, (!ball).then_some(across)),
                        label,
                        limits,
                    )],
                )
            }
            Edit::FillSupervoxel { label, gesture, limits } => {
                (label, vec![(Region::supervoxel(volume, gesture.on(&sheet)?.0[0], gesture.radius), label, limits)])
            }
            Edit::Scissors { label, gesture } => {
                refuse_if(label == 0, "Choose the label to cut.")?;
                let (path, across) = gesture.on(&sheet)?;
                (label, vec![(Region::polygon(&volume.grid, &path, across, true), 0, only(label))])
            }
            Edit::RemoveIsland { gesture } => {
                let voxel = volume.grid.voxel_finder()(volume.grid.world(gesture.on(&sheet)?.0[0]));
                let found = voxel.and_then(|at| {
                    Some((
                        mask.cell(at).label,
                        mask.region(mask.cell(at).label, Origin::Computed, Vec3A::ZERO)?.island(at),
                    ))
                });
                let (label, island) = found.ok_or(DocumentError("Click on the piece to remove.".into()))?;
                (label, vec![(island, 0, only(label))])
            }
            Edit::Reshape { label, how } => {
                let old = mask.region(label, Origin::Computed, Vec3A::splat(4.0));
                let old = old.ok_or(DocumentError("That label has no voxels in this image.".into()))?;
                let new = match how {
                    Reshape::Smooth => old.smoothed(spacing),
                    Reshape::Grow => old.grown(1.5 * spacing.min_element(), spacing),
                    Reshape::Shrink => old.shrunk(1.5 * spacing.min_element(), spacing),
                    Reshape::FillBetween => old
                        .filled_between(spacing)
                        .ok_or(DocumentError("No empty slice lies between this label's slices.".into()))?,
                };
                let lost = Region { mask: old.mask.zip(&new.mask, |old, new| old && !new), ..old };
                (label, vec![(new, label, only(0)), (lost, 0, only(label))])
            }
            _ => unreachable!("no other edit is a tool"),
        };
        drop(mask);
        let protected = self.protected(label)?;
        let cells =
            parts.iter().flat_map(|(region, label, limits)| region.voxels().map(move |index| (index, *label, limits)));
        let allowed = |(index, label, limits): (Shape, u16, &Limits), old: Cell| {
            let in_range = limits.intensities.is_none_or(|[low, high]| (low..=high).contains(&volume.value_at(index)));
            let free = !protected[usize::from(old.label)] && limits.over.is_none_or(|over| over == old.label);
            (free && in_range).then_some(Cell { label, uncertainty: 0, origin: Origin::Drawn })
        };
        let changed = self.sheet_mut(id)?.write(cells.map(|cell| (cell.0, move |old| allowed(cell, old))), patches);
        refuse_if(!changed, "Nothing changed: no voxel there is within the limits, or all have that label already.")
    }

    fn change_box(&mut self, id: u32, add: Option<LabelBox>, remove: Option<usize>) -> Result {
        add.iter().try_for_each(|new| self.protected(new.label).map(drop))?;
        let sheet = self.sheet_mut(id)?;
        let removed = remove.filter(|&number| number < sheet.boxes.len()).map(|number| sheet.boxes.remove(number));
        let added = add.map(|shown| sheet.scan.overview.display.stored_box(shown));
        added.iter().try_for_each(|new| refuse_if(new.label == 0, "Choose a label for the box."))?;
        sheet.boxes.extend(added);
        // The next run draws the label again from its boxes, if any are left.
        for label in added.iter().chain(&removed).map(|one| one.label) {
            if sheet.is_boxed(label) {
                sheet.settled.remove(&label);
            }
        }
        sheet.edited = true;
        Ok(())
    }

    fn delete_label(&mut self, label: u16, patches: &mut Patches) -> Result {
        refuse_if(self.table.0.remove(&label).is_some_and(|info| info.locked), "Unlock the label before deleting it.")?;
        for sheet in self.sheets_mut().filter(|sheet| sheet.labels().contains(&label)) {
            let region = sheet.mask.borrow().region(label, Origin::Computed, Vec3A::ZERO);
            sheet
                .write(region.iter().flat_map(Region::voxels).map(|index| (index, |_| Some(Cell::default()))), patches);
            sheet.boxes.retain(|one| one.label != label);
            sheet.strokes.retain(|stroke| stroke.label != label);
            [&mut sheet.settled, &mut sheet.computed].into_iter().for_each(|labels| _ = labels.remove(&label));
        }
        Ok(())
    }

    fn keep(&mut self, id: u32) -> Result {
        refuse_if(self.sheet_mut(id)?.labels().is_empty(), "An example needs a mask or a box.")?;
        self.kept.extend(self.example.take_if(|sheet| sheet.id() == id));
        if let Some(mut sheet) = self.scan.take_if(|sheet| sheet.id() == id) {
            sheet.settled.extend(&sheet.computed);
            self.kept.push(sheet);
        }
        Ok(())
    }
}

impl Sheet {
    /// Writes the user's changes: for each voxel, what becomes of its cell. Returns whether any changed.
    pub(super) fn write<F: Fn(Cell) -> Option<Cell>>(
        &mut self,
        cells: impl Iterator<Item = (Shape, F)>,
        patches: &mut Patches,
    ) -> bool {
        let (mut mask, mut patch, mut touched) = (self.mask.borrow_mut(), Patch::default(), vec![false; 1 << 16]);
        for (index, change) in cells {
            let old = mask.cell(index);
            if let Some(new) = change(old) {
                (touched[usize::from(old.label)], touched[usize::from(new.label)]) = (true, true);
                mask.set(index, new, &mut patch);
            }
        }
        drop(mask);
        let touched: BTreeSet<u16> = (1..=u16::MAX).filter(|&label| touched[usize::from(label)]).collect();
        // A result that the user has worked on is theirs, and its estimate of the Dice no longer holds.
        self.settled.extend(touched.intersection(&self.computed));
        self.appraisal.confidences.retain(|one| !touched.contains(&one.label));
        self.coverage = self.sparse_prompts().iter().map(Coverage::of).collect();
        let changed = !patch.is_empty();
        self.edited |= changed;
        patches.push((self.mask.clone(), patch));
        changed
    }

    /// Takes back what was computed from the drawn voxels, and reads those another way.
    fn read_again(&mut self, sparse: Sparse, patches: &mut Patches) {
        let edited = self.edited;
        for label in std::mem::take(&mut self.computed) {
            let region = self.mask.borrow().region(label, Origin::Computed, Vec3A::ZERO);
            let undrawn = |old: Cell| (old.origin == Origin::Computed).then(Cell::default);
            self.write(region.iter().flat_map(Region::voxels).map(|index| (index, undrawn)), patches);
        }
        (self.sparse, self.edited) = (sparse, edited);
        self.settle_whole_labels();
    }
}
