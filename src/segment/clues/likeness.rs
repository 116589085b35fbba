//! Several prototypes for a structure and for its surroundings, and each place's lead for the first.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x4, f32x16};

use super::FEATURE_CROP;
use crate::network::{APPEARANCE, Feature};
use crate::volume::{Field, Shape, indices, larger};

const INSIDE: usize = 4;
const OUTSIDE: usize = 12;
/// About this many places of the example make each set of prototypes.
const SAMPLE: usize = 1500;

/// From -1 to 1: how much more each place in the scan looks like the structure than like its
/// surroundings in the example. Each of the two has several prototypes, and position plays no part.
/// Both give the feature at each index of [`FEATURE_CROP`].
pub fn likeness(scan: impl Fn(Shape) -> Feature, example: impl Fn(Shape) -> Feature, prior: &Field<f32>) -> Field<f32> {
    let prior = prior.resized(FEATURE_CROP);
    let peak = prior.max();
    let prototypes = |count: usize, wanted: &dyn Fn(f32) -> bool| {
        let members = Vec::from_iter(prior.entries().filter(|&(_, share)| wanted(share)));
        let sample =
            members.iter().step_by((members.len() / SAMPLE) | 1).map(|&(at, _)| appearance(example(at)).unit());
        cluster(&Vec::from_iter(sample), count)
    };
    let (inside, outside) =
        (prototypes(INSIDE, &|share| share > 0.6 * peak), prototypes(OUTSIDE, &|share| share < 0.2 * peak));
    // An empty place among the prototypes repeats one of them.
    let filled = |own: &[Feature], count| {
        Vec::from_iter((0..count).map(|at| own.get(at).or(own.first()).copied().unwrap_or_default()))
    };
    let both = Prototypes::new(&[filled(&inside, INSIDE), filled(&outside, OUTSIDE)].concat());
    let mut leads = Field::filled(FEATURE_CROP, 0.0);
    dispatch!(Level::new(), simd => for (lead, index) in leads.data.iter_mut().zip(indices(FEATURE_CROP)) {
        let feature = appearance(scan(index));
        let (products, scale) = (both.products(simd, &feature), feature.length().max(1e-12).recip());
        let nearest = |own: &[Feature], products: &[f32]| if own.is_empty() { -1.0 } else { scale * products.iter().copied().fold(f32::MIN, larger) };
        *lead = 5.0 * (nearest(&inside, &products[..INSIDE]) - nearest(&outside, &products[INSIDE..]));
    });
    leads.map(|lead| lead / (1.0 + lead * lead).sqrt())
}

/// A feature without its position.
#[inline(always)]
fn appearance(mut feature: Feature) -> Feature {
    feature.0[APPEARANCE..].fill(0.0);
    feature
}

/// Channel by channel, with a prototype in each lane, so that a product needs no sum across lanes.
struct Prototypes([[f32; INSIDE + OUTSIDE]; APPEARANCE]);

impl Prototypes {
    fn new(prototypes: &[Feature]) -> Self {
        Self(std::array::from_fn(|channel| {
            std::array::from_fn(|lane| prototypes.get(lane).map_or(0.0, |one| one.0[channel]))
        }))
    }

    #[inline(always)]
    fn products<S: Simd>(&self, simd: S, feature: &Feature) -> [f32; INSIDE + OUTSIDE] {
        let mut sums = [f32x16::splat(simd, 0.0); 2];
        for (prototypes, values) in self.0.as_chunks::<2>().0.iter().zip(feature.0.as_chunks::<2>().0) {
            for half in 0..2 {
                sums[half] += f32x16::load_array_ref(simd, &prototypes[half])
                    * f32x16::block_splat(f32x4::splat(simd, values[half]));
            }
        }
        (sums[0] + sums[1]).to_array()
    }
}

/// Up to `count` prototypes of unit features, by a few rounds of spherical k-means.
fn cluster(sample: &[Feature], count: usize) -> Vec<Feature> {
    let mut centres: Vec<Feature> = sample.iter().step_by(sample.len().div_ceil(count).max(1)).copied().collect();
    for _ in 0..4 {
        let (prototypes, mut sums) = (Prototypes::new(&centres), vec![Feature::default(); centres.len()]);
        dispatch!(Level::new(), simd => for feature in sample {
            let cosines = &prototypes.products(simd, feature)[..sums.len()];
            let best = cosines.iter().copied().fold(f32::MIN, larger);
            sums[cosines.iter().rposition(|&cosine| cosine == best).unwrap_or(0)] += *feature;
        });
        centres = sums.into_iter().map(Feature::unit).collect();
    }
    centres
}
