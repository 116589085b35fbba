//! Felzenszwalb and Huttenlocher's graph segmentation, in 3D.

use std::ops::Range;

use rayon::prelude::*;

use crate::volume::{DisjointSets, Field, Image};

/// Half of a voxel's 26 neighbours, so that each edge occurs once.
const NEIGHBOURS: usize = 13;
const RANKS: usize = 1 << 16;
const MOST_PARTS: usize = 8;

pub struct Supervoxels {
    /// Each voxel's supervoxel, from 0.
    pub ids: Field<u32>,
    pub count: usize,
}

/// Splits an image, slices last, into connected regions of at least `least_size` voxels.
///
/// An edge costs its difference in intensity, times the ratio of the spacings if it crosses
/// slices. As in ADNet the scale parameter is zero: only edges that cost nothing join regions
/// outright, and the others, cheapest first, join two regions while either is too small.
pub fn felzenszwalb(image: &Image, least_size: usize) -> Supervoxels {
    let (values, spacing) = (&image.values, image.grid.spacing());
    let edges = Edges::new(values, (spacing.z / spacing.x.min(spacing.y)) as f32);

    // Each core sorts the edges of some slices. Taken rank by rank, their order is the same on any number of cores.
    let (slices, cores) = (values.shape[2], rayon::current_num_threads().min(MOST_PARTS));
    let sort = |part: usize| edges.sorted(slices * part / cores..slices * (part + 1) / cores);
    let parts: Vec<_> = (0..cores).into_par_iter().map(sort).collect();

    let mut sets = DisjointSets::new(values.data.len());
    let mut too_small = if least_size > 1 { values.data.len() } else { 0 };
    for rank in 0..RANKS {
        if too_small == 0 && rank > 0 {
            break;
        }
        for (ends, sorted) in &parts {
            for &edge in &sorted[rank.checked_sub(1).map_or(0, |below| ends[below] as usize)..ends[rank] as usize] {
                let voxel = (edge >> 4) as usize;
                too_small -=
                    join(&mut sets, [voxel, voxel + edges.strides[(edge & 15) as usize]], least_size, rank == 0);
            }
        }
    }
    let (numbers, count) = sets.numbered(|_| true);
    Supervoxels { ids: Field { shape: values.shape, data: numbers.into_iter().map(|id| id - 1).collect() }, count }
}

/// Joins the regions of two voxels if either is too small, or if that is `free`. Returns how many fewer are too small.
#[inline(always)]
fn join(sets: &mut DisjointSets, [a, b]: [usize; 2], least_size: usize, free: bool) -> usize {
    let (a, b) = (sets.root(a), sets.root(b));
    if a == b {
        return 0;
    }
    let sizes = [sets.size(a), sets.size(b)];
    let small = sizes.iter().filter(|&&size| size < least_size).count();
    if small > 0 || free {
        sets.join(a, b);
    }
    small - usize::from(sizes[0] + sizes[1] < least_size)
}

struct Edges<'a> {
    values: &'a Field<f32>,
    steps: [[isize; 3]; NEIGHBOURS],
    strides: [usize; NEIGHBOURS],
    slice_cost: f32,
}

impl<'a> Edges<'a> {
    fn new(values: &'a Field<f32>, slice_cost: f32) -> Self {
        let [nx, ny, _] = values.shape.map(|side| side as isize);
        let steps = std::array::from_fn(|i| [1, 3, 9].map(|unit| (i as isize + 14) / unit % 3 - 1));
        Self { values, steps, strides: steps.map(|[x, y, z]| (x + nx * (y + ny * z)) as usize), slice_cost }
    }

    /// Where each rank ends, and the edges that start in some slices. A counting sort, as comparing millions of edges
    /// would take most of the time.
    fn sorted(&self, slices: Range<usize>) -> (Vec<u32>, Vec<u32>) {
        let mut places = vec![0_u32; RANKS + 1];
        self.visit(slices.clone(), |_, rank| places[usize::from(rank) + 1] += 1);
        (1..places.len()).for_each(|rank| places[rank] += places[rank - 1]);
        let mut sorted = vec![0_u32; places[RANKS] as usize];
        self.visit(slices, |edge, rank| {
            sorted[places[usize::from(rank)] as usize] = edge;
            places[usize::from(rank)] += 1;
        });
        (places, sorted)
    }

    /// Calls `visit` with each edge, as 16 times its voxel plus its direction, and the rank of its cost.
    #[inline]
    fn visit(&self, slices: Range<usize>, mut visit: impl FnMut(u32, u16)) {
        let ([nx, ny, nz], data) = (self.values.shape, &self.values.data);
        for (y, z) in slices.flat_map(|z| (0..ny).map(move |y| (y, z))) {
            let row = self.values.offset([0, y, z]);
            for (direction, (&[dx, dy, dz], &stride)) in self.steps.iter().zip(&self.strides).enumerate() {
                if y.wrapping_add_signed(dy) >= ny || z.wrapping_add_signed(dz) >= nz {
                    continue;
                }
                let weight = if dz == 0 { 1.0 } else { self.slice_cost };
                for voxel in row + usize::from(dx < 0)..row + nx - usize::from(dx > 0) {
                    // The bits of a positive float sort as it does; these keep it to 0.4%.
                    let rank = ((data[voxel] - data[voxel + stride]).abs() * weight).to_bits() >> 15;
                    visit((voxel << 4 | direction) as u32, rank as u16);
                }
            }
        }
    }
}
