use js_sys::Uint8Array;
use serde::{Deserialize, Serialize};
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::parcel::{packed, unpacked};
use super::{about_model, explain};
use crate::document::Workbench;
use crate::network::{Compute, DeviceChoice, Model, ParidaModel};
use crate::segment::{Dot, Lesson, Method, Segmenter, Settings, Stage, Topic};
use crate::volume::{Image, LabelInfo};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "(stage: Stage, done: number) => void")]
    pub type ProgressListener;

    #[wasm_bindgen(method)]
    fn call(listener: &ProgressListener, this: JsValue, stage: JsValue, done: f32);
}

/// Without a threshold, it is the learned one.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    topic: Topic,
    threshold: Option<f32>,
    supervoxel_share: f64,
    labels: Vec<LabelInfo>,
}

#[derive(Serialize, Tsify)]
pub struct Answer {
    dots: Vec<Dot>,
    caption: String,
    threshold: f32,
}

/// A model on an open device.
#[wasm_bindgen]
pub struct Engine {
    workbench: Workbench,
    device: String,
    scan: Option<Image>,
    /// About the scan and the examples that are held, with the learned threshold.
    lesson: Option<(Lesson, f32)>,
}

#[wasm_bindgen]
impl Engine {
    pub async fn open(model: Vec<u8>, device: Ts<DeviceChoice>) -> Result<Engine, JsError> {
        let model = Model::from_bytes(&model).map_err(about_model)?;
        let compute = Compute::open(device.to_rust()?).await.map_err(explain)?;
        let workbench = Workbench::new(Segmenter::new(&model, &compute));
        Ok(Self { workbench, device: compute.description, scan: None, lesson: None })
    }

    /// Starts with `GPU` or `CPU`.
    #[wasm_bindgen(getter)]
    pub fn device(&self) -> String {
        self.device.clone()
    }

    /// Loads the weights that the method `parida` needs.
    #[wasm_bindgen(js_name = loadParida)]
    pub fn load_parida(&mut self, model: &[u8]) -> Result<(), JsError> {
        self.workbench.segmenter.load_parida(&ParidaModel::from_bytes(model).map_err(about_model)?);
        Ok(())
    }

    /// Keeps the image that the next runs and corrections are about.
    pub fn hold(&mut self, image: Uint8Array) -> Result<(), JsError> {
        (self.scan, self.lesson) = (None, None);
        self.scan = Some(unpacked(&image)?);
        Ok(())
    }

    /// Keeps the examples for the next runs.
    pub fn learn(&mut self, examples: Uint8Array) -> Result<(), JsError> {
        self.workbench.set_examples(Vec::new());
        self.workbench.set_examples(unpacked(&examples)?);
        self.lesson = None;
        Ok(())
    }

    /// Turns the document's job into an outcome for it to paint.
    pub async fn predict(
        &mut self,
        job: Uint8Array,
        method: Ts<Method>,
        listener: ProgressListener,
    ) -> Result<Uint8Array, JsError> {
        let job = unpacked(&job)?;
        let settings = Settings { method: method.to_rust()?, ..Settings::default() };
        let progress = |stage: Stage, done| {
            listener.call(JsValue::NULL, stage.into_js().map(JsValue::from).unwrap_or_default(), done)
        };
        let outcome = self.workbench.run(job, held(&self.scan)?, settings, &progress).await.map_err(explain)?;
        packed(&outcome)
    }

    pub async fn correct(&self, correction: Uint8Array) -> Result<Uint8Array, JsError> {
        let redrawn =
            self.workbench.segmenter.correct(held(&self.scan)?, &unpacked(&correction)?).await.map_err(explain)?;
        packed(&redrawn)
    }

    /// One step of ADNet++. The pictures for the scan and for the first example are added to `pictures`.
    pub async fn teach(&mut self, question: Ts<Question>, pictures: js_sys::Array) -> Result<Ts<Answer>, JsError> {
        let Question { topic, threshold, supervoxel_share, labels } = question.to_rust()?;
        let (lesson, learned) = match &mut self.lesson {
            Some(lesson) => lesson,
            none => {
                self.workbench.prepare(Method::AdnetPlusPlus, &|_, _| ()).await.map_err(explain)?;
                let examples =
                    Some(self.workbench.examples()).filter(|all| all.iter().any(|one| !one.structures.is_empty()));
                let examples = examples.ok_or_else(|| JsError::new("The lesson needs a labelled example."))?;
                let head =
                    self.workbench.segmenter.head(&examples, held(&self.scan)?, supervoxel_share, &|_, _| ()).await;
                let lesson = Lesson::new(head.map_err(explain)?);
                let learned = lesson.threshold();
                none.insert((lesson, learned))
            }
        };
        lesson.set(threshold.unwrap_or(*learned), supervoxel_share);
        let figure = lesson.figure(topic, &labels);
        for illustration in [figure.scan].iter().chain(&figure.example) {
            pictures.push(&packed(illustration)?.into());
        }
        Ok(Answer { dots: figure.dots, caption: figure.caption, threshold: lesson.threshold() }.into_ts()?)
    }
}

fn held(scan: &Option<Image>) -> Result<&Image, JsError> {
    scan.as_ref().ok_or_else(|| JsError::new("No scan is held."))
}
