//! The methods, from prepared volumes to a prediction.

#[cfg(feature = "compute")]
mod adnet;
mod appraisal;
#[cfg(feature = "compute")]
mod auto;
#[cfg(feature = "compute")]
pub(crate) mod clues;
#[cfg(feature = "compute")]
mod doubt;
mod elementary;
#[cfg(feature = "compute")]
mod encoded;
pub mod formulas;
#[cfg(feature = "compute")]
pub(crate) mod histogram;
mod inputs;
#[cfg(feature = "compute")]
mod marked;
#[cfg(feature = "compute")]
mod masks;
#[cfg(feature = "compute")]
mod parida;
mod prediction;
#[cfg(feature = "compute")]
mod segmenter;
mod settings;
#[cfg(feature = "compute")]
mod together;

#[cfg(feature = "compute")]
pub use adnet::{Dot, Figure, Head, Lesson, Topic};
pub use appraisal::{Appraisal, Confidence};
#[cfg(feature = "compute")]
pub use auto::Findings;
pub use inputs::{BlankScan, Example, labels_of, prepare};
pub use prediction::{Layer, Prediction, Segmentation};
#[cfg(feature = "compute")]
pub use segmenter::Segmenter;
pub use settings::{Beta, Method, Progress, Settings, Stage, Step};
