//! Small steps on soft masks.

use crate::volume::{Field, Grid, Image, components, indices, shifted, smaller};

/// The sum of some probabilities at each voxel of a grid, up to one.
pub fn claims(probabilities: &[&Image], grid: &Grid) -> Field<f32> {
    let mut sums = Field::filled(grid.shape, 0.0);
    let placed = probabilities.iter().map(|one| (one, one.grid.bounds_in(grid)));
    for (one, bounds) in placed.filter(|(_, bounds)| bounds.touches(grid.shape)) {
        // Among many labels, most only reach into a corner.
        let (start, shape) = bounds.voxels_within(grid.shape);
        let part = one.resampled_or_zero(&grid.cropped(start, shape)).values;
        for (index, row) in indices([1, shape[1], shape[2]]).zip(part.data.chunks(shape[0])) {
            let first = sums.offset(shifted(index, start));
            sums.data[first..].iter_mut().zip(row).for_each(|(sum, share)| *sum = smaller(*sum + share, 1.0));
        }
    }
    sums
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

#[cfg(test)]
mod tests {
    use glam::{DMat3, DQuat};

    use super::*;
    use crate::random::Random;

    #[test]
    fn claims_are_the_capped_sum_of_masks_on_any_grids() {
        for seed in 0..40 {
            let random = &mut Random::new(&[seed]);
            let [a, b, target] = [(); 3].map(|()| {
                let turn = DQuat::from_scaled_axis(random.normal_vector().as_dvec3() * (seed % 2) as f64);
                let (centre, spacing) = (random.uniform_vector(-6.0, 6.0), random.uniform_vector(0.5, 2.5));
                let grid = Grid::centred(centre.as_dvec3(), DMat3::from_quat(turn), spacing.as_dvec3(), [9, 12, 10]);
                Image::new(grid, Field::from_fn(grid.shape, |_| random.uniform(0.0, 1.0)))
            });
            // Smooth, since a smaller part of an oblique grid is averaged in other cells.
            let [a, b] = [a, b].map(|one| Image::new(one.grid, one.values.blurred(12)));
            let [own, other] = [&a, &b].map(|one| one.resampled_or_zero(&target.grid).values);
            let error =
                claims(&[&a, &b], &target.grid).zip(&own.zip(&other, |a, b| (a + b).min(1.0)), |a, b| (a - b).abs());
            assert!(error.max() < 0.02, "{seed}: {}", error.max());
        }
    }
}
