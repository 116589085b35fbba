//! MetaImage, as `.mha` or as `.mhd` with data files.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use glam::DVec3;

use super::catalogue::Neighbours;
use super::raster::{Channels, Encoding, Raster, Storage};
use super::text_header::{Fields, completed, data_files, joined, numbers, read_lines, vector};
use super::{File, LPS, Planes, ReadError, checked_shape};
use crate::volume::{Grid, Volume, Voxels};

const TYPES: [(&str, Voxels); 12] = [
    ("MET_UCHAR", Voxels::U8(Vec::new())),
    ("MET_CHAR", Voxels::I8(Vec::new())),
    ("MET_USHORT", Voxels::U16(Vec::new())),
    ("MET_SHORT", Voxels::I16(Vec::new())),
    ("MET_UINT", Voxels::U32(Vec::new())),
    ("MET_INT", Voxels::I32(Vec::new())),
    ("MET_ULONG", Voxels::U32(Vec::new())),
    ("MET_LONG", Voxels::I32(Vec::new())),
    ("MET_ULONG_LONG", Voxels::U64(Vec::new())),
    ("MET_LONG_LONG", Voxels::I64(Vec::new())),
    ("MET_FLOAT", Voxels::F32(Vec::new())),
    ("MET_DOUBLE", Voxels::F64(Vec::new())),
];

pub fn starts_header(text: &str) -> bool {
    text.lines().filter_map(|line| line.split_once('=')).any(|(name, _)| matches!(name.trim(), "NDims" | "DimSize"))
}

pub fn open(file: &File, neighbours: &Neighbours) -> Result<Raster, ReadError> {
    let is_local = |value: &str| value.trim().eq_ignore_ascii_case("local");
    let names_data = |line: &str| line.starts_with("ElementDataFile");
    let (lines, length) = read_lines(file, |line| names_data(line) && line.rsplit('=').next().is_some_and(is_local))?;
    let (header, following) =
        lines.split_at(lines.iter().position(|line| names_data(line)).map_or(lines.len(), |at| at + 1));
    let mut fields = Fields::default();
    header.iter().filter_map(|line| line.split_once('=')).for_each(|(name, value)| fields.insert(name, value));
    let flag = |name: &str| fields.get(name).map(|value| value.starts_with(['T', 't', '1']));

    let kind = fields.required("ElementType")?.trim_end_matches("_ARRAY");
    let known = TYPES.into_iter().find(|(name, _)| *name == kind);
    let (_, voxels) = known.ok_or_else(|| ReadError::Unsupported(format!("voxels of the type `{kind}`")))?;
    let sizes: Vec<u64> = numbers(fields.required("DimSize")?, "DimSize")?;
    let rank = fields.numbers("NDims")?.first().copied().filter(|rank| (1..=sizes.len().min(10)).contains(rank));
    let sizes = &sizes[..rank.ok_or_else(|| ReadError::header("`NDims` does not match `DimSize`"))?];
    let count = fields.numbers("ElementNumberOfChannels")?.first().copied().unwrap_or(1);
    let channels = Channels { count, stride: 1, colour: matches!((count, &voxels), (3 | 4, Voxels::U8(_))) };

    let data = fields.required("ElementDataFile")?;
    let (files, start) =
        if is_local(data) { (vec![file.clone()], length) } else { (data_files(data, following, file, neighbours)?, 0) };
    let encoding = match (flag("CompressedData"), flag("BinaryData")) {
        (Some(true), _) => Encoding::Zlib,
        (_, Some(false)) => Encoding::Text,
        _ => Encoding::Raw,
    };
    let skipped = fields.numbers::<i64>("HeaderSize")?.first().copied().unwrap_or(0);
    let big_endian = flag("BinaryDataByteOrderMSB").or(flag("ElementByteOrderMSB")).unwrap_or(false);
    let gap = (skipped >= 0 || encoding != Encoding::Raw).then_some(0);
    let storage = Storage { files, encoding, big_endian, start: start.max(skipped.max(0) as u64), lines: 0, gap };
    let volumes = sizes.iter().skip(3).copied().fold(1, u64::saturating_mul);
    Raster::new(geometry(&fields, sizes, voxels)?, channels, volumes, storage)
}

/// `AnatomicalOrientation` is left unread, as ITK leaves it.
fn geometry(fields: &Fields, sizes: &[u64], voxels: Voxels) -> Result<Volume, ReadError> {
    let any = |names: &[&str], count: usize| {
        let Some(name) = names.iter().find(|name| fields.get(name).is_some()) else { return Ok(None) };
        let found = Some(fields.numbers::<f64>(name)?).filter(|found| found.len() >= count);
        found.map(Some).ok_or_else(|| ReadError::header(format!("`{name}` has too few numbers")))
    };
    let (rank, spatial) = (sizes.len(), sizes.len().min(3));
    let spacing = any(&["ElementSpacing", "ElementSize"], spatial)?;
    let matrix = any(&["TransformMatrix", "Orientation", "Rotation"], rank * rank)?;
    let origin = any(&["Offset", "Position", "Origin"], spatial)?.map(|origin| vector(&origin[..spatial]));
    let step = |axis: usize| {
        let direction = matrix.as_ref().map_or(DVec3::AXES[axis], |matrix| vector(&matrix[axis * rank..][..spatial]));
        direction * spacing.as_ref().map_or(1.0, |spacing| spacing[axis])
    };
    let to_world = LPS * completed(&(0..spatial).map(step).collect::<Vec<_>>(), origin.unwrap_or_default());
    let shape = checked_shape([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)), voxels.bytes_per_voxel())?;
    Ok(Volume { oriented: matrix.is_some(), ..Volume::unread(Grid { shape, to_world }, voxels) })
}

pub fn write(planes: &Planes, sink: &mut dyn Write) -> io::Result<()> {
    let (planes, grid) = (planes.unscaled(), Grid { to_world: LPS * planes.scan.grid.to_world, ..planes.scan.grid });
    // The header must give the length of the compressed data.
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
    planes.write(&mut encoder)?;
    let data = encoder.finish()?;
    let (kind, _) = TYPES.into_iter().find(|(_, kind)| *kind == planes.kind).expect("every voxel type has a name");
    write!(
        sink,
        "ObjectType = Image\nNDims = 3\nBinaryData = True\nBinaryDataByteOrderMSB = False\nCompressedData = True\n\
         CompressedDataSize = {}\nTransformMatrix = {}\nOffset = {}\nElementSpacing = {}\nDimSize = {}\n\
         ElementNumberOfChannels = {}\nElementType = {kind}\nElementDataFile = LOCAL\n",
        data.len(),
        joined(grid.directions().to_cols_array(), " "),
        joined(grid.to_world.translation.to_array(), " "),
        joined(grid.spacing().to_array(), " "),
        joined(grid.shape.map(|side| side as f64), " "),
        planes.channels,
    )?;
    sink.write_all(&data)
}
