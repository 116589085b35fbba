use glam::{DAffine3, DMat3, DVec3, Vec3A};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Bounds, Field, Grid, Image, Segments, Shape, Volume, equalise, indices, point, with_voxels};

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
    /// For each canonical axis, the stored one.
    axes: Shape,
    /// For each stored axis, the canonical place of each of its places. Neighbours share one where they are averaged.
    places: [Vec<usize>; 3],
    /// For each canonical axis, how many stored places make up each of its own.
    sizes: [Vec<f32>; 3],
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
        let block = block_size(full, axes.map(|axis| spacing[axis]), MOST_VOXELS);
        let (mut places, mut start, mut steps) = ([const { Vec::new() }; 3], DVec3::ZERO, DMat3::ZERO);
        for (world, axis) in axes.into_iter().enumerate() {
            let backward = along(axis, world) < 0.0;
            steps.col_mut(world)[axis] = if backward { -1.0 } else { 1.0 };
            places[axis] = (0..full[world]).map(|place| place / block[world]).collect();
            if backward {
                places[axis].reverse();
                start[axis] = (full[world] - 1) as f64;
            }
        }

        let size = point(block).as_dvec3();
        let to_world = stored.to_world
            * DAffine3::from_mat3_translation(steps, start)
            * DAffine3::from_mat3_translation(DMat3::from_diagonal(size), (size - 1.0) / 2.0);
        let grid = Grid { shape: [0, 1, 2].map(|axis| full[axis].div_ceil(block[axis])), to_world };
        let sizes = [0, 1, 2].map(|axis| {
            (0..grid.shape[axis]).map(|place| block[axis].min(full[axis] - place * block[axis]) as f32).collect()
        });
        Self { grid, axes, places, sizes }
    }

    /// The scan with intensities in 0..1, or `None` if it has no contrast at all.
    pub fn image(&self, volume: &Volume) -> Option<Image> {
        let sign = if volume.inverted { -1.0 } else { 1.0 };
        let mut values = Field::filled(self.grid.shape, 0.0);
        let [columns, rows, slices] = self.places.each_ref().map(|places| blocks(places));
        let strides = [0, 1, 2].map(|stored| values.offset(self.axes.map(|axis| usize::from(axis == stored))));
        let averaged = |(zs, _): &(Vec<usize>, usize)| {
            let (mut means, mut sums) = (Vec::new(), vec![0.0_f32; volume.grid.shape[0]]);
            for (ys, _) in &rows {
                sums.fill(0.0);
                for row in zs.iter().flat_map(|&z| ys.iter().map(move |&y| volume.grid.offset([0, y, z]))) {
                    with_voxels!(&volume.voxels, data => {
                        sums.iter_mut().zip(&data[row..]).for_each(|(sum, &value)| *sum += value as f32);
                    });
                }
                means.extend(columns.iter().map(|(xs, _)| {
                    let mean = sums[xs[0]..][..xs.len()].iter().sum::<f32>() / (xs.len() * ys.len() * zs.len()) as f32;
                    (sign * (volume.slope * f64::from(mean) + volume.intercept)) as f32
                }));
            }
            means
        };
        for some in slices.chunks(16) {
            for ((_, z), means) in some.iter().zip(some.par_iter().map(averaged).collect::<Vec<_>>()) {
                for ((_, y), row) in rows.iter().zip(means.chunks(columns.len())) {
                    let first = y * strides[1] + z * strides[2];
                    columns.iter().zip(row).for_each(|((_, x), &mean)| values.data[first + x * strides[0]] = mean);
                }
            }
        }
        equalise(&mut values).then(|| Image::new(self.grid, values))
    }

    /// A mask for each `wanted` label, in ascending order. `labels` lies on the stored grid.
    pub fn structures(&self, labels: &Segments, wanted: impl Fn(u16) -> bool) -> Vec<Structure> {
        let structure = |label: u16| {
            let own = labels.bounds(label);
            let corners = [own.min, own.max].map(|corner| point(self.index(corner.to_array().map(|at| at as usize))));
            let (start, shape) = Bounds::of(corners).padded(Vec3A::splat(2.0)).voxels_within(self.grid.shape);
            let mut mask = Field::filled(shape, 0.0);
            let strides = [0, 1, 2].map(|stored| mask.offset(self.axes.map(|axis| usize::from(axis == stored))));
            let first = mask.offset(start);
            for ([x, y, z], length) in labels.rows(label) {
                let row = self.places[1][y] * strides[1] + self.places[2][z] * strides[2];
                self.places[0][x..x + length].iter().for_each(|x| mask.data[row + x * strides[0] - first] += 1.0);
            }
            for (index, count) in indices(shape).zip(&mut mask.data) {
                *count /= (0..3).map(|axis| self.sizes[axis][start[axis] + index[axis]]).product::<f32>();
            }
            Structure { label, mask: Image::new(self.grid.cropped(start, shape), mask) }
        };
        labels.labels().filter(|&label| wanted(label)).map(structure).collect()
    }

    fn index(&self, stored: Shape) -> Shape {
        self.axes.map(|axis| self.places[axis][stored[axis]])
    }
}

/// The stored places that are averaged together, each group with its canonical place.
fn blocks(places: &[usize]) -> Vec<(Vec<usize>, usize)> {
    let all: Vec<usize> = (0..places.len()).collect();
    all.chunk_by(|&a, &b| places[a] == places[b]).map(|block| (block.into(), places[block[0]])).collect()
}

/// How many voxels to average along each axis, finest axis first, to get under `most`.
pub(super) fn block_size(shape: Shape, spacing: [f64; 3], most: usize) -> Shape {
    let mut block = [1; 3];
    while (0..3).map(|axis| shape[axis].div_ceil(block[axis])).product::<usize>() > most {
        // The bias settles equal spacings the same way whatever rounding the header had.
        let size = |axis: usize| spacing[axis] * block[axis] as f64 * (1.0 + 1e-3 * axis as f64);
        let divisible = (0..3).filter(|&axis| block[axis] < shape[axis]);
        block[divisible.min_by(|&a, &b| size(a).total_cmp(&size(b))).unwrap_or_default()] += 1;
    }
    block
}
