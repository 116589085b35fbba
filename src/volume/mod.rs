//! Voxels in space: grids, stored volumes, label maps and the images that the method works on.

mod bounds;
mod canonical;
mod components;
mod field;
mod filter;
mod grid;
mod image;
mod labels;
mod placed;
mod sampler;
mod segments;
mod series;
mod statistics;
mod surface;
mod table;
mod tone;
mod transport;
mod vector;
mod voxels;

pub use bounds::Bounds;
pub use canonical::{Canonical, Structure};
pub use components::{DisjointSets, components};
pub use field::{Blend, Field, Shape, indices, mirrored, point, shifted};
pub use filter::Taps;
pub use grid::Grid;
pub use image::{Image, at_places};
pub use labels::{LabelError, LabelMap};
pub use placed::Placed;
pub use sampler::{ROUNDER, Sampler, corner_weights, rounded};
pub use segments::{MOST_LABELS, Run, Segments};
pub use series::{Series, SourceSlice};
pub use statistics::{larger, smaller};
pub use surface::Surface;
pub use table::{LabelInfo, LabelTable, Names, Naming};
pub use tone::{equalise, usual_range};
pub use vector::Vector;
pub use voxels::Voxels;
pub(crate) use voxels::with_voxels;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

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
    /// Only from a NIfTI file.
    pub header: Option<HeaderGeometry>,
    /// Only from DICOM.
    pub series: Option<Series>,
    /// False if the file does not say which way its axes point.
    pub oriented: bool,
    /// Whether low values are shown white.
    pub inverted: bool,
    /// Of a colour image, whose voxels are then its brightness.
    pub colours: Option<Vec<[u8; 3]>>,
}

impl Volume {
    pub fn new(grid: Grid, voxels: Voxels) -> Self {
        assert_eq!(grid.voxel_count(), voxels.len());
        Self::unread(grid, voxels)
    }

    /// A volume whose voxels are yet to be added.
    pub(crate) fn unread(grid: Grid, voxels: Voxels) -> Self {
        let (slope, intercept, oriented, inverted) = (1.0, 0.0, true, false);
        Self { grid, voxels, slope, intercept, header: None, series: None, oriented, inverted, colours: None }
    }

    /// Makes it a colour image.
    pub fn set_colours(&mut self, colours: Vec<[u8; 3]>) {
        let brightness =
            |&[r, g, b]: &[u8; 3]| ((77 * u32::from(r) + 150 * u32::from(g) + 29 * u32::from(b)) >> 8) as u8;
        (self.voxels, self.slope, self.intercept) = (Voxels::U8(colours.iter().map(brightness).collect()), 1.0, 0.0);
        self.colours = Some(colours);
    }

    /// The same for the same voxels in the same places, whatever the file. Stored work depends on it staying so.
    pub fn fingerprint(&self) -> u64 {
        let geometry = self.grid.to_world.to_cols_array().into_iter().chain(self.grid.shape.map(|side| side as f64));
        // As exact as NIfTI keeps them. Adding zero drops the sign of a negative zero.
        let numbers: Vec<f32> =
            geometry.chain([self.slope, self.intercept]).map(|number| number as f32 + 0.0).collect();
        xxh3_64_with_seed(self.voxels.bytes(), xxh3_64(bytemuck::cast_slice(&numbers)))
    }

    pub fn value(&self, offset: usize) -> f64 {
        self.slope * self.voxels.stored(offset) + self.intercept
    }

    pub fn value_at(&self, index: Shape) -> f64 {
        self.value(self.grid.offset(index))
    }

    /// The values in a box, with zero for any that is not a number.
    pub fn cropped_values(&self, start: Shape, shape: Shape) -> Field<f32> {
        let value = |index: Shape| self.value_at(shifted(index, start)) as f32;
        Field::from_fn(shape, |index| Some(value(index)).filter(|value| value.is_finite()).unwrap_or(0.0))
    }

    /// The least and greatest finite value, if there is one.
    pub fn range(&self) -> Option<[f64; 2]> {
        let finite = (0..self.voxels.len()).map(|offset| self.value(offset)).filter(|value| value.is_finite());
        let [low, high] = finite.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]);
        (low <= high).then_some([low, high])
    }
}
