//! What a caller chooses, and what it is told on the way.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
#[cfg_attr(not(target_family = "wasm"), derive(clap::ValueEnum))]
pub enum Method {
    /// Aligns the example, then redraws each structure from its prototypes and the scan
    #[default]
    Auto,
    /// The paper's method
    #[serde(rename = "adnet++")]
    #[cfg_attr(not(target_family = "wasm"), value(name = "adnet++"))]
    AdnetPlusPlus,
    /// The paper's baseline: class by class, without refinement
    Adnet,
}

/// How much of its own feature a voxel keeps in ADNet++'s refinement.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Beta {
    /// One minus the voxel's uncertainty.
    #[default]
    Dynamic,
    Fixed(f32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    pub method: Method,
    pub beta: Beta,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Stage {
    Encoding,
    Aligning,
    Locating,
    Scoring,
    Supervoxels,
    Refining,
}

/// Told each stage, and the share of it that is done.
pub type Progress<'a> = &'a dyn Fn(Stage, f32);
