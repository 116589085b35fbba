//! Reads DICOM SEG and RTSTRUCT.

use std::collections::{BTreeMap, BTreeSet};

use dicom_dictionary_std::tags;
use glam::{DAffine3, DVec3};

use super::VALUE_NOTE;
use super::colour::rgb_of_lab;
use super::dataset::{self, DataSet, PixelData};
use super::geometry::{FrameHeader, Plane};
use super::pixels::PixelFormat;
use crate::formats::labels::Drawing;
use crate::formats::slabs::{Contour, Frame, SAME_PLANE};
use crate::formats::{File, LPS, Labels, MOST_BYTES, ReadError, checked_shape};
use crate::volume::{Field, Grid, LabelError, MOST_LABELS, Names, Naming, point};

/// The series and the frames of reference that a file's structures were drawn on.
pub fn references(root: &DataSet) -> Vec<String> {
    let frames = root.items(tags::REFERENCED_FRAME_OF_REFERENCE_SEQUENCE);
    let studies = frames.iter().flat_map(|frame| frame.items(tags::RT_REFERENCED_STUDY_SEQUENCE));
    let series = studies.flat_map(|study| study.items(tags::RT_REFERENCED_SERIES_SEQUENCE));
    let series =
        series.chain(root.items(tags::REFERENCED_SERIES_SEQUENCE)).map(|one| one.code(tags::SERIES_INSTANCE_UID));
    let frames = frames.iter().chain([root]).map(|one| one.code(tags::FRAME_OF_REFERENCE_UID));
    series.chain(frames).filter(|uid| !uid.is_empty()).map(String::from).collect()
}

pub fn read_structures(file: &File) -> Result<Labels, ReadError> {
    dataset::read(file, |root, pixels| {
        let count = root.items(tags::SEGMENT_SEQUENCE).len().max(root.items(tags::ROI_CONTOUR_SEQUENCE).len());
        if count > MOST_LABELS + 1 {
            return Err(LabelError::TooMany(count).into());
        }
        let (drawing, names, counted) = match pixels {
            _ if root.has(tags::ROI_CONTOUR_SEQUENCE) => contours(&root)?,
            Some(pixels) => segmentation(&root, pixels)?,
            None => return Err(ReadError::Truncated),
        };
        Ok(Labels { path: file.path.to_string(), drawing, names, counted, refers_to: references(&root) })
    })
}

/// Structures are counted from 1 in the order of their list.
fn contours(root: &DataSet) -> Result<(Drawing, Names, bool), ReadError> {
    let (mut contours, mut names) = (Vec::new(), Names::new());
    for (label, listed) in (1..=u16::MAX).zip(root.items(tags::STRUCTURE_SET_ROI_SEQUENCE).iter().take(MOST_LABELS)) {
        let own = |drawn: &&DataSet| drawn.number(tags::REFERENCED_ROI_NUMBER) == listed.number(tags::ROI_NUMBER);
        for drawn in root.items(tags::ROI_CONTOUR_SEQUENCE).iter().filter(own).take(1) {
            let closed = |contour: &&DataSet| contour.code(tags::CONTOUR_GEOMETRIC_TYPE).starts_with("CLOSED");
            for contour in drawn.items(tags::CONTOUR_SEQUENCE).iter().filter(closed) {
                let numbers = contour.numbers(tags::CONTOUR_DATA);
                let (points, rest) = numbers.as_chunks();
                if (points.is_empty() && !contour.code(tags::CONTOUR_DATA).is_empty()) || !rest.is_empty() {
                    return Err(ReadError::corrupt("a contour is not a list of points"));
                }
                contours.push(Contour {
                    label,
                    points: points.iter().map(|&at| LPS.transform_point3(at.into())).collect(),
                });
                let colour = drawn
                    .numbers(tags::ROI_DISPLAY_COLOR)
                    .first_chunk()
                    .map(|colour| colour.map(|channel| channel as u8));
                names.entry(label).or_insert_with(|| Naming { name: listed.text(tags::ROI_NAME, root), colour });
            }
        }
    }
    Ok((Drawing::Contours(contours), names, true))
}

/// For each segment's number, its label and name, and whether the labels are only those numbers.
fn segments(root: &DataSet) -> (BTreeMap<u16, (u16, Naming)>, bool) {
    let listed = root.items(tags::SEGMENT_SEQUENCE);
    let own_value =
        |segment: &DataSet| segment.code(tags::SEGMENT_DESCRIPTION).strip_prefix(VALUE_NOTE)?.parse::<u16>().ok();
    let counted = listed.iter().filter_map(own_value).collect::<BTreeSet<_>>().len() < listed.len();
    let segment = |segment: &DataSet| {
        let number = Some(segment.number(tags::SEGMENT_NUMBER)? as u16).filter(|&number| number != 0)?;
        let colour = segment.numbers(tags::RECOMMENDED_DISPLAY_CIE_LAB_VALUE).first_chunk().copied().map(rgb_of_lab);
        let label = own_value(segment).filter(|_| !counted).unwrap_or(number);
        Some((number, (label, Naming { name: segment.text(tags::SEGMENT_LABEL, root), colour })))
    };
    (listed.iter().filter_map(segment).collect(), counted)
}

fn segmentation(root: &DataSet, pixels: PixelData) -> Result<(Drawing, Names, bool), ReadError> {
    let (format, (segments, counted)) = (PixelFormat::new(root, pixels.tag)?, segments(root));
    let ([columns, rows], kind) = (format.size, root.code(tags::SEGMENTATION_TYPE));
    let described = root.items(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE).len();
    if format.colour || format.kind.bytes_per_voxel() > 2 || format.frames > described.max(1) {
        return Err(ReadError::header("its frames are not those of a segmentation"));
    }
    let planes: Vec<Plane> = (0..format.frames).map(|number| FrameHeader { root, number }.plane()).collect();
    let (grid, depth) = own_grid(&planes, format.size, FrameHeader { root, number: 0 }.slice_spacing())?;
    let least = if kind == "FRACTIONAL" {
        (root.number(tags::MAXIMUM_FRACTIONAL_VALUE).unwrap_or(255.0) / 2.0).ceil() as u16
    } else {
        1
    };
    let padding = root.number(tags::PIXEL_PADDING_VALUE).map(|value| value as u16);

    let (mut frames, mut held) = (Vec::new(), 0);
    format.decode(pixels, &Vec::from_iter(0..format.frames), |number, bytes| {
        let data = if format.kind.bytes_per_voxel() == 2 {
            bytemuck::pod_collect_to_vec(&bytes)
        } else {
            bytes.into_iter().map(u16::from).collect()
        };
        let values: Field<u16> = Field { shape: [columns, rows, 1], data };
        let bounds = values.bounds_where(|value| value >= least.max(1));
        if bounds.is_empty() {
            return Ok(());
        }
        let own = FrameHeader { root, number }
            .numbers(tags::SEGMENT_IDENTIFICATION_SEQUENCE, tags::REFERENCED_SEGMENT_NUMBER);
        let label = |number: u16| segments.get(&number).map_or(number, |(label, _)| *label);
        let own = label(own.first().map_or(1, |&number| number as u16));
        let (start, shape) = bounds.voxels_within(values.shape);
        let labels = values.cropped(start, shape).map(|value| match kind {
            "LABELMAP" if Some(value) == padding => 0,
            "LABELMAP" => label(value),
            _ => own * u16::from(value >= least.max(1)),
        });
        let Plane { origin, steps: [across, down], .. } = planes[number];
        let whole = DAffine3::from_cols(across, down, depth, origin.unwrap_or_default());
        held += 2 * labels.data.len() as u64;
        frames.push(Frame { to_world: whole * DAffine3::from_translation(point(start).as_dvec3()), labels });
        if held > MOST_BYTES { Err(ReadError::TooLarge(format!("{} frames", format.frames))) } else { Ok(()) }
    })?;
    Ok((Drawing::Frames(frames, grid), segments.into_values().collect(), counted && kind != "LABELMAP"))
}

/// A grid through all frames, and the thickness of one along its normal. Empty frames may have been left out.
fn own_grid(planes: &[Plane], [columns, rows]: [usize; 2], stated: Option<f64>) -> Result<(Grid, DVec3), ReadError> {
    let (first, normal) = (planes[0], planes[0].normal());
    let mut origins: Vec<DVec3> = planes.iter().map(|plane| plane.origin.unwrap_or_default()).collect();
    origins.sort_by(|a, b| a.dot(normal).total_cmp(&b.dot(normal)));
    let gaps = origins.windows(2).map(|pair| (pair[1] - pair[0]).dot(normal)).filter(|&gap| gap > SAME_PLANE);
    let thickness = gaps.chain(stated.map(f64::abs)).min_by(f64::total_cmp).unwrap_or(1.0);
    let span = origins[origins.len() - 1] - origins[0];
    let steps = (span.dot(normal) / thickness).round().min(1e9);
    let step = if steps > 0.0 { span / steps } else { normal * thickness };
    let shape = checked_shape([columns as u64, rows as u64, steps as u64 + 1], 1)?;
    let grid = Grid { shape, to_world: DAffine3::from_cols(first.steps[0], first.steps[1], step, origins[0]) };
    if grid.is_sound() && planes.iter().all(|plane| plane.is_like(&first)) {
        Ok((grid, normal * thickness))
    } else {
        Err(ReadError::NotAStack("its frames are not parallel"))
    }
}
