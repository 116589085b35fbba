//! One attempt at a structure: the refiner's mask under one alignment, and the evidence for it.

use crate::align::descriptor::Described;
use crate::align::{Sought, Warp, emphasis};
use crate::network::{CROP, DeviceError, Feature, Refiner};
use crate::segment::clues::{Crops, FEATURE_CROP, Histogram, clues, likeness};
use crate::segment::formulas::sigmoid;
use crate::tune::t;
use crate::volume::{Field, Image, Structure, components};

/// What is needed to draw one piece of one example's structure.
pub struct Draughtsman<'a> {
    pub refiner: &'a Refiner,
    pub sought: Sought<'a>,
    pub others: Vec<&'a Structure>,
    pub example_features: &'a Image<Feature>,
    pub scan_features: &'a Image<Feature>,
}

#[derive(Clone)]
pub struct Drawing {
    pub probability: Image,
    pub evidence: [f32; 8],
}

impl Drawing {
    pub fn merit(&self) -> f32 {
        let w = [t("w0", 1.0), t("w1", 1.0), t("w2", 1.0), t("w3", 1.0), t("w4", 0.3), t("w5", -0.3), t("w6", -0.15), t("w7", 0.0)];
        self.evidence.iter().zip(w).map(|(a, b)| a * b).sum()
    }
}

impl Draughtsman<'_> {
    /// Averages the refiner over each of `mirrorings`. `None` if the warp carries the structure out of the scan.
    pub async fn draw(&self, warp: &Warp, mirrorings: &[[bool; 3]]) -> Result<Option<Drawing>, DeviceError> {
        let Sought { example, mask, scan, whole } = self.sought;
        let bounds = warp.carried_bounds(mask);
        if bounds.is_empty() {
            return Ok(None);
        }
        let grid = warp.fixed.spanning(bounds.with_surroundings(), CROP);
        let (places, in_scan) = (warp.places(&grid), scan.coverage(&grid));
        let prior = warp.carry_mask(mask, &places);
        let peak = prior.max();
        let prior = prior.map(|share| share / peak.max(1e-6));
        let seen_prior = prior.zip(&in_scan, |share, inside| share * inside);
        if seen_prior.sum() < 0.02 * prior.sum() + 1.0 {
            return Ok(None);
        }
        let others = self.others.iter().filter(|other| warp.reaches(&other.mask, &places)).map(|other| warp.carry_mask(&other.mask, &places));
        let coarse = grid.resized(FEATURE_CROP);
        let example_features = warp.carry(self.example_features, &warp.places(&coarse));
        let crops = Crops {
            scan: scan.resampled(&grid).values,
            example: warp.carry(&example.smoothed_for(&warp.moving_box(&grid, &places)), &places),
            others: others.fold(Field::filled(CROP, 0.0), |sum, other| sum.zip(&other, |a, b| a + b)),
            likeness: likeness(&self.scan_features.interpolated(&coarse).values, &example_features, &prior).map(|v| v * t("like", 1.0)),
            prior,
        };

        let (clues, mut probability) = (clues(&crops), Field::filled(CROP, 0.0));
        for &axes in mirrorings {
            let log_odds = self.refiner.log_odds(&clues.flipped(axes)).await?.flipped(axes);
            probability = probability.zip(&log_odds, |sum, log_odds| sum + sigmoid(log_odds) / mirrorings.len() as f32);
        }
        let probability = without_strays(&probability.zip(&in_scan, |share, inside| share * inside), &seen_prior);

        let found = probability.map(|share| f32::from(share > 0.5));
        let overlap = |a: &Field<f32>| 2.0 * a.zip(&found, |a, b| a * b).sum() / (a.sum() + found.sum() + 1.0);
        let describe = |values: &Field<f32>| Described::of(&values.resized(FEATURE_CROP), in_scan.resized(FEATURE_CROP));
        let weights = emphasis(&seen_prior.resized(FEATURE_CROP), 4).zip(&in_scan.resized(FEATURE_CROP), |a, b| a * b);
        let expected = mask.mass() * whole.fixed.voxel_volume() / whole.moving.voxel_volume() * f64::from(seen_prior.sum() / crops.prior.sum());
        let probability = Image::new(grid, probability);
        let carried = whole.carried_bounds(mask);
        let moved = if carried.is_empty() { 1.0 } else { (whole.fixed.world(carried.centre()).distance(grid.world(found.centroid())) / mask.mass().cbrt()) as f32 };
        let evidence = [
            overlap(&probability.values),
            overlap(&seen_prior),
            describe(&crops.scan).correlation(&describe(&crops.example), &weights),
            Histogram::of(&crops.scan, &found).overlap(&Histogram::of(&crops.example, &crops.prior)),
            crops.likeness.zip(&found.resized(FEATURE_CROP), |a, b| a * b).sum() * 8.0 / (found.sum() + 1.0),
            ((f64::from(found.sum() + 1.0) * grid.voxel_volume() / expected).ln().abs() as f32).min(2.0),
            moved,
            seen_prior.sum() / crops.prior.sum(),
        ];
        Ok(Some(Drawing { probability, evidence }))
    }
}

/// Removes the islands that have little to do with the carried mask.
fn without_strays(probability: &Field<f32>, prior: &Field<f32>) -> Field<f32> {
    let (numbers, count) = components(&probability.map(|share| share > 0.5));
    let mut support = vec![0.0; count + 1];
    numbers.data.iter().zip(&prior.data).filter(|(number, _)| **number > 0).for_each(|(&number, share)| support[number as usize] += share + 0.01);
    let least = t("stray", 0.15) * support.iter().copied().fold(0.0, f32::max);
    // A stray stays as doubt.
    probability.zip(&numbers, |share, number| if number > 0 && support[number as usize] < least { 0.3 } else { share })
}
