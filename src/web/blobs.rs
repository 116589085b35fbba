//! Reads the browser's files a piece at a time, and writes new ones the same way.

use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use js_sys::{ArrayBuffer, Uint8Array};
use wasm_bindgen::prelude::*;

use crate::formats::File;

/// A header needs the first piece alone. Each read costs a message to another process, so the pieces grow.
const FIRST_PIECE: u64 = 1 << 15;
const LARGEST_PIECE: u64 = 1 << 24;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Blob")]
    pub type Blob;

    #[wasm_bindgen(method, getter)]
    fn size(blob: &Blob) -> f64;

    #[wasm_bindgen(method)]
    fn slice(blob: &Blob, start: f64, end: f64) -> Blob;

    type FileReaderSync;

    #[wasm_bindgen(constructor)]
    fn new() -> FileReaderSync;

    #[wasm_bindgen(method, catch, js_name = readAsArrayBuffer)]
    fn read(reader: &FileReaderSync, blob: &Blob) -> Result<ArrayBuffer, JsValue>;

    /// Takes a file in pieces. Each is a view that it must copy at once.
    #[wasm_bindgen(typescript_type = "{ write(piece: Uint8Array): void; progress(done: number): void }")]
    pub type Sink;

    #[wasm_bindgen(method, js_name = write)]
    fn take(sink: &Sink, piece: &[u8]);

    #[wasm_bindgen(method)]
    pub fn progress(sink: &Sink, done: f32);
}

/// `start` is the file's first bytes, if they have been read already.
pub fn file_of(path: &str, blob: Blob, start: Option<Uint8Array>) -> File {
    let size = blob.size() as u64;
    let start = start.filter(|bytes| bytes.length() > 0).map(|bytes| Piece { range: 0..bytes.length().into(), bytes });
    let source = Arc::new(Source { blob, size, start: Mutex::new(start), started: AtomicBool::new(false) });
    File::new(path, size, move || Ok(Box::new(Pieces { source: source.clone(), at: 0, held: None })))
}

struct Source {
    blob: Blob,
    size: u64,
    start: Mutex<Option<Piece>>,
    started: AtomicBool,
}

#[derive(Clone)]
struct Piece {
    range: Range<u64>,
    bytes: Uint8Array,
}

thread_local! {
    /// A file is opened once to tell its kind, and at once again for its header.
    static LAST_START: RefCell<Option<(Arc<Source>, Piece)>> = const { RefCell::new(None) };
}

struct Pieces {
    source: Arc<Source>,
    at: u64,
    held: Option<Piece>,
}

impl Pieces {
    fn fetch(&self, length: u64) -> io::Result<Piece> {
        let range = self.at..self.source.size.min(self.at + length.clamp(FIRST_PIECE, LARGEST_PIECE));
        let bytes = FileReaderSync::new().read(&self.source.blob.slice(range.start as f64, range.end as f64));
        let bytes = bytes.map_err(|_| io::Error::new(io::ErrorKind::NotFound, "the browser has lost the file"))?;
        Ok(Piece { range, bytes: Uint8Array::new(&bytes) })
    }

    fn next_piece(&self) -> io::Result<Piece> {
        if self.at > 0 {
            let before = self.held.as_ref().map(|held| &held.range).filter(|range| range.end == self.at);
            return self.fetch(before.map_or(0, |range| 32 * (range.end - range.start)));
        }
        let again = self.source.started.swap(true, Ordering::Relaxed);
        let last = LAST_START.take().filter(|(source, _)| Arc::ptr_eq(source, &self.source)).map(|(_, piece)| piece);
        let known = last.or_else(|| self.source.start.lock().ok()?.take());
        // Who comes back to a file wants more than its header.
        let piece = known.map_or_else(|| self.fetch(if again { 32 * FIRST_PIECE } else { 0 }), Ok)?;
        LAST_START.set(Some((self.source.clone(), piece.clone())));
        Ok(piece)
    }
}

impl Read for Pieces {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.at >= self.source.size {
            return Ok(0);
        }
        let Piece { range, bytes } = match &self.held {
            Some(held) if held.range.contains(&self.at) => held,
            _ => self.held.insert(self.next_piece()?),
        };
        let (start, count) = ((self.at - range.start) as u32, into.len().min((range.end - self.at) as usize));
        bytes.subarray(start, start + count as u32).copy_to(&mut into[..count]);
        self.at += count as u64;
        Ok(count)
    }
}

impl Seek for Pieces {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(step) => self.source.size.checked_add_signed(step),
            SeekFrom::Current(step) => self.at.checked_add_signed(step),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}

impl Write for &Sink {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.take(piece);
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
