//! What a user has said about one scan: whole masks, and prompts that the refiner completes.

mod correction;
mod prompt;
mod sparse;

pub use correction::{Correction, Stroke};
pub use prompt::{LabelBox, Prompt};
use serde::{Deserialize, Serialize};
pub use sparse::{Coverage, Sparse, read_sparse};

use crate::volume::{Canonical, Segments, Structure, Volume};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Annotation {
    pub structures: Vec<Structure>,
    pub prompts: Vec<Prompt>,
}

impl Annotation {
    /// Reads each label as a whole mask, or as slices and strokes. `labels` lies on the volume's grid.
    pub fn from_labels(volume: &Volume, labels: &Segments, sparse: Sparse) -> Self {
        assert_eq!(volume.grid, labels.grid);
        let pieces = labels
            .labels()
            .map(|label| (label, labels.cropped(label)))
            .map(|(label, (start, mask))| (label, start, mask));
        let prompts = read_sparse(volume, pieces, sparse);
        let whole = |label: u16| prompts.iter().all(|prompt| prompt.label != label);
        Self { structures: Canonical::new(&volume.grid).structures(labels, whole), prompts }
    }

    /// The prompt for a label, which starts out empty.
    pub fn prompt(&mut self, label: u16) -> &mut Prompt {
        let at = self.prompts.iter().position(|prompt| prompt.label == label).unwrap_or_else(|| {
            self.prompts.push(Prompt::new(label));
            self.prompts.len() - 1
        });
        &mut self.prompts[at]
    }

    /// Adds what another annotation says of the same scan. A whole mask settles its label.
    pub fn extend(&mut self, other: Self) {
        self.structures.extend(other.structures);
        for Prompt { label, boxes, slices, inside, outside } in other.prompts {
            let own = self.prompt(label);
            own.boxes.extend(boxes);
            own.slices.extend(slices);
            own.inside.extend(inside);
            own.outside.extend(outside);
        }
        self.prompts.retain(|prompt| self.structures.iter().all(|structure| structure.label != prompt.label));
    }

    pub fn labels(&self) -> impl Iterator<Item = u16> {
        self.structures.iter().map(|one| one.label).chain(self.prompts.iter().map(|one| one.label))
    }
}
