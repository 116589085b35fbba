//! The matrix products of a convolution on the CPU, with a tile of outputs held in SIMD registers.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

/// Voxels in one piece of work: few enough that their inputs stay in the nearest caches.
pub const BLOCK: usize = 96;

/// A matrix product that is computed `ROWS` rows and `VECTORS` SIMD vectors of columns at a time.
trait Tiled {
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(&mut self, simd: S, row: usize, column: usize);
}

#[inline(always)]
fn in_tiles<S: Simd>(simd: S, job: &mut impl Tiled, rows: usize, columns: usize) {
    #[inline(always)]
    fn cover<S: Simd, const ROWS: usize, const VECTORS: usize>(simd: S, job: &mut impl Tiled, size: [usize; 2]) {
        for column in (0..size[1]).step_by(VECTORS * S::f32s::LEN) {
            for row in (0..size[0]).step_by(ROWS) {
                job.tile::<S, ROWS, VECTORS>(simd, row, column);
            }
        }
    }
    // AVX-512 has 32 registers; most others have 16.
    match (S::f32s::LEN, columns / 16) {
        (16, vectors) if vectors % 3 == 0 => cover::<S, 8, 3>(simd, job, [rows, columns]),
        (16, vectors) if vectors % 2 == 0 => cover::<S, 8, 2>(simd, job, [rows, columns]),
        (16, _) => cover::<S, 8, 1>(simd, job, [rows, columns]),
        _ => cover::<S, 4, 2>(simd, job, [rows, columns]),
    }
}

#[inline(always)]
fn load<S: Simd, const VECTORS: usize>(simd: S, values: &[f32]) -> [S::f32s; VECTORS] {
    let (values, mut vectors) = (&values[..VECTORS * S::f32s::LEN], [S::f32s::splat(simd, 0.0); VECTORS]);
    for (vector, lanes) in vectors.iter_mut().zip(values.chunks_exact(S::f32s::LEN)) {
        *vector = S::f32s::from_slice(simd, lanes);
    }
    vectors
}

#[inline(always)]
fn add_scaled<S: Simd, const VECTORS: usize>(
    simd: S,
    sums: &mut [S::f32s; VECTORS],
    by: f32,
    add: &[S::f32s; VECTORS],
) {
    let by = S::f32s::splat(simd, by);
    for vector in 0..VECTORS {
        sums[vector] = add[vector].mul_add(by, sums[vector]);
    }
}

/// Not `max`, which in WebAssembly is slow to pass on what is not a number.
#[inline(always)]
pub fn rectified<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, sum: V, relu: bool) -> V {
    let zero = V::splat(simd, 0.0);
    if relu { sum.simd_lt(zero).select(zero, sum) } else { sum }
}

/// A layer times the patches of some voxels. Each patch is a few runs of neighbouring values.
pub struct Product<'a> {
    pub values: &'a [f32],
    /// Where each patch starts, and each run within a patch.
    pub starts: &'a [usize],
    pub runs: &'a [usize],
    pub run_length: usize,
    pub layer: &'a [f32],
    pub outputs: usize,
    pub relu: bool,
    pub output: &'a mut [f32],
}

impl Product<'_> {
    pub fn compute(mut self, level: Level) {
        let size = [self.starts.len(), self.outputs];
        dispatch!(level, simd => in_tiles(simd, &mut self, size[0], size[1]));
    }
}

impl Tiled for Product<'_> {
    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(&mut self, simd: S, row: usize, column: usize) {
        let (values, length, outputs) = (self.values, self.run_length, self.outputs);
        // A tile that overhangs the end computes the last voxel again.
        let voxels: [usize; ROWS] = std::array::from_fn(|i| (row + i).min(self.starts.len() - 1));
        let mut sums = [load::<S, VECTORS>(simd, &self.layer[self.layer.len() - outputs + column..]); ROWS];
        for (run, taps) in self.runs.iter().zip(self.layer.chunks_exact(length * outputs)) {
            let mut inputs = [&values[..length]; ROWS];
            for i in 0..ROWS {
                inputs[i] = &values[self.starts[voxels[i]] + run..][..length];
            }
            for (tap, weights) in (0..length).zip(taps.chunks_exact(outputs)) {
                let weights = load::<S, VECTORS>(simd, &weights[column..]);
                for i in 0..ROWS {
                    add_scaled(simd, &mut sums[i], inputs[i][tap], &weights);
                }
            }
        }
        for i in 0..ROWS {
            let output = &mut self.output[voxels[i] * outputs + column..][..VECTORS * S::f32s::LEN];
            for (sum, lanes) in sums[i].iter().zip(output.chunks_exact_mut(S::f32s::LEN)) {
                rectified(simd, *sum, self.relu).store_slice(lanes);
            }
        }
    }
}

/// Adds to the gradient of some neighbouring taps what some voxels contribute.
#[cfg(feature = "train")]
pub struct Backward<'a> {
    pub input: &'a [f32],
    pub starts: &'a [usize],
    pub gradient: &'a [f32],
    pub outputs: usize,
    pub sums: &'a mut [f32],
}

#[cfg(feature = "train")]
impl Backward<'_> {
    pub fn compute(mut self, level: Level) {
        let size = [self.sums.len() / self.outputs, self.outputs];
        dispatch!(level, simd => in_tiles(simd, &mut self, size[0], size[1]));
    }
}

#[cfg(feature = "train")]
impl Tiled for Backward<'_> {
    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(&mut self, simd: S, row: usize, column: usize) {
        let mut sums = [[S::f32s::splat(simd, 0.0); VECTORS]; ROWS];
        for (start, gradient) in self.starts.iter().zip(self.gradient.chunks_exact(self.outputs)) {
            let (inputs, gradient) =
                (&self.input[start + row..][..ROWS], load::<S, VECTORS>(simd, &gradient[column..]));
            for i in 0..ROWS {
                add_scaled(simd, &mut sums[i], inputs[i], &gradient);
            }
        }
        for (i, sums) in sums.iter().enumerate() {
            let totals = &mut self.sums[(row + i) * self.outputs + column..][..VECTORS * S::f32s::LEN];
            for (&sum, lanes) in sums.iter().zip(totals.chunks_exact_mut(S::f32s::LEN)) {
                (sum + S::f32s::from_slice(simd, lanes)).store_slice(lanes);
            }
        }
    }
}
