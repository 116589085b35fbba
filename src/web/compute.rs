use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::document::Job;
use crate::network::{Compute, DeviceChoice, DeviceError, Model, ModelError, ParidaModel};
use crate::segment::{Method, Segmenter, Settings, Stage};
use crate::volume::Image;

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
    scan: Option<Image>,
}

#[wasm_bindgen]
impl Engine {
    pub async fn open(model: Vec<u8>, device: Ts<DeviceChoice>) -> Result<Engine, JsError> {
        let model = Model::from_bytes(&model).map_err(about_model)?;
        let compute = Compute::open(device.to_rust()?).await.map_err(explain)?;
        Ok(Self { segmenter: Segmenter::new(&model, &compute), device: compute.description, scan: None })
    }

    /// Starts with `GPU` or `CPU`.
    #[wasm_bindgen(getter)]
    pub fn device(&self) -> String {
        self.device.clone()
    }

    /// Loads the weights that the method `parida` needs.
    #[wasm_bindgen(js_name = loadParida)]
    pub fn load_parida(&mut self, model: &[u8]) -> Result<(), JsError> {
        self.segmenter.load_parida(&ParidaModel::from_bytes(model).map_err(about_model)?);
        Ok(())
    }

    /// Keeps the image that the next runs and corrections are about.
    pub fn hold(&mut self, image: Vec<u8>) -> Result<(), JsError> {
        self.scan = None;
        self.scan = Some(postcard::from_bytes(&image)?);
        Ok(())
    }

    /// Turns the document's job into an outcome for it to paint.
    pub async fn predict(
        &self,
        job: Vec<u8>,
        method: Ts<Method>,
        listener: ProgressListener,
    ) -> Result<Vec<u8>, JsError> {
        let job: Job = postcard::from_bytes(&{ job })?;
        let settings = Settings { method: method.to_rust()?, ..Settings::default() };
        let progress = |stage: Stage, done| {
            listener.call(JsValue::NULL, stage.into_js().map(JsValue::from).unwrap_or_default(), done)
        };
        let outcome = job.run(&self.segmenter, self.scan()?, settings, &progress).await.map_err(explain)?;
        Ok(postcard::to_stdvec(&outcome)?)
    }

    pub async fn correct(&self, correction: Vec<u8>) -> Result<Vec<u8>, JsError> {
        let redrawn =
            self.segmenter.correct(self.scan()?, &postcard::from_bytes(&correction)?).await.map_err(explain)?;
        Ok(postcard::to_stdvec(&redrawn)?)
    }

    fn scan(&self) -> Result<&Image, JsError> {
        self.scan.as_ref().ok_or_else(|| JsError::new("No scan is held."))
    }
}

fn about_model(error: ModelError) -> JsError {
    JsError::new(&format!("The model {error}"))
}

fn explain(error: DeviceError) -> JsError {
    JsError::new(&format!("The GPU cannot be used: {error}. Set Device to Auto or CPU."))
}
