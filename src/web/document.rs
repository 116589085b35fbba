use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::document::{Display, Document, Layers, Overview, Role, Subject};
use crate::formats::{Compression, MOST_BYTES, write_nifti, write_nifti_as_float};
use crate::volume::point;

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
    label: Option<u16>,
    uncertainty: Option<f32>,
}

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

    pub fn job(&self) -> Result<Vec<u8>, JsError> {
        Ok(postcard::to_stdvec(&self.0.job()?)?)
    }

    pub fn finish(&mut self, prediction: &[u8], revision: u32) -> Result<(), JsError> {
        Ok(self.0.finish(&postcard::from_bytes(prediction)?, revision)?)
    }

    pub fn slice(&self, subject: Ts<Subject>, across: usize, place: usize) -> Result<Slice, JsError> {
        let Layers { volume, labels, result } = self.layers(subject.to_rust()?)?;
        let offsets: Vec<usize> = Display::new(&volume.grid).slice(across.min(2), place).collect();
        Ok(Slice {
            values: offsets.iter().map(|&at| volume.value(at) as f32).collect(),
            labels: labels.map(|labels| offsets.iter().map(|&at| labels.values.data[at]).collect()).unwrap_or_default(),
            uncertainty: result
                .map(|result| offsets.iter().map(|&at| result.uncertainty.data[at]).collect())
                .unwrap_or_default(),
        })
    }

    pub fn probe(&self, subject: Ts<Subject>, x: usize, y: usize, z: usize) -> Result<Ts<Probe>, JsError> {
        let Layers { volume, labels, result } = self.layers(subject.to_rust()?)?;
        let (voxel, [nx, ny, _]) = (Display::new(&volume.grid).stored_index([x, y, z]), volume.grid.shape);
        let probe = Probe {
            voxel,
            world: volume.grid.world(point(voxel)).into(),
            value: volume.value(voxel[0] + nx * (voxel[1] + ny * voxel[2])),
            label: labels.map(|labels| labels.values[voxel]),
            uncertainty: result.map(|result| f32::from(result.uncertainty[voxel]) / 255.0),
        };
        Ok(probe.into_ts()?)
    }

    /// The mask, or else its uncertainty, as a `.nii.gz` file.
    pub fn save(&self, mask: bool) -> Result<Vec<u8>, JsError> {
        let (Layers { volume, result, .. }, mut file) = (self.layers(Subject::Scan)?, Vec::new());
        let result = result.ok_or_else(|| JsError::new("There is no mask yet."))?;
        match mask {
            true => write_nifti(&result.mask_volume(volume), Compression::Gzip, &mut file)?,
            false => write_nifti_as_float(&result.uncertainty_volume(volume), Compression::Gzip, &mut file)?,
        }
        Ok(file)
    }

    fn layers(&self, subject: Subject) -> Result<Layers<'_>, JsError> {
        self.0.layers(subject).ok_or_else(|| JsError::new("That image is not open."))
    }
}
