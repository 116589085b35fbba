//! Several prototypes for a structure and for its surroundings, and each place's lead for the first.

use crate::network::{APPEARANCE, Feature};
use crate::segment::formulas::masked_average;
use crate::volume::Field;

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
