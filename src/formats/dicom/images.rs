//! The little that is kept of an image file until its series is opened.

use std::sync::Arc;

use dicom_dictionary_std::tags;

use super::dataset::{DataSet, PixelData};
use super::geometry::{FrameHeader, Mosaic, Plane};
use super::pixels::{PixelFormat, Syntax};
use crate::formats::{File, MOST_BYTES, ReadError};
use crate::volume::Voxels;

/// What a file's frames have in common.
pub struct ImageFile {
    pub file: File,
    pub class_uid: String,
    pub instance_uid: String,
    pub frames: usize,
    /// Of each slice, and how many of them lie along a frame's side.
    pub size: [usize; 2],
    pub tiles: usize,
    pub kind: Voxels,
    pub colour: bool,
    pub localizer: bool,
    pub slice_spacing: Option<f64>,
}

#[derive(Clone)]
pub struct Slice {
    pub image: Arc<ImageFile>,
    pub frame: usize,
    pub tile: usize,
    pub plane: Plane,
    /// Slope and intercept.
    pub scaling: [f64; 2],
    /// The image type, the echo and the acquisition, which tell apart stacks that share a series.
    pub contrast: (String, [i64; 2]),
    /// Sorts the slices that share a place.
    pub order: Vec<i64>,
}

/// What files must share to be one series.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeriesKey {
    pub number: i64,
    pub uid: String,
    pub frame_of_reference: String,
    /// A hash of the patient and the study. Without a UID, the folder counts too.
    pub owner: u64,
}

pub struct Images {
    pub series: SeriesKey,
    pub description: String,
    pub slices: Vec<Slice>,
}

impl Images {
    pub fn new(file: &File, root: &DataSet, pixels: &PixelData) -> Result<Self, ReadError> {
        if let Syntax::Unsupported(name) = pixels.syntax {
            return Err(ReadError::Unsupported(name.into()));
        }
        let (format, first) = (PixelFormat::new(root, pixels.tag)?, FrameHeader { root, number: 0 });
        let bytes = (format.size[0] * format.size[1] * format.kind.bytes_per_voxel()) as u64 * format.frames as u64;
        if bytes > 4 * MOST_BYTES {
            return Err(ReadError::TooLarge(format!(
                "{} frames of {} x {}",
                format.frames, format.size[0], format.size[1]
            )));
        }
        if format.frames as u64 > file.size {
            return Err(ReadError::Truncated);
        }
        let mosaic = Mosaic::of(first, format.size)?.filter(|_| format.frames == 1);
        let tiles = mosaic.as_ref().map_or(1, |mosaic| mosaic.tiles);
        let image = Arc::new(ImageFile {
            file: file.clone(),
            class_uid: root.code(tags::SOP_CLASS_UID).into(),
            instance_uid: root.code(tags::SOP_INSTANCE_UID).into(),
            frames: format.frames,
            size: format.size.map(|side| side / tiles),
            tiles,
            kind: format.kind,
            colour: format.colour,
            localizer: root.code(tags::IMAGE_TYPE).contains("LOCALIZER"),
            slice_spacing: first.slice_spacing().map(f64::abs),
        });
        let slices = match mosaic {
            Some(Mosaic { planes, .. }) => planes
                .into_iter()
                .enumerate()
                .map(|(tile, plane)| Slice { tile, plane, ..slice(&image, first) })
                .collect(),
            None => (0..format.frames).map(|number| slice(&image, FrameHeader { root, number })).collect(),
        };

        let uid = root.code(tags::SERIES_INSTANCE_UID);
        let folder = if uid.is_empty() { file.folder() } else { "" };
        let owner = [root.bytes(tags::PATIENT_ID), root.bytes(tags::STUDY_INSTANCE_UID), folder.as_bytes()].join(&0);
        let series = SeriesKey {
            number: root.number(tags::SERIES_NUMBER).unwrap_or(0.0) as i64,
            uid: uid.into(),
            frame_of_reference: root.code(tags::FRAME_OF_REFERENCE_UID).into(),
            owner: xxhash_rust::xxh3::xxh3_64(&owner),
        };
        let description = format!("{} {}", root.code(tags::MODALITY), root.text(tags::SERIES_DESCRIPTION, root));
        Ok(Self { series, description: description.trim().replace(char::is_control, " "), slices })
    }
}

fn slice(image: &Arc<ImageFile>, header: FrameHeader) -> Slice {
    let root = header.root;
    let rescale = |tag| header.numbers(tags::PIXEL_VALUE_TRANSFORMATION_SEQUENCE, tag).first().copied();
    let slope = rescale(tags::RESCALE_SLOPE).or(root.number(tags::DOSE_GRID_SCALING)).filter(|slope| slope.is_normal());
    let whole = |tag| root.number(tag).unwrap_or(0.0) as i64;
    let indices =
        header.group(tags::FRAME_CONTENT_SEQUENCE).map(|content| content.numbers(tags::DIMENSION_INDEX_VALUES));
    let times = [tags::TEMPORAL_POSITION_IDENTIFIER, tags::ACQUISITION_NUMBER, tags::TRIGGER_TIME].map(whole);
    let indices = indices.into_iter().flatten().map(|index| index as i64);
    Slice {
        image: image.clone(),
        frame: header.number,
        tile: 0,
        plane: header.plane(),
        scaling: [slope.unwrap_or(1.0), rescale(tags::RESCALE_INTERCEPT).unwrap_or(0.0)],
        contrast: (root.code(tags::IMAGE_TYPE).into(), [tags::ECHO_NUMBERS, tags::ACQUISITION_NUMBER].map(whole)),
        order: times
            .into_iter()
            .chain([whole(tags::INSTANCE_NUMBER)])
            .chain(indices)
            .chain([header.number as i64])
            .collect(),
    }
}
