//! Convolution with 3 x 3 taps in each slice, by Winograd's F(2 x 2, 3 x 3) (Lavin and Gray, 2016).
//!
//! A square of four outputs takes 16 products for each tap along z, in place of 36. Each of the 16 is one matrix
//! product over many squares, between a mixture of the inputs and a mixture of the taps.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use rayon::prelude::*;

use super::product::{BLOCK, Product, rectified};
use crate::volume::{Shape, indices};

const LANES: usize = 8;
const MIXTURES: usize = 16;

pub struct Winograd<'a> {
    pub input: &'a [f32],
    pub shape: Shape,
    pub inputs: usize,
    pub outputs: usize,
    /// Taps along z.
    pub depth: usize,
    pub relu: bool,
}

impl Winograd<'_> {
    pub fn convolve(&self, layer: &[f32]) -> Vec<f32> {
        let ([nx, ny, nz], level) = (self.shape, Level::new());
        let (layers, mut output) =
            (dispatch!(level, simd => self.mixed_layers(simd, layer)), vec![0.0; nx * ny * nz * self.outputs]);
        // A piece of work is two rows of every slice.
        let mut bands = Vec::from_iter((0..ny.div_ceil(2)).map(|_| Vec::with_capacity(nz)));
        for slice in output.chunks_mut(nx * ny * self.outputs) {
            bands.iter_mut().zip(slice.chunks_mut(2 * nx * self.outputs)).for_each(|(band, rows)| band.push(rows));
        }
        let (at_once, padded) = ((BLOCK / nz).clamp(1, nx.div_ceil(2)), nz + self.depth - 1);
        let starts =
            Vec::from_iter(indices([nz, at_once, 1]).map(|[z, square, _]| (square * padded + z) * self.inputs));
        // An odd number of cache lines apart, or the mixtures would all compete for the same few.
        let strides = [at_once * padded * self.inputs, starts.len() * self.outputs]
            .map(|length| length.next_multiple_of(32) + 16);
        let scratch = || strides.map(|stride| vec![0.0; MIXTURES * stride]);
        bands.par_iter_mut().enumerate().for_each_init(scratch, |[mixed, products], (y, band)| {
            for x in (0..nx.div_ceil(2)).step_by(at_once) {
                let count = at_once.min(nx.div_ceil(2) - x);
                let (places, starts) = (indices([count, nz, 1]), &starts[..count * nz]);
                dispatch!(level, simd => for [square, z, _] in places.clone() {
                    let into = &mut mixed[starts[square * nz + z] + self.depth / 2 * self.inputs..];
                    self.mix_inputs(simd, [2 * (x + square), 2 * y, z], into, strides[0]);
                });
                let each = mixed.chunks(strides[0]).zip(products.chunks_mut(strides[1]));
                for ((values, output), layer) in each.zip(layers.chunks(layers.len() / MIXTURES)) {
                    let (run_length, outputs) = (self.depth * self.inputs, self.outputs);
                    Product { values, starts, runs: &[0], run_length, layer, outputs, relu: false, output }
                        .compute(level);
                }
                dispatch!(level, simd => for [square, z, _] in places {
                    let from = &products[(square * nz + z) * self.outputs..];
                    self.unmix(simd, from, strides[1], 2 * (x + square), band[z]);
                });
            }
        });
        output
    }

    /// A layer for each mixture, with a row for each tap along z and input channel, and one of biases.
    #[inline(always)]
    fn mixed_layers<S: Simd>(&self, simd: S, layer: &[f32]) -> Vec<f32> {
        let tap = self.inputs * self.outputs;
        let stride = self.depth * tap + self.outputs;
        let mut layers = vec![0.0; MIXTURES * stride];
        for [vector, z, _] in indices([tap / LANES, self.depth, 1]) {
            let taps = &layer[9 * z * tap + vector * LANES..];
            let mut rows = [[f32x8::splat(simd, 0.0); 4]; 3];
            for (y, row) in rows.iter_mut().enumerate() {
                *row = of_taps([
                    load(simd, taps, 3 * y * tap),
                    load(simd, taps, (3 * y + 1) * tap),
                    load(simd, taps, (3 * y + 2) * tap),
                ]);
            }
            for x in 0..4 {
                for (y, mixture) in of_taps([rows[0][x], rows[1][x], rows[2][x]]).into_iter().enumerate() {
                    mixture.store_slice(&mut layers[(4 * y + x) * stride + z * tap + vector * LANES..][..LANES]);
                }
            }
        }
        // This one mixture adds to all four outputs.
        layers[5 * stride + self.depth * tap..][..self.outputs].copy_from_slice(&layer[layer.len() - self.outputs..]);
        layers
    }

    /// The mixtures of the 4 x 4 voxels around a square, `stride` apart.
    #[inline(always)]
    fn mix_inputs<S: Simd>(&self, simd: S, [x, y, z]: Shape, into: &mut [f32], stride: usize) {
        let [nx, ny, _] = self.shape;
        for channel in (0..self.inputs).step_by(LANES) {
            let mut rows = [[f32x8::splat(simd, 0.0); 4]; 4];
            for (row, y) in rows.iter_mut().zip([y.wrapping_sub(1), y, y + 1, y + 2]) {
                for (value, x) in row.iter_mut().zip([x.wrapping_sub(1), x, x + 1, x + 2]) {
                    if x < nx && y < ny {
                        *value = load(simd, self.input, (x + nx * (y + ny * z)) * self.inputs + channel);
                    }
                }
                *row = of_inputs(*row);
            }
            for x in 0..4 {
                for (y, mixture) in of_inputs([rows[0][x], rows[1][x], rows[2][x], rows[3][x]]).into_iter().enumerate()
                {
                    mixture.store_slice(&mut into[(4 * y + x) * stride + channel..][..LANES]);
                }
            }
        }
    }

    /// The outputs of the square at `x` in some two rows, from its products.
    #[inline(always)]
    fn unmix<S: Simd>(&self, simd: S, products: &[f32], stride: usize, x: usize, rows: &mut [f32]) {
        let nx = self.shape[0];
        for channel in (0..self.outputs).step_by(LANES) {
            let mut halves = [[f32x8::splat(simd, 0.0); 2]; 4];
            for (y, half) in halves.iter_mut().enumerate() {
                let at = 4 * y * stride + channel;
                *half = of_products([
                    load(simd, products, at),
                    load(simd, products, at + stride),
                    load(simd, products, at + 2 * stride),
                    load(simd, products, at + 3 * stride),
                ]);
            }
            for dx in (0..2).filter(|dx| x + dx < nx) {
                for (dy, sum) in
                    of_products([halves[0][dx], halves[1][dx], halves[2][dx], halves[3][dx]]).into_iter().enumerate()
                {
                    let at = (x + dx + nx * dy) * self.outputs + channel;
                    if let Some(lanes) = rows.get_mut(at..at + LANES) {
                        rectified(simd, sum, self.relu).store_slice(lanes);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> f32x8<S> {
    f32x8::from_slice(simd, &values[at..][..LANES])
}

#[inline(always)]
fn of_taps<S: Simd>([a, b, c]: [f32x8<S>; 3]) -> [f32x8<S>; 4] {
    [a, (a + c + b) * 0.5, (a + c - b) * 0.5, c]
}

#[inline(always)]
fn of_inputs<S: Simd>([a, b, c, d]: [f32x8<S>; 4]) -> [f32x8<S>; 4] {
    [a - c, b + c, c - b, b - d]
}

#[inline(always)]
fn of_products<S: Simd>([a, b, c, d]: [f32x8<S>; 4]) -> [f32x8<S>; 2] {
    [a + b + c, b - c - d]
}
