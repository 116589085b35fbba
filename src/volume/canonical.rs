use std::collections::BTreeMap;

use glam::{DAffine3, DMat3, DVec3, Vec3A};
use serde::{Deserialize, Serialize};

use super::{Bounds, Field, Grid, Image, LabelMap, Shape, Volume, equalise, indices, point, with_voxels};

/// Larger scans are averaged down before anything else, which bounds the method's time and memory.
const MOST_VOXELS: usize = 20_000_000;

/// One label of a label map, as a soft mask cropped to its surroundings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Structure {
    pub label: u16,
    pub mask: Image,
}

/// A grid's voxels in an order that depends on their places in space alone, with slices last.
/// Everything downstream starts from this order, so no result depends on how a file was stored.
pub struct Canonical {
    pub grid: Grid,
    /// The shape before blocks were averaged.
    full: Shape,
    block: Shape,
    first: isize,
    strides: [isize; 3],
}

impl Canonical {
    pub fn new(stored: &Grid) -> Self {
        let (spacing, directions) = (stored.spacing(), stored.directions());
        // Slightly askew, so that an axis at exactly 45 or 90 degrees is no tie.
        let toward = [DVec3::new(1.0, 0.013, 0.007), DVec3::new(0.011, 1.0, 0.017), DVec3::new(0.005, 0.019, 1.0)];
        let along = |axis: usize, world: usize| directions.col(axis).dot(toward[world]);
        let nearest = |world: usize, allowed: &dyn Fn(usize) -> bool| {
            let closer = |&a: &usize, &b: &usize| along(a, world).abs().total_cmp(&along(b, world).abs());
            (0..3).filter(|&axis| allowed(axis)).max_by(closer).unwrap_or_default()
        };
        let z = nearest(2, &|axis| spacing[axis] * 1.23 > spacing.max_element());
        let x = nearest(0, &|axis| axis != z);
        let axes = [x, 3 - x - z, z];

        let full = axes.map(|axis| stored.shape[axis]);
        let stored_strides = [1, stored.shape[0], stored.shape[0] * stored.shape[1]];
        let (mut first, mut strides, mut start, mut steps) = (0, [0; 3], DVec3::ZERO, DMat3::ZERO);
        for (world, axis) in axes.into_iter().enumerate() {
            let backward = along(axis, world) < 0.0;
            strides[world] = if backward { -1 } else { 1 } * stored_strides[axis] as isize;
            steps.col_mut(world)[axis] = if backward { -1.0 } else { 1.0 };
            if backward {
                first += ((full[world] - 1) * stored_strides[axis]) as isize;
                start[axis] = (full[world] - 1) as f64;
            }
        }

        let block = block_size(full, axes.map(|axis| spacing[axis]));
        let size = point(block).as_dvec3();
        let to_world = stored.to_world
            * DAffine3::from_mat3_translation(steps, start)
            * DAffine3::from_mat3_translation(DMat3::from_diagonal(size), (size - 1.0) / 2.0);
        let grid = Grid { shape: [0, 1, 2].map(|axis| full[axis].div_ceil(block[axis])), to_world };
        Self { grid, full, block, first, strides }
    }

    /// The scan with intensities in 0..1, or `None` if it has no contrast at all.
    pub fn image(&self, volume: &Volume) -> Option<Image> {
        let mut values = Field::filled(self.grid.shape, 0.0);
        let (slope, intercept) = (volume.slope, volume.intercept);
        with_voxels!(&volume.voxels, data => self.visit(|index, offset| {
            values[index] += (slope * data[offset] as f64 + intercept) as f32;
        }));
        if self.block != [1; 3] {
            for (index, sum) in indices(self.grid.shape).zip(&mut values.data) {
                *sum /= self.voxels_in_block(index);
            }
        }
        equalise(&mut values).then(|| Image::new(self.grid, values))
    }

    /// A mask for each `wanted` label, in ascending order. `labels` lies on the stored grid.
    pub fn structures(&self, labels: &LabelMap, wanted: impl Fn(u16) -> bool) -> Vec<Structure> {
        let map = labels.grid.map_to(&self.grid);
        let placed = |own: Bounds| Bounds::of([own.min, own.max].map(|corner| map.transform_point3a(corner).round()));
        let bounds = labels.bounds().into_iter().filter(|&(label, _)| wanted(label));
        let boxed = |bounds: Bounds| {
            let (start, shape) = bounds.padded(Vec3A::splat(2.0)).voxels_within(self.grid.shape);
            (start, Field::filled(shape, 0.0))
        };
        let mut masks: BTreeMap<_, _> = bounds.map(|(label, bounds)| (label, boxed(placed(bounds)))).collect();
        self.visit_labelled(labels, |index, label| {
            if let Some((start, mask)) = masks.get_mut(&label) {
                mask[[0, 1, 2].map(|axis| index[axis] - start[axis])] += 1.0 / self.voxels_in_block(index);
            }
        });
        let place = |(label, (start, mask)): (u16, (Shape, Field<f32>))| Structure {
            label,
            mask: Image::new(self.grid.cropped(start, mask.shape), mask),
        };
        masks.into_iter().map(place).collect()
    }

    fn voxels_in_block(&self, index: Shape) -> f32 {
        point(self.block).min(point(self.full) - point(index) * point(self.block)).element_product()
    }

    fn visit_labelled(&self, labels: &LabelMap, mut visit: impl FnMut(Shape, u16)) {
        self.visit(|index, offset| match labels.values.data[offset] {
            0 => {}
            label => visit(index, label),
        });
    }

    /// Calls `visit` with the canonical index and the stored offset of every stored voxel.
    #[inline]
    fn visit(&self, mut visit: impl FnMut(Shape, usize)) {
        let columns: Vec<usize> = (0..self.full[0]).map(|x| x / self.block[0]).collect();
        for [_, y, z] in indices([1, self.full[1], self.full[2]]) {
            let row = self.first + y as isize * self.strides[1] + z as isize * self.strides[2];
            let (y, z) = (y / self.block[1], z / self.block[2]);
            for (x, &column) in columns.iter().enumerate() {
                visit([column, y, z], (row + x as isize * self.strides[0]) as usize);
            }
        }
    }
}

/// How many voxels to average along each axis, finest axis first, to get under [`MOST_VOXELS`].
fn block_size(shape: Shape, spacing: [f64; 3]) -> Shape {
    let mut block = [1; 3];
    while (0..3).map(|axis| shape[axis].div_ceil(block[axis])).product::<usize>() > MOST_VOXELS {
        // The bias settles equal spacings the same way whatever rounding the header had.
        let size = |axis: usize| spacing[axis] * block[axis] as f64 * (1.0 + 1e-3 * axis as f64);
        let divisible = (0..3).filter(|&axis| block[axis] < shape[axis]);
        block[divisible.min_by(|&a, &b| size(a).total_cmp(&size(b))).unwrap_or_default()] += 1;
    }
    block
}
