//! The search for the shifts that lay one volume best on another.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x4, f32x8};
use glam::Vec3A;
use rayon::prelude::*;

use super::descriptor::{Described, Descriptor};
use crate::volume::{Field, Shape, indices, point};

/// For each peak that is wanted, this many of the first search's are followed to their tops.
const CLIMBS: usize = 3;

/// The weighted correlation of a template with a volume, for any place of the template's first voxel.
pub struct Correlations {
    template: Weighted,
    volume: Weighted,
    overhang: Shape,
    /// The most weight that the two can share.
    total: f32,
}

struct Weighted {
    descriptors: Field<Descriptor>,
    /// The weight, and the weighted squared length, which for the volume is in another lane than for the template.
    scalars: Vec<[f32; 4]>,
}

impl Weighted {
    fn new(described: &Described, weights: &Field<f32>, lane: usize) -> Self {
        let scalars = described.descriptors.zip(weights, |descriptor, weight| {
            let mut scalars = [weight; 4];
            scalars[lane] *= descriptor.dot(descriptor);
            scalars
        });
        Self { descriptors: described.descriptors.zip(weights, |own, weight| own * weight), scalars: scalars.data }
    }
}

impl Correlations {
    /// The template may stick out by `overhang` voxels. A match counts for less the less of its weight it covers.
    pub fn new(template: &Described, weights: &Field<f32>, volume: &Described, overhang: Shape) -> Self {
        let weights = weights.zip(&template.coverage, |weight, inside| weight * inside);
        let total = weights.sum().min(weights.max() * volume.coverage.sum());
        Self {
            template: Weighted::new(template, &weights, 1),
            volume: Weighted::new(volume, &volume.coverage, 2),
            overhang,
            total,
        }
    }

    /// `place` counts from the furthest overhang.
    #[inline(always)]
    fn score<S: Simd>(&self, simd: S, place: Shape) -> f32 {
        let Self { template, volume, overhang, total } = self;
        let (small, large) = (template.descriptors.shape, volume.descriptors.shape);
        let start = [0, 1, 2].map(|axis| overhang[axis].saturating_sub(place[axis]));
        let end = [0, 1, 2].map(|axis| small[axis].min((large[axis] + overhang[axis]).saturating_sub(place[axis])));
        let size = [0, 1, 2].map(|axis| end[axis].saturating_sub(start[axis]));
        let ([mut product, mut own_sum, mut other_sum], mut scalars) =
            ([f32x8::splat(simd, 0.0); 3], f32x4::splat(simd, 0.0));
        for [_, y, z] in indices([size[0].min(1), size[1], size[2]]) {
            let index = [start[0], start[1] + y, start[2] + z];
            let from = template.descriptors.offset(index);
            let to = volume.descriptors.offset([0, 1, 2].map(|axis| index[axis] + place[axis] - overhang[axis]));
            let own = template.descriptors.data[from..][..size[0]].iter().zip(&template.scalars[from..]);
            for ((sought, own), (found, other)) in
                own.zip(volume.descriptors.data[to..].iter().zip(&volume.scalars[to..]))
            {
                product += sought.lanes(simd) * found.lanes(simd);
                own_sum += sought.lanes(simd) * other[0];
                other_sum += found.lanes(simd) * own[0];
                scalars += f32x4::load_array_ref(simd, own) * f32x4::load_array_ref(simd, other);
            }
        }
        let [shared, own, other, _] = scalars.to_array();
        let centred = |sum: f32, a: f32x8<S>, b: f32x8<S>| sum - (a * b).reduce_sum() / shared.max(1e-6);
        let spread = centred(own, own_sum, own_sum) * centred(other, other_sum, other_sum);
        centred(product.reduce_sum(), own_sum, other_sum) / spread.max(1e-6).sqrt() * (shared / total.max(1e-6)).sqrt()
    }

    /// Up to `count` places with the best score less their `cost`, more than `apart` from each other, and those scores.
    ///
    /// Places `stride` apart are tried, and the best of those are climbed from.
    pub fn peaks(
        &self,
        count: usize,
        apart: f32,
        stride: usize,
        cost: impl Fn(Vec3A) -> f32 + Sync,
    ) -> Vec<(Vec3A, f32)> {
        let (small, large) = (self.template.descriptors.shape, self.volume.descriptors.shape);
        let shape =
            [0, 1, 2].map(|axis| (large[axis] + 2 * self.overhang[axis] + 1).saturating_sub(small[axis]).max(1));
        let (level, first) = (Level::new(), -point(self.overhang));
        let net = |place: Shape| dispatch!(level, simd => self.score(simd, place)) - cost(first + point(place));
        let (tried, place_of) =
            (shape.map(|side| side.div_ceil(stride)), |index: Shape| index.map(|place| stride * place));
        let coarse = Field {
            shape: tried,
            data: Vec::from_iter(indices(tried).map(place_of)).into_par_iter().map(&net).collect(),
        };
        let is_peak = |&(index, score): &(Shape, f32)| {
            beside(index, tried).as_flattened().iter().all(|&other| coarse[other] <= score)
        };
        let mut starts = Vec::from_iter(coarse.entries().filter(is_peak));
        starts.sort_by(|a, b| b.1.total_cmp(&a.1));
        starts.truncate(CLIMBS * count);

        let mut ranked: Vec<_> =
            starts.into_par_iter().map(|(index, score)| climbed(place_of(index), score, shape, net)).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut peaks: Vec<(Vec3A, f32)> = Vec::new();
        for (place, score) in ranked {
            if peaks.len() < count && peaks.iter().all(|(better, _)| better.distance(first + place) > apart) {
                peaks.push((first + place, score));
            }
        }
        peaks
    }
}

/// The places before and after one along each axis. At the border, that is itself.
fn beside(index: Shape, shape: Shape) -> [[Shape; 2]; 3] {
    [0, 1, 2].map(|axis| {
        [index[axis].saturating_sub(1), (index[axis] + 1).min(shape[axis] - 1)].map(|place| {
            let mut moved = index;
            moved[axis] = place;
            moved
        })
    })
}

/// The nearest top uphill of a place, between whole voxels, and its score.
fn climbed(mut index: Shape, mut score: f32, shape: Shape, score_at: impl Fn(Shape) -> f32) -> (Vec3A, f32) {
    loop {
        let around = beside(index, shape).map(|pair| pair.map(|other| (other, score_at(other))));
        match around.as_flattened().iter().filter(|other| other.1 > score).max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some(&higher) => (index, score) = higher,
            None => {
                // The top of the parabola through the peak and its neighbours.
                let top = |[(_, before), (_, after)]: [(Shape, f32); 2]| {
                    (after - before) / (2.0 * (2.0 * score - before - after)).max(1e-6)
                };
                return (point(index) + Vec3A::from(around.map(top)), score);
            }
        }
    }
}
