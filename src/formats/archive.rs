//! Zip archives, whose members are files like any other.

use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};

use zip::result::ZipError;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::file::{Opener, Store};
use super::{File, MOST_BYTES, MOST_FILES, ReadError, Stream};

/// A stream that opens on first use. A copy is closed, so a list of many archives holds none of them open.
struct Reopening(Opener, Option<BufReader<Box<dyn Stream>>>);

impl Reopening {
    fn stream(&mut self) -> io::Result<&mut BufReader<Box<dyn Stream>>> {
        let stream = self.1.take().map_or_else(|| self.0().map(BufReader::new), Ok)?;
        Ok(self.1.insert(stream))
    }
}

impl Clone for Reopening {
    fn clone(&self) -> Self {
        Self(self.0.clone(), None)
    }
}

impl Read for Reopening {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.stream()?.read(into)
    }
}

impl Seek for Reopening {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.stream()?.seek(to)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.stream()?.stream_position()
    }
}

#[derive(Clone)]
pub struct Member(ZipArchive<Reopening>, usize);

impl Member {
    pub fn read<T>(&self, work: impl FnOnce(&mut dyn Read) -> Result<T, ReadError>) -> Result<T, ReadError> {
        let mut archive = self.0.clone();
        let member = archive.by_index(self.1).map_err(explain)?;
        // An archive may understate what a member inflates to.
        let size = member.size();
        work(&mut member.take(size + 1))
    }
}

pub fn members(file: &File) -> Result<Vec<File>, ReadError> {
    let Store::Plain(open) = &file.store else { return Err(ReadError::Unsupported("a zip within a zip".into())) };
    let mut archive = ZipArchive::new(Reopening(open.clone(), None)).map_err(explain)?;
    if archive.len() > MOST_FILES {
        return Err(ReadError::TooLarge(format!("{} files", archive.len())));
    }
    let (closed, mut files) = (archive.clone(), Vec::new());
    for number in 0..archive.len() {
        let member = archive.by_index_raw(number).map_err(explain)?;
        // A file's header comes on top of its voxels.
        if member.size() > MOST_BYTES + MOST_BYTES / 100 {
            return Err(ReadError::TooLarge(format!("{} bytes for {}", member.size(), member.name())));
        }
        if !member.is_dir() {
            let path = format!("{}/{}", file.path, member.name().replace('\\', "/")).into();
            files.push(File { path, size: member.size(), store: Store::Zipped(Member(closed.clone(), number)) });
        }
    }
    Ok(files)
}

fn explain(error: ZipError) -> ReadError {
    match error {
        ZipError::Io(error) => error.into(),
        ZipError::UnsupportedArchive(cause) => ReadError::Unsupported(format!("a kind of zip ({cause})")),
        other => ReadError::corrupt(other),
    }
}

/// Writes an archive as it goes, so that only the member at hand is in memory.
pub struct ArchiveWriter<W: Write>(ZipWriter<StreamWriter<W>>);

impl<W: Write> ArchiveWriter<W> {
    pub fn new(sink: W) -> Self {
        Self(ZipWriter::new_stream(sink))
    }

    pub fn add(&mut self, name: &str, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        // Some readers refuse a stored member whose size follows it, so even compressed files pass through deflate.
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
        self.0.start_file(name, options.compression_level(Some(1)))?;
        contents(&mut self.0)
    }

    pub fn finish(self) -> io::Result<W> {
        Ok(self.0.finish()?.into_inner())
    }
}
