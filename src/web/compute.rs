use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::document::Job;
use crate::network::{Compute, DeviceChoice, DeviceError, Model};
use crate::segment::{Method, Segmenter, Settings, Stage};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "(stage: Stage, done: number) => void")]
    pub type ProgressListener;

    #[wasm_bindgen(method)]
    fn call(listener: &ProgressListener, this: JsValue, stage: JsValue, done: f32);
}

/// A model on an open device.
#[wasm_bindgen]
pub struct Engine {
    segmenter: Segmenter,
    device: String,
}

#[wasm_bindgen]
impl Engine {
    pub async fn open(model: Vec<u8>, device: Ts<DeviceChoice>) -> Result<Engine, JsError> {
        let model = Model::from_bytes(&model).map_err(|error| JsError::new(&format!("The model {error}")))?;
        let compute = Compute::open(device.to_rust()?).await.map_err(explain)?;
        Ok(Self { segmenter: Segmenter::new(&model, &compute), device: compute.description })
    }

    /// Starts with `GPU` or `CPU`.
    #[wasm_bindgen(getter)]
    pub fn device(&self) -> String {
        self.device.clone()
    }

    /// Turns the document's job into a prediction for it to paint.
    pub async fn predict(
        &self,
        job: Vec<u8>,
        method: Ts<Method>,
        listener: ProgressListener,
    ) -> Result<Vec<u8>, JsError> {
        let Job { example, scan } = postcard::from_bytes(&{ job })?;
        let settings = Settings { method: method.to_rust()?, ..Settings::default() };
        let progress = |stage: Stage, done| {
            listener.call(JsValue::NULL, stage.into_js().map(JsValue::from).unwrap_or_default(), done)
        };
        let prediction = self.segmenter.predict(&[&example], &scan, settings, &progress).await.map_err(explain)?;
        Ok(postcard::to_stdvec(&prediction)?)
    }
}

fn explain(error: DeviceError) -> JsError {
    JsError::new(&format!("The GPU cannot be used: {error}. Set Device to Auto or CPU."))
}
