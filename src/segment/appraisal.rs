//! How far a result can be trusted, judged without its truth.

use serde::{Deserialize, Serialize};

const DOUBTFUL_BELOW: f32 = 0.7;
const UNLIKE_BELOW: f32 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Confidence {
    pub label: u16,
    /// An estimate of the label's Dice, from 0 to 1.
    pub value: f32,
    /// Whether the label needs a look before it is used.
    pub doubtful: bool,
}

impl Confidence {
    pub fn new(label: u16, value: f32) -> Self {
        Self { label, value, doubtful: value < DOUBTFUL_BELOW }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Appraisal {
    /// For each label that was drawn, even if too doubtfully to be kept. Empty for the paper's methods.
    pub confidences: Vec<Confidence>,
    /// Whether the scan seems to be of another anatomy or kind than every example.
    pub unlike_examples: bool,
}

impl Appraisal {
    /// `resemblance` is the best correlation of an aligned example with the scan.
    pub fn new(confidences: Vec<Confidence>, resemblance: f32) -> Self {
        Self { confidences, unlike_examples: resemblance < UNLIKE_BELOW }
    }

    pub fn confidence(&self, label: u16) -> Option<Confidence> {
        self.confidences.iter().copied().find(|confidence| confidence.label == label)
    }
}
