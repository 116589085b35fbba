//! The other end of a run: a model, with the examples and the scan that it is used on.

use super::{Annotated, Job, Outcome};
use crate::network::DeviceError;
use crate::segment::{Example, Method, Prediction, Progress, Segmenter, Settings};
use crate::volume::Image;

pub struct Workbench {
    pub segmenter: Segmenter,
    annotated: Vec<Annotated>,
    /// The examples as they were last made ready, for which method, and what was drawn for their prompts.
    ready: Option<(Method, Vec<Example>, Vec<Prediction>)>,
}

impl Workbench {
    pub fn new(segmenter: Segmenter) -> Self {
        Self { segmenter, annotated: Vec::new(), ready: None }
    }

    pub fn set_examples(&mut self, annotated: Vec<Annotated>) {
        (self.annotated, self.ready) = (annotated, None);
    }

    /// Makes the examples ready for a method, once for any number of scans.
    pub async fn prepare(&mut self, method: Method, progress: Progress<'_>) -> Result<(), DeviceError> {
        if self.ready.take_if(|(own, ..)| *own != method).is_some() || self.ready.is_none() {
            let (mut examples, mut completions) = (Vec::new(), Vec::new());
            for Annotated { image, annotation, .. } in &self.annotated {
                let (example, drawn) =
                    self.segmenter.example(image.clone(), annotation.clone(), method, progress).await?;
                examples.push(example);
                completions.push(drawn);
            }
            self.ready = Some((method, examples, completions));
        }
        Ok(())
    }

    pub fn examples(&self) -> Vec<&Example> {
        self.ready.iter().flat_map(|(_, examples, _)| examples).collect()
    }

    pub async fn run(
        &mut self,
        job: Job,
        scan: &Image,
        settings: Settings,
        progress: Progress<'_>,
    ) -> Result<Outcome, DeviceError> {
        self.prepare(settings.method, progress).await?;
        Ok(Outcome {
            prediction: self.segmenter.predict(&self.examples(), scan, &job.own, settings, progress).await?,
            completions: self.ready.iter().flat_map(|(.., drawn)| drawn.clone()).collect(),
            kept: job.own.structures.iter().map(|whole| whole.label).collect(),
            provenance: self
                .segmenter
                .provenance(settings.method, self.annotated.iter().map(|one| one.name.clone()).collect()),
            revision: job.revision,
        })
    }
}
