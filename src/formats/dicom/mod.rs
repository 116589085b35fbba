//! DICOM images, segmentations and contours.

mod colour;
mod dataset;
mod geometry;
mod grouping;
mod images;
mod pixels;
mod seg_writer;
mod stack;
mod structures;

pub use dataset::starts_file;
use dicom_dictionary_std::tags;
pub use grouping::series;
pub use images::Images;
pub use seg_writer::write_segmentation;
pub use stack::Stack;
pub use structures::read_structures;

use super::{File, ReadError};

/// In a segment's description: segments must be numbered without gaps, and this brings a label's own value back.
const VALUE_NOTE: &str = "Label value ";

pub enum Surveyed {
    Images(Images),
    /// A SEG or an RTSTRUCT, with the UIDs that it refers to.
    Structures(Vec<String>),
}

/// Reads a file up to its pixels.
pub fn survey(file: &File) -> Result<Surveyed, ReadError> {
    dataset::read(file, |header, pixels| {
        if header.has(tags::ROI_CONTOUR_SEQUENCE) || header.has(tags::SEGMENT_SEQUENCE) {
            return Ok(Surveyed::Structures(structures::references(&header)));
        }
        match pixels {
            Some(pixels) => Images::new(file, &header, &pixels).map(Surveyed::Images),
            None if header.has(tags::ROWS) => Err(ReadError::Truncated),
            None => Err(ReadError::Unknown),
        }
    })
}
