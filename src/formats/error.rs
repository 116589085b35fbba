use std::io;

use crate::volume::LabelError;

/// Why a file cannot be read. Each text follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("is empty. Copy or download it again.")]
    Empty,
    #[error("is not a NIfTI, NRRD, MetaImage or DICOM image, nor another file that Protovox opens.")]
    Unknown,
    #[error("holds no NIfTI, NRRD, MetaImage or DICOM image.")]
    Nothing,
    #[error("is a Git LFS pointer: a few lines of text, not the image. Fetch the image with `git lfs pull`.")]
    LfsPointer,
    #[error("cannot be opened alone: the file {0}, which belongs with it, is missing. Give the two together.")]
    Missing(String),
    #[error("is truncated: it is cut short, and its pixel data is incomplete. Copy or download it again.")]
    Truncated,
    #[error("is damaged: its data is corrupt ({0}). Copy or download it again.")]
    Corrupt(String),
    #[error("cannot be read ({0}). It may have been moved or changed.")]
    Unreadable(io::Error),
    #[error("has a damaged header: {0}.")]
    Header(String),
    #[error("holds {0}, which Protovox cannot read.")]
    Unsupported(String),
    #[error("is too large: it claims {0}. The limits are 300 million voxels, 1.2 GB uncompressed and 200,000 files.")]
    TooLarge(String),
    #[error("does not fit in the memory that is free.")]
    OutOfMemory,
    #[error("is a series of {0} volumes. Choose one with --frame N, counted from 0.")]
    SeveralFrames(u64),
    #[error("has no frame {wanted}: it has {frames}, counted from 0.")]
    NoSuchFrame { wanted: u64, frames: u64 },
    #[error("is not one stack of slices: {0}.")]
    NotAStack(&'static str),
    #[error("is an RTSTRUCT, which holds contours only. The image series that it refers to is needed as well.")]
    ContoursOnly,
    #[error("is {0}, not {1}.")]
    OtherKind(&'static str, &'static str),
    #[error(transparent)]
    Labels(#[from] LabelError),
    #[error("{0}, so it may be another subject's labels. Check that the two belong together.")]
    Foreign(String),
    #[error("has no labelled voxel inside {0}. Check that the two belong together.")]
    Outside(String),
}

impl ReadError {
    pub(super) fn header(cause: impl Into<String>) -> Self {
        Self::Header(cause.into())
    }

    pub(crate) fn corrupt(cause: impl ToString) -> Self {
        Self::Corrupt(cause.to_string())
    }

    pub fn about(self, name: &str) -> Refusal {
        Refusal { name: name.into(), error: self }
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Truncated,
            io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => Self::Unreadable(error),
            _ => Self::corrupt(error),
        }
    }
}

/// A message for the user, which names a file and what is wrong with it.
#[derive(Debug, thiserror::Error)]
#[error("{name} {error}")]
pub struct Refusal {
    pub name: String,
    pub error: ReadError,
}
