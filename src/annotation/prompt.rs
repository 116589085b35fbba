//! What is known of one structure short of its whole mask. It lies in world coordinates.

use glam::{DVec3, Vec3A};
use serde::{Deserialize, Serialize};

use crate::volume::{Bounds, Grid, Image, LabelMap, Shape, indices, point, shifted};

/// A box around a structure, from its first voxel to its last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct LabelBox {
    pub label: u16,
    pub min: [usize; 3],
    pub max: [usize; 3],
}

impl LabelBox {
    pub fn between(label: u16, [a, b]: [Shape; 2]) -> Self {
        Self { label, min: [0, 1, 2].map(|axis| a[axis].min(b[axis])), max: [0, 1, 2].map(|axis| a[axis].max(b[axis])) }
    }

    /// The box's voxels of a grid, or what is wrong with it.
    pub fn on(&self, grid: &Grid) -> Result<Grid, String> {
        let Self { label, min, max } = *self;
        if label == 0 {
            Err("has a box with label 0, which is the background.".into())
        } else if (0..3).any(|axis| min[axis] > max[axis]) {
            Err(format!("has a box for label {label} whose min {min:?} lies beyond its max {max:?}."))
        } else if (0..3).any(|axis| max[axis] >= grid.shape[axis]) {
            let last = grid.shape.map(|side| side - 1);
            Err(format!("has a box for label {label} that ends at {max:?}, beyond the scan's last voxel {last:?}."))
        } else {
            Ok(grid.cropped(min, [0, 1, 2].map(|axis| max[axis] - min[axis] + 1)))
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prompt {
    pub label: u16,
    /// Each holds one piece of the structure.
    pub boxes: Vec<Grid>,
    /// Masks one voxel thick, with their axis across. The rest of such a slice is not the structure.
    pub slices: Vec<(Image, usize)>,
    pub inside: Vec<DVec3>,
    pub outside: Vec<DVec3>,
}

impl Prompt {
    pub fn new(label: u16) -> Self {
        Self { label, ..Self::default() }
    }

    /// Every point that is marked as the structure.
    pub fn marked(&self) -> impl Iterator<Item = DVec3> {
        let on_slices = self.slices.iter().flat_map(|(mask, _)| {
            mask.values.entries().filter(|&(_, share)| share > 0.5).map(|(index, _)| mask.grid.world(point(index)))
        });
        on_slices.chain(self.inside.iter().copied())
    }

    /// Makes a label map agree with every mark, and tells `settled` each voxel that is the structure's by a mark.
    pub fn impose(&self, labels: &mut LabelMap, mut settled: impl FnMut(Shape)) {
        let grid = labels.grid;
        let mut clear = |index: Shape| {
            if labels.values[index] == self.label {
                labels.values[index] = 0;
            }
        };
        for (mask, across) in &self.slices {
            let mut plane = Bounds::of([Vec3A::splat(-1e6), Vec3A::splat(1e6)]);
            (plane.min[*across], plane.max[*across]) = (-0.49, 0.49);
            let (map, slab) = (grid.map_to(&mask.grid), mask.grid.bounds_in(&grid));
            // The slice is one of the grid's own, so it is thin along one of the grid's axes.
            let normal =
                (0..3).max_by(|&a, &b| map.matrix3.col(a)[*across].abs().total_cmp(&map.matrix3.col(b)[*across].abs()));
            let (mut start, mut shape, normal) = ([0; 3], grid.shape, normal.unwrap_or_default());
            let thin = slab.voxels_within(grid.shape);
            (start[normal], shape[normal]) = (thin.0[normal], thin.1[normal]);
            let near = indices(shape).map(|index| shifted(index, start));
            near.filter(|&index| plane.contains(map.transform_point3a(point(index)))).for_each(&mut clear);
        }
        let voxel_at = grid.voxel_finder();
        self.outside.iter().copied().filter_map(&voxel_at).for_each(clear);
        for index in self.marked().filter_map(voxel_at) {
            labels.values[index] = self.label;
            settled(index);
        }
    }
}
