//! Voxels in space: grids, stored volumes, label maps and the images that the method works on.

mod bounds;
mod canonical;
mod components;
mod field;
mod grid;
mod image;
mod labels;
mod tone;
mod vector;
mod voxels;

pub use bounds::Bounds;
pub use canonical::{Canonical, Structure};
pub use components::{DisjointSets, components};
pub use field::{Blend, Field, Shape, indices, mirrored, point};
pub use grid::Grid;
pub use image::Image;
pub use labels::{LabelError, LabelMap};
pub use tone::equalise;
pub use vector::Vector;
pub use voxels::Voxels;
pub(crate) use voxels::with_voxels;

/// Where a file says that its voxels lie, in the file's own terms. Outputs repeat it unchanged, so
/// that a program which prefers the qform and one which prefers the sform both put them on the scan.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeaderGeometry {
    pub qform_code: i16,
    pub sform_code: i16,
    /// The handedness of the qform, then the three spacings.
    pub pixdim: [f64; 4],
    /// Quaternion b, c and d, then the offset.
    pub qform: [f64; 6],
    /// Three rows of four.
    pub sform: [f64; 12],
    pub space_unit: u8,
}

/// A volume as its file stored it.
#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    pub grid: Grid,
    /// The first axis runs fastest.
    pub voxels: Voxels,
    /// A voxel's value is `slope * stored + intercept`.
    pub slope: f64,
    pub intercept: f64,
    /// `None` for a volume that was made in memory.
    pub header: Option<HeaderGeometry>,
}

impl Volume {
    pub fn new(grid: Grid, voxels: Voxels) -> Self {
        assert_eq!(grid.voxel_count(), voxels.len());
        Self { grid, voxels, slope: 1.0, intercept: 0.0, header: None }
    }

    /// Other voxels on this volume's grid, with its header geometry.
    pub fn with_voxels(&self, voxels: Voxels) -> Self {
        Self { header: self.header.clone(), ..Self::new(self.grid, voxels) }
    }

    pub fn value(&self, offset: usize) -> f64 {
        self.slope * self.voxels.stored(offset) + self.intercept
    }

    pub fn value_at(&self, [x, y, z]: Shape) -> f64 {
        self.value(x + self.grid.shape[0] * (y + self.grid.shape[1] * z))
    }

    /// The values in a box, with zero for any that is not a number.
    pub fn cropped_values(&self, start: Shape, shape: Shape) -> Field<f32> {
        let value = |[x, y, z]: Shape| self.value_at([start[0] + x, start[1] + y, start[2] + z]) as f32;
        Field::from_fn(shape, |index| Some(value(index)).filter(|value| value.is_finite()).unwrap_or(0.0))
    }

    /// The least and greatest finite value, if there is one.
    pub fn range(&self) -> Option<[f64; 2]> {
        let finite = (0..self.voxels.len()).map(|offset| self.value(offset)).filter(|value| value.is_finite());
        let [low, high] = finite.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]);
        (low <= high).then_some([low, high])
    }
}
