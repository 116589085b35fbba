use std::collections::BTreeMap;
use std::io::{BufWriter, Write};

use js_sys::Uint8Array;
use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::blobs::{Blob, Sink, file_of};
use super::parcel::{packed, unpacked};
use crate::document::{Choice, Document, Edit, Gesture, Output, Overview, Role, Survey, demo_files};
use crate::metrics::Score;
use crate::view::{Illustration, Scene, Shot};

#[wasm_bindgen]
extern "C" {
    /// Is given a view that it must copy at once, and returns where the bytes can be read again.
    #[wasm_bindgen(typescript_type = "{ store(key: string, name: string, lasting: boolean, bytes: Uint8Array): Blob }")]
    pub type Store;

    #[wasm_bindgen(method)]
    fn store(store: &Store, key: &str, name: &str, lasting: bool, bytes: &[u8]) -> Blob;
}

/// What is open, as `recover` takes it, and the drops that it needs.
#[derive(Serialize, Tsify)]
pub struct Snapshot {
    contents: String,
    drops: Vec<u32>,
}

/// A `sheet` is the id of an open image, and a `drop` the caller's number for some files.
#[wasm_bindgen]
#[derive(Default)]
pub struct OpenFiles {
    pub(super) document: Document,
    pub(super) illustrations: BTreeMap<u32, Illustration>,
    pub(super) scene: Scene,
    pub(super) shot: Option<Shot>,
}

/// The demo's example, its labels or its scan.
#[wasm_bindgen(js_name = demoFiles)]
pub fn demo() -> Vec<Uint8Array> {
    demo_files().map(|bytes| bytes[..].into()).into()
}

#[wasm_bindgen]
impl OpenFiles {
    /// Its sheets are numbered after `last_sheet`.
    #[wasm_bindgen(constructor)]
    pub fn new(last_sheet: u32) -> Self {
        Self { document: Document::after(last_sheet), ..Self::default() }
    }

    pub fn overview(&self) -> Result<Ts<Overview>, JsError> {
        Ok(self.document.overview().into_ts()?)
    }

    #[wasm_bindgen(js_name = addDrop)]
    pub fn add_drop(
        &mut self,
        drop: u32,
        paths: Vec<String>,
        blobs: Vec<Blob>,
        starts: Vec<Uint8Array>,
    ) -> Result<(), JsError> {
        let mut starts = starts.into_iter();
        let files = paths.iter().zip(blobs).map(|(path, blob)| file_of(path, blob, starts.next()));
        Ok(self.document.add_drop(drop, files.collect())?)
    }

    pub fn survey(&self, drop: u32, zone: Option<Ts<Role>>) -> Result<Ts<Survey>, JsError> {
        Ok(self.document.survey(drop, zone.map(|zone| zone.to_rust()).transpose()?)?.into_ts()?)
    }

    pub fn open(&mut self, drop: u32, choices: Vec<Ts<Choice>>) -> Result<(), JsError> {
        Ok(self.document.open(drop, &choices.iter().map(Ts::to_rust).collect::<Result<Vec<_>, _>>()?)?)
    }

    pub fn edit(&mut self, sheet: u32, edit: Ts<Edit>) -> Result<(), JsError> {
        Ok(self.document.edit(sheet, edit.to_rust()?)?)
    }

    pub fn undo(&mut self) {
        self.document.undo();
    }

    pub fn redo(&mut self) {
        self.document.redo();
    }

    pub fn visit(&mut self, member: usize) {
        self.document.visit(member);
    }

    pub fn pending(&self, settings: &str) -> Vec<usize> {
        self.document.pending(settings)
    }

    /// Stores the work that has changed, and describes the rest.
    pub fn shelve(&mut self, store: &Store) -> Result<Ts<Snapshot>, JsError> {
        for parcel in self.document.parcels() {
            self.stock(
                &parcel.key,
                &parcel.name,
                store.store(&parcel.key, &parcel.name, parcel.lasting, &parcel.bytes),
            );
        }
        let (contents, drops) = self.document.snapshot();
        Ok(Snapshot { contents, drops }.into_ts()?)
    }

    pub fn stock(&mut self, key: &str, name: &str, work: Blob) {
        self.document.stock(key, name, file_of(key, work, None));
    }

    /// Returns the keys that are still in use.
    #[wasm_bindgen(js_name = clearShelf)]
    pub fn clear_shelf(&mut self) -> Vec<String> {
        self.document.clear_shelf()
    }

    pub fn restore(&mut self, sheet: u32, work: Blob) -> Result<(), JsError> {
        Ok(self.document.restore(sheet, &file_of("", work, None))?)
    }

    pub fn recover(&mut self, contents: &str) -> Result<(), JsError> {
        Ok(self.document.recover(contents)?)
    }

    /// The image as the worker that computes needs it.
    pub fn image(&self, sheet: u32) -> Result<Uint8Array, JsError> {
        packed(&self.document.sheet(sheet)?.scan.image()?)
    }

    pub fn examples(&self) -> Result<Uint8Array, JsError> {
        packed(&self.document.examples()?)
    }

    /// A text that changes whenever the examples do.
    #[wasm_bindgen(js_name = examplesKey)]
    pub fn examples_key(&self) -> String {
        self.document.recipe("").to_string()
    }

    pub fn job(&self) -> Result<Uint8Array, JsError> {
        packed(&self.document.job()?)
    }

    pub fn finish(&mut self, outcome: &Uint8Array, settings: &str) -> Result<(), JsError> {
        Ok(self.document.finish(&unpacked(outcome)?, settings)?)
    }

    #[wasm_bindgen(js_name = startStroke)]
    pub fn start_stroke(
        &mut self,
        sheet: u32,
        label: u16,
        gesture: Ts<Gesture>,
        lasso: bool,
    ) -> Result<Option<Uint8Array>, JsError> {
        let correction = self.document.start_stroke(sheet, label, &gesture.to_rust()?, lasso)?;
        correction.as_ref().map(packed).transpose()
    }

    #[wasm_bindgen(js_name = finishStroke)]
    pub fn finish_stroke(&mut self, redrawn: Option<Uint8Array>) -> Result<(), JsError> {
        Ok(self.document.finish_stroke(redrawn.as_ref().map(unpacked).transpose()?.as_ref())?)
    }

    #[wasm_bindgen(js_name = nextDoubtfulPlace)]
    pub fn next_doubtful_place(&mut self, sheet: u32) -> Result<Option<Vec<usize>>, JsError> {
        Ok(self.document.next_doubtful_place(sheet)?.map(Vec::from))
    }

    pub fn scores(&self, sheet: u32) -> Result<Vec<Ts<Score>>, JsError> {
        Ok(self.document.sheet(sheet)?.scores().iter().map(Tsify::into_ts).collect::<Result<_, _>>()?)
    }

    /// Returns a name for the file.
    pub fn save(&self, output: Ts<Output>, sink: &Sink) -> Result<String, JsError> {
        let mut pieces = BufWriter::with_capacity(1 << 22, sink);
        let name = self.document.save(output.to_rust()?, &mut pieces, &|done| sink.progress(done))?;
        pieces.flush()?;
        Ok(name)
    }
}
