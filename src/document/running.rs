//! A run: what goes to the worker that computes, and how its result meets the user's work.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::{Contents, Document, Result, Review, Sheet, refuse_if};
use crate::annotation::Annotation;
use crate::edit::{Cell, Origin};
use crate::formats::{Provenance, stem};
use crate::segment::Prediction;
use crate::volume::Image;

/// An example as the user gave it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Annotated {
    pub name: String,
    pub image: Arc<Image>,
    pub annotation: Annotation,
}

/// What a run needs besides the examples and the scan's image, which that worker keeps.
#[derive(Serialize, Deserialize)]
pub struct Job {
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
    pub provenance: Provenance,
    pub revision: u32,
}

impl Contents {
    pub(super) fn usable_examples(&self) -> impl Iterator<Item = &Sheet> {
        self.examples().filter(|sheet| !sheet.labels().is_empty() && sheet.work.question.is_none())
    }

    pub(super) fn can_run(&self) -> bool {
        let marked = |scan: &Sheet| {
            !scan.coverage.is_empty() || scan.work.boxes.iter().any(|one| !scan.work.settled.contains(&one.label))
        };
        let asking = self.sheets().any(|sheet| sheet.work.question.is_some());
        !asking && self.scan.as_ref().is_some_and(|scan| self.usable_examples().next().is_some() || marked(scan))
    }
}

impl Document {
    pub fn examples(&self) -> Result<Vec<Annotated>> {
        let annotated = |sheet: &Sheet| {
            Ok(Annotated {
                name: stem(sheet.name()).into(),
                image: sheet.scan.image()?.into(),
                annotation: sheet.annotation(),
            })
        };
        self.contents.usable_examples().map(annotated).collect()
    }

    /// A hash of the examples and of a text that names the method and the model.
    pub fn recipe(&self, settings: &str) -> u64 {
        let mut hasher = Xxh3::new();
        for Sheet { scan, mask, work, .. } in self.contents.usable_examples() {
            // What a run has drawn from an example's marks follows from them.
            let given = |cell: Cell| cell.origin != Origin::Computed || work.settled.contains(&cell.label);
            let boxes = Vec::from_iter(work.boxes.iter().map(|one| (one.label, one.min, one.max)));
            (scan.fingerprint, mask.segments(given).runs, boxes, &work.settled, work.sparse as u8).hash(&mut hasher);
        }
        settings.hash(&mut hasher);
        hasher.digest()
    }

    pub fn job(&self) -> Result<Job> {
        let Contents { scan, labels, .. } = &self.contents;
        let Some(scan) = scan.as_ref().filter(|_| self.contents.can_run()) else {
            let question = self.contents.sheets().find_map(|sheet| sheet.work.question.as_deref());
            let cause = question.or(labels.as_ref().and_then(|labels| labels.mismatch.as_deref()));
            return Err(cause
                .unwrap_or("Open a scan, and either mark its structures or open a labelled example.")
                .into());
        };
        // An example knows more of a structure than a few strokes do, or than an earlier result.
        let (mut own, taught): (_, BTreeSet<u16>) =
            (scan.annotation(), self.contents.usable_examples().flat_map(Sheet::labels).collect());
        own.structures.retain(|whole| !taught.contains(&whole.label) || scan.is_boxed(whole.label));
        own.prompts
            .retain(|prompt| !taught.contains(&prompt.label) || !prompt.boxes.is_empty() || !prompt.slices.is_empty());
        Ok(Job { own, revision: self.revision })
    }

    /// `settings` is as for [`Self::recipe`].
    pub fn finish(&mut self, outcome: &Outcome, settings: &str) -> Result {
        refuse_if(outcome.revision != self.revision, "Something changed during the run. Press Segment again.")?;
        self.visited.clear();
        self.step(|document, contents, _| {
            let (locked, run) =
                (contents.table.lookup(|label| label.locked), (outcome.provenance.clone(), document.recipe(settings)));
            let examples: Vec<u32> = contents.usable_examples().map(|sheet| sheet.id).collect();
            for (id, drawn) in
                examples.into_iter().zip(&outcome.completions).filter(|(_, drawn)| !drawn.obeyed.is_empty())
            {
                let sheet = contents.sheet_mut(id)?;
                let whole =
                    sheet.labels().into_iter().filter(|label| drawn.obeyed.iter().all(|prompt| prompt.label != *label));
                sheet.take(drawn, whole.collect(), locked.clone());
                sheet.work.run = Some((Provenance { examples: Vec::new(), ..run.0.clone() }, 0));
            }
            if let Some(scan) = &mut contents.scan {
                scan.take(&outcome.prediction, outcome.kept.clone(), locked);
                // A verdict was about the mask as it stood.
                (scan.work.run, scan.work.review) = (Some(run), Review::Open);
            }
            Ok(())
        })
    }
}

impl Sheet {
    /// Replaces what was computed before. The user's voxels stay, and so do labels that are `kept` or `locked`.
    fn take(&mut self, prediction: &Prediction, kept: Vec<u16>, mut locked: Vec<bool>) {
        kept.iter().for_each(|&label| locked[usize::from(label)] = true);
        prediction.paint_into(Rc::make_mut(&mut self.mask), &locked);
        let (work, stands) = (&mut self.work, |label: u16| locked[usize::from(label)]);
        let earlier = std::mem::replace(&mut work.appraisal, prediction.appraisal.clone()).confidences;
        work.appraisal.confidences.retain(|one| !stands(one.label));
        work.appraisal.confidences.extend(earlier.into_iter().filter(|one| stands(one.label)));
        work.computed.extend(prediction.layers.iter().map(|layer| layer.label).filter(|&label| !stands(label)));
    }
}
