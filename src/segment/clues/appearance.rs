//! Features as the likeness needs them, in a quarter of the memory.

use crate::network::{APPEARANCE, FEATURES, Feature};
use crate::volume::{Field, Grid, Image, ROUNDER, Vector, indices, shifted};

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

impl Image<Appearance> {
    /// The part that is needed to interpolate anywhere in a grid.
    pub fn around(&self, grid: &Grid) -> Image<Feature> {
        let (start, shape) = grid.bounds_in(&self.grid).voxels_within(self.grid.shape);
        let mut data = Vec::with_capacity(shape.iter().product());
        for index in indices([1, shape[1], shape[2]]) {
            let row = &self.values.data[self.values.offset(shifted(index, start))..][..shape[0]];
            data.extend(
                row.iter().map(|levels| Vector(std::array::from_fn(|at| f32::from(levels.0[at]) * UNIT.recip()))),
            );
        }
        Image::new(self.grid.cropped(start, shape), Field { shape, data })
    }
}
