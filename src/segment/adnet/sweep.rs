//! Passes over features on their image's working grid. Only one row of them is upsampled at a time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};
use rayon::prelude::*;

use crate::network::{Encoder, FEATURES, Feature};
use crate::segment::formulas::{SCORE_SCALE, foreground};
use crate::volume::{Field, Shape, Taps};

/// A value for each of some neighbouring voxels.
pub type Lanes = [f32; LANES];
pub const LANES: usize = 16;

impl Field<Feature> {
    pub(super) fn working_shape(&self) -> Shape {
        [0, 1, 2].map(|axis| self.shape[axis] * Encoder::STRIDE[axis])
    }

    /// Gives `take` each slice's state, with the offset and the features of each row of that slice.
    pub(super) fn by_slice<S: Send>(
        &self,
        start: impl Fn() -> S + Sync,
        take: impl Fn(&mut S, usize, &mut [Feature]) + Sync,
    ) -> Vec<S> {
        let [nx, ny, nz] = self.working_shape();
        let [across, down] = [(0, nx), (1, ny)].map(|(axis, length)| Taps::resizing(0..self.shape[axis], length));
        let slice = |z: usize| {
            let mut state = start();
            let [mut line, mut row] = [self.shape[0], nx].map(|length| vec![Feature::default(); length]);
            dispatch!(Level::new(), _ => for y in 0..ny {
                for (x, feature) in line.iter_mut().enumerate() {
                    *feature = blend(down.of(y), &self.data[self.offset([x, 0, z])..], self.shape[0]);
                }
                for (x, feature) in row.iter_mut().enumerate() {
                    *feature = blend(across.of(x), &line, 1);
                }
                take(&mut state, nx * (y + ny * z), &mut row);
            });
            state
        };
        (0..nz).into_par_iter().map(slice).collect()
    }

    /// Maps each voxel's feature to a value.
    pub(super) fn sweep<T: Send + Clone>(&self, value: impl Fn(Feature) -> T + Sync) -> Field<T> {
        let slices = self.by_slice(Vec::new, |values, _, row| values.extend(row.iter().map(|&feature| value(feature))));
        Field { shape: self.working_shape(), data: slices.concat() }
    }
}

#[inline(always)]
fn blend(taps: impl Iterator<Item = (usize, f32)>, features: &[Feature], stride: usize) -> Feature {
    let mut sum = Feature::default();
    for (from, weight) in taps {
        sum += features[from * stride] * weight;
    }
    sum
}

/// Fills `shares` with each prototype's Y' for up to [`LANES`] features, which need not have length one.
pub fn foregrounds(features: &[Feature], prototypes: &[Feature], threshold: f32, shares: &mut [Lanes]) {
    dispatch!(Level::new(), simd => foregrounds_in(simd, features, prototypes, threshold, shares));
}

#[inline(always)]
fn foregrounds_in<S: Simd>(
    simd: S,
    features: &[Feature],
    prototypes: &[Feature],
    threshold: f32,
    shares: &mut [Lanes],
) {
    // With a voxel in each lane, a cosine needs no sum across lanes.
    let zero = f32x16::splat(simd, 0.0);
    let mut halves = [[zero; LANES]; FEATURES / LANES];
    for (lane, feature) in (0..LANES).zip(features) {
        for (half, values) in halves.iter_mut().zip(feature.0.as_chunks().0) {
            half[lane] = f32x16::load_array_ref(simd, values);
        }
    }
    let halves = [transposed(halves[0]), transposed(halves[1])];
    let (channels, mut squares) = (halves.as_flattened(), f32x16::splat(simd, 1e-24));
    for &channel in channels {
        squares = channel.mul_add(channel, squares);
    }
    let scale = f32x16::splat(simd, -SCORE_SCALE) / squares.sqrt();
    // Several sums at once, so that none waits for its own last term.
    const AT_ONCE: usize = 4;
    for (scores, prototypes) in shares.chunks_mut(AT_ONCE).zip(prototypes.chunks(AT_ONCE)) {
        let prototypes: [&Feature; AT_ONCE] = std::array::from_fn(|at| &prototypes[at.min(prototypes.len() - 1)]);
        let mut sums = [zero; AT_ONCE];
        for (number, channel) in channels.iter().enumerate() {
            for (sum, prototype) in sums.iter_mut().zip(prototypes) {
                *sum = channel.mul_add(f32x16::splat(simd, prototype.0[number]), *sum);
            }
        }
        for (scores, sum) in scores.iter_mut().zip(sums) {
            (sum * scale).store_array(scores);
        }
    }
    for share in shares.as_flattened_mut() {
        *share = foreground(*share, threshold);
    }
}

/// Each round of shuffling moves one bit of a value's index from its row to its lane.
#[inline(always)]
fn transposed<S: Simd>(mut rows: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    for _ in 0..LANES.ilog2() {
        let before = rows;
        for row in 0..LANES / 2 {
            (rows[2 * row], rows[2 * row + 1]) = before[row].interleave(before[row + LANES / 2]);
        }
    }
    rows
}
