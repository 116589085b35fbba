//! Direct convolution on the CPU, with a tile of outputs held in SIMD registers.

use burn::backend::flex::FlexTensor;
use burn::backend::{Flex, TensorMetadata};
use burn::tensor::TensorData;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::conv::{Convolution, Kernel};
use crate::volume::indices;

/// Voxels in one piece of work: few enough that their inputs stay in the nearest caches.
const BLOCK: usize = 96;

impl Convolution for Flex {
    fn convolve(input: FlexTensor, layer: FlexTensor, kernel: Kernel, relu: bool) -> FlexTensor {
        let ([nz, ny, nx, _], [_, outputs]) = (input.shape().dims(), layer.shape().dims());
        let (patches, layer) = (Patches::new(input, kernel), layer.to_contiguous());
        let mut output = vec![0.0_f32; patches.starts.len() * outputs];
        let level = Level::new();
        output.par_chunks_mut(BLOCK * outputs).zip(patches.starts.par_chunks(BLOCK)).for_each(|(output, starts)| {
            let mut job = Forward { patches: &patches, starts, layer: floats(&layer), outputs, relu, output };
            dispatch!(level, simd => in_tiles(simd, &mut job, starts.len(), outputs));
        });
        FlexTensor::from_data(TensorData::new(output, [nz, ny, nx, outputs]))
    }
}

#[cfg(feature = "train")]
impl super::conv_backward::LayerGradient for Flex {
    fn layer_gradient(input: FlexTensor, gradient: FlexTensor, kernel: Kernel) -> FlexTensor {
        let [.., outputs] = gradient.shape().dims::<4>();
        let (patches, gradient) = (Patches::new(input, kernel), gradient.to_contiguous());
        let rows = patches.runs.len() * patches.run_length;
        let mut layer = vec![0.0_f32; (rows + 1) * outputs];
        let (taps, biases) = layer.split_at_mut(rows * outputs);
        let level = Level::new();
        // Half a run at a time, or a layer with one run or three would leave a core idle.
        let part = if patches.run_length % 16 == 0 { patches.run_length / 2 } else { patches.run_length };
        taps.par_chunks_mut(part * outputs).enumerate().for_each(|(number, sums)| {
            let first = patches.runs[number * part / patches.run_length] + number * part % patches.run_length;
            for (starts, gradient) in patches.starts.chunks(BLOCK).zip(floats(&gradient).chunks(BLOCK * outputs)) {
                let mut job = Backward { input: &patches.padded()[first..], starts, gradient, outputs, sums };
                dispatch!(level, simd => in_tiles(simd, &mut job, part, outputs));
            }
        });
        for voxel in floats(&gradient).chunks(outputs) {
            biases.iter_mut().zip(voxel).for_each(|(sum, value)| *sum += value);
        }
        FlexTensor::from_data(TensorData::new(layer, [rows + 1, outputs]))
    }
}

pub fn floats(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().expect("the tensor is contiguous")
}

/// Copies nothing unless the tensor is shared.
pub fn into_floats(tensor: FlexTensor) -> Vec<f32> {
    tensor.into_data().try_into_vec().expect("the tensor holds floats")
}

/// A zero-padded volume, in which each voxel's patch is a few runs of neighbouring floats.
struct Patches {
    volume: FlexTensor,
    /// Where each voxel's patch starts.
    starts: Vec<usize>,
    /// Where each run starts within a patch.
    runs: Vec<usize>,
    run_length: usize,
}

impl Patches {
    fn new(input: FlexTensor, [kx, ky, kz]: Kernel) -> Self {
        let [nz, ny, nx, channels] = input.shape().dims();
        let [px, py, pz] = [nx + kx - 1, ny + ky - 1, nz + kz - 1];
        let offset = |[x, y, z]: [usize; 3]| (x + px * (y + py * z)) * channels;
        let mut volume = input.to_contiguous();
        drop(input);
        if [kx, ky, kz] != [1; 3] {
            let mut padded = vec![0.0_f32; px * py * pz * channels];
            let slices = padded[offset([0, 0, kz / 2])..].par_chunks_mut(offset([0, 0, 1]));
            slices.zip(floats(&volume).par_chunks(nx * ny * channels)).for_each(|(padded, slice)| {
                for (y, row) in slice.chunks(nx * channels).enumerate() {
                    padded[offset([kx / 2, y + ky / 2, 0])..][..row.len()].copy_from_slice(row);
                }
            });
            volume = FlexTensor::from_data(TensorData::new(padded, [pz, py, px, channels]));
        }
        let offsets = |shape| indices(shape).map(offset).collect();
        Self { volume, starts: offsets([nx, ny, nz]), runs: offsets([1, ky, kz]), run_length: kx * channels }
    }

    fn padded(&self) -> &[f32] {
        floats(&self.volume)
    }
}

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

/// Rows are voxels.
struct Forward<'a> {
    patches: &'a Patches,
    starts: &'a [usize],
    layer: &'a [f32],
    outputs: usize,
    relu: bool,
    output: &'a mut [f32],
}

impl Tiled for Forward<'_> {
    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(&mut self, simd: S, row: usize, column: usize) {
        let (padded, length, outputs) = (self.patches.padded(), self.patches.run_length, self.outputs);
        // A tile that overhangs the end computes the last voxel again.
        let voxels: [usize; ROWS] = std::array::from_fn(|i| (row + i).min(self.starts.len() - 1));
        let mut sums = [load::<S, VECTORS>(simd, &self.layer[self.layer.len() - outputs + column..]); ROWS];
        for (run, taps) in self.patches.runs.iter().zip(self.layer.chunks_exact(length * outputs)) {
            let mut inputs = [&padded[..length]; ROWS];
            for i in 0..ROWS {
                inputs[i] = &padded[self.starts[voxels[i]] + run..][..length];
            }
            for (tap, weights) in (0..length).zip(taps.chunks_exact(outputs)) {
                let weights = load::<S, VECTORS>(simd, &weights[column..]);
                for i in 0..ROWS {
                    add_scaled(simd, &mut sums[i], inputs[i][tap], &weights);
                }
            }
        }
        let floor = S::f32s::splat(simd, if self.relu { 0.0 } else { f32::MIN });
        for i in 0..ROWS {
            let output = &mut self.output[voxels[i] * outputs + column..][..VECTORS * S::f32s::LEN];
            for (sum, lanes) in sums[i].iter().zip(output.chunks_exact_mut(S::f32s::LEN)) {
                // Not `max`, which in WebAssembly is slow to pass on what is not a number.
                sum.simd_lt(floor).select(floor, *sum).store_slice(lanes);
            }
        }
    }
}

/// Rows are the taps of one run.
#[cfg(feature = "train")]
struct Backward<'a> {
    input: &'a [f32],
    starts: &'a [usize],
    gradient: &'a [f32],
    outputs: usize,
    sums: &'a mut [f32],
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
