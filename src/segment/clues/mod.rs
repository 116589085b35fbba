//! What the refiner is shown. Training and segmenting both come through here.

mod appearance;
mod example;
mod likeness;
mod marked;

pub use appearance::Appearance;
pub use example::Crops;
pub use likeness::likeness;
pub use marked::{MarkedCrops, Marks};

use crate::volume::{Field, Shape};

/// The voxels in which a box's features are compared.
pub const FEATURE_CROP: Shape = [24; 3];

/// Weights for the middle of a rough mask, where it is likeliest to be right.
fn core(mask: &Field<f32>) -> Field<f32> {
    mask.resized([12; 3]).blurred(1).resized(mask.shape).zip(mask, |wide, inside| wide * wide * inside)
}

fn deviation(values: &Field<f32>) -> f32 {
    let mean = values.sum() / values.data.len() as f32;
    (values.sum_of(|value| (value - mean).powi(2)) / values.data.len() as f32).sqrt()
}

/// An intensity on the scale of the whole box.
#[inline(always)]
fn standard(value: f32, level: f32, contrast: f32) -> f32 {
    ((value - level) / contrast).clamp(-4.0, 4.0)
}

/// An intensity on the scale of the structure itself, so that faint edges show.
#[inline(always)]
fn from_level(value: f32, level: f32, spread: f32) -> f32 {
    let distance = (value - level) / spread;
    2.0 * distance / (1.0 + distance.abs())
}
