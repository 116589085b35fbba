//! Features as the likeness needs them, in a quarter of the memory.

use glam::Vec3A;

use crate::network::{FEATURES, Feature};
use crate::volume::{Sampler, Vector, corner_weights, rounded};

const UNIT: f32 = 127.0;

#[derive(Clone, Copy)]
pub struct Appearance([i8; FEATURES]);

impl From<Feature> for Appearance {
    #[inline(always)]
    fn from(feature: Feature) -> Self {
        Self(feature.0.map(|value| rounded(value * UNIT) as i8))
    }
}

impl Appearance {
    /// The interpolation at a point, at a length that means nothing. SIMD holds twice as many 16-bit sums as floats.
    #[inline(always)]
    pub fn at(features: &Sampler<Self>, at: Vec3A) -> Feature {
        let ((corners, place), mut sums) = (features.corners(at), [0_i16; FEATURES]);
        for (corner, weight) in corners.into_iter().zip(corner_weights(place)) {
            let weight = rounded(250.0 * weight) as i16;
            for (sum, level) in sums.iter_mut().zip(corner.0) {
                *sum += i16::from(level) * weight;
            }
        }
        Vector(std::array::from_fn(|channel| sums[channel].into()))
    }
}
