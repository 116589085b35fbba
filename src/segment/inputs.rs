//! Scans and examples, made ready for any method.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Prediction;
use crate::annotation::Annotation;
use crate::volume::{Canonical, Image, Segments, Structure, Volume};

/// Why a volume cannot be segmented or serve as an example. The text follows the file's name.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("is blank: all of its voxels have the same value. Check that it is the right file.")]
pub struct BlankScan;

/// A scan in canonical order, with intensities in 0..1.
pub fn prepare(volume: &Volume) -> Result<Image, BlankScan> {
    Canonical::new(&volume.grid).image(volume).ok_or(BlankScan)
}

/// A scan with labels: the papers' support.
#[derive(Clone, Serialize, Deserialize)]
pub struct Example {
    pub image: Arc<Image>,
    pub structures: Vec<Structure>,
    /// The labels whose masks were drawn from prompts, and so may be wrong.
    pub drawn: Vec<u16>,
}

impl Example {
    /// `labels` lies on the volume's grid.
    pub fn new(volume: &Volume, labels: &Segments) -> Result<Self, BlankScan> {
        assert_eq!(volume.grid, labels.grid);
        Ok(Self::whole(prepare(volume)?, Canonical::new(&volume.grid).structures(labels, |_| true)))
    }

    pub fn whole(image: Image, structures: Vec<Structure>) -> Self {
        Self { image: image.into(), structures, drawn: Vec::new() }
    }

    /// An annotation's whole masks, with those that were `drawn` for its prompts.
    pub fn completed(
        image: Arc<Image>,
        Annotation { mut structures, prompts }: Annotation,
        drawn: &Prediction,
    ) -> Self {
        if !prompts.is_empty() {
            // A mark finer than the image's voxels would only damage the mask.
            let layers = Prediction { layers: drawn.layers.clone(), ..Prediction::default() };
            structures.extend(
                Canonical::new(&image.grid).structures(&Segments::of(&layers.paint(&image.grid).labels), |_| true),
            );
            structures.sort_by_key(|structure| structure.label);
        }
        Self { image, structures, drawn: prompts.iter().map(|prompt| prompt.label).collect() }
    }
}

/// Every label of the examples, in ascending order.
pub fn labels_of(examples: &[&Example]) -> Vec<u16> {
    let all = examples.iter().flat_map(|example| &example.structures).map(|structure| structure.label);
    all.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
