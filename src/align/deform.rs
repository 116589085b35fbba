//! Bends a warp until the two volumes match.

use glam::Vec3A;

use super::descriptor::Described;
use super::discrete::Search;
use crate::volume::{Field, point};

/// The shifts of a warp after its first search, or after one more, at 1 / `pool` of the resolution.
///
/// The search is made both ways and the two are reconciled, so that no part of either volume is skipped over.
pub fn searched<const SIDE: usize>(
    search: &Search<SIDE>,
    pool: usize,
    [fixed, moving]: [&Described; 2],
    weights: &Field<f32>,
    shifts: Option<&Field<Vec3A>>,
) -> Field<Vec3A> {
    let (shape, moved) = (fixed.coverage.shape, shifts.map(|shifts| moving.shifted(shifts)));
    let (fixed, moved) = (fixed.pooled(pool), moved.as_ref().unwrap_or(moving).pooled(pool));
    let weights = weights.resized(fixed.coverage.shape).zip(&moved.coverage, |weight, inside| weight * inside);
    let one_way = |from: &Described, to: &Described| search.displacements(&from.descriptors, &weights, &to.descriptors);
    let reconciled = |own: &Field<Vec3A>, other: &Field<Vec3A>| {
        Field::from_fn(own.shape, |index| {
            (own[index] - other.sample(point(index) + own[index] / search.block as f32)) / 2.0
        })
    };
    let (mut forward, mut backward) = rayon::join(|| one_way(&fixed, &moved), || one_way(&moved, &fixed));
    for _ in 0..4 {
        (forward, backward) = (reconciled(&forward, &backward), reconciled(&backward, &forward));
    }
    let steps = forward.resized(shape).map(|step| step * pool as f32);
    let Some(shifts) = shifts else { return steps };
    Field::from_fn(shape, |index| steps[index] + shifts.sample(point(index) + steps[index]))
}
