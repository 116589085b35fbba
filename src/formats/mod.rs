//! Bytes to volumes and back. Nothing here knows a path.

mod nifti;
mod nifti_header;

pub use nifti::{Compression, read_nifti, write_nifti, write_nifti_as_float};

/// With its mask and uncertainty, a 16-bit scan of this size still fits in WebAssembly's 4 GiB.
pub const MOST_VOXELS: u64 = 300_000_000;
pub const MOST_BYTES: u64 = 1_200_000_000;

/// Why a file cannot be read. Each text follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("is empty. Copy or download it again.")]
    Empty,
    #[error("is not a NIfTI file. Protovox opens .nii and .nii.gz; convert other formats first.")]
    NotNifti,
    #[error("is only a header, whose voxels belong in a separate .img file. Save the two as one .nii file.")]
    HeaderOnly,
    #[error("is truncated: it ends before the last of its data. Copy or download it again.")]
    Truncated,
    #[error("is damaged: its compressed data is corrupt ({0}). Copy or download it again.")]
    Corrupt(std::io::Error),
    #[error("has a damaged header: {0}.")]
    Header(&'static str),
    #[error("holds colour, complex or other voxels that are not plain numbers (NIfTI data type {0}).")]
    VoxelType(i16),
    #[error("is too large: it claims {0} voxels, and the limits are 300 million voxels and 1.2 GB uncompressed.")]
    TooLarge(String),
    #[error("does not fit in the memory that is free.")]
    OutOfMemory,
    #[error("is a series of {0} volumes. Take one of them with `protovox convert --frame N`.")]
    SeveralFrames(u64),
    #[error("has no frame {wanted}: it has {frames}, counted from 0.")]
    NoSuchFrame { wanted: u64, frames: u64 },
}

impl From<std::io::Error> for ReadError {
    fn from(error: std::io::Error) -> Self {
        if error.kind() == std::io::ErrorKind::UnexpectedEof { Self::Truncated } else { Self::Corrupt(error) }
    }
}
