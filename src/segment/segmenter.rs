//! Runs a method on a device.

use super::adnet::Head;
use super::encoded::Encoded;
use super::{Example, Method, Prediction, Progress, Settings, auto};
use crate::network::{Compute, DeviceError, Encoder, Model, Refiner};
use crate::volume::Image;

/// A model on a device.
pub struct Segmenter {
    encoder: Encoder,
    refiner: Refiner,
    threshold: f32,
}

impl Segmenter {
    pub fn new(model: &Model, Compute { device, .. }: &Compute) -> Self {
        Self { encoder: Encoder::new(model, device), refiner: Refiner::new(model, device), threshold: model.threshold }
    }

    /// Finds the structures of one or more examples in a scan from [`super::prepare`].
    pub async fn predict(&self, examples: &[&Example], scan: &Image, settings: Settings, progress: Progress<'_>) -> Result<Prediction, DeviceError> {
        static CACHE: std::sync::Mutex<Vec<(Vec<usize>, std::sync::Arc<Encoded>)>> = std::sync::Mutex::new(Vec::new());
        let key: Vec<usize> = examples.iter().map(|e| e.image.values.data.as_ptr() as usize).chain([scan.values.data.as_ptr() as usize, crate::tune::t("pw", 0.0).to_bits() as usize]).collect();
        let hit = CACHE.lock().unwrap().iter().find(|e| e.0 == key).map(|e| e.1.clone());
        let encoded = match hit { Some(e) => e, None => { let e = std::sync::Arc::new(Encoded::new(&self.encoder, examples, scan, progress).await?); if crate::tune::T.read().unwrap().is_some() { CACHE.lock().unwrap().push((key, e.clone())); } e } };
        let head = || Head::new(&encoded, examples, crate::tune::t("T", self.threshold));
        match settings.method {
            Method::Auto => auto::auto(&self.refiner, &encoded, examples, scan, progress).await,
            Method::AdnetPlusPlus => Ok(head().adnet_plus_plus(settings.beta, progress)),
            Method::Adnet => Ok(head().adnet()),
        }
    }
}
