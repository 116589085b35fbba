//! Makes neighbouring blocks agree on their displacements, by dynamic programming along each axis in turn.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u16x32};
use rayon::prelude::*;

use crate::volume::{Shape, indices};

/// The integer that stands for a cost of one. Sums stop at the largest, which only hopeless displacements reach.
pub const COST_UNIT: f32 = 512.0;
pub const LANES: usize = 32;

/// The displacements of neighbours may differ by `JUMP` voxels along an axis.
pub struct Agreement<const JUMP: usize> {
    /// Of the cube of displacements.
    side: usize,
    /// For each axis, each vector of displacements and each jump back and forth: its cost, or the largest if it leaves
    /// the cube.
    penalties: [Vec<[[[u16; LANES]; 2]; JUMP]>; 3],
}

impl<const JUMP: usize> Agreement<JUMP> {
    #[inline(always)]
    fn each_jump<T>(value: impl Fn(isize) -> T) -> [[T; 2]; JUMP] {
        std::array::from_fn(|less| [value(-1 - less as isize), value(1 + less as isize)])
    }

    /// `strain` is the cost of a jump of one voxel.
    pub fn new(side: usize, strain: f32) -> Self {
        let steps = Vec::from_iter(indices([side; 3]));
        let penalty = |step: Option<&Shape>, axis: usize, jump: isize| {
            let within = step.is_some_and(|step| step[axis].wrapping_add_signed(jump) < side);
            if within { (strain * COST_UNIT * (jump * jump) as f32).round() as u16 } else { u16::MAX }
        };
        let penalties = [0, 1, 2].map(|axis| {
            let vector = |steps: &[Shape]| {
                Self::each_jump(|jump| std::array::from_fn(|lane| penalty(steps.get(lane), axis, jump)))
            };
            steps.chunks(LANES).map(vector).collect()
        });
        Self { side, penalties }
    }

    /// A block's costs: one for each displacement, filled up to whole vectors with the largest.
    pub fn length(&self) -> usize {
        self.penalties[0].len() * LANES
    }

    /// Adds to each block's costs the least that the rest of its lines would then cost.
    pub fn reach(&self, costs: &mut [u16], shape: Shape) {
        let level = Level::new();
        for axis in 0..3 {
            let [a, b] = [(axis + 1) % 3, (axis + 2) % 3];
            let mut lines = Vec::from_iter((0..shape[a] * shape[b]).map(|_| Vec::with_capacity(shape[axis])));
            for (index, block) in indices(shape).zip(costs.chunks_mut(self.length())) {
                lines[index[a] + shape[a] * index[b]].push(block);
            }
            lines.par_iter_mut().for_each(|line| dispatch!(level, simd => self.along(simd, line)));
        }
    }

    #[inline(always)]
    fn along<S: Simd>(&self, simd: S, line: &mut [&mut [u16]]) {
        let (length, margin) = (self.length(), JUMP * self.side * self.side);
        line.iter_mut().for_each(|costs| drop_to_zero(costs));
        let own = line.concat();
        // With room on either side for the jumps that leave the cube.
        let [mut message, mut spare] = [(); 2].map(|()| vec![0_u16; length + 2 * margin]);
        for backward in [false, true] {
            message.fill(0);
            for step in 1..line.len() {
                let [from, to] = [step - 1, step].map(|place| if backward { line.len() - 1 - place } else { place });
                add(&mut message[margin..][..length], &own[from * length..]);
                drop_to_zero(&mut message[margin..][..length]);
                for axis in 0..3 {
                    self.spread(simd, axis, &message, margin, &mut spare[margin..][..length]);
                    std::mem::swap(&mut message, &mut spare);
                }
                add(line[to], &message[margin..]);
            }
        }
    }

    /// For each displacement, the least of any cost along an axis plus the strain between the two.
    #[inline(always)]
    fn spread<S: Simd>(&self, simd: S, axis: usize, costs: &[u16], margin: usize, spread: &mut [u16]) {
        let (spread, stride) = (spread.as_chunks_mut::<LANES>().0, self.side.pow(axis as u32) as isize);
        let penalties = &self.penalties[axis][..spread.len()];
        let moved =
            |jump: isize| &costs[margin.wrapping_add_signed(jump * stride)..].as_chunks::<LANES>().0[..penalties.len()];
        let (own, others) = (moved(0), Self::each_jump(moved));
        for at in 0..penalties.len() {
            let mut least = u16x32::load_array_ref(simd, &own[at]);
            for (others, penalties) in others.as_flattened().iter().zip(penalties[at].as_flattened()) {
                let cost = u16x32::load_array_ref(simd, &others[at]);
                least = least.min(cost.saturating_add(u16x32::load_array_ref(simd, penalties)));
            }
            least.store_array(&mut spread[at]);
        }
    }
}

#[inline(always)]
fn add(sums: &mut [u16], terms: &[u16]) {
    sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = sum.saturating_add(term));
}

/// Only differences matter, so this keeps the sums small.
#[inline(always)]
fn drop_to_zero(costs: &mut [u16]) {
    let least = least_of(costs);
    costs.iter_mut().for_each(|cost| *cost -= least);
}

#[inline(always)]
pub fn least_of(costs: &[u16]) -> u16 {
    costs.iter().fold(u16::MAX, |least, &cost| least.min(cost))
}
