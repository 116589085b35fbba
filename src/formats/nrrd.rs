//! NRRD, with 3D Slicer's fields for segmentations.

use std::collections::BTreeSet;
use std::io::{self, Write};

use glam::{DAffine3, DVec3};

use super::catalogue::Neighbours;
use super::planes::gzipped;
use super::raster::{Channels, Encoding, Raster, Storage, StoredSegment};
use super::text_header::{Fields, completed, data_files, joined, numbers, read_lines, vector};
use super::{File, LPS, Planes, ReadError, checked_shape};
use crate::volume::{Grid, LabelInfo, MOST_LABELS, Naming, Segments, Volume, Voxels};

/// The names of each type, the first of which is the one that is written.
const TYPES: [(&str, Voxels); 10] = [
    ("uint8|uchar|unsigned char|uint8_t", Voxels::U8(Vec::new())),
    ("int8|signed char|int8_t", Voxels::I8(Vec::new())),
    ("uint16|ushort|unsigned short|unsigned short int|uint16_t", Voxels::U16(Vec::new())),
    ("int16|short|short int|signed short|signed short int|int16_t", Voxels::I16(Vec::new())),
    ("uint32|uint|unsigned int|uint32_t", Voxels::U32(Vec::new())),
    ("int32|int|signed int|int32_t", Voxels::I32(Vec::new())),
    ("uint64|ulonglong|unsigned long long|unsigned long long int|uint64_t", Voxels::U64(Vec::new())),
    ("int64|longlong|long long|long long int|signed long long|signed long long int|int64_t", Voxels::I64(Vec::new())),
    ("float", Voxels::F32(Vec::new())),
    ("double", Voxels::F64(Vec::new())),
];
/// Slicer numbers segments by their place. It keeps their tags, so this one brings a label's own value back.
const VALUE_TAG: &str = "Protovox.Value:";

pub fn open(file: &File, neighbours: &Neighbours) -> Result<Raster, ReadError> {
    let (lines, length) = read_lines(file, str::is_empty)?;
    let (mut fields, mut notes, mut following) = (Fields::default(), Fields::default(), &lines[..0]);
    for (number, line) in lines.iter().enumerate().filter(|(_, line)| !line.starts_with('#')) {
        let Some((name, value)) = line.split_once(':') else { continue };
        match value.strip_prefix('=') {
            Some(value) => notes.insert(name, value),
            None => fields.insert(name, value),
        }
        if following.is_empty() && fields.get("data file").is_some() {
            following = &lines[number + 1..];
        }
    }
    let (unread, channels, volumes) = arrange(&fields, voxel_type(&fields)?)?;
    let storage = storage(&fields, file, length, following, neighbours)?;
    let mut raster = Raster::new(unread, channels, volumes, storage)?;
    read_segments(&notes, &mut raster)?;
    Ok(raster)
}

fn voxel_type(fields: &Fields) -> Result<Voxels, ReadError> {
    let kind = fields.required("type")?.to_lowercase();
    let known = TYPES.into_iter().find(|(names, _)| names.split('|').any(|name| name == kind));
    Ok(known.ok_or_else(|| ReadError::Unsupported(format!("voxels of the type `{kind}`")))?.1)
}

fn storage(
    fields: &Fields,
    file: &File,
    length: u64,
    following: &[String],
    neighbours: &Neighbours,
) -> Result<Storage, ReadError> {
    let encoding = match &*fields.required("encoding")?.to_lowercase() {
        "raw" => Encoding::Raw,
        "gz" | "gzip" => Encoding::Gzip,
        "bz2" | "bzip2" => Encoding::Bzip2,
        "txt" | "text" | "ascii" => Encoding::Text,
        "hex" => Encoding::Hex,
        other => return Err(ReadError::Unsupported(format!("data in the encoding `{other}`"))),
    };
    let (files, start) = match fields.get("data file") {
        Some(field) => (data_files(field, following, file, neighbours)?, 0),
        None => (vec![file.clone()], length),
    };
    let gap = u64::try_from(fields.numbers::<i64>("byte skip")?.first().copied().unwrap_or(0)).ok();
    // Counting back from the end needs the decoded length, which gzip keeps in its last four bytes.
    let gap = match (gap, encoding, &files[..]) {
        (None, Encoding::Gzip, [only]) => Some(gzip_gap(fields, only)?),
        _ => gap,
    };
    let lines = fields.numbers("line skip")?.first().copied().unwrap_or(0);
    if gap.is_none() && encoding != Encoding::Raw {
        return Err(ReadError::header("`byte skip: -1` needs raw data"));
    }
    let big_endian = fields.get("endian").is_some_and(|order| order.eq_ignore_ascii_case("big"));
    Ok(Storage { files, encoding, big_endian, start, lines: if gap.is_some() { lines } else { 0 }, gap })
}

fn gzip_gap(fields: &Fields, file: &File) -> Result<u64, ReadError> {
    let mut length = [0; 4];
    file.read(|source| {
        super::file::skip(source, file.size.saturating_sub(4)).and(Ok(source.read_exact(&mut length)?))
    })?;
    let width = voxel_type(fields)?.bytes_per_voxel() as u64;
    let size = fields.numbers("sizes")?.into_iter().fold(width, u64::saturating_mul);
    u64::from(u32::from_le_bytes(length)).checked_sub(size).ok_or(ReadError::Truncated)
}

/// Each axis's step in the file's own space, or `None` if it is not spatial.
fn axis_steps(fields: &Fields, rank: usize) -> Result<Vec<Option<DVec3>>, ReadError> {
    let kinds = fields.get("kinds").unwrap_or_default().to_lowercase();
    let spatial =
        |axis: usize| matches!(kinds.split_whitespace().nth(axis), None | Some("domain" | "space" | "???" | "none"));
    let Some(directions) = fields.get("space directions") else {
        let (spacings, mut axes) = (fields.numbers::<f64>("spacings")?, DVec3::AXES.into_iter());
        let spacing = |axis: usize| spacings.get(axis).copied().filter(|step| step.is_normal()).unwrap_or(1.0);
        return Ok((0..rank).map(|axis| Some(spatial(axis).then(|| axes.next())?? * spacing(axis))).collect());
    };
    let step = |part: &str| {
        // Some writers put `(nan,nan,nan)` for `none`, and a time axis has no step in space.
        Ok(Some(vector(&numbers(part, "space directions")?)).filter(|step| step.is_finite() && *step != DVec3::ZERO))
    };
    let steps =
        directions.replace("none", "()").split_inclusive(')').map(step).collect::<Result<Vec<_>, ReadError>>()?;
    if steps.len() == rank { Ok(steps) } else { Err(ReadError::header("`space directions` does not match `sizes`")) }
}

/// The volume's geometry, the axis that lies within it, and the number of volumes.
fn arrange(fields: &Fields, voxels: Voxels) -> Result<(Volume, Channels, u64), ReadError> {
    let sizes: Vec<u64> = numbers(fields.required("sizes")?, "sizes")?;
    if fields.numbers::<usize>("dimension")? != [sizes.len()] || sizes.len() > 16 {
        return Err(ReadError::header("`dimension` does not match `sizes`"));
    }
    let steps = axis_steps(fields, sizes.len())?;
    let spatial: Vec<usize> = (0..sizes.len()).filter(|&axis| steps[axis].is_some()).take(3).collect();
    let kinds = fields.get("kinds").unwrap_or_default().to_lowercase();
    let (mut channels, mut volumes) = (Channels::NONE, 1_u64);
    for axis in (0..sizes.len()).filter(|axis| !spatial.contains(axis) && sizes[*axis] != 1) {
        let kind = kinds.split_whitespace().nth(axis).unwrap_or_default();
        let named_colour = kind.ends_with("-color") || (kind == "vector" && axis == 0);
        let colour = named_colour && matches!((sizes[axis], &voxels), (3 | 4, Voxels::U8(_)));
        match (colour || spatial.last() > Some(&axis), channels.count * volumes) {
            (false, _) => volumes = volumes.saturating_mul(sizes[axis]).min(1 << 31),
            (true, 1) => {
                let stride = sizes[..axis].iter().copied().fold(1, u64::saturating_mul);
                channels = Channels { count: sizes[axis].min(1 << 31), stride, colour };
            }
            (true, _) => return Err(ReadError::Unsupported("several axes that are not spatial".into())),
        }
    }

    let space = fields.get("space").unwrap_or_default().to_lowercase();
    let named = |long: &str, short: &str| space.starts_with(long) || space.starts_with(short);
    let (to_ras, oriented) = match () {
        () if named("right-anterior-superior", "ras") => (DAffine3::IDENTITY, true),
        () if named("left-anterior-superior", "las") => (DAffine3::from_scale(DVec3::new(-1.0, 1.0, 1.0)), true),
        // ITK, and with it Slicer, takes any other space as LPS.
        () => (LPS, named("left-posterior-superior", "lps")),
    };
    let millimetres = match fields.get("space units").and_then(|units| units.split('"').nth(1)) {
        Some("m") => 1000.0,
        Some("cm") => 10.0,
        Some("um" | "µm" | "micron" | "microns") => 0.001,
        _ => 1.0,
    };
    let origin = Some(vector(&fields.numbers("space origin")?)).filter(|origin| origin.is_finite());
    let own = completed(&spatial.iter().flat_map(|&axis| steps[axis]).collect::<Vec<_>>(), origin.unwrap_or_default());
    let shape = [0, 1, 2].map(|axis| spatial.get(axis).map_or(1, |&axis| sizes[axis]));
    let shape = checked_shape(shape, voxels.bytes_per_voxel())?;
    let grid = Grid { shape, to_world: DAffine3::from_scale(DVec3::splat(millimetres)) * to_ras * own };
    Ok((Volume { oriented, ..Volume::unread(grid, voxels) }, channels, volumes))
}

fn read_segments(notes: &Fields, raster: &mut Raster) -> Result<(), ReadError> {
    let field = |number: usize, name: &str| notes.get(&format!("Segment{number}_{name}"));
    let count = (0..).take_while(|&number| field(number, "ID").or(field(number, "Name")).is_some()).count();
    if count > MOST_LABELS {
        return Err(crate::volume::LabelError::TooMany(count).into());
    }
    let own_value = |number| field(number, "Tags")?.split_once(VALUE_TAG)?.1.split('|').next()?.parse::<u16>().ok();
    let own: Vec<u16> = (0..count).filter_map(own_value).filter(|&value| value != 0).collect();
    raster.counted = count > 0 && BTreeSet::from_iter(&own).len() < count;
    for number in 0..count {
        let label = own_value(number).filter(|_| !raster.counted).unwrap_or(number as u16 + 1);
        // Before Slicer 4.11 every segment had a layer of its own, and neither field.
        let layer = field(number, "Layer").map_or(Ok((number as u64).min(raster.frames() - 1)), str::parse).ok();
        let stored = field(number, "LabelValue").map_or(Ok(1), str::parse).ok();
        let Some((layer, stored)) = layer.filter(|&layer| layer < raster.frames()).zip(stored) else {
            return Err(ReadError::header(format!("segment {number} has no valid layer and value")));
        };
        let colour = numbers::<f32>(field(number, "Color").unwrap_or_default(), "Color").unwrap_or_default();
        let colour = colour.first_chunk().map(|colour| colour.map(|share| (255.0 * share).round() as u8));
        let name = field(number, "Name").unwrap_or_default().split("\\\\").map(|part| part.replace("\\n", " "));
        raster.names.insert(label, Naming { name: name.collect::<Vec<_>>().join("\\"), colour });
        raster.segments.push(StoredSegment { layer, stored, label });
    }
    Ok(())
}

pub fn write(planes: &Planes, sink: &mut dyn Write) -> io::Result<()> {
    write_with(planes, "RGB-color", "", sink)
}

/// A Slicer segmentation, with as many layers as its overlaps need.
pub fn write_segments(
    scan: &Volume,
    segments: &Segments,
    labels: &[LabelInfo],
    sink: &mut dyn Write,
) -> io::Result<()> {
    let (layers, mut notes) = (segments.layers(), String::new());
    for (number, LabelInfo { value, name, colour, .. }) in labels.iter().enumerate() {
        let (start, shape) = segments.bounds(*value).voxels_within(segments.grid.shape);
        let extent = (0..3).flat_map(|axis| [start[axis] as f64, (start[axis] + shape[axis] - 1) as f64]);
        let fields = [
            ("ID", format!("Segment_{value}")),
            ("Name", name.replace('\\', "\\\\").replace(char::is_control, " ")),
            ("NameAutoGenerated", "0".into()),
            ("Color", joined(colour.map(|channel| (f64::from(channel) / 255.0 * 1e6).round() / 1e6), " ")),
            ("ColorAutoGenerated", "0".into()),
            ("LabelValue", value.to_string()),
            ("Layer", layers.iter().position(|layer| layer.contains(value)).unwrap_or(0).to_string()),
            ("Extent", joined(extent, " ")),
            ("Tags", format!("{VALUE_TAG}{value}|")),
        ];
        notes.extend(fields.map(|(field, text)| format!("Segment{number}_{field}:={text}\n")));
    }
    notes += "Segmentation_ContainedRepresentationNames:=Binary labelmap|\n\
        Segmentation_MasterRepresentation:=Binary labelmap\n\
        Segmentation_ReferenceImageExtentOffset:=0 0 0\n";
    write_with(&Planes::layers(scan, segments, layers), "list", &notes, sink)
}

fn write_with(planes: &Planes, channel_kind: &str, notes: &str, sink: &mut dyn Write) -> io::Result<()> {
    let (planes, grid) = (planes.unscaled(), planes.scan.grid);
    let [x, y, z, origin] = (LPS * grid.to_world).to_cols_array_2d().map(|column| joined(column, ","));
    let (names, _) = TYPES.into_iter().find(|(_, kind)| *kind == planes.kind).expect("every voxel type has a name");
    let (kind, sizes) = (names.split('|').next().unwrap_or(names), joined(grid.shape.map(|side| side as f64), " "));
    let (rank, size, direction, channels) = match planes.channels {
        1 => (3, String::new(), "", String::new()),
        count => (4, format!("{count} "), "none ", format!("{channel_kind} ")),
    };
    write!(
        sink,
        "NRRD0004\ntype: {kind}\ndimension: {rank}\nspace: left-posterior-superior\nsizes: {size}{sizes}\n\
         space directions: {direction}({x}) ({y}) ({z})\nkinds: {channels}domain domain domain\n\
         endian: little\nencoding: gzip\nspace origin: ({origin})\n{notes}\n"
    )?;
    gzipped(sink, |sink| planes.write(sink))
}
