//! What the refiner is shown. Training and segmenting both come through here.

use super::formulas::masked_average;
use crate::network::{APPEARANCE, Clues, Feature};
use crate::volume::{Field, Shape};

/// The voxels in which a box's features are compared.
pub const FEATURE_CROP: Shape = [24; 3];
const BINS: usize = 64;

/// One box around a structure, with the example carried into it.
pub struct Crops {
    pub scan: Field<f32>,
    pub example: Field<f32>,
    /// The example's mask of the structure.
    pub prior: Field<f32>,
    /// The example's masks of every other structure.
    pub others: Field<f32>,
    /// From [`likeness`].
    pub likeness: Field<f32>,
}

pub fn clues(crops: &Crops) -> Clues {
    let Crops { scan, example, prior, others, likeness } = crops;
    // The carried mask is likeliest to be right in its middle.
    let core = prior.resized([12; 3]).blurred(1).resized(prior.shape).zip(prior, |wide, inside| wide * wide * inside);
    let outside = prior.map(|inside| 1.0 - inside);
    let [in_example, around_example, in_scan, around_scan] =
        [(example, prior), (example, &outside), (scan, &core), (scan, &outside)]
            .map(|(values, weights)| Histogram::of(values, weights));
    let (example_level, scan_level) = (in_example.quantile(0.5), in_scan.quantile(0.5));
    let spread = 1.5 * (in_example.quantile(0.75) - in_example.quantile(0.25)) + 0.03;
    let contrast = (deviation(scan) + deviation(example)) / 2.0 + 0.01;
    let (like_example, like_scan) = (in_example.odds_against(&around_example), in_scan.odds_against(&around_scan));
    let standard = |value: f32| ((value - example_level) / contrast).clamp(-4.0, 4.0);
    let likeness = likeness.resized(scan.shape);
    let voxel = |at: usize| {
        let (value, from_level) = (scan.data[at], (scan.data[at] - scan_level) / spread);
        [
            standard(value),
            2.0 * from_level / (1.0 + from_level.abs()),
            standard(example.data[at]),
            2.0 * prior.data[at] - 0.5,
            1.5 * others.data[at],
            like_example.at(value),
            like_scan.at(value),
            likeness.data[at],
        ]
    };
    Field { shape: scan.shape, data: (0..scan.data.len()).map(voxel).collect() }
}

/// From -1 to 1: how much more each place in the scan looks like the structure than like its
/// surroundings in the example. Each of the two has several prototypes, and position plays no part.
pub fn likeness(scan: &Field<Feature>, example: &Field<Feature>, prior: &Field<f32>) -> Field<f32> {
    let prior = prior.resized(example.shape);
    let peak = prior.max();
    let prototypes = |count: usize, wanted: &dyn Fn(f32) -> bool| {
        let members = example.data.iter().zip(&prior.data).filter(|&(_, &share)| wanted(share));
        cluster(&members.map(|(&feature, _)| appearance(feature)).collect::<Vec<_>>(), count)
    };
    let (inside, outside) = (prototypes(4, &|share| share > 0.6 * peak), prototypes(12, &|share| share < 0.2 * peak));
    scan.map(|feature| {
        let feature = appearance(feature);
        let nearest = |prototypes: &[Feature]| prototypes.iter().map(|&p| feature.dot(p)).fold(-1.0, f32::max);
        let lead = 5.0 * (nearest(&inside) - nearest(&outside));
        lead / (1.0 + lead * lead).sqrt()
    })
}

/// A feature without its position, at length one.
fn appearance(mut feature: Feature) -> Feature {
    feature.0[APPEARANCE..].fill(0.0);
    feature.unit()
}

/// Up to `count` prototypes of unit features, by a few rounds of spherical k-means.
fn cluster(features: &[Feature], count: usize) -> Vec<Feature> {
    let sample: Vec<Feature> = features.iter().step_by((features.len() / 1500) | 1).copied().collect();
    let mut centres: Vec<Feature> = sample.iter().step_by(sample.len().div_ceil(count).max(1)).copied().collect();
    for _ in 0..4 {
        let nearest = |feature: &Feature| {
            let cosines = centres.iter().map(|&centre| feature.dot(centre)).enumerate();
            cosines.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(centre, _)| centre)
        };
        let owners: Vec<_> = sample.iter().map(nearest).collect();
        for (number, centre) in centres.iter_mut().enumerate() {
            let members = sample.iter().zip(&owners).filter(|&(_, &owner)| owner == Some(number));
            *centre = masked_average(members.map(|(&feature, _)| (feature, 1.0))).unit();
        }
    }
    centres
}

fn deviation(values: &Field<f32>) -> f32 {
    let mean = values.sum() / values.data.len() as f32;
    (values.map(|value| (value - mean).powi(2)).sum() / values.data.len() as f32).sqrt()
}

/// A value for each of [`BINS`] intensities from 0 to 1.
struct Histogram(Field<f32>);

impl Histogram {
    /// The shares of the weight, which add up to one.
    fn of(values: &Field<f32>, weights: &Field<f32>) -> Self {
        let mut bins = Field::filled([BINS, 1, 1], 1e-6);
        for (&value, &weight) in values.data.iter().zip(&weights.data) {
            let (bin, beyond) = Self::place(value);
            bins.data[bin] += weight * (1.0 - beyond);
            bins.data[bin + 1] += weight * beyond;
        }
        let total = bins.sum();
        Self(bins.map(|weight| weight / total))
    }

    fn place(value: f32) -> (usize, f32) {
        let at = value.clamp(0.0, 0.9999) * (BINS - 1) as f32;
        (at as usize, at - (at as usize) as f32)
    }

    fn at(&self, value: f32) -> f32 {
        let (bin, beyond) = Self::place(value);
        self.0.data[bin] * (1.0 - beyond) + self.0.data[bin + 1] * beyond
    }

    fn quantile(&self, mut share: f32) -> f32 {
        for (bin, &weight) in self.0.data.iter().enumerate() {
            if share <= weight {
                return (bin as f32 - 0.5 + share / weight) / (BINS - 1) as f32;
            }
            share -= weight;
        }
        1.0
    }

    /// From -1 to 1 for each intensity: how much commoner it is here than in `other`.
    fn odds_against(&self, other: &Self) -> Self {
        Self(self.0.blurred(3).zip(&other.0.blurred(3), |here, there| (here - there - 1e-3) / (here + there + 1e-3)))
    }
}
