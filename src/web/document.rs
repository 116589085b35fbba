use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::document::{Document, Edit, Gesture, Overview, Role};
use crate::formats::{Compression, MOST_BYTES, write_nifti, write_nifti_as_float};
use crate::volume::{Volume, Voxels, point};

/// One shown slice, row by row. Overlays that do not exist are empty.
#[wasm_bindgen(getter_with_clone)]
pub struct Slice {
    pub values: Vec<f32>,
    pub labels: Vec<u16>,
    /// From 0 to 255.
    pub uncertainty: Vec<u8>,
}

/// What is at one voxel.
#[derive(Serialize, Tsify)]
pub struct Probe {
    /// The index in the file.
    voxel: [usize; 3],
    /// In RAS millimetres.
    world: [f64; 3],
    value: f64,
    label: u16,
    uncertainty: Option<f32>,
}

/// A `sheet` is the id of an open image.
#[wasm_bindgen]
#[derive(Default)]
pub struct OpenFiles(Document);

#[wasm_bindgen]
impl OpenFiles {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// A larger file is refused, so it need not be read first.
    #[wasm_bindgen(js_name = mostBytes)]
    pub fn most_bytes() -> f64 {
        MOST_BYTES as f64
    }

    pub fn overview(&self) -> Result<Ts<Overview>, JsError> {
        Ok(self.0.overview().into_ts()?)
    }

    pub fn open(&mut self, role: Ts<Role>, name: &str, bytes: Vec<u8>) -> Result<(), JsError> {
        Ok(self.0.open(role.to_rust()?, name, bytes)?)
    }

    #[wasm_bindgen(js_name = openDemo)]
    pub fn open_demo(&mut self) -> Result<(), JsError> {
        Ok(self.0.open_demo()?)
    }

    pub fn edit(&mut self, sheet: u32, edit: Ts<Edit>) -> Result<(), JsError> {
        Ok(self.0.edit(sheet, edit.to_rust()?)?)
    }

    pub fn undo(&mut self) {
        self.0.undo();
    }

    pub fn redo(&mut self) {
        self.0.redo();
    }

    /// The image as the worker that computes needs it.
    pub fn image(&self, sheet: u32) -> Result<Vec<u8>, JsError> {
        Ok(postcard::to_stdvec(&self.0.sheet(sheet)?.scan.image)?)
    }

    pub fn job(&self) -> Result<Vec<u8>, JsError> {
        Ok(postcard::to_stdvec(&self.0.job()?)?)
    }

    pub fn finish(&mut self, outcome: &[u8]) -> Result<(), JsError> {
        Ok(self.0.finish(&postcard::from_bytes(outcome)?)?)
    }

    #[wasm_bindgen(js_name = startStroke)]
    pub fn start_stroke(
        &mut self,
        sheet: u32,
        label: u16,
        gesture: Ts<Gesture>,
        lasso: bool,
    ) -> Result<Option<Vec<u8>>, JsError> {
        Ok(self
            .0
            .start_stroke(sheet, label, &gesture.to_rust()?, lasso)?
            .as_ref()
            .map(postcard::to_stdvec)
            .transpose()?)
    }

    #[wasm_bindgen(js_name = finishStroke)]
    pub fn finish_stroke(&mut self, redrawn: Option<Vec<u8>>) -> Result<(), JsError> {
        Ok(self.0.finish_stroke(redrawn.as_deref().map(postcard::from_bytes).transpose()?.as_ref())?)
    }

    #[wasm_bindgen(js_name = nextDoubtfulPlace)]
    pub fn next_doubtful_place(&mut self, sheet: u32) -> Result<Option<Vec<usize>>, JsError> {
        Ok(self.0.next_doubtful_place(sheet)?.map(Vec::from))
    }

    pub fn slice(&self, sheet: u32, across: usize, place: usize) -> Result<Slice, JsError> {
        fn cut<T: Copy>(all: &[T], offsets: &[usize]) -> Vec<T> {
            offsets.iter().map_while(|&at| all.get(at).copied()).collect()
        }
        let sheet = self.0.sheet(sheet)?;
        let (mask, offsets): (_, Vec<usize>) =
            (sheet.mask.borrow(), sheet.scan.overview.display.slice(across.min(2), place).collect());
        Ok(Slice {
            values: offsets.iter().map(|&at| sheet.scan.volume.value(at) as f32).collect(),
            labels: mask.written_labels().map(|labels| cut(&labels.values.data, &offsets)).unwrap_or_default(),
            uncertainty: cut(mask.uncertainty(), &offsets),
        })
    }

    pub fn probe(&self, sheet: u32, x: usize, y: usize, z: usize) -> Result<Ts<Probe>, JsError> {
        let sheet = self.0.sheet(sheet)?;
        let (volume, voxel, mask) =
            (&sheet.scan.volume, sheet.scan.overview.display.stored_index([x, y, z]), sheet.mask.borrow());
        let probe = Probe {
            voxel,
            world: volume.grid.world(point(voxel)).into(),
            value: volume.value_at(voxel),
            label: mask.cell(voxel).label,
            uncertainty: (!mask.uncertainty().is_empty()).then(|| f32::from(mask.cell(voxel).uncertainty) / 255.0),
        };
        Ok(probe.into_ts()?)
    }

    /// The mask, or else its uncertainty, as a `.nii.gz` file.
    pub fn save(&self, sheet: u32, labels: bool) -> Result<Vec<u8>, JsError> {
        let (sheet, mut file) = (self.0.sheet(sheet)?, Vec::new());
        let (volume, mut mask) = (&sheet.scan.volume, sheet.mask.borrow_mut());
        if labels {
            write_nifti(&volume.with_voxels(mask.labels().to_voxels()), Compression::Gzip, &mut file)?;
        } else {
            let mut doubts = mask.uncertainty().to_vec();
            doubts.resize(volume.voxels.len(), 0);
            write_nifti_as_float(
                &Volume { slope: 1.0 / 255.0, ..volume.with_voxels(Voxels::U8(doubts)) },
                Compression::Gzip,
                &mut file,
            )?;
        }
        Ok(file)
    }
}
