//! A file's attributes. dicom-rs decodes each element's header; the walk is ours, because its own readers take
//! memory for whatever length a file claims, and nest without limit.

use std::io::Read;

use dicom_core::dictionary::{DataDictionary, DataDictionaryEntry};
use dicom_core::header::DataElementHeader;
use dicom_core::{Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags};
use dicom_encoding::Decode;
use dicom_encoding::decode::explicit_be::ExplicitVRBigEndianDecoder;
use dicom_encoding::decode::{default_reader, file_header_decoder};
use dicom_encoding::text::{SpecificCharacterSet, TextCodec};
use flate2::read::DeflateDecoder;

use super::pixels::Syntax;
use crate::formats::file::{first_bytes, skip};
use crate::formats::{File, ReadError};

pub const ITEM: Tag = Tag(0xfffe, 0xe000);
const DEEPEST: usize = 24;
/// Of everything before the pixels, and how much each element counts besides its value.
const MOST_HEADER_BYTES: u64 = 400_000_000;
const ELEMENT_COST: u64 = 64;

pub fn starts_file(head: &[u8]) -> bool {
    // Without the preamble, a file starts with a short element of the first groups.
    head.get(128..132) == Some(b"DICM")
        || matches!(
            head,
            [2 | 8, 0, 0..=0x60, 0, b'A'..=b'Z', b'A'..=b'Z', ..] | [2 | 8, 0, 0..=0x60, 0, _, 0, 0, 0, ..]
        )
}

enum Value {
    /// Numbers are little-endian.
    Bytes(VR, Vec<u8>),
    Items(Vec<DataSet>),
}

#[derive(Default)]
pub struct DataSet(Vec<(Tag, Value)>);

impl DataSet {
    fn get(&self, tag: Tag) -> Option<&Value> {
        self.0.iter().find(|(own, _)| *own == tag).map(|(_, value)| value)
    }

    pub fn has(&self, tag: Tag) -> bool {
        self.get(tag).is_some()
    }

    pub fn bytes(&self, tag: Tag) -> &[u8] {
        if let Some(Value::Bytes(_, bytes)) = self.get(tag) { bytes } else { &[] }
    }

    pub fn items(&self, tag: Tag) -> &[Self] {
        if let Some(Value::Items(items)) = self.get(tag) { items } else { &[] }
    }

    pub fn item(&self, tag: Tag) -> Option<&Self> {
        self.items(tag).first()
    }

    /// A code or a UID; empty if it is absent.
    pub fn code(&self, tag: Tag) -> &str {
        str::from_utf8(self.bytes(tag)).unwrap_or_default().trim_matches([' ', '\0'])
    }

    /// Free text, in the character set that the file's `root` names.
    pub fn text(&self, tag: Tag, root: &Self) -> String {
        let code = root.code(tags::SPECIFIC_CHARACTER_SET).rsplit('\\').next().unwrap_or_default();
        let text = SpecificCharacterSet::from_code(code).unwrap_or_default().decode(self.bytes(tag));
        text.unwrap_or_default().trim_matches([' ', '\0']).into()
    }

    /// Empty if it is absent, or if any of them is not a finite number.
    pub fn numbers(&self, tag: Tag) -> Vec<f64> {
        fn binary<T: bytemuck::Pod + Into<f64>>(bytes: &[u8]) -> Vec<f64> {
            bytes.chunks_exact(size_of::<T>()).map(|one| bytemuck::pod_read_unaligned::<T>(one).into()).collect()
        }
        let numbers = match self.get(tag) {
            Some(Value::Bytes(VR::US, bytes)) => binary::<u16>(bytes),
            Some(Value::Bytes(VR::SS, bytes)) => binary::<i16>(bytes),
            Some(Value::Bytes(VR::UL, bytes)) => binary::<u32>(bytes),
            Some(Value::Bytes(VR::SL, bytes)) => binary::<i32>(bytes),
            Some(Value::Bytes(VR::FL, bytes)) => binary::<f32>(bytes),
            Some(Value::Bytes(VR::FD, bytes)) => binary::<f64>(bytes),
            _ => self.code(tag).split('\\').map(|word| word.trim().parse().unwrap_or(f64::NAN)).collect(),
        };
        if numbers.iter().all(|number| number.is_finite()) { numbers } else { Vec::new() }
    }

    pub fn number(&self, tag: Tag) -> Option<f64> {
        self.numbers(tag).first().copied()
    }

    /// The tag of a maker's private element.
    pub fn private(&self, group: u16, creator: &str, element: u16) -> Tag {
        let block = (0x10..0x20).find(|&block| self.code(Tag(group, block)) == creator).unwrap_or(0x10);
        Tag(group, block << 8 | element)
    }
}

/// The pixel data, not yet read.
pub struct PixelData<'a> {
    pub syntax: Syntax,
    /// `None` for compressed fragments.
    pub length: Option<u32>,
    pub tag: Tag,
    /// Whether it is stored in 16-bit words.
    pub words: bool,
    pub source: &'a mut dyn Read,
}

pub fn read<T>(
    file: &File,
    work: impl FnOnce(DataSet, Option<PixelData>) -> Result<T, ReadError>,
) -> Result<T, ReadError> {
    file.read(|source| {
        let start = first_bytes(source, 132)?;
        let mut source = start.get(if start.ends_with(b"DICM") { 132 } else { 0 }..).unwrap_or_default().chain(source);
        let (mut meta, mut parser) = (DataSet::default(), Parser::new(&mut source, file.size));
        while parser.peek(2)? == [2, 0] {
            let layout = parser.little_endian_layout()?;
            let header = parser.header(layout)?;
            meta.0.push((header.tag, parser.value(header, layout, 0)?));
        }
        let syntax = Syntax::of(meta.code(tags::TRANSFER_SYNTAX_UID));
        if syntax == Syntax::Deflated {
            return read_body(
                Parser::new(&mut DeflateDecoder::new(parser), file.size.saturating_mul(1032)),
                syntax,
                work,
            );
        }
        read_body(parser, syntax, work)
    })
}

fn read_body<T>(
    mut parser: Parser,
    syntax: Syntax,
    work: impl FnOnce(DataSet, Option<PixelData>) -> Result<T, ReadError>,
) -> Result<T, ReadError> {
    let layout = if syntax == Syntax::BigEndian { Layout::BigEndian } else { parser.little_endian_layout()? };
    let mut dataset = DataSet::default();
    while !parser.peek(1)?.is_empty() {
        let header = parser.header(layout)?;
        if let tags::PIXEL_DATA | tags::FLOAT_PIXEL_DATA | tags::DOUBLE_FLOAT_PIXEL_DATA = header.tag {
            let (length, words) = (header.len.get(), header.vr == VR::OW);
            return work(dataset, Some(PixelData { syntax, length, tag: header.tag, words, source: &mut parser }));
        }
        dataset.0.push((header.tag, parser.value(header, layout, 0)?));
    }
    work(dataset, None)
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Implicit,
    Explicit,
    BigEndian,
}

struct Parser<'a> {
    source: &'a mut dyn Read,
    ahead: Vec<u8>,
    at: u64,
    /// No more bytes than this can follow.
    size: u64,
    spent: u64,
}

impl Read for Parser<'_> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        let count = if self.ahead.is_empty() { self.source.read(into)? } else { (&self.ahead[..]).read(into)? };
        self.ahead.drain(..count.min(self.ahead.len()));
        self.at += count as u64;
        Ok(count)
    }
}

impl<'a> Parser<'a> {
    fn new(source: &'a mut dyn Read, size: u64) -> Self {
        Self { source, ahead: Vec::new(), at: 0, size, spent: 0 }
    }

    fn peek(&mut self, count: usize) -> Result<&[u8], ReadError> {
        self.source.take(count.saturating_sub(self.ahead.len()) as u64).read_to_end(&mut self.ahead)?;
        Ok(&self.ahead[..count.min(self.ahead.len())])
    }

    /// From the next element itself, since some files are not written as they say.
    fn little_endian_layout(&mut self) -> Result<Layout, ReadError> {
        let explicit = self.peek(6)?.last_chunk().is_some_and(|&letters| VR::from_binary(letters).is_some());
        Ok(if explicit { Layout::Explicit } else { Layout::Implicit })
    }

    fn header(&mut self, layout: Layout) -> Result<DataElementHeader, ReadError> {
        let decoded = match layout {
            Layout::Implicit => default_reader().decode_header(self),
            Layout::Explicit => file_header_decoder().decode_header(self),
            Layout::BigEndian => ExplicitVRBigEndianDecoder::default().decode_header(self),
        };
        self.spend(ELEMENT_COST)?;
        Ok(decoded.or(Err(ReadError::Truncated))?.0)
    }

    fn spend(&mut self, bytes: u64) -> Result<(), ReadError> {
        self.spent += bytes;
        if self.spent > MOST_HEADER_BYTES {
            Err(ReadError::TooLarge(format!("a header of {} bytes", self.spent)))
        } else {
            Ok(())
        }
    }

    fn value(&mut self, header: DataElementHeader, layout: Layout, depth: usize) -> Result<Value, ReadError> {
        let (DataElementHeader { tag, len, .. }, unknown) = (header, header.vr == VR::UN);
        let listed = || StandardDataDictionary.by_tag(tag).filter(|_| tag.0 % 2 == 0).map(|entry| entry.vr().relaxed());
        let vr = if unknown { listed().unwrap_or(VR::UN) } else { header.vr };
        let length = len.get().map(u64::from);
        if length.is_some_and(|length| self.at + length > self.size) {
            return Err(ReadError::Truncated);
        }
        let (Some(length), false) = (length, vr == VR::SQ) else {
            return self.items(length, if unknown { Layout::Implicit } else { layout }, tag == tags::PIXEL_DATA, depth);
        };
        self.spend(length)?;
        let mut bytes = Some(first_bytes(self, length)?)
            .filter(|bytes| bytes.len() as u64 == length)
            .ok_or(ReadError::Truncated)?;
        let width = match vr {
            VR::US | VR::SS => 2,
            VR::UL | VR::SL | VR::FL => 4,
            VR::FD => 8,
            _ => 1,
        };
        if layout == Layout::BigEndian && !unknown {
            bytes.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        Ok(Value::Bytes(vr, bytes))
    }

    /// The items of a sequence. The `fragments` of a compressed icon are passed over.
    fn items(
        &mut self,
        length: Option<u64>,
        layout: Layout,
        fragments: bool,
        depth: usize,
    ) -> Result<Value, ReadError> {
        if depth > DEEPEST {
            return Err(ReadError::header("its sequences are nested too deeply"));
        }
        let (end, mut items) = (length.map_or(u64::MAX, |length| self.at + length), Vec::new());
        while self.at < end {
            let item = self.header(layout)?;
            match item.tag {
                ITEM if fragments => skip(self, item.len.0.into())?,
                ITEM => items.push(self.item(item.len.get(), layout, depth)?),
                Tag(0xfffe, 0xe0dd) => break,
                _ => return Err(ReadError::header("a sequence holds something other than items")),
            }
        }
        Ok(Value::Items(items))
    }

    fn item(&mut self, length: Option<u32>, layout: Layout, depth: usize) -> Result<DataSet, ReadError> {
        let (end, mut item) = (length.map_or(u64::MAX, |length| self.at + u64::from(length)), DataSet::default());
        while self.at < end {
            let header = self.header(layout)?;
            if header.tag.0 == 0xfffe {
                break;
            }
            item.0.push((header.tag, self.value(header, layout, depth + 1)?));
        }
        Ok(item)
    }
}
