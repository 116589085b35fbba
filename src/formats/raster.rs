//! Voxels that follow a header in one or more files, as NIfTI, NRRD and MetaImage all store them.

use std::io::{BufRead, BufReader, Read};

use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use super::file::skip;
use super::{File, MOST_BYTES, ReadError};
use crate::volume::{Names, Volume, Voxels, with_voxels};

const CHUNK: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Raw,
    Gzip,
    Zlib,
    Bzip2,
    Text,
    Hex,
}

#[derive(Clone)]
pub struct Storage {
    /// Each holds an equal share of the values.
    pub files: Vec<File>,
    pub encoding: Encoding,
    pub big_endian: bool,
    /// Bytes, and then lines, before the encoded data.
    pub start: u64,
    pub lines: u64,
    /// Decoded bytes before the first value. `None` if the values are the last bytes of a raw file.
    pub gap: Option<u64>,
}

/// An axis that is not spatial, and is stored before or between those that are.
#[derive(Clone, Copy)]
pub struct Channels {
    pub count: u64,
    /// The values that follow each other before the next channel's.
    pub stride: u64,
    /// Whether the first three are red, green and blue. Otherwise each is a frame.
    pub colour: bool,
}

impl Channels {
    pub const NONE: Self = Self { count: 1, stride: 1, colour: false };
}

/// A segment of a `.seg.nrrd` file: the frame that holds it, its value there, and the label that it becomes.
#[derive(Clone, Copy)]
pub struct StoredSegment {
    pub layer: u64,
    pub stored: u16,
    pub label: u16,
}

#[derive(Clone)]
pub struct Raster {
    /// All of the volume but its voxels.
    pub unread: Volume,
    pub channels: Channels,
    /// Along the axes that come after the spatial ones.
    pub volumes: u64,
    pub storage: Storage,
    pub names: Names,
    pub segments: Vec<StoredSegment>,
    /// Whether the segments' labels only count them.
    pub counted: bool,
}

impl Raster {
    /// Refuses what its files cannot hold, before anything is read.
    pub fn new(unread: Volume, channels: Channels, volumes: u64, storage: Storage) -> Result<Self, ReadError> {
        if !unread.grid.is_sound() {
            return Err(ReadError::header("its voxel-to-world matrix does not span three dimensions"));
        }
        let width = unread.voxels.bytes_per_voxel() as u64;
        let block = (unread.grid.voxel_count() as u64).saturating_mul(channels.count);
        let (values, files) = (block.saturating_mul(volumes), storage.files.len() as u64);
        let (limit, bytes) = (if channels.colour { MOST_BYTES } else { 4 * MOST_BYTES }, block.saturating_mul(width));
        if bytes > limit || values.saturating_mul(width) > 50 * MOST_BYTES {
            return Err(ReadError::TooLarge(format!("{values} values")));
        }
        if values == 0 || files == 0 || !values.is_multiple_of(files) {
            return Err(ReadError::header("its dimensions do not fit its data files"));
        }
        // The most that a byte of each encoding can stand for.
        let expansion = match storage.encoding {
            Encoding::Raw | Encoding::Hex => 1,
            Encoding::Text => width,
            Encoding::Gzip | Encoding::Zlib => 1032,
            Encoding::Bzip2 => 2_000_000,
        };
        let needed = (values / files * width).saturating_add(storage.gap.unwrap_or(0));
        if storage.gap.is_some_and(|gap| gap > MOST_BYTES)
            || storage
                .files
                .iter()
                .any(|file| file.size.saturating_sub(storage.start).saturating_mul(expansion) < needed)
        {
            return Err(ReadError::Truncated);
        }
        Ok(Self { unread, channels, volumes, storage, names: Names::new(), segments: Vec::new(), counted: false })
    }

    pub fn frames(&self) -> u64 {
        self.volumes * if self.channels.colour { 1 } else { self.channels.count }
    }

    /// Some slices of one frame.
    pub fn load(&self, frame: u64, slices: std::ops::Range<usize>) -> Result<Volume, ReadError> {
        let ([nx, ny, nz], width) = (self.unread.grid.shape, self.unread.voxels.bytes_per_voxel());
        let grid = self.unread.grid.cropped([0, 0, slices.start], [nx, ny, slices.len()]);
        let channel = |number: u64| {
            let (mut voxels, mut before) = (self.unread.voxels.clone(), slices.start * nx * ny * width);
            with_voxels!(&mut voxels, data => data.try_reserve_exact(grid.voxel_count()))
                .or(Err(ReadError::OutOfMemory))?;
            self.visit(number, &mut |bytes| {
                let wanted = &bytes[before.min(bytes.len())..];
                before = before.saturating_sub(bytes.len());
                voxels.extend_from_bytes(&wanted[..wanted.len().min((grid.voxel_count() - voxels.len()) * width)]);
                slices.end == nz || voxels.len() < grid.voxel_count()
            })?;
            Ok::<_, ReadError>(voxels)
        };
        let mut volume = Volume { grid, ..self.unread.clone() };
        if self.channels.colour {
            let [r, g, b] = [0, 1, 2].map(|colour| channel(frame * self.channels.count + colour));
            let (r, g, b) = (r?, g?, b?);
            volume.set_colours((0..r.len()).map(|at| [&r, &g, &b].map(|one| one.bytes()[at])).collect());
        } else {
            volume.voxels = channel(frame)?;
        }
        Ok(volume)
    }

    /// Whether the first voxels that are not zero are whole numbers that mostly equal their neighbours.
    pub fn resembles_labels(&self) -> bool {
        let (mut pairs, mut changes, mut last, mut whole, mut values) = (0, 0, 0, true, self.unread.voxels.clone());
        let read = self.visit(0, &mut |bytes| {
            if bytes.iter().fold(0, |any, byte| any | byte) == 0 && self.unread.intercept == 0.0 {
                return true;
            }
            values = values.emptied();
            values.extend_from_bytes(bytes);
            for label in (0..values.len()).map(|at| self.unread.label_of(values.stored(at))) {
                whole &= label.is_ok();
                let label = label.unwrap_or(0);
                pairs += u32::from(label != 0 && last != 0);
                changes += u32::from(label != 0 && last != 0 && label != last);
                last = label;
            }
            whole && pairs < 100_000
        });
        read.is_ok() && !self.channels.colour && whole && changes * 10 <= pairs * 3
    }

    /// Hands over the little-endian bytes of one channel of one volume, until `take` returns false.
    fn visit(&self, number: u64, take: &mut dyn FnMut(&[u8]) -> bool) -> Result<(), ReadError> {
        let (Channels { count, stride, .. }, width) = (self.channels, self.unread.voxels.bytes_per_voxel() as u64);
        let block = self.unread.grid.voxel_count() as u64 * count;
        let (wanted, share) = (number / count * block, block * self.volumes / self.storage.files.len() as u64);
        let (mut chunk, mut picked) = (Vec::new(), Vec::new());
        for (file, first) in self.storage.files.iter().zip((0..).map(|number| number * share)) {
            let (start, end) = (wanted.max(first), (wanted + block).min(first + share));
            let stopped = start < end
                && self.storage.decoded(file, share * width, |source| {
                    let mut values = Values { source, storage: &self.storage, kind: &self.unread.voxels };
                    values.skip(start - first)?;
                    for at in (start..end).step_by(CHUNK as usize) {
                        values.read(CHUNK.min(end - at), &mut chunk)?;
                        if count > 1 {
                            let own = |&(at, _): &(u64, &[u8])| at / stride % count == number % count;
                            picked.clear();
                            picked.extend(
                                (at..).zip(chunk.chunks(width as usize)).filter(own).flat_map(|(_, value)| value),
                            );
                        }
                        if !take(if count > 1 { &picked } else { &chunk }) {
                            return Ok(true);
                        }
                    }
                    // Reading on to the end makes a decoder compare its checksum.
                    values.skip((first + share - end).min(MOST_BYTES / width))?;
                    values.source.fill_buf()?;
                    Ok(false)
                })?;
            if stopped {
                break;
            }
        }
        Ok(())
    }
}

impl Storage {
    /// A file's data from the first of its `size` bytes of values on.
    fn decoded<T>(
        &self,
        file: &File,
        size: u64,
        work: impl FnOnce(&mut dyn BufRead) -> Result<T, ReadError>,
    ) -> Result<T, ReadError> {
        file.read(|source| {
            skip(source, self.start)?;
            for _ in 0..self.lines.min(file.size) {
                source.skip_until(b'\n')?;
            }
            let mut decoder: Box<dyn Read> = match self.encoding {
                Encoding::Zlib if !source.fill_buf()?.starts_with(&[0x1f, 0x8b]) => Box::new(ZlibDecoder::new(source)),
                Encoding::Gzip | Encoding::Zlib => Box::new(MultiGzDecoder::new(source)),
                Encoding::Bzip2 => Box::new(MultiBzDecoder::new(source)),
                Encoding::Raw | Encoding::Text | Encoding::Hex => Box::new(source),
            };
            skip(&mut decoder, self.gap.unwrap_or(file.size.saturating_sub(self.start + size)))?;
            work(&mut BufReader::new(decoder))
        })
    }
}

struct Values<'a> {
    source: &'a mut dyn BufRead,
    storage: &'a Storage,
    kind: &'a Voxels,
}

impl Values<'_> {
    fn skip(&mut self, count: u64) -> Result<(), ReadError> {
        let mut unused = Vec::new();
        (0..count).step_by(CHUNK as usize).try_for_each(|done| self.read(CHUNK.min(count - done), &mut unused))
    }

    fn read(&mut self, count: u64, bytes: &mut Vec<u8>) -> Result<(), ReadError> {
        let width = self.kind.bytes_per_voxel();
        bytes.resize(count as usize * width, 0);
        match self.storage.encoding {
            Encoding::Text => {
                let mut values = self.kind.emptied();
                for _ in 0..count {
                    let word = self.word(400)?;
                    let number: f64 = word.parse().map_err(|_| ReadError::corrupt(format!("`{word}` is no number")))?;
                    with_voxels!(&mut values, data => data.push(number as _));
                }
                bytes.copy_from_slice(values.bytes());
                return Ok(());
            }
            Encoding::Hex => {
                for byte in bytes.iter_mut() {
                    *byte = u8::from_str_radix(&(self.word(1)? + &self.word(1)?), 16).map_err(ReadError::corrupt)?;
                }
            }
            _ => self.source.read_exact(bytes)?,
        }
        if self.storage.big_endian {
            bytes.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    /// The next letters between white space or commas, up to `most` of them.
    fn word(&mut self, most: usize) -> Result<String, ReadError> {
        let mut word = String::new();
        while let (true, Some(&byte)) = (word.len() < most, self.source.fill_buf()?.first()) {
            self.source.consume(1);
            match byte.is_ascii_whitespace() || byte == b',' {
                true if !word.is_empty() => break,
                true => {}
                false => word.push(byte.into()),
            }
        }
        if word.is_empty() { Err(ReadError::Truncated) } else { Ok(word) }
    }
}
