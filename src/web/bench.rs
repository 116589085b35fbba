//! Parts of the method on their own, for `make bench` to time beside their peers.

use burn::tensor::TensorData;
use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::{about_model, explain};
use crate::network::{Compute, DeviceChoice, Encoder, Model, data_of, floats_of, volume_tensor};
use crate::supervoxel::felzenszwalb;
use crate::volume::{Field, Grid, Image};

#[wasm_bindgen]
pub struct Network {
    encoder: Encoder,
    device: String,
    features: Option<TensorData>,
}

#[wasm_bindgen]
impl Network {
    pub async fn open(model: Vec<u8>, device: Ts<DeviceChoice>) -> Result<Network, JsError> {
        let compute = Compute::open(device.to_rust()?).await.map_err(explain)?;
        let encoder = Encoder::new(&Model::from_bytes(&model).map_err(about_model)?, &compute.device);
        Ok(Self { encoder, device: compute.description, features: None })
    }

    pub fn device(&self) -> String {
        self.device.clone()
    }

    /// The encoder's U-Net on `[z, y, x, 2]` values. The features end in the module's memory, where the method uses them.
    pub async fn forward(&mut self, values: Vec<f32>, x: usize, y: usize, z: usize) -> Result<(), JsError> {
        let net = &self.encoder.net;
        self.features = None;
        let output = data_of(net.forward(volume_tensor([x, y, z], values, &net.device()))).await.map_err(explain)?;
        // From a GPU, they are copied when they are first read.
        std::hint::black_box(floats_of(self.features.insert(output)));
        Ok(())
    }

    pub fn features(&self) -> Vec<f32> {
        self.features.iter().flat_map(floats_of).copied().collect()
    }
}

/// The number of supervoxels.
#[wasm_bindgen]
pub fn supervoxels(data: Vec<f32>, shape: &[usize], spacing: &[f64], least: usize) -> Result<usize, JsError> {
    let grid =
        Grid::centred(glam::DVec3::ZERO, glam::DMat3::IDENTITY, glam::DVec3::from_slice(spacing), shape.try_into()?);
    Ok(felzenszwalb(&Image::new(grid, Field { shape: grid.shape, data }), least).count)
}
