//! Passes over the scan's features on its working grid. Only one row of them is upsampled at a time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};
use rayon::prelude::*;

use crate::network::{FEATURES, Feature};
use crate::segment::encoded::Encoded;
use crate::segment::formulas::{SCORE_SCALE, foreground};
use crate::volume::{Field, resize_taps};

/// A value for each of some neighbouring voxels.
pub type Lanes = [f32; LANES];
pub const LANES: usize = 16;

impl Encoded {
    /// Gives `take` each slice's state, with the offset and the features of each row of that slice.
    pub(super) fn by_slice<S: Send>(
        &self,
        start: impl Fn() -> S + Sync,
        take: impl Fn(&mut S, usize, &mut [Feature]) + Sync,
    ) -> Vec<S> {
        let (coarse, [nx, ny, nz]) = (&self.scan_features.values, self.scan.grid.shape);
        let [across, down] = [(0, nx), (1, ny)]
            .map(|(axis, length)| Vec::from_iter((0..length).map(|at| resize_taps(coarse.shape[axis], length, at))));
        let slice = |z: usize| {
            let mut state = start();
            let [mut line, mut row] = [coarse.shape[0], nx].map(|length| vec![Feature::default(); length]);
            dispatch!(Level::new(), _ => for (y, taps) in down.iter().enumerate() {
                for (x, feature) in line.iter_mut().enumerate() {
                    *feature = blend(taps, &coarse.data[coarse.offset([x, 0, z])..], coarse.shape[0]);
                }
                for (feature, taps) in row.iter_mut().zip(&across) {
                    *feature = blend(taps, &line, 1);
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
        Field { shape: self.scan.grid.shape, data: slices.concat() }
    }
}

#[inline(always)]
fn blend(taps: &[(usize, f32)], features: &[Feature], stride: usize) -> Feature {
    let mut sum = Feature::default();
    for &(from, weight) in taps {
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
    let mut channels = [[0.0; LANES]; FEATURES];
    for (lane, feature) in (0..LANES).zip(features) {
        for (channel, &value) in channels.iter_mut().zip(&feature.0) {
            channel[lane] = value;
        }
    }
    let (zero, mut squares) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1e-24));
    for channel in &channels {
        let channel = f32x16::load_array_ref(simd, channel);
        squares = channel.mul_add(channel, squares);
    }
    let scale = f32x16::splat(simd, -SCORE_SCALE) / squares.sqrt();
    for (scores, prototype) in shares.iter_mut().zip(prototypes) {
        let mut sums = [zero; 2];
        for (number, (channel, &value)) in channels.iter().zip(&prototype.0).enumerate() {
            let sum = &mut sums[number % 2];
            *sum = f32x16::load_array_ref(simd, channel).mul_add(f32x16::splat(simd, value), *sum);
        }
        ((sums[0] + sums[1]) * scale).store_slice(scores);
    }
    for share in shares.as_flattened_mut() {
        *share = foreground(*share, threshold);
    }
}
