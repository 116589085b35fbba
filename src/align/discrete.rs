//! A search over whole-voxel displacements for every block at once, which no local minimum can trap.
//!
//! It works in 16-bit integers, of which WebAssembly's SIMD holds twice as many as floats.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x4, i16x8, i32x4};
use glam::{Vec3A, Vec4};
use rayon::prelude::*;

use super::agreement::{Agreement, COST_UNIT, LANES, least_of};
use super::descriptor::Descriptor;
use crate::volume::{Field, Shape, indices, point, rounded, shifted, smaller};

/// The difference in cost at which one displacement counts e times as much as another.
const SOFTNESS: f32 = 0.02;
/// The integer that stands for one in a descriptor. The products over a block of 64 voxels then fit in 32 bits.
const LEVEL_UNIT: f32 = 512.0;

/// `SIDE` is the odd number of displacements along an axis, and those of neighbouring blocks may differ by `JUMP`.
/// Organs that slide need three.
pub struct Search<const SIDE: usize, const JUMP: usize = 3> {
    /// The side of a block, in voxels.
    pub block: usize,
    /// The cost of a squared strain between neighbouring blocks.
    pub stiffness: f32,
}

/// The volume that is searched, padded so that no displacement leaves it.
struct Searched {
    levels: Field<[i16; 8]>,
    /// The squared length of each descriptor.
    squares: Vec<f32>,
}

/// A voxel of a block: its weight, its descriptor times that, and where its window starts.
type Voxel = (f32, [i16; 8], usize);

impl<const SIDE: usize, const JUMP: usize> Search<SIDE, JUMP> {
    /// The displacement of each block of `fixed` into `moving`, in voxels. Sides are multiples of the block.
    pub fn displacements(
        &self,
        fixed: &Field<Descriptor>,
        weights: &Field<f32>,
        moving: &Field<Descriptor>,
    ) -> Field<Vec3A> {
        let (shape, level) = (fixed.shape.map(|side| side / self.block), Level::new());
        let mut squares = moving.map(|descriptor| descriptor.dot(descriptor)).padded(SIDE / 2).data;
        // A row of them is read in whole vectors.
        squares.extend([0.0; 3]);
        let searched = Searched { levels: moving.map(levels).padded(SIDE / 2), squares };

        let (agreement, nodes) =
            (Agreement::<JUMP>::new(SIDE, self.stiffness / self.block.pow(2) as f32), Vec::from_iter(indices(shape)));
        let mut costs = vec![u16::MAX; nodes.len() * agreement.length()];
        costs.par_chunks_mut(agreement.length()).zip(nodes).for_each_init(
            Default::default,
            |(voxels, exact): &mut (Vec<_>, Vec<_>), (costs, node)| {
                let own = indices([self.block; 3]).map(|index| shifted(index, node.map(|place| place * self.block)));
                let voxel = |at: Shape| (weights[at], levels(fixed[at] * weights[at]), searched.levels.offset(at));
                voxels.clear();
                voxels.extend(own.filter(|&at| weights[at] > 0.0).map(voxel));
                exact.resize(SIDE.pow(3), 0.0);
                dispatch!(level, simd => self.match_costs(simd, voxels, &searched, exact, costs));
            },
        );
        agreement.reach(&mut costs, shape);

        let steps = Vec::from_iter(indices([SIDE; 3]).map(|step| (point(step) - (SIDE / 2) as f32).extend(1.0)));
        let softness = SOFTNESS * COST_UNIT;
        let shares = Vec::from_iter((0..(10.0 * softness) as usize).map(|excess| (-(excess as f32) / softness).exp()));
        let data = costs
            .par_chunks(agreement.length())
            .map(|costs| dispatch!(level, _ => soft_minimum(costs, &steps, &shares)));
        Field { shape, data: data.collect() }
    }

    /// A block's mean squared difference at each displacement, less the least of them.
    #[inline(always)]
    fn match_costs<S: Simd>(
        &self,
        simd: S,
        voxels: &[Voxel],
        searched: &Searched,
        exact: &mut [f32],
        costs: &mut [u16],
    ) {
        // Of |a - b|² = |a|² + |b|² - 2 a b, the first term is the same everywhere.
        let mut least = f32::MAX;
        for (start, row) in indices([1, SIDE, SIDE]).zip(exact.as_chunks_mut::<SIDE>().0) {
            let start = searched.levels.offset(start);
            let (mut products, mut squares) = ([i32x4::splat(simd, 0); SIDE], [f32x4::splat(simd, 0.0); 3]);
            for (weight, weighted, at) in voxels {
                let (own, others) =
                    (i16x8::load_array_ref(simd, weighted), &searched.levels.data[start + at..][..SIDE]);
                for x in 0..SIDE {
                    products[x] += own.pairwise_dot_product(i16x8::load_array_ref(simd, &others[x]));
                }
                let others = &searched.squares[start + at..][..SIDE.next_multiple_of(4)];
                for x in 0..SIDE.div_ceil(4) {
                    squares[x] += f32x4::from_slice(simd, &others[4 * x..][..4]) * *weight;
                }
            }
            let mut whole = [0.0; 12];
            for x in 0..SIDE.div_ceil(4) {
                let four = |lane: usize| products[(4 * x + lane).min(SIDE - 1)];
                let sums = pair_sums(pair_sums(four(0), four(1)), pair_sums(four(2), four(3))).to_float::<f32x4<S>>();
                (squares[x] - sums * (2.0 / LEVEL_UNIT / LEVEL_UNIT)).store_slice(&mut whole[4 * x..][..4]);
            }
            row.copy_from_slice(&whole[..SIDE]);
            least = smaller(least, row.iter().fold(f32::MAX, |least, &cost| smaller(least, cost)));
        }
        let scale = COST_UNIT / self.block.pow(3) as f32;
        for (cost, exact) in costs.iter_mut().zip(exact) {
            *cost = rounded(smaller((*exact - least) * scale, u16::MAX.into())) as u16;
        }
    }
}

#[inline(always)]
fn levels(descriptor: Descriptor) -> [i16; 8] {
    descriptor.0.map(|value| rounded(value * LEVEL_UNIT) as i16)
}

/// The sums of neighbouring lanes, first of one vector and then of the other.
#[inline(always)]
fn pair_sums<S: Simd>(a: i32x4<S>, b: i32x4<S>) -> i32x4<S> {
    a.unzip_low(b) + a.unzip_high(b)
}

/// The mean step, each with the share of its excess over the least cost. That falls between whole voxels, and does
/// not flip when two costs nearly tie.
#[inline(always)]
fn soft_minimum(costs: &[u16], steps: &[Vec4], shares: &[f32]) -> Vec3A {
    let (least, mut sum) = (least_of(costs), Vec4::ZERO);
    for (costs, steps) in costs.as_chunks::<LANES>().0.iter().zip(steps.chunks(LANES)) {
        if usize::from(least_of(costs) - least) < shares.len() {
            for (&cost, step) in costs.iter().zip(steps) {
                sum += step * shares.get(usize::from(cost - least)).unwrap_or(&0.0);
            }
        }
    }
    Vec3A::from_vec4(sum / sum.w)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;
    use crate::volume::Vector;

    #[test]
    fn a_shift_is_found_and_blocks_without_weight_follow_their_neighbours() {
        for seed in 0..6 {
            let random = &mut Random::new(&[seed]);
            let shift = random.uniform_vector(-2.49, 2.49).round();
            let moving = Field::from_fn([16, 12, 20], |_| Vector([0; 8].map(|_| random.uniform(-1.0, 1.0))));
            let fixed = Field::from_fn(moving.shape, |index| moving.nearest(point(index) + shift));
            let weights = Field::from_fn(moving.shape, |[x, _, z]| f32::from(x >= 8 && z < 12));
            let found = [
                Search::<5> { block: 4, stiffness: 2.0 }.displacements(&fixed, &weights, &moving),
                Search::<11> { block: 2, stiffness: 1.0 }.displacements(&fixed, &weights, &moving),
            ];
            assert!(found.iter().flat_map(|field| &field.data).all(|own| own.distance(shift) < 0.3), "{seed}");
        }
    }
}
