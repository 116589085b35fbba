use std::borrow::Cow;
use std::ops::Range;

use glam::{Affine3A, Vec3A};
use serde::{Deserialize, Serialize};

use super::filter::resize_taps;
use super::{Blend, Field, Grid, Shape, Taps, indices, point};

/// Values that can be interpolated, with their place in space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image<T = f32> {
    pub grid: Grid,
    pub values: Field<T>,
}

impl<T> Image<T> {
    pub fn new(grid: Grid, values: Field<T>) -> Self {
        assert_eq!(grid.shape, values.shape);
        Self { grid, values }
    }
}

impl<T: Blend> Image<T> {
    pub fn cropped(&self, start: Shape, shape: Shape) -> Self {
        Self::new(self.grid.cropped(start, shape), self.values.cropped(start, shape))
    }

    pub fn resized(&self, shape: Shape) -> Self {
        Self::new(self.grid.resized(shape), self.values.resized(shape))
    }

    /// The image on another grid. Detail too fine for that grid is averaged; the border repeats.
    pub fn resampled(&self, grid: &Grid) -> Self {
        self.on_parallel(grid, self.smoothing(grid), false).unwrap_or_else(|| self.on_askew(grid))
    }

    /// The part of the image around a grid, without the detail that is too fine for it.
    pub fn smoothed_for(&self, grid: &Grid) -> Cow<'_, Self> {
        let Some(parts) = self.smoothing(grid) else { return Cow::Borrowed(self) };
        let around = self
            .grid
            .cropped(parts.each_ref().map(|(part, _)| part.start), parts.each_ref().map(|(part, _)| part.len()));
        let values = self.values.filtered(&parts.map(|(part, coarse)| Taps::resizing(part, coarse)));
        Cow::Owned(Self::new(around.resized(values.shape), values))
    }

    fn on_askew(&self, grid: &Grid) -> Self {
        let smooth = self.smoothed_for(grid);
        Self::new(*grid, smooth.values.on_askew(grid.map_to(&smooth.grid), grid.shape))
    }

    fn smoothing(&self, grid: &Grid) -> Option<Smoothing> {
        let map = grid.map_to(&self.grid).matrix3;
        let stride = Vec3A::from([0, 1, 2].map(|axis| map.row(axis).length()));
        let (start, shape) = grid.bounds_in(&self.grid).padded(stride).voxels_within(self.grid.shape);
        // Interpolating blurs again, so average over a little less than a whole step.
        let coarse = |axis: usize| (shape[axis] as f32 / (stride[axis] * 0.75).max(1.0)).ceil() as usize;
        (stride.max_element() >= 1.4)
            .then(|| [0, 1, 2].map(|axis| (start[axis]..start[axis] + shape[axis], coarse(axis))))
    }

    fn on_parallel(&self, grid: &Grid, smoothing: Option<Smoothing>, or_zero: bool) -> Option<Self> {
        Some(Self::new(*grid, self.values.on_parallel(grid.map_to(&self.grid), grid.shape, smoothing, or_zero)?))
    }
}

/// For each axis, the places that are needed and how many they are averaged into.
type Smoothing = [(Range<usize>, usize); 3];

impl<T: Blend> Field<T> {
    /// The values at the places to which `map` takes the voxels of `shape`; the border repeats.
    pub fn interpolated(&self, map: Affine3A, shape: Shape) -> Self {
        self.on_parallel(map, shape, None, false).unwrap_or_else(|| self.on_askew(map, shape))
    }

    fn on_askew(&self, map: Affine3A, shape: Shape) -> Self {
        let values = self.sampler();
        at_places(map, shape, |at| values.at(at))
    }

    /// If `map` keeps each axis to itself, they are smoothed and interpolated one by one, which is much faster.
    fn on_parallel(&self, map: Affine3A, shape: Shape, smoothing: Option<Smoothing>, or_zero: bool) -> Option<Self> {
        let askew = |axis: usize| (map.matrix3.row(axis).abs() * (1.0 - Vec3A::AXES[axis])).dot(point(shape)) > 1e-3;
        if (0..3).any(askew) {
            return None;
        }
        let parts = smoothing.unwrap_or(self.shape.map(|side| (0..side, side)));
        let taps = [0, 1, 2].map(|axis| {
            let (part, coarse) = parts[axis].clone();
            Taps::new(shape[axis], |place| {
                let at = map.matrix3.col(axis)[axis] * place as f32 + map.translation[axis];
                let kept = f32::from(!or_zero || (-0.5..=self.shape[axis] as f32 - 0.5).contains(&at));
                let at = (at - part.start as f32 + 0.5) * (coarse as f32 / part.len() as f32) - 0.5;
                let (at, part) = (at.clamp(0.0, (coarse - 1) as f32), part.clone());
                [(at as usize, 1.0 - at.fract()), (at.ceil() as usize, at.fract())].into_iter().flat_map(
                    move |(cell, share)| {
                        resize_taps(part.clone(), coarse, cell)
                            .map(move |(place, weight)| (place, kept * share * weight))
                    },
                )
            })
        });
        Some(self.filtered(&taps))
    }
}

/// A value for each place to which `map` takes the voxels of `shape`.
#[inline(always)]
pub fn at_places<T>(map: Affine3A, shape: Shape, mut value: impl FnMut(Vec3A) -> T) -> Field<T> {
    let steps = Vec::from_iter((0..shape[0]).map(|x| map.matrix3.x_axis * x as f32));
    let mut data = Vec::with_capacity(shape.iter().product());
    for index in indices([1, shape[1], shape[2]]) {
        let first = map.transform_point3a(point(index));
        data.extend(steps.iter().map(|step| value(first + step)));
    }
    Field { shape, data }
}

impl Image {
    /// Like [`Self::resampled`], with zero beyond the image.
    pub fn resampled_or_zero(&self, grid: &Grid) -> Self {
        self.on_parallel(grid, self.smoothing(grid), true).unwrap_or_else(|| {
            let smooth = self.on_askew(grid).values;
            Self::new(*grid, smooth.zip(&self.coverage(grid), |value, inside| value * inside))
        })
    }

    /// One where a voxel of `grid` lies within the image, and zero elsewhere.
    pub fn coverage(&self, grid: &Grid) -> Field<f32> {
        let (map, [nx, ny, nz], mut coverage) = (grid.map_to(&self.grid), grid.shape, Field::filled(grid.shape, 0.0));
        for ([_, y, z], row) in indices([1, ny, nz]).zip(coverage.data.chunks_mut(nx)) {
            let first = map.transform_point3a(point([0, y, z]));
            let inside = |&x: &usize| self.values.contains(first + map.matrix3.x_axis * x as f32);
            // A line meets a box in one piece.
            if let Some(from) = (0..nx).find(inside) {
                row[from..=(from..nx).rfind(inside).unwrap_or(from)].fill(1.0);
            }
        }
        coverage
    }

    /// The volume of a mask in cubic millimetres.
    pub fn mass(&self) -> f64 {
        f64::from(self.values.sum()) * self.grid.voxel_volume()
    }
}
