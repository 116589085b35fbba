//! Small steps on soft masks.

use crate::volume::{Field, Grid, Image, components, smaller};

/// The sum of some probabilities at each voxel of a grid, up to one.
pub fn claims(probabilities: &[&Image], grid: &Grid) -> Field<f32> {
    let near = probabilities.iter().filter(|one| one.grid.bounds_in(grid).touches(grid.shape));
    near.fold(Field::filled(grid.shape, 0.0), |sum, one| {
        sum.zip(&one.resampled_or_zero(grid).values, |a, b| smaller(a + b, 1.0))
    })
}

/// Removes the islands that have little to do with `prior`.
pub fn without_strays(probability: &Field<f32>, prior: &Field<f32>) -> Field<f32> {
    let (numbers, count) = components(&probability.map(|share| share > 0.5));
    let mut support = vec![0.0; count + 1];
    numbers
        .data
        .iter()
        .zip(&prior.data)
        .filter(|(number, _)| **number > 0)
        .for_each(|(&number, share)| support[number as usize] += share + 0.01);
    let least = 0.15 * support.iter().copied().fold(0.0, f32::max);
    // A stray stays as doubt.
    probability.zip(&numbers, |share, number| if number > 0 && support[number as usize] < least { 0.3 } else { share })
}

/// The Dice of two masks, from 0 to 1.
pub fn overlap(a: &Field<f32>, b: &Field<f32>) -> f32 {
    2.0 * a.sum_with(b, smaller) / (a.sum() + b.sum() + 1.0)
}
