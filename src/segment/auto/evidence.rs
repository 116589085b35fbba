//! Judges a drawing without its truth, so that the best of several can be chosen.

use crate::align::descriptor::Described;
use crate::align::{Sought, emphasis};
use crate::segment::clues::{Crops, FEATURE_CROP};
use crate::segment::formulas::expected_dice;
use crate::segment::histogram::Histogram;
use crate::segment::masks::overlap;
use crate::volume::{Field, Image};

/// The share of the example from which a structure should be plain to see.
const PLAIN_SIZE: f64 = 0.005;

#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// The Dice that the refiner's own probabilities expect.
    pub sureness: f32,
    /// The refiner's log-odds that it has drawn the right thing.
    verdict: f32,
    /// The Dice between the drawing and the carried mask.
    shape: f32,
    /// The correlation between the scan and the aligned example, around the structure.
    pub context: f32,
    /// The mean likeness to the example's prototypes, within the drawing.
    likeness: f32,
    /// How far it lies from where the whole alignment put it, in units of its box.
    distance: f32,
    /// How much larger or smaller it is than expected, as a logarithm.
    pub size: f32,
    /// How much smaller than [`PLAIN_SIZE`] the structure is, as a logarithm. Small ones look poor even when right.
    smallness: f32,
    /// The share of it that other structures claim.
    pub contested: f32,
}

impl Evidence {
    pub fn gather(probability: &Image, verdict: f32, crops: &Crops, in_scan: &Field<f32>, sought: &Sought) -> Self {
        let found = Image::new(probability.grid, probability.values.map(|share| f32::from(share > 0.5)));
        let (prior, coverage) =
            (crops.prior.zip(in_scan, |share, inside| share * inside), in_scan.resized(FEATURE_CROP));
        let weights = emphasis(&prior.resized(FEATURE_CROP), 4).zip(&coverage, |weight, inside| weight * inside);
        let [scan, example] =
            [&crops.scan, &crops.example].map(|crop| Described::of(&crop.resized(FEATURE_CROP), coverage.clone()));
        let expected = sought.expected_volume() * f64::from(prior.sum() / crops.prior.sum());
        Self {
            sureness: expected_dice(&probability.values),
            verdict: verdict.clamp(-4.0, 12.0),
            shape: overlap(&prior, &found.values),
            context: scan.correlation(&example, &weights),
            likeness: crops.likeness.weighted_mean(&found.values.resized(FEATURE_CROP)),
            distance: (found.grid.centre().distance(sought.expected_place())
                / found.grid.extent().element_product().cbrt()) as f32,
            size: ((found.mass() / expected).ln().abs() as f32).min(1.5),
            smallness: (PLAIN_SIZE * sought.example.grid.extent().element_product() / sought.mask.mass()).ln().max(0.0)
                as f32,
            contested: 0.0,
        }
    }

    /// The log-odds of the drawing's Dice, given the share of it that the final blend keeps.
    pub fn dice_log_odds(&self, kept: f32) -> f32 {
        2.0 * kept + 5.0 * self.sureness + 5.0 * self.shape - 1.7 * self.contested - 0.4 * self.size - 8.5
    }

    /// Whether no other place is worth trying.
    pub fn is_sure(&self) -> bool {
        self.sureness > 0.94 && self.verdict > 6.0 && self.dice_log_odds(1.0) > 2.1
    }

    /// The log-odds that the scan has the structure, if this is the best that can be found of it.
    pub fn presence(&self) -> f32 {
        let Self { verdict, context, distance, size, smallness, .. } = *self;
        0.25 * verdict + 10.4 * context - 6.2 * distance - 1.4 * size + 1.7 * smallness - 3.6
    }

    /// Higher is better. Only differences mean anything.
    pub fn merit(&self) -> f32 {
        let Self { sureness, verdict, shape, context, likeness, distance, size, contested, .. } = *self;
        1.2 * context + 0.5 * sureness + 0.07 * verdict.min(7.0) + 0.35 * likeness + 0.4 * shape
            - 0.3 * contested
            - 0.15 * distance
            - 0.12 * size
    }
}

/// How a drawing compares with the example's structure, leaving aside what lies around them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Look {
    /// From 0 to 1: how alike their intensities are.
    pub tone: f32,
    /// How much rougher or smoother it is, as a logarithm.
    pub texture: f32,
    /// How much more it stands out from its surroundings.
    pub edge: f32,
}

impl Look {
    pub fn new(probability: &Field<f32>, crops: &Crops) -> Self {
        let describe = |(values, mask): (&Field<f32>, &Field<f32>)| {
            let near = mask.blurred(2);
            let inner = near.zip(mask, |near, inside| near.powi(4) * inside);
            let wide = near.resized([16; 3]).blurred(1).resized(mask.shape);
            let ring = wide.zip(&near, |wide, near| (4.0 * wide).min(1.0) * (1.0 - near).powi(4));
            let roughness =
                values.zip(&values.blurred(2), |value, smooth| (value - smooth).abs()).weighted_mean(&inner);
            let own = Histogram::of(values, &inner);
            (1.0 - own.overlap(&Histogram::of(values, &ring), 1), own, roughness + 0.003)
        };
        let found = probability.map(|share| f32::from(share > 0.5));
        let [own, example] = [(&crops.scan, &found), (&crops.example, &crops.prior)].map(describe);
        Self { tone: own.1.overlap(&example.1, 4), texture: (own.2 / example.2).ln().abs(), edge: own.0 - example.0 }
    }
}
