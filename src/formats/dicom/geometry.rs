//! Where a file's frames lie.

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use glam::DVec3;

use super::dataset::DataSet;
use crate::formats::{LPS, ReadError};

/// One frame's attributes. An enhanced file keeps them in groups, for the frame itself or for all frames.
#[derive(Clone, Copy)]
pub struct FrameHeader<'a> {
    pub root: &'a DataSet,
    pub number: usize,
}

impl<'a> FrameHeader<'a> {
    pub fn group(self, group: Tag) -> Option<&'a DataSet> {
        let own = self.root.items(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE).get(self.number);
        own.into_iter()
            .chain(self.root.item(tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE))
            .find_map(|groups| groups.item(group))
    }

    pub fn numbers(self, group: Tag, tag: Tag) -> Vec<f64> {
        // Nuclear medicine keeps its geometry with the detector.
        let places =
            self.group(group).into_iter().chain([self.root]).chain(self.root.item(tags::DETECTOR_INFORMATION_SEQUENCE));
        places.map(|place| place.numbers(tag)).find(|numbers| !numbers.is_empty()).unwrap_or_default()
    }

    /// The distance that the file gives between its slices, or else their thickness.
    pub fn slice_spacing(self) -> Option<f64> {
        let measure =
            |tag| self.numbers(tags::PIXEL_MEASURES_SEQUENCE, tag).first().copied().filter(|step| step.is_normal());
        measure(tags::SPACING_BETWEEN_SLICES).or_else(|| measure(tags::SLICE_THICKNESS))
    }

    pub fn plane(self) -> Plane {
        let vector = |numbers: &[f64]| numbers.first_chunk().map(|&lps| LPS.transform_vector3(lps.into()));
        let cosines = self.numbers(tags::PLANE_ORIENTATION_SEQUENCE, tags::IMAGE_ORIENTATION_PATIENT);
        let axes = vector(&cosines)
            .zip(cosines.get(3..).and_then(vector))
            .filter(|(row, column)| row.cross(*column).length() > 0.5);
        let spacings = [tags::PIXEL_SPACING, tags::IMAGER_PIXEL_SPACING, tags::NOMINAL_SCANNED_PIXEL_SPACING];
        let spacing = |tag| {
            self.numbers(tags::PIXEL_MEASURES_SEQUENCE, tag).first_chunk().copied().filter(|&[a, b]| a > 0.0 && b > 0.0)
        };
        let [between_rows, between_columns] = spacings.into_iter().find_map(spacing).unwrap_or([1.0; 2]);
        let (row, column) = axes.unwrap_or((DVec3::NEG_X, DVec3::NEG_Y));
        let origin = vector(&self.numbers(tags::PLANE_POSITION_SEQUENCE, tags::IMAGE_POSITION_PATIENT))
            .filter(|_| axes.is_some());
        let mut plane =
            Plane { origin, steps: [row * between_columns, column * between_rows], oriented: axes.is_some() };
        if self.number > 0 && self.group(tags::PLANE_POSITION_SEQUENCE).is_none() {
            // An older file of several frames gives only its first one's position.
            let offsets = self.root.numbers(tags::GRID_FRAME_OFFSET_VECTOR);
            let listed = offsets.get(self.number).map(|offset| offset - offsets[0]);
            let depth = listed.or_else(|| Some(self.root.number(tags::SPACING_BETWEEN_SLICES)? * self.number as f64));
            plane.origin = origin.map(|origin| origin + plane.normal() * depth.unwrap_or(0.0));
        }
        plane
    }
}

/// A slice's place in RAS millimetres.
#[derive(Clone, Copy)]
pub struct Plane {
    /// The centre of the first pixel, if the file gives it.
    pub origin: Option<DVec3>,
    /// To the next column and to the next row.
    pub steps: [DVec3; 2],
    pub oriented: bool,
}

impl Plane {
    pub fn normal(&self) -> DVec3 {
        self.steps[0].cross(self.steps[1]).normalize_or(DVec3::Z)
    }

    pub fn depth(&self, normal: DVec3) -> f64 {
        self.origin.unwrap_or_default().dot(normal)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let alike = |axis: usize| self.steps[axis].distance(other.steps[axis]) <= 1e-3 * self.steps[axis].length();
        alike(0) && alike(1) && self.origin.is_some() == other.origin.is_some()
    }
}

/// Siemens' way of laying a volume's slices side by side in one image.
pub struct Mosaic {
    /// Along each side of the image.
    pub tiles: usize,
    pub planes: Vec<Plane>,
}

impl Mosaic {
    pub fn of(header: FrameHeader, size: [usize; 2]) -> Result<Option<Self>, ReadError> {
        let (root, whole) = (header.root, header.plane());
        if !root.code(tags::IMAGE_TYPE).split('\\').any(|part| part.trim() == "MOSAIC") {
            return Ok(None);
        }
        // Without the direction in which the slices run, the volume might be mirrored.
        let lacking = || ReadError::header("it is a mosaic, and Siemens' private data on its slices has been removed");
        let csa = root.bytes(root.private(0x29, "SIEMENS CSA HEADER", 0x10));
        let count = csa_numbers(csa, "NumberOfImagesInMosaic")
            .and_then(|all| all.first().copied())
            .ok_or_else(lacking)? as usize;
        let normal =
            csa_numbers(csa, "SliceNormalVector").and_then(|all| all.first_chunk().copied()).ok_or_else(lacking)?;
        let (origin, spacing) = whole.origin.zip(header.slice_spacing()).ok_or_else(lacking)?;
        let tiles = (count as f64).sqrt().ceil() as usize;
        if !(1..=size[0].min(size[1]).min(40)).contains(&tiles) {
            return Err(ReadError::header("its mosaic has no valid number of slices"));
        }
        // The position is that of an image as large as the whole mosaic, with the first slice in its middle.
        let inset = |axis: usize| whole.steps[axis] * (size[axis] - size[axis] / tiles) as f64 / 2.0;
        let step = whole.normal() * spacing.abs().copysign(LPS.transform_vector3(normal.into()).dot(whole.normal()));
        let plane =
            |number: usize| Plane { origin: Some(origin + inset(0) + inset(1) + step * number as f64), ..whole };
        Ok(Some(Self { tiles, planes: (0..count).map(plane).collect() }))
    }
}

/// An entry of Siemens' CSA header: a name in 64 bytes, five words, and then items of four words and a padded text.
fn csa_numbers(csa: &[u8], name: &str) -> Option<Vec<f64>> {
    let key = [name.as_bytes(), b"\0"].concat();
    let entry = csa.get(csa.windows(key.len()).position(|window| window == key)? + 64..)?;
    let word =
        |bytes: &[u8], number: usize| Some(u32::from_le_bytes(*bytes.get(4 * number..)?.first_chunk()?) as usize);
    let (mut rest, mut numbers) = (entry.get(20..)?, Vec::new());
    for _ in 0..word(entry, 3)?.min(3) {
        let (length, text) = (word(rest, 1)?.min(csa.len()), rest.get(16..)?);
        numbers.extend(str::from_utf8(text.get(..length)?).ok()?.trim_matches([' ', '\0']).parse::<f64>());
        rest = text.get(length.next_multiple_of(4)..)?;
    }
    Some(numbers)
}
