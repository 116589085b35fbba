//! Judges a drawing without its truth, so that the best of several can be chosen.

use glam::DVec3;

use crate::align::descriptor::Described;
use crate::align::emphasis;
use crate::segment::clues::{Crops, FEATURE_CROP};
use crate::volume::{Field, Image};

#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// The Dice that the refiner's own probabilities expect.
    sureness: f32,
    /// The Dice between the drawing and the carried mask.
    shape: f32,
    /// The correlation between the scan and the aligned example, around the structure.
    context: f32,
    /// The mean likeness to the example's prototypes, within the drawing.
    likeness: f32,
    /// How far it lies from where the whole alignment put it, in units of its box.
    distance: f32,
    /// The share of it that other structures claim.
    pub contested: f32,
}

impl Evidence {
    /// `place` is where the whole alignment put the structure.
    pub fn gather(probability: &Image, crops: &Crops, in_scan: &Field<f32>, place: DVec3) -> Self {
        let found = Image::new(probability.grid, probability.values.map(|share| f32::from(share > 0.5)));
        let (size, prior) = (found.values.sum(), crops.prior.zip(in_scan, |share, inside| share * inside));
        let dice = |other: &Field<f32>| 2.0 * other.zip(&found.values, |a, b| a * b).sum() / (other.sum() + size + 1.0);
        let coverage = in_scan.resized(FEATURE_CROP);
        let weights = emphasis(&prior.resized(FEATURE_CROP), 4).zip(&coverage, |weight, inside| weight * inside);
        let [scan, example] =
            [&crops.scan, &crops.example].map(|crop| Described::of(&crop.resized(FEATURE_CROP), coverage.clone()));
        Self {
            sureness: dice(&probability.values),
            shape: dice(&prior),
            context: scan.correlation(&example, &weights),
            likeness: crops.likeness.weighted_mean(&found.values.resized(FEATURE_CROP)),
            distance: (found.grid.centre().distance(place) / found.grid.extent().element_product().cbrt()) as f32,
            contested: 0.0,
        }
    }

    /// The log-odds of the drawing's Dice, given the share of it that the final blend keeps.
    pub fn dice_log_odds(&self, kept: f32) -> f32 {
        8.0 * kept + 7.0 * self.sureness + self.shape + self.context - 2.0 * self.contested - 13.7
    }

    /// Higher is better. Only differences mean anything.
    pub fn merit(&self) -> f32 {
        let Self { sureness, shape, context, likeness, distance, contested } = *self;
        1.1 * context + 0.4 * sureness + 0.4 * likeness + 0.3 * shape - 0.3 * contested - 0.1 * distance
    }
}
