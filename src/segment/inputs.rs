//! Scans and examples, made ready for any method.

use serde::{Deserialize, Serialize};

use crate::volume::{Canonical, Image, LabelMap, Structure, Volume};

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
    pub image: Image,
    pub structures: Vec<Structure>,
}

impl Example {
    /// `labels` lies on the volume's grid; see [`LabelMap::matched_to`].
    pub fn new(volume: &Volume, labels: &LabelMap) -> Result<Self, BlankScan> {
        assert_eq!(volume.grid, labels.grid);
        Ok(Self { image: prepare(volume)?, structures: Canonical::new(&volume.grid).structures(labels) })
    }
}

/// Every label of the examples, in ascending order.
pub fn labels_of(examples: &[&Example]) -> Vec<u16> {
    let all = examples.iter().flat_map(|example| &example.structures).map(|structure| structure.label);
    all.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
