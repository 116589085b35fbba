//! A file that is read only when asked, so that a large folder takes no memory until a scan is opened.

use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::sync::Arc;

use super::archive::Member;
use super::{MOST_BYTES, ReadError};

pub trait Stream: Read + Seek + Send + Sync {}
impl<T: Read + Seek + Send + Sync> Stream for T {}

pub(super) type Opener = Arc<dyn Fn() -> io::Result<Box<dyn Stream>> + Send + Sync>;

#[derive(Clone)]
pub(super) enum Store {
    Plain(Opener),
    Zipped(Member),
}

#[derive(Clone)]
pub struct File {
    /// With `/` between folders. A file in an archive has the archive as a folder.
    pub path: Arc<str>,
    pub size: u64,
    pub(super) store: Store,
}

impl File {
    pub fn new(path: &str, size: u64, open: impl Fn() -> io::Result<Box<dyn Stream>> + Send + Sync + 'static) -> Self {
        Self { path: path.into(), size, store: Store::Plain(Arc::new(open)) }
    }

    pub fn from_bytes(path: &str, bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self::new(path, bytes.len() as u64, move || Ok(Box::new(Cursor::new(bytes.clone()))))
    }

    pub fn name(&self) -> &str {
        &self.path[self.folder().len()..]
    }

    /// Empty, or ending in `/`.
    pub fn folder(&self) -> &str {
        &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)]
    }

    pub fn read<T>(&self, work: impl FnOnce(&mut dyn BufRead) -> Result<T, ReadError>) -> Result<T, ReadError> {
        match &self.store {
            Store::Plain(open) => work(&mut BufReader::with_capacity(1 << 15, open().map_err(ReadError::Unreadable)?)),
            Store::Zipped(member) => member.read(|source| work(&mut BufReader::new(source))),
        }
    }

    pub fn bytes(&self) -> Result<Vec<u8>, ReadError> {
        if self.size > MOST_BYTES {
            return Err(ReadError::TooLarge(format!("{} bytes", self.size)));
        }
        // One byte more makes an archive compare its checksum.
        self.read(|source| Ok(first_bytes(source, self.size + 1)?))
    }
}

/// Up to `most` bytes. Memory is taken only for those that are really there.
pub(super) fn first_bytes(source: &mut dyn Read, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(most.min(1 << 20) as usize);
    source.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn skip(source: &mut dyn Read, count: u64) -> Result<(), ReadError> {
    if io::copy(&mut source.take(count), &mut io::sink())? == count { Ok(()) } else { Err(ReadError::Truncated) }
}

/// Text in UTF-8, or in what its byte order mark names.
pub(super) fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
