//! A search over whole-voxel displacements for every block at once, which no local minimum can trap.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use glam::Vec3A;
use rayon::prelude::*;

use super::descriptor::Descriptor;
use crate::volume::{Field, Shape, Vector, indices, point};

/// The difference in cost at which one displacement counts e times as much as another.
const SOFTNESS: f32 = 0.02;

pub struct Search {
    /// The side of a block, in voxels.
    pub block: usize,
    /// The largest displacement along an axis, in voxels.
    pub radius: usize,
    /// The cost of a squared strain between neighbouring blocks.
    pub stiffness: f32,
}

impl Search {
    /// The displacement of each block of `fixed` into `moving`, in voxels. Sides are multiples of the block.
    pub fn displacements(
        &self,
        fixed: &Field<Descriptor>,
        weights: &Field<f32>,
        moving: &Field<Descriptor>,
    ) -> Field<Vec3A> {
        let mut costs = self.match_costs(fixed, weights, moving);
        for axis in 0..3 {
            self.agree_along(&mut costs, axis);
        }
        let steps: Vec<Vec3A> = indices(self.window()).map(|step| point(step) - self.radius as f32).collect();
        let expected = |costs: &Vec<f32>| {
            // A soft minimum falls between whole voxels, and does not flip when two costs nearly tie.
            let least = costs.iter().copied().fold(f32::MAX, f32::min);
            let near = costs.iter().zip(&steps).filter(|&(&cost, _)| cost < least + 10.0 * SOFTNESS);
            let sum: glam::Vec4 = near.map(|(cost, step)| step.extend(1.0) * ((least - cost) / SOFTNESS).exp()).sum();
            Vec3A::from_vec4(sum / sum.w)
        };
        Field { shape: costs.shape, data: costs.data.iter().map(expected).collect() }
    }

    fn window(&self) -> Shape {
        [2 * self.radius + 1; 3]
    }

    /// Each block's mean squared difference at each displacement.
    fn match_costs(
        &self,
        fixed: &Field<Descriptor>,
        weights: &Field<f32>,
        moving: &Field<Descriptor>,
    ) -> Field<Vec<f32>> {
        let (shape, radius) = (fixed.shape.map(|side| side / self.block), self.radius);
        let padded = Field::from_fn(moving.shape.map(|side| side + 2 * radius), |index| {
            moving.nearest(point(index) - radius as f32)
        });
        let steps: Vec<usize> = indices(self.window()).map(|step| padded.offset(step)).collect();
        let (level, share) = (Level::new(), (self.block.pow(3) as f32).recip());
        let costs = |node: Shape| {
            let voxels =
                indices([self.block; 3]).map(|index| [0, 1, 2].map(|axis| node[axis] * self.block + index[axis]));
            let counted = voxels.filter(|&index| weights[index] > 0.0);
            let voxels: Vec<_> =
                counted.map(|index| (fixed[index], weights[index] * share, padded.offset(index))).collect();
            let mut costs = vec![0.0; steps.len()];
            dispatch!(level, simd => for (cost, step) in costs.iter_mut().zip(&steps) {
                let mut sum = f32x8::splat(simd, 0.0);
                for (descriptor, weight, at) in &voxels {
                    let difference = padded.data[at + step].lanes(simd) - descriptor.lanes(simd);
                    sum += difference * difference * *weight;
                }
                *cost = sum.reduce_sum();
            });
            costs
        };
        Field { shape, data: indices(shape).collect::<Vec<_>>().into_par_iter().map(costs).collect() }
    }

    /// Adds to each block's costs the least that the rest of its line would then cost, by dynamic programming.
    fn agree_along(&self, costs: &mut Field<Vec<f32>>, axis: usize) {
        let (mut face, length, level) = (costs.shape, costs.shape[axis], Level::new());
        face[axis] = 1;
        let stride: usize = costs.shape[..axis].iter().product();
        let starts: Vec<usize> = indices(face).map(|index| costs.offset(index)).collect();
        // Eight lines are solved at once, one in each SIMD lane.
        let solve = |starts: &[usize]| {
            let mut own = vec![vec![Vector::<8>::default(); costs.data[0].len()]; length];
            for (lane, start) in starts.iter().enumerate() {
                for (place, own) in own.iter_mut().enumerate() {
                    own.iter_mut()
                        .zip(&costs.data[start + place * stride])
                        .for_each(|(lanes, &cost)| lanes.0[lane] = cost);
                }
            }
            dispatch!(level, simd => self.totals_along(simd, &own))
        };
        let solved: Vec<_> = starts.par_chunks(8).map(solve).collect();
        for (line, start) in starts.iter().enumerate() {
            for (place, totals) in solved[line / 8].iter().enumerate() {
                costs.data[start + place * stride]
                    .iter_mut()
                    .zip(totals)
                    .for_each(|(cost, lanes)| *cost = lanes.0[line % 8]);
            }
        }
    }

    #[inline(always)]
    fn totals_along<S: Simd>(&self, simd: S, own: &[Vec<Vector<8>>]) -> Vec<Vec<Vector<8>>> {
        let mut totals = own.to_vec();
        for backward in [false, true] {
            let [mut message, mut spare] = [(); 2].map(|()| vec![f32x8::splat(simd, 0.0); own[0].len()]);
            for step in 1..own.len() {
                let [from, to] = [step - 1, step].map(|place| if backward { own.len() - 1 - place } else { place });
                for (sum, cost) in message.iter_mut().zip(&own[from]) {
                    *sum += cost.lanes(simd);
                }
                for _ in 0..3 {
                    self.spread(&message, &mut spare);
                    std::mem::swap(&mut message, &mut spare);
                }
                for (total, &added) in totals[to].iter_mut().zip(&message) {
                    (total.lanes(simd) + added).store_slice(&mut total.0);
                }
            }
        }
        totals
    }

    /// For each displacement, the least of any cost along the fastest axis plus the strain between the two.
    /// That axis becomes the slowest, so three rounds treat all axes.
    #[inline(always)]
    fn spread<S: Simd>(&self, costs: &[f32x8<S>], spread: &mut [f32x8<S>]) {
        let (side, strain) = (2 * self.radius + 1, self.stiffness / self.block.pow(2) as f32);
        let penalties: [f32; 32] = std::array::from_fn(|at| strain * (at as f32 - (side - 1) as f32).powi(2));
        for (to, plane) in spread.chunks_exact_mut(side * side).enumerate() {
            let penalties = &penalties[side - 1 - to..][..side];
            for (least, row) in plane.iter_mut().zip(costs.chunks_exact(side)) {
                let mut best = row[to];
                for (&cost, &penalty) in row.iter().zip(penalties) {
                    best = best.min(cost + penalty);
                }
                *least = best;
            }
        }
    }
}
