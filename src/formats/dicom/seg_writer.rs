//! Writes a binary DICOM SEG, with a frame for each segment on each acquired slice that holds it.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::io::{self, Write};

use dicom_core::dictionary::{DataDictionary, DataDictionaryEntry};
use dicom_core::value::DataSetSequence;
use dicom_core::{DataElement, PrimitiveValue, Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags, uids};
use dicom_object::mem::InMemElement;
use dicom_object::{FileMetaTableBuilder, InMemDicomObject};
use glam::DVec3;
use xxhash_rust::xxh3::Xxh3;

use super::VALUE_NOTE;
use super::colour::lab_of_rgb;
use crate::formats::LPS;
use crate::volume::{LabelInfo, Segments, Series, SourceSlice, Volume};

type Item = Vec<InMemElement>;

fn value(tag: Tag, value: impl Into<PrimitiveValue>) -> InMemElement {
    DataElement::new(tag, StandardDataDictionary.by_tag(tag).map_or(VR::UN, |entry| entry.vr().relaxed()), value.into())
}

fn sequence(tag: Tag, items: impl IntoIterator<Item = Item>) -> InMemElement {
    let items: Vec<_> = items.into_iter().map(InMemDicomObject::from_element_iter).collect();
    DataElement::new(tag, VR::SQ, DataSetSequence::from(items))
}

fn one(tag: Tag, item: impl Into<Item>) -> InMemElement {
    sequence(tag, [item.into()])
}

fn code(tag: Tag, [own, scheme, meaning]: [&str; 3]) -> InMemElement {
    one(
        tag,
        [
            value(tags::CODE_VALUE, own),
            value(tags::CODING_SCHEME_DESIGNATOR, scheme),
            value(tags::CODE_MEANING, meaning),
        ],
    )
}

/// A decimal string has at most 16 letters.
fn decimals(tag: Tag, numbers: &[f64]) -> InMemElement {
    value(
        tag,
        numbers
            .iter()
            .map(|number| ((number * 1e8).round() / 1e8 + 0.0).to_string())
            .map(|text| text[..text.len().min(16)].to_owned())
            .collect::<Vec<_>>()
            .join("\\"),
    )
}

fn reference(slice: &SourceSlice) -> Item {
    vec![
        value(tags::REFERENCED_SOP_CLASS_UID, &*slice.class_uid),
        value(tags::REFERENCED_SOP_INSTANCE_UID, &*slice.instance_uid),
    ]
}

pub fn write_segmentation(
    scan: &Volume,
    segments: &Segments,
    labels: &[LabelInfo],
    sink: &mut dyn Write,
) -> io::Result<()> {
    let series = scan.series.as_ref();
    let series =
        series.ok_or(io::Error::other("a DICOM SEG must refer to a DICOM series, and this scan came from none"))?;
    let plane = |slice: usize| (series.slices[slice].place.round() as usize).min(scan.grid.shape[2] - 1);
    let all = (0..labels.len()).flat_map(|segment| (0..series.slices.len()).map(move |slice| (segment, slice)));
    let frames: Vec<_> =
        all.filter(|&(segment, slice)| !segments.in_slice(labels[segment].value, plane(slice)).is_empty()).collect();
    let area = scan.grid.slice_size();
    let length = u32::try_from((frames.len() as u64 * area as u64).div_ceil(16) * 2)
        .map_err(|_| io::Error::other("it is too large for a DICOM SEG"))?;
    if frames.is_empty() {
        return Err(io::Error::other("a DICOM SEG cannot be empty, and the mask is"));
    }

    // UIDs follow from the contents, so that the same input gives the same file.
    let uid = |purpose: &str| {
        let mut hasher = Xxh3::new();
        (
            purpose,
            &series.uid,
            &segments.runs,
            labels.iter().map(|label| (&label.name, label.colour)).collect::<Vec<_>>(),
        )
            .hash(&mut hasher);
        format!("2.25.{}", hasher.digest128())
    };
    let mut elements =
        [identity(series, &uid), image(scan, frames.len(), segments.overlap() > 0), dimensions(&uid("dimensions"))]
            .concat();
    let frame =
        |&(segment, slice): &(usize, usize)| frame_groups(scan, &series.slices[slice], [segment + 1, slice + 1]);
    elements.push(sequence(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE, frames.iter().map(frame)));
    elements.push(sequence(tags::SEGMENT_SEQUENCE, (1..).zip(labels).map(|(number, label)| segment(number, label))));
    let meta = FileMetaTableBuilder::new().transfer_syntax(uids::EXPLICIT_VR_LITTLE_ENDIAN);
    let object = InMemDicomObject::from_element_iter(elements).with_meta(meta).map_err(io::Error::other)?;
    object.write_all(&mut *sink).map_err(io::Error::other)?;

    // The pixels come last, so they can follow a frame at a time.
    sink.write_all(&[&[0xe0, 0x7f, 0x10, 0, b'O', b'B', 0, 0][..], &length.to_le_bytes()].concat())?;
    let (mut bits, mut used, mut written) = (Vec::new(), 0, 0);
    for (segment, slice) in frames {
        bits.resize((used + area).div_ceil(8), 0_u8);
        for offset in segments.in_slice(labels[segment].value, plane(slice)).iter().flat_map(|run| run.offsets()) {
            let bit = used + offset - plane(slice) * area;
            bits[bit / 8] |= 1 << (bit % 8);
        }
        let rest = bits.split_off((used + area) / 8);
        sink.write_all(&bits)?;
        (written, bits, used) = (written + bits.len(), rest, (used + area) % 8);
    }
    bits.resize(length as usize - written, 0);
    sink.write_all(&bits)
}

fn identity(series: &Series, uid: &dyn Fn(&str) -> String) -> Item {
    let study = |tag: Tag, otherwise: &'static str| {
        let own = series.study.iter().find(|(own, text)| *own == [tag.0, tag.1] && !text.is_empty());
        own.map_or(otherwise, |(_, text)| text)
    };
    let frame_of_reference = Some(series.frame_of_reference.clone()).filter(|own| !own.is_empty());
    let instances: BTreeMap<_, _> = series.slices.iter().map(|slice| (&slice.instance_uid, reference(slice))).collect();
    let sources = [
        sequence(tags::REFERENCED_INSTANCE_SEQUENCE, instances.into_values()),
        value(tags::SERIES_INSTANCE_UID, &*series.uid),
    ];
    let own = [
        value(tags::SPECIFIC_CHARACTER_SET, "ISO_IR 192"),
        value(tags::SOP_CLASS_UID, uids::SEGMENTATION_STORAGE),
        value(tags::SOP_INSTANCE_UID, uid("instance")),
        value(tags::SERIES_INSTANCE_UID, uid("series")),
        value(tags::FRAME_OF_REFERENCE_UID, frame_of_reference.unwrap_or_else(|| uid("frame of reference"))),
        value(tags::CONTENT_DATE, study(tags::STUDY_DATE, "19000101")),
        value(tags::CONTENT_TIME, study(tags::STUDY_TIME, "000000")),
        value(tags::MODALITY, "SEG"),
        value(tags::SERIES_NUMBER, "300"),
        value(tags::INSTANCE_NUMBER, "1"),
        value(tags::SERIES_DESCRIPTION, "Protovox segmentation, for research"),
        value(tags::MANUFACTURER, "Protovox"),
        value(tags::MANUFACTURER_MODEL_NAME, "Protovox"),
        value(tags::DEVICE_SERIAL_NUMBER, "0"),
        value(tags::SOFTWARE_VERSIONS, env!("CARGO_PKG_VERSION")),
        value(tags::CONTENT_LABEL, "SEGMENTATION"),
        value(tags::CONTENT_DESCRIPTION, ""),
        value(tags::CONTENT_CREATOR_NAME, ""),
        one(tags::REFERENCED_SERIES_SEQUENCE, sources),
    ];
    series.study.iter().map(|([group, element], text)| value(Tag(*group, *element), &**text)).chain(own).collect()
}

fn image(scan: &Volume, frames: usize, overlapping: bool) -> Item {
    let (steps, spacing) = ((LPS * scan.grid.to_world).matrix3, scan.grid.spacing());
    let cosines = [steps.x_axis, steps.y_axis].map(|step| step.normalize().to_array());
    let thickness = steps.z_axis.dot(steps.x_axis.cross(steps.y_axis).normalize()).abs();
    let measures = [
        decimals(tags::PIXEL_SPACING, &[spacing.y, spacing.x]),
        decimals(tags::SLICE_THICKNESS, &[thickness]),
        decimals(tags::SPACING_BETWEEN_SLICES, &[thickness]),
    ];
    let orientation =
        one(tags::PLANE_ORIENTATION_SEQUENCE, [decimals(tags::IMAGE_ORIENTATION_PATIENT, cosines.as_flattened())]);
    let counts = [
        (tags::SAMPLES_PER_PIXEL, 1),
        (tags::COLUMNS, scan.grid.shape[0] as u16),
        (tags::ROWS, scan.grid.shape[1] as u16),
        (tags::BITS_ALLOCATED, 1),
        (tags::BITS_STORED, 1),
        (tags::HIGH_BIT, 0),
        (tags::PIXEL_REPRESENTATION, 0),
    ];
    let rest = [
        value(tags::IMAGE_TYPE, "DERIVED\\PRIMARY"),
        value(tags::PHOTOMETRIC_INTERPRETATION, "MONOCHROME2"),
        value(tags::NUMBER_OF_FRAMES, frames.to_string()),
        value(tags::LOSSY_IMAGE_COMPRESSION, "00"),
        value(tags::SEGMENTATION_TYPE, "BINARY"),
        value(tags::SEGMENTS_OVERLAP, if overlapping { "YES" } else { "NO" }),
        one(tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE, [orientation, one(tags::PIXEL_MEASURES_SEQUENCE, measures)]),
    ];
    counts.into_iter().map(|(tag, count)| value(tag, count)).chain(rest).collect()
}

fn dimensions(uid: &str) -> Item {
    let organisation = || value(tags::DIMENSION_ORGANIZATION_UID, uid);
    let index = |(tag, group): (Tag, Tag)| {
        vec![organisation(), value(tags::DIMENSION_INDEX_POINTER, tag), value(tags::FUNCTIONAL_GROUP_POINTER, group)]
    };
    let indices = [
        (tags::REFERENCED_SEGMENT_NUMBER, tags::SEGMENT_IDENTIFICATION_SEQUENCE),
        (tags::IMAGE_POSITION_PATIENT, tags::PLANE_POSITION_SEQUENCE),
    ];
    vec![
        one(tags::DIMENSION_ORGANIZATION_SEQUENCE, [organisation()]),
        sequence(tags::DIMENSION_INDEX_SEQUENCE, indices.map(index)),
    ]
}

fn frame_groups(scan: &Volume, slice: &SourceSlice, indices: [usize; 2]) -> Item {
    let position = (LPS * scan.grid.to_world).transform_point3(DVec3::Z * slice.place);
    let mut source = reference(slice);
    source.extend(slice.frame.map(|frame| value(tags::REFERENCED_FRAME_NUMBER, frame.to_string())));
    source.push(value(tags::SPATIAL_LOCATIONS_PRESERVED, "YES"));
    source.push(code(
        tags::PURPOSE_OF_REFERENCE_CODE_SEQUENCE,
        ["121322", "DCM", "Source image for image processing operation"],
    ));
    let derivation = [
        one(tags::SOURCE_IMAGE_SEQUENCE, source),
        code(tags::DERIVATION_CODE_SEQUENCE, ["113076", "DCM", "Segmentation"]),
    ];
    vec![
        one(tags::DERIVATION_IMAGE_SEQUENCE, derivation),
        one(tags::FRAME_CONTENT_SEQUENCE, [value(tags::DIMENSION_INDEX_VALUES, indices.map(|index| index as u32))]),
        one(tags::PLANE_POSITION_SEQUENCE, [decimals(tags::IMAGE_POSITION_PATIENT, &position.to_array())]),
        one(tags::SEGMENT_IDENTIFICATION_SEQUENCE, [value(tags::REFERENCED_SEGMENT_NUMBER, indices[0] as u16)]),
    ]
}

fn segment(number: u16, label: &LabelInfo) -> Item {
    // Protovox knows no anatomy, so every segment has the most general code.
    const TISSUE: [&str; 3] = ["85756007", "SCT", "Tissue"];
    // A backslash would part the name into two values.
    let name = label.name.replace('\\', "/").replace(char::is_control, " ");
    vec![
        value(tags::SEGMENT_NUMBER, number),
        value(tags::SEGMENT_LABEL, &name[..name.floor_char_boundary(64)]),
        value(tags::SEGMENT_DESCRIPTION, format!("{VALUE_NOTE}{}", label.value)),
        value(tags::SEGMENT_ALGORITHM_TYPE, "SEMIAUTOMATIC"),
        value(tags::SEGMENT_ALGORITHM_NAME, "Protovox"),
        value(tags::RECOMMENDED_DISPLAY_CIE_LAB_VALUE, lab_of_rgb(label.colour)),
        code(tags::SEGMENTED_PROPERTY_CATEGORY_CODE_SEQUENCE, TISSUE),
        code(tags::SEGMENTED_PROPERTY_TYPE_CODE_SEQUENCE, TISSUE),
    ]
}
