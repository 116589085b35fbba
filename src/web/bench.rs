//! Parts of the method on their own, for `make bench` to time beside their peers.

use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::{about_model, explain};
use crate::network::{Compute, DeviceChoice, Encoder, Model, values_of, volume_tensor};
use crate::supervoxel::felzenszwalb;
use crate::volume::{Field, Grid, Image};

#[wasm_bindgen]
pub struct Network(Encoder, String);

#[wasm_bindgen]
impl Network {
    pub async fn open(model: Vec<u8>, device: Ts<DeviceChoice>) -> Result<Network, JsError> {
        let compute = Compute::open(device.to_rust()?).await.map_err(explain)?;
        Ok(Self(Encoder::new(&Model::from_bytes(&model).map_err(about_model)?, &compute.device), compute.description))
    }

    pub fn device(&self) -> String {
        self.1.clone()
    }

    /// The encoder's U-Net on `[z, y, x, 2]` values.
    pub async fn forward(&self, values: Vec<f32>, x: usize, y: usize, z: usize) -> Result<Vec<f32>, JsError> {
        values_of(self.0.net.forward(volume_tensor([x, y, z], values, &self.0.net.device()))).await.map_err(explain)
    }
}

/// The number of supervoxels.
#[wasm_bindgen]
pub fn supervoxels(data: Vec<f32>, shape: &[usize], spacing: &[f64], least: usize) -> Result<usize, JsError> {
    let grid =
        Grid::centred(glam::DVec3::ZERO, glam::DMat3::IDENTITY, glam::DVec3::from_slice(spacing), shape.try_into()?);
    Ok(felzenszwalb(&Image::new(grid, Field { shape: grid.shape, data }), least).count)
}
