//! The convolution on the CPU.

use burn::backend::flex::FlexTensor;
use burn::backend::{Flex, TensorMetadata};
use burn::tensor::TensorData;
use fearless_simd::Level;
use rayon::prelude::*;

use super::conv::{Convolution, Kernel};
use super::product::{BLOCK, Product};
use super::winograd::Winograd;
use crate::volume::indices;

impl Convolution for Flex {
    fn convolve(input: FlexTensor, layer: FlexTensor, kernel: Kernel, relu: bool) -> FlexTensor {
        let ([nz, ny, nx, inputs], [_, outputs]) = (input.shape().dims(), layer.shape().dims());
        let (layer, shape) = (layer.to_contiguous(), [nx, ny, nz]);
        let output = match kernel {
            [3, 3, depth] => Winograd { input: floats(&input.to_contiguous()), shape, inputs, outputs, depth, relu }
                .convolve(floats(&layer)),
            _ => Patches::new(&input, kernel).convolve(floats(&layer), outputs, relu),
        };
        FlexTensor::from_data(TensorData::new(output, [nz, ny, nx, outputs]))
    }
}

#[cfg(feature = "train")]
impl super::conv_backward::LayerGradient for Flex {
    fn layer_gradient(input: FlexTensor, gradient: FlexTensor, kernel: Kernel) -> FlexTensor {
        let [.., outputs] = gradient.shape().dims::<4>();
        let (patches, gradient) = (Patches::new(&input, kernel), gradient.to_contiguous());
        let rows = patches.runs.len() * patches.run_length;
        let mut layer = vec![0.0_f32; (rows + 1) * outputs];
        let (taps, biases) = layer.split_at_mut(rows * outputs);
        let level = Level::new();
        // Half a run at a time, or a layer with one run or three would leave a core idle.
        let part = if patches.run_length % 16 == 0 { patches.run_length / 2 } else { patches.run_length };
        taps.par_chunks_mut(part * outputs).enumerate().for_each(|(number, sums)| {
            let first = patches.runs[number * part / patches.run_length] + number * part % patches.run_length;
            for (starts, gradient) in patches.starts.chunks(BLOCK).zip(floats(&gradient).chunks(BLOCK * outputs)) {
                super::product::Backward { input: &patches.padded()[first..], starts, gradient, outputs, sums }
                    .compute(level);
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
    fn new(input: &FlexTensor, [kx, ky, kz]: Kernel) -> Self {
        let [nz, ny, nx, channels] = input.shape().dims();
        let [px, py, pz] = [nx + kx - 1, ny + ky - 1, nz + kz - 1];
        let offset = |[x, y, z]: [usize; 3]| (x + px * (y + py * z)) * channels;
        let mut volume = input.to_contiguous();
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

    fn convolve(&self, layer: &[f32], outputs: usize, relu: bool) -> Vec<f32> {
        let (mut output, level) = (vec![0.0; self.starts.len() * outputs], Level::new());
        let (values, runs, run_length) = (self.padded(), &self.runs, self.run_length);
        output.par_chunks_mut(BLOCK * outputs).zip(self.starts.par_chunks(BLOCK)).for_each(|(output, starts)| {
            Product { values, starts, runs, run_length, layer, outputs, relu, output }.compute(level);
        });
        output
    }

    fn padded(&self) -> &[f32] {
        floats(&self.volume)
    }
}
