//! A run: what goes to the worker that computes, and how its result meets the user's work.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::editing::refuse_if;
use super::history::Patches;
use super::{Contents, Document, DocumentError, Result, Sheet};
use crate::annotation::Annotation;
use crate::edit::{Cell, Origin, Patch};
use crate::segment::Prediction;
use crate::volume::Image;

/// Voxels painted at a time, so that a second mask is never held whole.
const SLAB: usize = 8_000_000;

/// Everything that a run needs but the scan's image, which that worker keeps for corrections.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub examples: Vec<(Image, Annotation)>,
    pub own: Annotation,
    pub revision: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    /// For each example, the masks that were drawn for its prompts.
    pub completions: Vec<Prediction>,
    pub prediction: Prediction,
    /// The scan's labels that stand as they are.
    pub kept: Vec<u16>,
    pub revision: u32,
}

#[cfg(feature = "compute")]
impl Job {
    pub async fn run(
        self,
        segmenter: &crate::segment::Segmenter,
        scan: &Image,
        settings: crate::segment::Settings,
        progress: crate::segment::Progress<'_>,
    ) -> std::result::Result<Outcome, crate::network::DeviceError> {
        let (mut examples, mut completions) = (Vec::new(), Vec::new());
        for (image, annotation) in self.examples {
            let (example, drawn) = segmenter.example(image, annotation, settings.method, progress).await?;
            examples.push(example);
            completions.push(drawn);
        }
        let prediction = segmenter.predict(&Vec::from_iter(&examples), scan, &self.own, settings, progress).await?;
        let kept = self.own.structures.iter().map(|whole| whole.label).collect();
        Ok(Outcome { completions, prediction, kept, revision: self.revision })
    }
}

impl Contents {
    fn usable_examples(&self) -> impl Iterator<Item = &Sheet> {
        self.examples().filter(|sheet| !sheet.labels().is_empty())
    }

    pub(super) fn can_run(&self) -> bool {
        let marked =
            |scan: &Sheet| !scan.coverage.is_empty() || scan.boxes.iter().any(|one| !scan.settled.contains(&one.label));
        self.scan.as_ref().is_some_and(|scan| self.usable_examples().next().is_some() || marked(scan))
    }
}

impl Document {
    pub fn job(&self) -> Result<Job> {
        let Contents { scan, waiting, .. } = &self.contents;
        let Some(scan) = scan.as_ref().filter(|_| self.contents.can_run()) else {
            let mismatch = waiting.as_ref().and_then(|waiting| waiting.mismatch.clone());
            return Err(DocumentError(
                mismatch.unwrap_or("Open a scan, and either mark its structures or open a labelled example.".into()),
            ));
        };
        let example = |sheet: &Sheet| (sheet.scan.image.clone(), sheet.annotation());
        let examples: Vec<_> = self.contents.usable_examples().map(example).collect();
        // An example knows more of a structure than a few strokes do, or than an earlier result.
        let (mut own, taught): (_, BTreeSet<u16>) =
            (scan.annotation(), examples.iter().flat_map(|(_, known)| known.labels()).collect());
        own.structures.retain(|whole| !taught.contains(&whole.label) || scan.is_boxed(whole.label));
        own.prompts
            .retain(|prompt| !taught.contains(&prompt.label) || !prompt.boxes.is_empty() || !prompt.slices.is_empty());
        Ok(Job { examples, own, revision: self.revision })
    }

    pub fn finish(&mut self, outcome: &Outcome) -> Result {
        refuse_if(outcome.revision != self.revision, "Something changed during the run. Press Segment again.")?;
        self.visited.clear();
        self.step(|contents, patches| {
            let locked = contents.table.lookup(|label| label.locked);
            let examples: Vec<u32> = contents.usable_examples().map(Sheet::id).collect();
            for (id, drawn) in
                examples.into_iter().zip(&outcome.completions).filter(|(_, drawn)| !drawn.obeyed.is_empty())
            {
                let sheet = contents.sheet_mut(id)?;
                let whole =
                    sheet.labels().into_iter().filter(|label| drawn.obeyed.iter().all(|prompt| prompt.label != *label));
                sheet.take(drawn, whole.collect(), locked.clone(), patches);
            }
            contents
                .scan
                .iter_mut()
                .for_each(|scan| scan.take(&outcome.prediction, outcome.kept.clone(), locked.clone(), patches));
            Ok(())
        })
    }
}

impl Sheet {
    /// Replaces what was computed before. The user's voxels stay, and so do labels that are `kept` or `locked`.
    fn take(&mut self, prediction: &Prediction, kept: Vec<u16>, mut locked: Vec<bool>, patches: &mut Patches) {
        kept.iter().for_each(|&label| locked[usize::from(label)] = true);
        let stands = |label: u16| locked[usize::from(label)];
        let (mut mask, mut patch, grid) = (self.mask.borrow_mut(), Patch::default(), self.scan.volume.grid);
        let ([nx, ny, nz], slices) = (grid.shape, (SLAB / (grid.shape[0] * grid.shape[1])).max(1));
        for first in (0..nz).step_by(slices) {
            let painted = prediction.paint(&grid.cropped([0, 0, first], [nx, ny, slices.min(nz - first)]));
            for (([x, y, z], label), &uncertainty) in painted.labels.values.entries().zip(&painted.uncertainty.data) {
                let old = mask.cell([x, y, first + z]);
                if old.origin == Origin::Computed && !stands(old.label) {
                    let label = if stands(label) { 0 } else { label };
                    mask.set([x, y, first + z], Cell { label, uncertainty, origin: Origin::Computed }, &mut patch);
                }
            }
        }
        drop(mask);
        patches.push((self.mask.clone(), patch));
        let redrawn: Vec<u16> =
            prediction.layers.iter().map(|layer| layer.label).filter(|&label| !stands(label)).collect();
        let earlier = std::mem::replace(&mut self.appraisal, prediction.appraisal.clone()).confidences;
        self.appraisal.confidences.retain(|one| !stands(one.label));
        self.appraisal.confidences.extend(earlier.into_iter().filter(|one| stands(one.label)));
        self.computed.extend(redrawn);
        self.has_run = true;
    }
}
