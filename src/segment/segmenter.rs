//! Runs a method on a device.

use std::sync::Arc;

use super::adnet::Head;
use super::encoded::Encoded;
use super::marked::Marked;
use super::together::beside;
use super::{Example, Findings, Layer, Method, Prediction, Progress, Settings, Stage, auto, parida};
use crate::align::align;
use crate::annotation::{Annotation, Correction};
use crate::formats::Provenance;
use crate::network::{Compute, DeviceError, Encoder, Model, Parida, ParidaModel, Refiner, weights_id};
use crate::volume::Image;

/// A model on a device.
pub struct Segmenter {
    pub encoder: Encoder,
    refiner: Refiner,
    threshold: f32,
    parida: Option<Parida>,
    /// Of the model, and of Parida's weights.
    ids: [String; 2],
}

impl Segmenter {
    pub fn new(model: &Model, Compute { device, .. }: &Compute) -> Self {
        let (encoder, refiner) = (Encoder::new(model, device), Refiner::new(model, device));
        let ids = [weights_id(model.encoder.iter().chain(&model.refiner)), String::new()];
        Self { encoder, refiner, threshold: model.threshold, parida: None, ids }
    }

    /// What a report says of a run with these examples.
    pub fn provenance(&self, method: Method, examples: Vec<String>) -> Provenance {
        let (model, version) =
            (self.ids[usize::from(method == Method::Parida)].clone(), env!("CARGO_PKG_VERSION").into());
        Provenance { method: method.name().into(), model, examples, version }
    }

    /// Adds the weights that [`Method::Parida`] needs.
    pub fn load_parida(&mut self, model: &ParidaModel) {
        self.parida = Some(Parida::new(model, &self.refiner.net.device()));
        self.ids[1] = weights_id(model.layers.iter());
    }

    /// The masks that an annotation gives its own scan: whole ones as they are, and the rest drawn from their prompts.
    pub async fn complete(
        &self,
        scan: &Image,
        annotation: &Annotation,
        progress: Progress<'_>,
    ) -> Result<Prediction, DeviceError> {
        let mut prediction = Marked { refiner: &self.refiner, scan }.complete(annotation, progress).await?;
        let whole = annotation.structures.iter().map(|one| Layer { label: one.label, probability: one.mask.clone() });
        prediction.layers.extend(whole);
        Ok(prediction)
    }

    /// An annotated scan as an example for `method`, and the masks that were drawn for its prompts.
    pub async fn example(
        &self,
        image: Arc<Image>,
        mut annotation: Annotation,
        method: Method,
        progress: Progress<'_>,
    ) -> Result<(Example, Prediction), DeviceError> {
        if method == Method::Parida {
            parida::fill_boxes(&mut annotation, &image.grid);
        }
        let drawn = Marked { refiner: &self.refiner, scan: &image }.complete(&annotation, progress).await?;
        Ok((Example::completed(image, annotation, &drawn), drawn))
    }

    /// See [`Correction::changes`] for the result.
    pub async fn correct(&self, scan: &Image, correction: &Correction) -> Result<Image, DeviceError> {
        Marked { refiner: &self.refiner, scan }.correct(correction).await
    }

    /// Finds the structures of the examples in a scan from [`super::prepare`]. Those that `own` annotates
    /// in the scan itself are drawn from that instead.
    pub async fn predict(
        &self,
        examples: &[&Example],
        scan: &Image,
        own: &Annotation,
        settings: Settings,
        progress: Progress<'_>,
    ) -> Result<Prediction, DeviceError> {
        let own_labels: Vec<u16> = own.labels().collect();
        let needed = super::labels_of(examples).iter().any(|label| !own_labels.contains(label));
        let mut prediction =
            if needed { self.carry(examples, scan, settings, progress).await? } else { Prediction::default() };
        prediction.layers.retain(|layer| !own_labels.contains(&layer.label));
        prediction.appraisal.confidences.retain(|one| !own_labels.contains(&one.label));
        prediction.extend(self.complete(scan, own, progress).await?);
        Ok(prediction)
    }

    async fn carry(
        &self,
        examples: &[&Example],
        scan: &Image,
        settings: Settings,
        progress: Progress<'_>,
    ) -> Result<Prediction, DeviceError> {
        let Settings { method, beta, supervoxel_share, .. } = settings;
        if method == Method::Auto {
            let mut findings = Vec::new();
            for example in examples {
                findings.push(self.find(example, scan, settings, progress).await?);
            }
            return self.conclude(&Vec::from_iter(&findings), scan, settings).await;
        }
        if method == Method::Parida {
            let network = self.parida.as_ref().expect("Parida's weights are loaded before its first use");
            return parida::parida(network, examples, scan, progress).await;
        }
        let head = self.head(examples, scan, supervoxel_share, progress).await?;
        Ok(match method {
            Method::AdnetPlusPlus => head.adnet_plus_plus(beta, progress),
            Method::AlpnetPlusPlus => head.alpnet_plus_plus(examples, beta, progress),
            _ => head.adnet(),
        })
    }

    /// The paper's head, on the features of some examples and a scan.
    pub async fn head(
        &self,
        examples: &[&Example],
        scan: &Image,
        supervoxel_share: f64,
        progress: Progress<'_>,
    ) -> Result<Head, DeviceError> {
        Ok(Head::new(
            Encoded::new(&self.encoder, examples, scan, progress).await?,
            examples,
            self.threshold,
            supervoxel_share,
        ))
    }

    /// The part of [`Method::Auto`] that concerns one example, for a caller that tries several sets of them.
    pub async fn find(
        &self,
        example: &Example,
        scan: &Image,
        settings: Settings,
        progress: Progress<'_>,
    ) -> Result<Findings, DeviceError> {
        let examples = [example];
        let aligning = || {
            progress(Stage::Aligning, 0.0);
            align(&example.image, &example.structures, scan)
        };
        let (encoded, alignment) =
            beside(async || Encoded::new(&self.encoder, &examples, scan, progress).await, aligning).await;
        Findings::new(&self.refiner, &encoded?, example, scan, alignment, settings.without, progress).await
    }

    /// The rest of [`Method::Auto`].
    pub async fn conclude(
        &self,
        findings: &[&Findings],
        scan: &Image,
        settings: Settings,
    ) -> Result<Prediction, DeviceError> {
        auto::conclude(&Marked { refiner: &self.refiner, scan }, findings, settings.without).await
    }
}
