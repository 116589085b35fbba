//! The formats that are written, and which of them takes what.

use std::io::{self, Write};

use serde::Deserialize;

use super::planes::gzipped;
use super::{Planes, dicom, metaimage, nifti, nrrd, stl};
use crate::volume::{LabelTable, Segments, Volume};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Format {
    #[serde(rename = "nii.gz")]
    NiftiGzip,
    #[serde(rename = "nii")]
    Nifti,
    #[serde(rename = "seg.nrrd")]
    SlicerSegmentation,
    #[serde(rename = "nrrd")]
    Nrrd,
    #[serde(rename = "mha")]
    MetaImage,
    #[serde(rename = "dcm")]
    DicomSeg,
    #[serde(rename = "stl")]
    Stl,
}

impl Format {
    pub const ALL: [Self; 7] = [
        Self::NiftiGzip,
        Self::Nifti,
        Self::SlicerSegmentation,
        Self::Nrrd,
        Self::MetaImage,
        Self::DicomSeg,
        Self::Stl,
    ];

    pub fn extension(self) -> &'static str {
        ["nii.gz", "nii", "seg.nrrd", "nrrd", "mha", "dcm", "stl"][self as usize]
    }

    /// The format that a file's name asks for.
    pub fn of(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| name.to_lowercase().ends_with(&format!(".{}", format.extension())))
    }

    pub fn holds_only_labels(self) -> bool {
        matches!(self, Self::SlicerSegmentation | Self::DicomSeg | Self::Stl)
    }

    /// The format for a scan or an uncertainty that goes with a mask in this one.
    pub fn for_values(self) -> Self {
        match self {
            Self::SlicerSegmentation => Self::Nrrd,
            Self::DicomSeg | Self::Stl => Self::NiftiGzip,
            other => other,
        }
    }

    pub fn write_values(self, planes: &Planes, sink: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::NiftiGzip => gzipped(sink, |sink| nifti::write(planes, sink)),
            Self::Nifti => nifti::write(planes, sink),
            Self::Nrrd => nrrd::write(planes, sink),
            Self::MetaImage => metaimage::write(planes, sink),
            _ => Err(io::Error::other(format!("a .{} file holds only labels", self.extension()))),
        }
    }

    /// Writes labels that lie on a scan's grid. In a format without layers, the highest label has a shared voxel.
    pub fn write_labels(
        self,
        scan: &Volume,
        segments: &Segments,
        table: &LabelTable,
        sink: &mut dyn Write,
    ) -> io::Result<()> {
        assert_eq!(scan.grid, segments.grid);
        match self {
            Self::SlicerSegmentation => nrrd::write_segments(scan, segments, &table.listing(segments.labels()), sink),
            Self::DicomSeg => dicom::write_segmentation(scan, segments, &table.listing(segments.labels()), sink),
            Self::Stl => stl::write(segments, sink),
            _ => self.write_values(&Planes::layers(scan, segments, vec![segments.labels().collect()]), sink),
        }
    }
}
