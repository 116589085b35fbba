//! Single-file NIfTI, plain or gzipped.

use std::io::{self, Read, Write};

use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;

use super::nifti_header::{Header, describe};
use super::{MOST_BYTES, MOST_VOXELS, ReadError};
use crate::volume::{Volume, Voxels, with_voxels};

/// NIfTI's code for each voxel type.
const TYPES: [(i16, Voxels); 10] = [
    (2, Voxels::U8(Vec::new())),
    (4, Voxels::I16(Vec::new())),
    (8, Voxels::I32(Vec::new())),
    (16, Voxels::F32(Vec::new())),
    (64, Voxels::F64(Vec::new())),
    (256, Voxels::I8(Vec::new())),
    (512, Voxels::U16(Vec::new())),
    (768, Voxels::U32(Vec::new())),
    (1024, Voxels::I64(Vec::new())),
    (1280, Voxels::U64(Vec::new())),
];
/// Deflate cannot shrink anything further than this.
const BEST_COMPRESSION: u64 = 1032;
const CHUNK: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compression {
    None,
    Gzip,
}

/// Reads a `.nii` or `.nii.gz` file. A file of several volumes needs a `frame`, counted from 0.
pub fn read_nifti(bytes: &[u8], frame: Option<u64>) -> Result<Volume, ReadError> {
    match bytes {
        [] => Err(ReadError::Empty),
        [0x1f, 0x8b, ..] => read(&mut MultiGzDecoder::new(bytes), bytes.len() as u64 * BEST_COMPRESSION, frame),
        _ => read(&mut &*bytes, bytes.len() as u64, frame),
    }
}

fn read(source: &mut impl Read, most_bytes: u64, frame: Option<u64>) -> Result<Volume, ReadError> {
    let header = Header::read(source)?;
    let known = TYPES.into_iter().find(|(code, _)| *code == header.datatype);
    let (_, mut voxels) = known.ok_or(ReadError::VoxelType(header.datatype))?;
    let count = header.shape.into_iter().fold(1, u64::saturating_mul);
    let size = count.saturating_mul(voxels.bytes_per_voxel() as u64);
    if count > MOST_VOXELS || size > MOST_BYTES || header.shape.iter().any(|&side| side > i16::MAX as u64) {
        return Err(ReadError::TooLarge(header.shape.map(|side| side.to_string()).join(" x ")));
    }
    let frame = match (frame, header.frames) {
        (None, 1) => 0,
        (None, frames) => return Err(ReadError::SeveralFrames(frames)),
        (Some(wanted), frames) if wanted >= frames => return Err(ReadError::NoSuchFrame { wanted, frames }),
        (Some(wanted), _) => wanted,
    };
    if size.saturating_mul(header.frames).saturating_add(header.gap) > most_bytes {
        return Err(ReadError::Truncated);
    }
    let grid = header.grid(header.shape.map(|side| side as usize))?;

    io::copy(&mut source.take(header.gap + frame * size), &mut io::sink())?;
    with_voxels!(&mut voxels, data => read_voxels(source, data, count as usize, header.big_endian))?;
    // Reading on to the end makes gzip compare its checksum.
    io::copy(&mut source.take((header.frames - frame - 1) * size + 1), &mut io::sink())?;
    Ok(Volume { grid, voxels, slope: header.slope, intercept: header.intercept, header: Some(header.geometry) })
}

fn read_voxels<T: bytemuck::Pod>(
    source: &mut impl Read,
    data: &mut Vec<T>,
    count: usize,
    big_endian: bool,
) -> Result<(), ReadError> {
    data.try_reserve_exact(count).map_err(|_| ReadError::OutOfMemory)?;
    // In pieces, so that a file which ends early has touched little memory.
    for start in (0..count).step_by(CHUNK) {
        data.resize(count.min(start + CHUNK), T::zeroed());
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut data[start..]);
        source.read_exact(bytes)?;
        if big_endian {
            bytes.chunks_exact_mut(size_of::<T>()).for_each(<[u8]>::reverse);
        }
    }
    Ok(())
}

/// Writes NIfTI-1 with the volume's own type, scaling and header geometry, and no other header text.
pub fn write_nifti(volume: &Volume, compression: Compression, sink: impl Write) -> io::Result<()> {
    compressed(compression, sink, |sink| {
        sink.write_all(&header_bytes(volume, &volume.voxels, volume.slope, volume.intercept))?;
        sink.write_all(with_voxels!(&volume.voxels, data => bytemuck::cast_slice(data)))
    })
}

/// Like [`write_nifti`], with the scaling applied and the values as `float32`.
pub fn write_nifti_as_float(volume: &Volume, compression: Compression, sink: impl Write) -> io::Result<()> {
    compressed(compression, sink, |sink| {
        sink.write_all(&header_bytes(volume, &Voxels::F32(Vec::new()), 1.0, 0.0))?;
        let count = volume.voxels.len();
        (0..count).step_by(CHUNK).try_for_each(|start| {
            let values: Vec<f32> = (start..count.min(start + CHUNK)).map(|at| volume.value(at) as f32).collect();
            sink.write_all(bytemuck::cast_slice(&values))
        })
    })
}

fn header_bytes(volume: &Volume, kind: &Voxels, slope: f64, intercept: f64) -> [u8; 352] {
    let same_type = TYPES.into_iter().find(|(_, voxels)| voxels.type_name() == kind.type_name());
    let header = Header {
        shape: volume.grid.shape.map(|side| side as u64),
        frames: 1,
        datatype: same_type.expect("every voxel type has a code").0,
        big_endian: false,
        gap: 4,
        slope,
        intercept,
        geometry: volume.header.clone().unwrap_or_else(|| describe(&volume.grid)),
    };
    header.to_bytes(kind.bytes_per_voxel())
}

fn compressed(
    compression: Compression,
    mut sink: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    match compression {
        Compression::None => write(&mut sink),
        Compression::Gzip => {
            let mut encoder = GzEncoder::new(sink, flate2::Compression::new(2));
            write(&mut encoder)?;
            encoder.finish().map(drop)
        }
    }
}
