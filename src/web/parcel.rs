//! Values on their way between workers. They pass in pieces, as WebAssembly never gives back the memory of a copy.

use std::io::{self, BufReader, BufWriter, Read, Write};

use js_sys::Uint8Array;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::JsError;

const PIECE: usize = 1 << 16;

/// What is left of an array in JavaScript's memory.
struct Rest(Uint8Array);

impl Rest {
    fn take(&mut self, most: usize) -> Uint8Array {
        let (taken, length) = (self.0.subarray(0, most as u32), self.0.length());
        self.0 = self.0.subarray(taken.length(), length);
        taken
    }
}

impl Read for Rest {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let piece = Self::take(self, into.len());
        piece.copy_to(&mut into[..piece.length() as usize]);
        Ok(piece.length() as usize)
    }
}

impl Write for Rest {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        Self::take(self, piece.len()).copy_from(piece);
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg_attr(feature = "train", expect(dead_code, reason = "training only receives"))]
pub fn packed(value: &impl Serialize) -> Result<Uint8Array, JsError> {
    let size = postcard::serialize_with_flavor(value, postcard::ser_flavors::Size::default())?;
    let array = Uint8Array::new_with_length(size as u32);
    postcard::to_io(value, BufWriter::with_capacity(PIECE, Rest(array.clone())))?.flush()?;
    Ok(array)
}

pub fn unpacked<T: DeserializeOwned>(array: &Uint8Array) -> Result<T, JsError> {
    // The scratch space holds one text at a time: a file's name at most.
    Ok(postcard::from_io((BufReader::with_capacity(PIECE, Rest(array.clone())), &mut vec![0; PIECE]))?.0)
}
