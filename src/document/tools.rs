//! The hand tools, which change voxels.

use glam::Vec3A;
use serde::Deserialize;

use super::{Contents, Result, Sheet, refuse_if};
use crate::edit::{Cell, Origin, Region};
use crate::volume::{LabelInfo, Shape};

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
pub enum Tool {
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
}

impl Gesture {
    /// The path in a sheet's stored voxels, and the stored axis across it.
    pub(super) fn on(&self, sheet: &Sheet) -> Result<(Vec<Vec3A>, usize)> {
        let sound =
            self.path.as_flattened().iter().all(|place| place.abs() < 1e5) && self.across < 3 && self.radius >= 0.0;
        refuse_if(self.path.is_empty() || !sound, "That is no movement in a slice.")?;
        let display = &sheet.scan.display;
        Ok((self.path.iter().map(|&at| display.stored_point(at.into())).collect(), display.stored_axis(self.across)))
    }
}

/// Some voxels, the label that they get, and the limits on that.
type Part = (Region, u16, Limits);

impl Tool {
    /// The label that it works on, and what it does.
    fn parts(self, sheet: &Sheet) -> Result<(u16, Vec<Part>)> {
        let (volume, mask) = (&sheet.scan.volume, &sheet.mask);
        let (only, spacing) =
            (|label| Limits { over: Some(label), intensities: None }, volume.grid.spacing().as_vec3a());
        Ok(match self {
            Self::Brush { label, gesture, ball, limits } => {
                let (path, across) = gesture.on(sheet)?;
                let region = Region::brush(&volume.grid, &path, gesture.radius, (!ball).then_some(across));
                (label, vec![(region, label, limits)])
            }
            Self::FillSupervoxel { label, gesture, limits } => {
                (label, vec![(Region::supervoxel(volume, gesture.on(sheet)?.0[0], gesture.radius), label, limits)])
            }
            Self::Scissors { label, gesture } => {
                refuse_if(label == 0, "Choose the label to cut.")?;
                let (path, across) = gesture.on(sheet)?;
                (label, vec![(Region::polygon(&volume.grid, &path, across, true), 0, only(label))])
            }
            Self::RemoveIsland { gesture } => {
                const MISSED: &str = "Click on the piece to remove.";
                let at = volume.grid.voxel_finder()(volume.grid.world(gesture.on(sheet)?.0[0])).ok_or(MISSED)?;
                let label = mask.cell(at).label;
                (
                    label,
                    vec![(mask.region(label, Origin::Computed, Vec3A::ZERO).ok_or(MISSED)?.island(at), 0, only(label))],
                )
            }
            Self::Reshape { label, how } => {
                let old = mask
                    .region(label, Origin::Computed, Vec3A::splat(4.0))
                    .ok_or("That label has no voxels in this image.")?;
                let new = match how {
                    Reshape::Smooth => old.smoothed(spacing),
                    Reshape::Grow => old.grown(1.5 * spacing.min_element(), spacing),
                    Reshape::Shrink => old.shrunk(1.5 * spacing.min_element(), spacing),
                    Reshape::FillBetween => {
                        old.filled_between(spacing).ok_or("No empty slice lies between this label's slices.")?
                    }
                };
                let lost = Region { mask: old.mask.zip(&new.mask, |old, new| old && !new), ..old };
                (label, vec![(new, label, only(0)), (lost, 0, only(label))])
            }
        })
    }
}

impl Contents {
    /// Refuses a label that may not be drawn with, and lists the values that may not be drawn over.
    pub(super) fn protected(&self, label: u16) -> Result<Vec<bool>> {
        if let Some(LabelInfo { name, locked, hidden, .. }) = self.table.labels.get(&label) {
            refuse_if(*locked || *hidden, &format!("{name} is {}.", if *locked { "locked" } else { "hidden" }))?;
        }
        Ok(self.table.lookup(|label| label.locked || label.hidden))
    }

    pub(super) fn use_tool(&mut self, id: u32, tool: Tool) -> Result {
        let (label, parts) = tool.parts(self.sheet(id)?)?;
        let (protected, scan) = (self.protected(label)?, self.sheet(id)?.scan.clone());
        let cells =
            parts.iter().flat_map(|(region, label, limits)| region.voxels().map(move |index| (index, *label, limits)));
        let allowed = |(index, label, limits): (Shape, u16, &Limits), old: Cell| {
            let in_range =
                limits.intensities.is_none_or(|[low, high]| (low..=high).contains(&scan.volume.value_at(index)));
            let free = !protected[usize::from(old.label)] && limits.over.is_none_or(|over| over == old.label);
            (free && in_range).then_some(Cell { label, uncertainty: 0, origin: Origin::Drawn })
        };
        let changed = self.sheet_mut(id)?.write(|pen| cells.for_each(|cell| pen.put(cell.0, |old| allowed(cell, old))));
        self.list_label(label);
        refuse_if(!changed, "Nothing changed: no voxel there is within the limits, or all have that label already.")
    }

    pub(super) fn list_label(&mut self, label: u16) {
        if label != 0 {
            self.table.add(label);
        }
    }
}
