//! Files to volumes and labels, and back. Nothing here touches a file system.

mod archive;
mod catalogue;
mod colour_table;
mod dicom;
mod entry;
mod error;
mod file;
mod labels;
mod metaimage;
mod naming;
mod nifti;
mod nrrd;
mod output;
mod planes;
mod raster;
mod report;
mod slabs;
mod stl;
mod text_header;

pub use archive::ArchiveWriter;
pub use catalogue::{Catalogue, MANIFEST};
pub use entry::{Entry, Kind};
pub use error::{ReadError, Refusal};
pub use file::{File, Stream};
use glam::{DAffine3, DVec3};
pub use labels::{Labels, Placed};
pub use naming::{distinct_names, numeric_order, stem};
pub use output::Format;
pub use planes::Planes;
pub use report::{Provenance, Row, write_report};

use crate::volume::Shape;

/// An example and a scan of this size, with their masks, still fit in WebAssembly's 4 GiB.
pub const MOST_VOXELS: u64 = 300_000_000;
pub const MOST_BYTES: u64 = 1_200_000_000;
/// In one drop or one archive.
pub const MOST_FILES: usize = 200_000;

/// Takes RAS to DICOM's and ITK's LPS, and back.
const LPS: DAffine3 = DAffine3::from_cols(DVec3::NEG_X, DVec3::NEG_Y, DVec3::Z, DVec3::ZERO);

/// The shape that a header claims, if it is within the limits.
fn checked_shape(shape: [u64; 3], bytes_per_voxel: usize) -> Result<Shape, ReadError> {
    let count = shape.into_iter().fold(1, u64::saturating_mul);
    if count == 0 {
        return Err(ReadError::Header("its dimensions are not valid".into()));
    }
    if count > MOST_VOXELS || count * bytes_per_voxel as u64 > MOST_BYTES || shape.iter().any(|&side| side > 32_767) {
        return Err(ReadError::TooLarge(format!("{} voxels", shape.map(|side| side.to_string()).join(" x "))));
    }
    Ok(shape.map(|side| side as usize))
}
