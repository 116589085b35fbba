//! One attempt at a structure: the refiner's mask under one alignment, and the evidence for it.

use super::evidence::Evidence;
use crate::align::{Sought, Warp};
use crate::network::{CROP, DeviceError, Feature, Refiner};
use crate::segment::clues::{Crops, FEATURE_CROP, clues, likeness};
use crate::segment::formulas::sigmoid;
use crate::volume::{Field, Grid, Image, components};

/// What is needed to draw one piece of one example's structure.
pub struct Draughtsman<'a> {
    pub refiner: &'a Refiner,
    pub sought: Sought<'a>,
    /// The example's masks of its other labels.
    pub others: Vec<&'a Image>,
    pub example_features: &'a Image<Feature>,
    pub scan_features: &'a Image<Feature>,
}

pub struct Drawing {
    pub probability: Image,
    pub evidence: Evidence,
    /// The share of the carried mask that is inside the scan.
    pub in_view: f32,
}

impl Drawing {
    pub fn merit(&self) -> f32 {
        self.evidence.merit()
    }

    /// Fine enough to compare with other drawings.
    pub fn coarse(&self) -> Image {
        self.probability.resized(FEATURE_CROP)
    }

    /// Counts against the drawing whatever it shares with other structures' drawings.
    pub fn contest(&mut self, rivals: &[&Image]) {
        let coarse = self.coarse();
        self.evidence.contested = claims(rivals, &coarse.grid).weighted_mean(&coarse.values);
    }
}

impl Draughtsman<'_> {
    /// `None` if the warp carries the structure out of the scan.
    pub async fn draw(&self, warp: &Warp, mirroring: [bool; 3]) -> Result<Option<Drawing>, DeviceError> {
        let Sought { example, mask, scan, .. } = self.sought;
        let bounds = warp.carried_bounds(mask);
        if bounds.is_empty() {
            return Ok(None);
        }
        let grid = warp.fixed.spanning(bounds.with_surroundings(), CROP);
        let (places, in_scan) = (warp.places(&grid), scan.coverage(&grid));
        let prior = warp.carry_mask(mask, &places);
        // The mask of something thinner than a voxel never reaches one.
        let peak = prior.max().max(1e-6);
        let prior = prior.map(|share| share / peak);
        let in_view = in_scan.weighted_mean(&prior);
        if in_view < 0.02 {
            return Ok(None);
        }
        let near = self.others.iter().filter(|other| warp.reaches(other, &places));
        let others =
            near.fold(Field::filled(CROP, 0.0), |sum, other| sum.zip(&warp.carry_mask(other, &places), f32::max));
        let coarse = grid.resized(FEATURE_CROP);
        let example_features = warp.carry(self.example_features, &warp.places(&coarse));
        let crops = Crops {
            scan: scan.resampled(&grid).values,
            example: warp.carry(&example.smoothed_for(&warp.moving_box(&grid, &places)), &places),
            others,
            likeness: likeness(&self.scan_features.interpolated(&coarse).values, &example_features, &prior),
            prior,
        };

        let log_odds = self.refiner.log_odds(&clues(&crops).flipped(mirroring)).await?.flipped(mirroring);
        let probability = Image::new(
            grid,
            without_strays(&log_odds.zip(&in_scan, |odds, inside| sigmoid(odds) * inside), &crops.prior),
        );
        let evidence = Evidence::gather(&probability, &crops, &in_scan, self.sought.expected_place());
        Ok(Some(Drawing { probability, evidence, in_view }))
    }
}

/// The sum of some probabilities at each voxel of a grid, up to one.
pub fn claims(probabilities: &[&Image], grid: &Grid) -> Field<f32> {
    let near = probabilities.iter().filter(|one| one.grid.bounds_in(grid).touches(grid.shape));
    near.fold(Field::filled(grid.shape, 0.0), |sum, one| {
        sum.zip(&one.resampled_or_zero(grid).values, |a, b| (a + b).min(1.0))
    })
}

/// Removes the islands that have little to do with the carried mask.
fn without_strays(probability: &Field<f32>, prior: &Field<f32>) -> Field<f32> {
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
