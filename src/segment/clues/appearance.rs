//! Features as the likeness needs them, in a quarter of the memory.

use glam::Vec3A;

use crate::network::{APPEARANCE, FEATURES, Feature};
use crate::volume::{ROUNDER, Sampler, Vector, corner_weights};

const UNIT: f32 = 127.0;

/// A feature without its position.
#[derive(Clone, Copy)]
pub struct Appearance([i8; FEATURES]);

impl From<Feature> for Appearance {
    #[inline(always)]
    fn from(feature: Feature) -> Self {
        let mut levels = feature.0.map(|value| (value * UNIT + ROUNDER).to_bits() as i8);
        levels[APPEARANCE..].fill(0);
        Self(levels)
    }
}

impl Appearance {
    /// The interpolation at a point, at a length that means nothing. In 16-bit integers it is twice as fast.
    #[inline(always)]
    pub fn at(features: &Sampler<Self>, at: Vec3A) -> Feature {
        let ((corners, place), mut sums) = (features.corners(at), [0_i16; FEATURES]);
        for (corner, weight) in corners.into_iter().zip(corner_weights(place)) {
            let weight = (250.0 * weight + ROUNDER).to_bits() as i16;
            for (sum, level) in sums.iter_mut().zip(corner.0) {
                *sum += i16::from(level) * weight;
            }
        }
        Vector(std::array::from_fn(|channel| sums[channel].into()))
    }
}
