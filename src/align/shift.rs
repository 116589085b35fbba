//! Exhaustive search for the shift that lays one volume best on another.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use glam::Vec3A;
use rayon::prelude::*;

use super::descriptor::Described;
use crate::volume::{Field, Shape, indices, point};

/// The weighted correlation of a template with a volume, for every place of the template's first voxel.
pub struct Correlations {
    /// The place of the first entry, in the volume's voxels.
    first: Vec3A,
    pub scores: Field<f32>,
}

impl Correlations {
    /// Tries each place at which the template sticks out by at most `overhang` voxels.
    /// A match counts for less the less of the template's weight it covers.
    pub fn new(template: &Described, weights: &Field<f32>, volume: &Described, overhang: Shape) -> Self {
        let (small, large) = (template.coverage.shape, volume.coverage.shape);
        let weights = weights.zip(&template.coverage, |weight, inside| weight * inside);
        let total = weights.sum().min(weights.max() * volume.coverage.sum());
        let shape = [0, 1, 2].map(|axis| (large[axis] + 2 * overhang[axis] + 1).saturating_sub(small[axis]).max(1));
        let (level, places) = (Level::new(), indices(shape).collect::<Vec<_>>());
        let score = |place: Shape| {
            let start = [0, 1, 2].map(|axis| overhang[axis].saturating_sub(place[axis]));
            let end = [0, 1, 2].map(|axis| small[axis].min((large[axis] + overhang[axis]).saturating_sub(place[axis])));
            let size = [0, 1, 2].map(|axis| end[axis].saturating_sub(start[axis]));
            dispatch!(level, simd => {
                let [mut product, mut own, mut other, mut own_sum, mut other_sum] = [f32x8::splat(simd, 0.0); 5];
                let mut shared = 0.0_f32;
                for [_, y, z] in indices([size[0].min(1), size[1], size[2]]) {
                    let index = [start[0], start[1] + y, start[2] + z];
                    let from = weights.offset(index);
                    let to = volume.coverage.offset([0, 1, 2].map(|axis| index[axis] + place[axis] - overhang[axis]));
                    for (a, b) in (from..from + size[0]).zip(to..) {
                        let weight = weights.data[a] * volume.coverage.data[b];
                        let (sought, found) = (template.descriptors.data[a].lanes(simd), volume.descriptors.data[b].lanes(simd));
                        let (weighted_sought, weighted_found) = (sought * weight, found * weight);
                        product += weighted_sought * found;
                        own += weighted_sought * sought;
                        other += weighted_found * found;
                        own_sum += weighted_sought;
                        other_sum += weighted_found;
                        shared += weight;
                    }
                }
                let share = shared.max(1e-6_f32).recip();
                let spread = (own - own_sum * own_sum * share).reduce_sum() * (other - other_sum * other_sum * share).reduce_sum();
                let covariance = (product - own_sum * other_sum * share).reduce_sum();
                covariance / spread.max(1e-6).sqrt() * (shared / total.max(1e-6)).sqrt()
            })
        };
        Self { first: -point(overhang), scores: Field { shape, data: places.into_par_iter().map(score).collect() } }
    }

    /// Up to `count` places with the best score less their `cost`, more than `apart` from each other, and those scores.
    pub fn peaks(&self, count: usize, apart: f32, cost: impl Fn(Vec3A) -> f32) -> Vec<(Vec3A, f32)> {
        let net = Field::from_fn(self.scores.shape, |index| self.scores[index] - cost(self.first + point(index)));
        let beside = |index: Shape, axis: Vec3A| [-axis, axis].map(|step| net.nearest(point(index) + step));
        let is_peak = |&(index, score): &(Shape, f32)| {
            Vec3A::AXES.iter().flat_map(|&axis| beside(index, axis)).all(|other| other <= score)
        };
        let mut ranked: Vec<_> = net.entries().filter(is_peak).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut peaks: Vec<(Vec3A, f32)> = Vec::new();
        for (index, score) in ranked {
            // The top of the parabola through the peak and its neighbours.
            let between = Vec3A::AXES
                .map(|axis| beside(index, axis))
                .map(|[before, after]| (after - before) / (2.0 * (2.0 * score - before - after)).max(1e-6));
            let place = self.first + point(index) + Vec3A::from(between);
            if peaks.len() < count && peaks.iter().all(|(better, _)| better.distance(place) > apart) {
                peaks.push((place, score));
            }
        }
        peaks
    }
}
