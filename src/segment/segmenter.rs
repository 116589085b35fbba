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
    pub async fn predict(
        &self,
        examples: &[&Example],
        scan: &Image,
        settings: Settings,
        progress: Progress<'_>,
    ) -> Result<Prediction, DeviceError> {
        let encoded = Encoded::new(&self.encoder, examples, scan, progress).await?;
        let head = || Head::new(&encoded, examples, self.threshold);
        match settings.method {
            Method::Auto => auto::auto(&self.refiner, &encoded, examples, scan, progress).await,
            Method::AdnetPlusPlus => Ok(head().adnet_plus_plus(settings.beta, progress)),
            Method::Adnet => Ok(head().adnet()),
        }
    }
}
