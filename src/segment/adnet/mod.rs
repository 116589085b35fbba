//! ADNet and ADNet++: the formulas applied to whole volumes.

mod alpnet;
mod lesson;

pub use self::lesson::{Dot, Figure, Lesson, Topic};

use glam::Vec3A;
use rayon::prelude::*;

use crate::network::Feature;
use crate::random::Random;
use crate::segment::encoded::Encoded;
use crate::segment::formulas::{
    anomaly_score, foreground, masked_average, one_step_prediction, predictive_entropy, randomised_prototype,
    refine_toward_supervoxel,
};
use crate::segment::inputs::labels_of;
use crate::segment::prediction::{Layer, Prediction};
use crate::segment::{Beta, Example, Progress, Stage};
use crate::supervoxel::{Supervoxels, felzenszwalb};
use crate::volume::{Field, Image, indices, point};

const RANDOM_PROTOTYPES: u64 = 10;
/// Labels scored in one sweep over the features, which bounds memory.
const LABELS_PER_SWEEP: usize = 8;

/// The head that turns features into a prediction.
pub struct Head {
    pub encoded: Encoded,
    threshold: f32,
    labels: Vec<u16>,
    /// For each label, the examples' features within it and their shares.
    members: Vec<Vec<(Feature, f32)>>,
    /// The voxels of the smallest structure, and the share of that which a supervoxel has at least.
    smallest: f64,
    supervoxel_share: f64,
}

impl Head {
    pub fn new(encoded: Encoded, examples: &[&Example], threshold: f32, supervoxel_share: f64) -> Self {
        let labels = labels_of(examples);
        let masks = |label: u16| {
            let pairs = examples.iter().zip(&encoded.example_features);
            pairs.flat_map(move |(example, features)| {
                example.structures.iter().filter(move |s| s.label == label).map(move |s| (&s.mask, features))
            })
        };
        let members = labels
            .iter()
            .map(|&label| masks(label).flat_map(|(mask, features)| members(mask, features)).collect())
            .collect();
        let mean_volume =
            |&label: &u16| masks(label).map(|(mask, _)| mask.mass()).sum::<f64>() / masks(label).count() as f64;
        let smallest = labels.iter().map(mean_volume).fold(f64::MAX, f64::min);
        let smallest = smallest / encoded.scan.grid.voxel_volume();
        Self { encoded, threshold, labels, members, smallest, supervoxel_share }
    }

    pub fn supervoxels(&self) -> Supervoxels {
        felzenszwalb(&self.encoded.scan, (self.supervoxel_share * self.smallest) as usize)
    }

    /// ADNet: each class against its own prototype, without refinement.
    pub fn adnet(&self) -> Prediction {
        Prediction { layers: self.predict(&self.prototypes(), |_, feature| feature), ..Prediction::default() }
    }

    /// ADNet++: uncertainty from random prototypes, then a prediction from features drawn toward their supervoxels.
    pub fn adnet_plus_plus(&self, beta: Beta, progress: Progress) -> Prediction {
        progress(Stage::Scoring, 0.0);
        let uncertainty = self.uncertainty();
        progress(Stage::Supervoxels, 0.0);
        let supervoxels = self.supervoxels();
        progress(Stage::Refining, 0.0);
        self.refined(uncertainty, &supervoxels, beta)
    }

    pub fn refined(&self, uncertainty: Field<f32>, supervoxels: &Supervoxels, beta: Beta) -> Prediction {
        let means = self.supervoxel_means(supervoxels);
        let layers = self.predict(&self.prototypes(), |voxel, feature| {
            let beta = beta.given(uncertainty.data[voxel]);
            refine_toward_supervoxel(feature, means[supervoxels.ids.data[voxel] as usize], beta)
        });
        Prediction {
            layers,
            doubts: vec![Image::new(self.encoded.scan.grid, uncertainty)],
            doubts_alone: true,
            ..Prediction::default()
        }
    }

    fn prototypes(&self) -> Vec<Feature> {
        self.members.iter().map(|members| masked_average(members.iter().copied()).unit()).collect()
    }

    /// One draw of a prototype for each class.
    fn random_prototypes(&self, number: u64) -> Vec<Feature> {
        let draw = |(class, members): (u64, &Vec<(Feature, f32)>)| {
            randomised_prototype(members.iter().copied(), &mut Random::new(&[number, class])).unit()
        };
        (0..).zip(&self.members).map(draw).collect()
    }

    pub fn uncertainty(&self) -> Field<f32> {
        let draws: Vec<_> =
            (0..RANDOM_PROTOTYPES).into_par_iter().map(|number| self.random_prototypes(number)).collect();
        self.sweep(
            || [(); 2].map(|()| vec![0.0; self.labels.len() + 1]),
            |[mean, classes], _, feature| {
                let feature = feature.unit();
                mean.fill(0.0);
                for prototypes in &draws {
                    for (share, &prototype) in classes[1..].iter_mut().zip(prototypes) {
                        *share = foreground(anomaly_score(feature, prototype), self.threshold);
                    }
                    one_step_prediction(classes);
                    mean.iter_mut().zip(&*classes).for_each(|(mean, share)| *mean += share / RANDOM_PROTOTYPES as f32);
                }
                predictive_entropy(mean)
            },
        )
    }

    /// Each class's Y', from the features as `refine` leaves them. Painting takes the one multi-class step.
    fn predict(&self, prototypes: &[Feature], refine: impl Fn(usize, Feature) -> Feature + Sync) -> Vec<Layer> {
        let mut layers = Vec::new();
        for (labels, prototypes) in self.labels.chunks(LABELS_PER_SWEEP).zip(prototypes.chunks(LABELS_PER_SWEEP)) {
            let shares = self.sweep(
                || (),
                |(), voxel, feature| {
                    let (feature, mut shares) = (refine(voxel, feature).unit(), [0.0; LABELS_PER_SWEEP]);
                    for (share, &prototype) in shares.iter_mut().zip(prototypes) {
                        *share = foreground(anomaly_score(feature, prototype), self.threshold);
                    }
                    shares
                },
            );
            let layer = |(class, &label)| {
                Layer::trimmed(label, &Image::new(self.encoded.scan.grid, shares.map(|all: [f32; 8]| all[class])))
            };
            layers.extend(labels.iter().enumerate().filter_map(layer));
        }
        layers
    }

    fn supervoxel_means(&self, supervoxels: &Supervoxels) -> Vec<Feature> {
        let (mut sums, mut sizes) = (vec![Feature::default(); supervoxels.count], vec![0_u32; supervoxels.count]);
        let features = (0..supervoxels.ids.shape[2]).flat_map(|z| self.upsampled_slice(z));
        for (feature, &id) in features.zip(&supervoxels.ids.data) {
            sums[id as usize] += feature;
            sizes[id as usize] += 1;
        }
        sums.into_iter().zip(sizes).map(|(sum, size)| sum * (size as f32).recip()).collect()
    }

    /// Maps each working voxel's offset and feature to a value. Only a slice is upsampled at a time.
    fn sweep<S, T: Send>(
        &self,
        scratch: impl Fn() -> S + Sync,
        value: impl Fn(&mut S, usize, Feature) -> T + Sync,
    ) -> Field<T> {
        let shape = self.encoded.scan.grid.shape;
        let slice = |z: usize| {
            let (mut scratch, features) = (scratch(), self.upsampled_slice(z));
            (z * features.len()..)
                .zip(features)
                .map(|(voxel, feature)| value(&mut scratch, voxel, feature))
                .collect::<Vec<_>>()
        };
        Field { shape, data: (0..shape[2]).into_par_iter().flat_map_iter(slice).collect() }
    }

    fn upsampled_slice(&self, z: usize) -> Vec<Feature> {
        let (features, [nx, ny, _]) = (&self.encoded.scan_features.values, self.encoded.scan.grid.shape);
        features.cropped([0, 0, z], [features.shape[0], features.shape[1], 1]).resized([nx, ny, 1]).data
    }
}

/// The features that a mask covers, each with its share. Interpolating the features to every voxel
/// of the mask and averaging would give the same mean as these shares do.
fn members(mask: &Image, features: &Image<Feature>) -> Vec<(Feature, f32)> {
    let (map, mut shares) = (mask.grid.map_to(&features.grid), Field::filled(features.grid.shape, 0.0));
    let (last, volume) = (point(shares.shape) - 1.0, (mask.grid.voxel_volume() / features.grid.voxel_volume()) as f32);
    for (index, share) in mask.values.entries().filter(|&(_, share)| share > 0.0) {
        let at = map.transform_point3a(point(index)).clamp(Vec3A::ZERO, last);
        for corner in indices([2; 3]).map(|corner| at.floor() + point(corner)).filter(|corner| corner.cmple(last).all())
        {
            shares[corner.to_array().map(|place| place as usize)] +=
                volume * share * (1.0 - (corner - at).abs()).element_product();
        }
    }
    features.values.data.iter().copied().zip(shares.data).filter(|&(_, share)| share > 1e-6).collect()
}

#[cfg(test)]
mod tests;
