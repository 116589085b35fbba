//! Bends a warp until the two volumes match.

use glam::Vec3A;

use super::descriptor::Described;
use super::discrete::Search;
use crate::volume::{Field, point};

/// `shifts` after one more search, at 1 / `pool` of the resolution.
///
/// The search is made both ways and the two are reconciled, so that no part of either volume is skipped over.
pub fn searched<const SIDE: usize>(
    search: &Search<SIDE>,
    pool: usize,
    [fixed, moving]: [&Described; 2],
    weights: &Field<f32>,
    shifts: &Field<Vec3A>,
) -> Field<Vec3A> {
    let moved = shifts.data.iter().any(|&shift| shift != Vec3A::ZERO).then(|| moving.shifted(shifts));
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
    let steps = forward.resized(shifts.shape);
    Field::from_fn(shifts.shape, |index| {
        let step = steps[index] * pool as f32;
        step + shifts.sample(point(index) + step)
    })
}
