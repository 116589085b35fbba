use std::borrow::Cow;

use glam::Vec3A;
use serde::{Deserialize, Serialize};

use super::{Blend, Field, Grid, Shape, point};

/// Values that can be interpolated, with their place in space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image<T = f32> {
    pub grid: Grid,
    pub values: Field<T>,
}

impl<T: Blend> Image<T> {
    pub fn new(grid: Grid, values: Field<T>) -> Self {
        assert_eq!(grid.shape, values.shape);
        Self { grid, values }
    }

    pub fn cropped(&self, start: Shape, shape: Shape) -> Self {
        Self::new(self.grid.cropped(start, shape), self.values.cropped(start, shape))
    }

    pub fn resized(&self, shape: Shape) -> Self {
        Self::new(self.grid.resized(shape), self.values.resized(shape))
    }

    /// The image on another grid. Detail too fine for that grid is averaged; the border repeats.
    pub fn resampled(&self, grid: &Grid) -> Self {
        self.smoothed_for(grid).interpolated(grid)
    }

    /// The part of the image around a grid, without the detail that is too fine for it.
    pub fn smoothed_for(&self, grid: &Grid) -> Cow<'_, Self> {
        let map = grid.map_to(&self.grid).matrix3;
        let stride = Vec3A::from([0, 1, 2].map(|axis| map.row(axis).length()));
        if stride.max_element() < 1.4 {
            return Cow::Borrowed(self);
        }
        let (start, shape) = grid.bounds_in(&self.grid).padded(stride).voxels_within(self.grid.shape);
        // Interpolating blurs again, so average over a little less than a whole step.
        let coarse = [0, 1, 2].map(|axis| (shape[axis] as f32 / (stride[axis] * 0.75).max(1.0)).ceil() as usize);
        Cow::Owned(self.cropped(start, shape).resized(coarse))
    }

    /// The image's values at the voxel centres of another grid; the border repeats.
    pub fn interpolated(&self, grid: &Grid) -> Self {
        let map = grid.map_to(&self.grid);
        Self::new(*grid, Field::from_fn(grid.shape, |index| self.values.sample(map.transform_point3a(point(index)))))
    }
}

impl Image {
    /// Like [`Self::resampled`], with zero beyond the image.
    pub fn resampled_or_zero(&self, grid: &Grid) -> Self {
        Self::new(*grid, self.resampled(grid).values.zip(&self.coverage(grid), |value, inside| value * inside))
    }

    /// One where a voxel of `grid` lies within the image, and zero elsewhere.
    pub fn coverage(&self, grid: &Grid) -> Field<f32> {
        let map = grid.map_to(&self.grid);
        Field::from_fn(grid.shape, |index| f32::from(self.values.contains(map.transform_point3a(point(index)))))
    }

    /// The volume of a mask in cubic millimetres.
    pub fn mass(&self) -> f64 {
        f64::from(self.values.sum()) * self.grid.voxel_volume()
    }
}
