//! ADNet and ADNet++: the formulas applied to whole volumes.

mod alpnet;
mod lesson;
mod sweep;

pub use self::lesson::{Dot, Figure, Lesson, Topic};

use std::collections::BTreeMap;

use rayon::prelude::*;

use self::sweep::{LANES, Lanes, foregrounds};
use crate::network::Feature;
use crate::random::Random;
use crate::segment::encoded::Encoded;
use crate::segment::formulas::{
    masked_average, one_step_prediction, predictive_entropies, randomised_prototype, refine_toward_supervoxel,
};
use crate::segment::inputs::labels_of;
use crate::segment::prediction::{Layer, Prediction};
use crate::segment::{Beta, Example, Progress, Stage};
use crate::supervoxel::{Supervoxels, felzenszwalb};
use crate::volume::{Field, Image, corner_weights, indices, point};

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
            .par_iter()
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
        Prediction { layers: self.predict(&self.prototypes(), |_, _| ()), ..Prediction::default() }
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
        let layers = self.predict(&self.prototypes(), |first, row| {
            for (voxel, feature) in (first..).zip(row) {
                let beta = beta.given(uncertainty.data[voxel]);
                *feature = refine_toward_supervoxel(*feature, means[supervoxels.ids.data[voxel] as usize], beta);
            }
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
            (0..RANDOM_PROTOTYPES).into_par_iter().flat_map_iter(|number| self.random_prototypes(number)).collect();
        let count = self.labels.len();
        let slices = self.encoded.scan_features.values.by_slice(
            Vec::new,
            #[inline(always)]
            |entropies, _, row| {
                let [mut shares, mut classes, mut mean] =
                    [draws.len(), count + 1, count + 1].map(|length| vec![Lanes::default(); length]);
                for features in row.chunks(LANES) {
                    foregrounds(features, &draws, self.threshold, &mut shares);
                    mean.fill(Lanes::default());
                    for draw in shares.chunks(count) {
                        classes[1..].copy_from_slice(draw);
                        one_step_prediction(&mut classes);
                        for (mean, share) in mean.as_flattened_mut().iter_mut().zip(classes.as_flattened()) {
                            *mean += share * (RANDOM_PROTOTYPES as f32).recip();
                        }
                    }
                    entropies.extend_from_slice(&predictive_entropies(&mean)[..features.len()]);
                }
            },
        );
        Field { shape: self.encoded.scan.grid.shape, data: slices.concat() }
    }

    /// Each class's Y', from the rows of features as `refine` leaves them. Painting takes the one multi-class step.
    fn predict(&self, prototypes: &[Feature], refine: impl Fn(usize, &mut [Feature]) + Sync) -> Vec<Layer> {
        let (grid, mut layers) = (self.encoded.scan.grid, Vec::new());
        for (labels, prototypes) in self.labels.chunks(LABELS_PER_SWEEP).zip(prototypes.chunks(LABELS_PER_SWEEP)) {
            let start = || Vec::from_iter(labels.iter().map(|_| Vec::with_capacity(grid.slice_size())));
            let slices = self.encoded.scan_features.values.by_slice(start, |classes, first, row| {
                refine(first, row);
                let shares = &mut [Lanes::default(); LABELS_PER_SWEEP][..labels.len()];
                for features in row.chunks(LANES) {
                    foregrounds(features, prototypes, self.threshold, shares);
                    classes.iter_mut().zip(&*shares).for_each(|(all, own)| all.extend(&own[..features.len()]));
                }
            });
            let layer = |(class, &label): (usize, &u16)| {
                let data = Vec::from_iter(slices.iter().map(|classes| classes[class].as_slice())).concat();
                Layer::trimmed(label, &Image::new(grid, Field { shape: grid.shape, data }))
            };
            layers.par_extend(labels.par_iter().enumerate().filter_map(layer));
        }
        layers
    }

    fn supervoxel_means(&self, supervoxels: &Supervoxels) -> Vec<Feature> {
        let slices = self.encoded.scan_features.values.by_slice(
            BTreeMap::<u32, (Feature, usize)>::new,
            |sums, first, mut row| {
                for run in supervoxels.ids.data[first..][..row.len()].chunk_by(|a, b| a == b) {
                    let (sum, size) = sums.entry(run[0]).or_default();
                    *sum = row[..run.len()].iter().fold(*sum, |sum, &feature| sum + feature);
                    (*size, row) = (*size + run.len(), &mut row[run.len()..]);
                }
            },
        );
        let mut totals = vec![(Feature::default(), 0); supervoxels.count];
        for (id, (sum, size)) in slices.into_iter().flatten() {
            let total = &mut totals[id as usize];
            *total = (total.0 + sum, total.1 + size);
        }
        totals.into_iter().map(|(sum, size)| sum * (size as f32).recip()).collect()
    }
}

/// The features that a mask covers, each with its share. Interpolating the features to every voxel
/// of the mask and averaging would give the same mean as these shares do.
fn members(mask: &Image, features: &Image<Feature>) -> Vec<(Feature, f32)> {
    let (map, mut shares) = (mask.grid.map_to(&features.grid), Field::filled(features.grid.shape, 0.0));
    let (cells, volume) = (features.values.sampler(), (mask.grid.voxel_volume() / features.grid.voxel_volume()) as f32);
    let rows = indices([1, mask.grid.shape[1], mask.grid.shape[2]]).zip(mask.values.data.chunks(mask.grid.shape[0]));
    for (first, row) in rows.map(|(index, row)| (map.transform_point3a(point(index)), row)) {
        for (x, share) in (0..).zip(row).filter(|&(_, &share)| share > 0.0) {
            let (cell, t) = cells.cell(first + map.matrix3.x_axis * x as f32);
            let parts = cells.steps().into_iter().zip(corner_weights(t));
            parts.for_each(|(step, part)| shares.data[cell + step] += part * share * volume);
        }
    }
    features
        .values
        .data
        .iter()
        .zip(shares.data)
        .filter(|&(_, share)| share > 1e-6)
        .map(|(&own, share)| (own, share))
        .collect()
}

#[cfg(test)]
mod tests;
