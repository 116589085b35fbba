//! Reads the browser's files a piece at a time, and writes new ones the same way.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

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

pub fn file_of(path: &str, blob: Blob) -> File {
    let (size, blob) = (blob.size() as u64, Arc::new(blob));
    File::new(path, size, move || {
        Ok(Box::new(Pieces { blob: blob.clone(), size, at: 0, held: 0..0, piece: Uint8Array::new_with_length(0) }))
    })
}

struct Pieces {
    blob: Arc<Blob>,
    size: u64,
    at: u64,
    /// The bytes that `piece` holds.
    held: std::ops::Range<u64>,
    piece: Uint8Array,
}

impl Read for Pieces {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.at >= self.size {
            return Ok(0);
        }
        if !self.held.contains(&self.at) {
            let grown = if self.at == self.held.end { 32 * (self.held.end - self.held.start) } else { 0 };
            let end = self.size.min(self.at + grown.clamp(FIRST_PIECE, LARGEST_PIECE));
            let piece = FileReaderSync::new().read(&self.blob.slice(self.at as f64, end as f64));
            let piece = piece.map_err(|_| io::Error::new(io::ErrorKind::NotFound, "the browser has lost the file"))?;
            (self.piece, self.held) = (Uint8Array::new(&piece), self.at..end);
        }
        let (start, count) = ((self.at - self.held.start) as u32, into.len().min((self.held.end - self.at) as usize));
        self.piece.subarray(start, start + count as u32).copy_to(&mut into[..count]);
        self.at += count as u64;
        Ok(count)
    }
}

impl Seek for Pieces {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(step) => self.size.checked_add_signed(step),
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
