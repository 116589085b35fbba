//! NIfTI-1 and NIfTI-2, as one file or as a header with an `.img`, plain or gzipped.

mod header;

use std::io::{self, Read, Write};

use flate2::bufread::MultiGzDecoder;

pub use self::header::starts_header;
use self::header::{Header, describe};
use super::catalogue::Neighbours;
use super::file::{first_bytes, text};
use super::raster::{Channels, Encoding, Raster, Storage};
use super::{File, Planes, ReadError, checked_shape};
use crate::volume::{Names, Naming, Volume, Voxels};

/// NIfTI's code for each voxel type, and its number of colour channels.
const TYPES: [(i16, Voxels, u64); 12] = [
    (2, Voxels::U8(Vec::new()), 1),
    (4, Voxels::I16(Vec::new()), 1),
    (8, Voxels::I32(Vec::new()), 1),
    (16, Voxels::F32(Vec::new()), 1),
    (64, Voxels::F64(Vec::new()), 1),
    (128, Voxels::U8(Vec::new()), 3),
    (256, Voxels::I8(Vec::new()), 1),
    (512, Voxels::U16(Vec::new()), 1),
    (768, Voxels::U32(Vec::new()), 1),
    (1024, Voxels::I64(Vec::new()), 1),
    (1280, Voxels::U64(Vec::new()), 1),
    (2304, Voxels::U8(Vec::new()), 4),
];
const MOST_EXTENSION_BYTES: u64 = 1 << 20;

pub fn open(file: &File, gzipped: bool, neighbours: &Neighbours) -> Result<Raster, ReadError> {
    let (header, extensions) = file.read(|source| {
        let mut source: Box<dyn Read> = if gzipped { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) };
        let header = Header::read(&mut source)?;
        let extensions = first_bytes(&mut source, header.start.saturating_sub(header.size).min(MOST_EXTENSION_BYTES))?;
        Ok((header, extensions))
    })?;
    let known = TYPES.into_iter().find(|(code, ..)| *code == header.datatype);
    let unknown = || ReadError::Unsupported(format!("complex or other unusual voxels (data type {})", header.datatype));
    let (_, voxels, colours) = known.ok_or_else(unknown)?;
    let grid = header.grid(checked_shape(header.shape, voxels.bytes_per_voxel())?);

    let (data, gzipped) = if header.single_file { (file.clone(), gzipped) } else { image_file(file, neighbours)? };
    let encoding = if gzipped { Encoding::Gzip } else { Encoding::Raw };
    let Header { slope, intercept, big_endian, inverted, geometry, .. } = header;
    let storage = Storage { files: vec![data], encoding, big_endian, start: 0, lines: 0, gap: Some(header.start) };
    let oriented = geometry.qform_code > 0 || geometry.sform_code > 0;
    let unread =
        Volume { slope, intercept, header: Some(geometry), oriented, inverted, ..Volume::unread(grid, voxels) };
    let channels = Channels { count: colours, stride: 1, colour: colours > 1 };
    Ok(Raster { names: caret_names(&text(&extensions)), ..Raster::new(unread, channels, header.frames, storage)? })
}

/// The file with a header's voxels, and whether it is gzipped.
fn image_file(header: &File, neighbours: &Neighbours) -> Result<(File, bool), ReadError> {
    let name = format!("{}.img", super::stem(header.name()));
    let plain = neighbours.find(header, &name).map(|file| (file, false));
    plain.or_else(|missing| neighbours.find(header, &format!("{name}.gz")).map(|file| (file, true)).or(Err(missing)))
}

/// The label table that Caret, Connectome Workbench and TotalSegmentator keep in an extension.
fn caret_names(extensions: &str) -> Names {
    let label = |element: &str| {
        let (attributes, rest) = element.split_once('>')?;
        let attribute = |key: &str| attributes.split_once(&format!("{key}=\""))?.1.split('"').next();
        let channel = |key| Some((attribute(key)?.parse::<f32>().ok()? * 255.0).round() as u8);
        let name = rest.split_once("</Label>")?.0.trim_start_matches("<![CDATA[").trim_end_matches("]]>").into();
        let colour = || Some([channel("Red")?, channel("Green")?, channel("Blue")?]);
        Some((attribute("Key")?.parse().ok()?, Naming { name, colour: colour() }))
    };
    extensions.split("<Label ").skip(1).filter_map(label).collect()
}

/// Writes NIfTI-1 with the scan's own header geometry, and no text from its file.
pub fn write(planes: &Planes, sink: &mut dyn Write) -> io::Result<()> {
    let same = |(_, voxels, colours): &(i16, Voxels, u64)| *voxels == planes.kind && *colours == planes.channels as u64;
    let header = Header {
        shape: planes.scan.grid.shape.map(|side| side as u64),
        datatype: TYPES.into_iter().find(same).expect("every voxel type has a code").0,
        slope: planes.slope,
        intercept: planes.intercept,
        inverted: planes.inverted,
        geometry: planes.scan.header.clone().unwrap_or_else(|| describe(&planes.scan.grid)),
        ..Header::default()
    };
    sink.write_all(&header.to_bytes(planes.kind.bytes_per_voxel() * planes.channels))?;
    planes.write(sink)
}
