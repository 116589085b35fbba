//! Pixel data to stored values, one frame at a time.

use std::io::Read;

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use jpeg_decoder::{CodingProcess, ColorTransform};

use super::colour::rgb_of_ybr;
use super::dataset::{DataSet, ITEM, PixelData};
use crate::formats::file::{first_bytes, skip};
use crate::formats::{ReadError, checked_shape};
use crate::volume::Voxels;

const JPEG_2000_START: [u8; 4] = [0xff, 0x4f, 0xff, 0x51];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Plain,
    BigEndian,
    Deflated,
    Rle,
    Jpeg,
    JpegLs,
    Jpeg2000,
    Unsupported(&'static str),
}

impl Syntax {
    pub fn of(uid: &str) -> Self {
        match uid.strip_prefix("1.2.840.10008.1.2").unwrap_or(uid) {
            "" | ".1" => Self::Plain,
            ".2" => Self::BigEndian,
            ".1.99" => Self::Deflated,
            ".5" => Self::Rle,
            ".4.50" | ".4.51" | ".4.57" | ".4.70" => Self::Jpeg,
            ".4.80" | ".4.81" => Self::JpegLs,
            ".4.90" | ".4.91" => Self::Jpeg2000,
            ".4.201" | ".4.202" | ".4.203" => Self::Unsupported("High-Throughput JPEG 2000 (HTJ2K)"),
            ".4.110" | ".4.111" | ".4.112" => Self::Unsupported("JPEG XL"),
            video if video.starts_with(".4.10") => Self::Unsupported("MPEG video"),
            _ => Self::Unsupported("pixels in a rare or private transfer syntax"),
        }
    }
}

/// How a file's frames are stored.
pub struct PixelFormat {
    /// Columns and rows.
    pub size: [usize; 2],
    pub frames: usize,
    pub colour: bool,
    /// No voxels, of the type that frames are given in.
    pub kind: Voxels,
    bits: usize,
    stored_bits: u32,
    signed: bool,
    planar: bool,
    photometric: String,
}

impl PixelFormat {
    pub fn new(header: &DataSet, pixels: Tag) -> Result<Self, ReadError> {
        let whole = |tag, default: f64| header.number(tag).unwrap_or(default) as u64;
        let (bits, signed) = (whole(tags::BITS_ALLOCATED, 0.0) as usize, whole(tags::PIXEL_REPRESENTATION, 0.0) == 1);
        let samples = whole(tags::SAMPLES_PER_PIXEL, 1.0);
        let kind = match (pixels, samples, bits, signed) {
            (tags::FLOAT_PIXEL_DATA, 1, 32, _) => Voxels::F32(Vec::new()),
            (tags::DOUBLE_FLOAT_PIXEL_DATA, 1, 64, _) => Voxels::F64(Vec::new()),
            (_, 1, 1, _) | (_, 1, 8, false) | (_, 3, 8, _) => Voxels::U8(Vec::new()),
            (_, 1, 8, true) => Voxels::I8(Vec::new()),
            (_, 1, 16, false) => Voxels::U16(Vec::new()),
            (_, 1, 16, true) => Voxels::I16(Vec::new()),
            (_, 1, 32, false) => Voxels::U32(Vec::new()),
            (_, 1, 32, true) => Voxels::I32(Vec::new()),
            _ => return Err(ReadError::Unsupported(format!("pixels of {samples} samples of {bits} bits"))),
        };
        let [columns, rows, _] = checked_shape(
            [whole(tags::COLUMNS, 0.0), whole(tags::ROWS, 0.0), 1],
            kind.bytes_per_voxel() * samples as usize,
        )?;
        let frames = whole(tags::NUMBER_OF_FRAMES, 1.0).max(1);
        if frames > crate::formats::MOST_FILES as u64 {
            return Err(ReadError::TooLarge(format!("{frames} frames")));
        }
        let stored = Some(whole(tags::BITS_STORED, 0.0)).filter(|&stored| stored > 1 && pixels == tags::PIXEL_DATA);
        Ok(Self {
            size: [columns, rows],
            frames: frames as usize,
            colour: samples == 3,
            kind,
            bits,
            stored_bits: stored.unwrap_or(64).min(bits as u64) as u32,
            signed,
            planar: whole(tags::PLANAR_CONFIGURATION, 0.0) == 1,
            photometric: header.code(tags::PHOTOMETRIC_INTERPRETATION).into(),
        })
    }

    fn area(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// The bytes of one decoded pixel.
    fn width(&self) -> usize {
        self.kind.bytes_per_voxel() * if self.colour { 3 } else { 1 }
    }

    /// Calls `take` with each frame that is `wanted`, in ascending order: little-endian values, or red, green and blue.
    pub fn decode(
        &self,
        pixels: PixelData,
        wanted: &[usize],
        mut take: impl FnMut(usize, Vec<u8>) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let PixelData { syntax, length, source, words, .. } = pixels;
        let Some(length) = length else {
            let mut fragments = Fragments::new(source, syntax, self.frames)?;
            for frame in 0..wanted.last().map_or(0, |last| last + 1) {
                let data = fragments.next_frame()?;
                if wanted.binary_search(&frame).is_ok() {
                    take(frame, self.decompress(syntax, &data)?)?;
                }
            }
            return Ok(());
        };
        let halved = self.photometric == "YBR_FULL_422";
        let bits = (self.area() * if self.bits == 1 { 1 } else { 8 }) as u64
            * (self.width() - usize::from(halved && self.colour)) as u64;
        if (bits * self.frames as u64).div_ceil(8) > length.into() {
            return Err(ReadError::Truncated);
        }
        let (mut at, mut last) = (0, 0);
        for &frame in wanted {
            // Frames of single bits do not start on a byte, so two of them may share one.
            let (first, end) = (frame as u64 * bits / 8, ((frame as u64 + 1) * bits).div_ceil(8));
            let mut bytes = if first < at { vec![last] } else { Vec::new() };
            skip(source, first.saturating_sub(at))?;
            bytes.extend(first_bytes(source, end - first.max(at))?);
            if bytes.len() as u64 != end - first {
                return Err(ReadError::Truncated);
            }
            (at, last) = (end, bytes[bytes.len() - 1]);
            if syntax == Syntax::BigEndian {
                bytes
                    .chunks_exact_mut(self.kind.bytes_per_voxel().max(1 + usize::from(words)))
                    .for_each(<[u8]>::reverse);
            }
            if self.bits == 1 {
                bytes = unpacked(&bytes, (frame as u64 * bits % 8) as usize, self.area());
            } else if self.colour && halved {
                bytes =
                    bytes.as_chunks().0.iter().flat_map(|&[a, b, blue, red]| [a, blue, red, b, blue, red]).collect();
            } else if self.colour && self.planar {
                bytes = (0..3 * self.area()).map(|at| bytes[at % 3 * self.area() + at / 3]).collect();
            }
            take(frame, self.finished(bytes, self.stored_bits, true)?)?;
        }
        Ok(())
    }

    fn decompress(&self, syntax: Syntax, data: &[u8]) -> Result<Vec<u8>, ReadError> {
        let same_size = |size: [usize; 2]| (size == self.size).then_some(()).ok_or_else(other_size);
        match syntax {
            Syntax::Rle => {
                self.finished(self.run_length_decoded(data).ok_or(ReadError::Truncated)?, self.stored_bits, true)
            }
            Syntax::Jpeg => {
                let mut decoder = jpeg_decoder::Decoder::new(data);
                decoder.read_info().map_err(explain_jpeg)?;
                let info = decoder.info().ok_or_else(other_size)?;
                same_size([info.width.into(), info.height.into()])?;
                let lossless = info.coding_process == CodingProcess::Lossless;
                if !lossless && info.pixel_format.pixel_bytes() == 2 {
                    return Err(ReadError::Unsupported("12-bit lossy JPEG".into()));
                }
                if self.colour && !lossless {
                    decoder.set_color_transform(if self.photometric == "RGB" {
                        ColorTransform::RGB
                    } else {
                        ColorTransform::YCbCr
                    });
                }
                let bytes = decoder.decode().map_err(explain_jpeg)?;
                let step = (bytes.len() / self.area() / if self.colour { 3 } else { 1 }).clamp(1, 2);
                let samples =
                    bytes.chunks_exact(step).map(|one| one.iter().rfold(0, |sum, &byte| sum << 8 | i32::from(byte)));
                self.finished(self.packed(samples), self.stored_bits, lossless)
            }
            Syntax::JpegLs if self.colour => Err(ReadError::Unsupported("colour JPEG-LS".into())),
            Syntax::JpegLs => {
                let (samples, ..) =
                    jpegls::decode(data, self.size[0] as u32, self.size[1] as u32).map_err(ReadError::corrupt)?;
                self.finished(self.packed(samples.into_iter().map(i32::from)), self.stored_bits, false)
            }
            Syntax::Jpeg2000 => {
                // Some files wrap the stream in JP2 boxes.
                let stream =
                    &data[data.windows(4).position(|start| start == JPEG_2000_START).ok_or_else(other_size)?..];
                let field =
                    |at: usize| stream.get(at..)?.first_chunk().map(|&bytes| u32::from_be_bytes(bytes) as usize);
                same_size(
                    [8, 12].map(|at| field(at).zip(field(at + 8)).map_or(0, |(end, start)| end.saturating_sub(start))),
                )?;
                let planes = rust_j2k::decode(stream).map_err(ReadError::corrupt)?.components;
                if planes.is_empty() || planes.iter().any(|plane| plane.samples.len() != self.area()) {
                    return Err(other_size());
                }
                let samples = (0..self.area()).flat_map(|at| planes.iter().map(move |plane| plane.samples[at]));
                // Where the stream and the header differ about the sign, the header is right.
                self.finished(self.packed(samples), planes[0].bit_depth.into(), true)
            }
            Syntax::Unsupported(name) => Err(ReadError::Unsupported(name.into())),
            _ => Err(ReadError::header("its pixels are compressed, and it does not say how")),
        }
    }

    fn packed(&self, samples: impl Iterator<Item = i32>) -> Vec<u8> {
        match self.kind.bytes_per_voxel() {
            1 => samples.map(|sample| sample as u8).collect(),
            2 => samples.flat_map(|sample| (sample as u16).to_le_bytes()).collect(),
            _ => samples.flat_map(i32::to_le_bytes).collect(),
        }
    }

    /// Clears the bits above those that are stored, or fills them with the sign. `ybr` says that colours are as the header says.
    fn finished(&self, mut bytes: Vec<u8>, stored_bits: u32, ybr: bool) -> Result<Vec<u8>, ReadError> {
        if bytes.len() != self.area() * self.width() {
            return Err(other_size());
        }
        let spare = 16_u32.saturating_sub(stored_bits.max(1));
        if self.bits == 16 && spare > 0 {
            for pixel in bytes.as_chunks_mut().0 {
                let raised = u16::from_le_bytes(*pixel) << spare;
                *pixel = if self.signed { (raised as i16 >> spare) as u16 } else { raised >> spare }.to_le_bytes();
            }
        }
        if self.colour && ybr && self.photometric.starts_with("YBR_FULL") {
            bytes.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = rgb_of_ybr(*pixel));
        }
        Ok(bytes)
    }

    /// PackBits, with a segment for each byte of a pixel. dicom-rs's decoder panics on a short segment.
    fn run_length_decoded(&self, data: &[u8]) -> Option<Vec<u8>> {
        let word = |number: usize| Some(u32::from_le_bytes(*data.get(4 * number..)?.first_chunk()?) as usize);
        let (width, mut planes) = (self.width(), Vec::new());
        for segment in 0..width {
            let end = if segment + 1 < word(0)? { word(segment + 2)? } else { data.len() };
            let (mut rest, mut plane) = (data.get(word(segment + 1)?..end)?, Vec::new());
            while let (true, [count, after @ ..]) = (plane.len() < self.area(), rest) {
                rest = after;
                match *count {
                    0..128 => plane.extend(rest.split_off(..rest.len().min(usize::from(*count) + 1))?),
                    128 => {}
                    _ => plane.extend(std::iter::repeat_n(*rest.split_off_first()?, 257 - usize::from(*count))),
                }
            }
            if self.bits == 1 && plane.len() < self.area() && plane.len() * 8 >= self.area() {
                plane = unpacked(&plane, 0, self.area());
            }
            planes.push(Some(plane).filter(|plane| plane.len() >= self.area())?);
        }
        if !self.colour {
            planes.reverse();
        }
        Some((0..self.area()).flat_map(|at| planes.iter().map(move |plane| plane[at])).collect())
    }
}

fn unpacked(bytes: &[u8], first_bit: usize, count: usize) -> Vec<u8> {
    (first_bit..first_bit + count).map(|bit| bytes[bit / 8] >> (bit % 8) & 1).collect()
}

fn other_size() -> ReadError {
    ReadError::corrupt("its compressed pixels do not match its header")
}

fn explain_jpeg(error: jpeg_decoder::Error) -> ReadError {
    match error {
        jpeg_decoder::Error::Unsupported(feature) => {
            ReadError::Unsupported(format!("12-bit lossy or other rare JPEG ({feature:?})"))
        }
        jpeg_decoder::Error::Io(error) => error.into(),
        other => ReadError::corrupt(other),
    }
}

/// Compressed pixel data, in which a frame is one fragment or several.
struct Fragments<'a> {
    source: &'a mut dyn Read,
    syntax: Syntax,
    frames: usize,
    next: Option<Vec<u8>>,
}

impl<'a> Fragments<'a> {
    fn new(source: &'a mut dyn Read, syntax: Syntax, frames: usize) -> Result<Self, ReadError> {
        let mut fragments = Self { source, syntax, frames, next: None };
        // The first item is a table of offsets, which may be empty and so is of no use.
        fragments.fragment()?;
        fragments.next = fragments.fragment()?;
        Ok(fragments)
    }

    fn fragment(&mut self) -> Result<Option<Vec<u8>>, ReadError> {
        let Ok([a, b, c, d, length @ ..]) = <[u8; 8]>::try_from(first_bytes(self.source, 8)?) else { return Ok(None) };
        let length = u64::from(u32::from_le_bytes(length));
        if Tag(u16::from_le_bytes([a, b]), u16::from_le_bytes([c, d])) != ITEM {
            return Ok(None);
        }
        let bytes = first_bytes(self.source, length.min(crate::formats::MOST_BYTES))?;
        if bytes.len() as u64 == length { Ok(Some(bytes)) } else { Err(ReadError::Truncated) }
    }

    fn next_frame(&mut self) -> Result<Vec<u8>, ReadError> {
        let mut frame = self.next.take().ok_or(ReadError::Truncated)?;
        while let Some(fragment) = self.fragment()? {
            let starts = [&[0xff, 0xd8, 0xff][..], &JPEG_2000_START, b"\0\0\0\x0cjP  "]
                .iter()
                .any(|start| fragment.starts_with(start));
            if self.frames > 1 && (starts || self.syntax == Syntax::Rle) {
                self.next = Some(fragment);
                break;
            }
            frame.extend(fragment);
        }
        Ok(frame)
    }
}
