use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::parcel::unpacked;
use super::{about_model, explain};
use crate::network::{Compute, DeviceChoice, Model};
use crate::train::{Checkpoint, Network, Plan, Trainer, TrainingData};

/// Adapts a model's encoder to some scans, without their labels.
#[wasm_bindgen]
pub struct Adaptation {
    trainer: Trainer,
    device: String,
}

#[wasm_bindgen]
impl Adaptation {
    /// `images` are the document's.
    pub async fn open(
        model: Vec<u8>,
        images: Vec<js_sys::Uint8Array>,
        steps: u32,
        device: Ts<DeviceChoice>,
    ) -> Result<Adaptation, JsError> {
        let scans = images.iter().map(unpacked).collect::<Result<_, _>>()?;
        let plan = Plan { steps: steps.into(), ..Plan::usual(Network::Encoder, true) };
        let start = Checkpoint::start(Model::from_bytes(&model).map_err(about_model)?, plan);
        let compute = Compute::open(device.to_rust()?).await.map_err(explain)?;
        let trainer = Trainer::new(&start, &TrainingData { scans, ..TrainingData::default() }, &compute.device);
        Ok(Self { trainer, device: compute.description })
    }

    #[wasm_bindgen(getter)]
    pub fn device(&self) -> String {
        self.device.clone()
    }

    /// Returns the loss.
    pub async fn step(&mut self) -> Result<f32, JsError> {
        let episode = self.trainer.encoder_episode();
        let loss = self.trainer.encoder_step(&episode).report().await.map_err(explain)?.loss;
        if loss.is_finite() { Ok(loss) } else { Err(JsError::new("The training diverged.")) }
    }

    pub async fn model(&self) -> Result<Vec<u8>, JsError> {
        Ok(self.trainer.checkpoint().await.map_err(explain)?.model_bytes())
    }
}
