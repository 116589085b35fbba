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
    /// The paper's 2D variant, with local prototypes from one slice
    #[serde(rename = "alpnet++")]
    #[cfg_attr(not(target_family = "wasm"), value(name = "alpnet++"))]
    AlpnetPlusPlus,
    /// Parida et al.: a 2D U-Net conditioned on masks and boxes
    Parida,
}

impl Method {
    /// As the command line and the page spell it.
    pub fn name(self) -> &'static str {
        ["auto", "adnet++", "adnet", "alpnet++", "parida"][self as usize]
    }

    /// Whether it segments one class at a time, so that its classes may overlap.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Adnet | Self::AlpnetPlusPlus | Self::Parida)
    }
}

/// A part of [`Method::Auto`] that can be left out, to measure what it gives.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_family = "wasm"), derive(clap::ValueEnum))]
pub enum Step {
    /// The smooth field after the affine alignment
    Deformation,
    /// The other places near the expected one
    Places,
    /// The refiner: carried masks are taken as they are
    Refiner,
    /// The clue from the encoder's prototypes
    Prototypes,
    /// The second drawing
    Redrawing,
    /// The search of the whole scan for a structure that may be anywhere
    Roaming,
    /// The blend: only the best drawing counts
    Blending,
    /// The last drawing, without the example
    SecondOpinion,
}

/// How much of its own feature a voxel keeps in ADNet++'s refinement.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Beta {
    /// One minus the voxel's uncertainty.
    #[default]
    Dynamic,
    Fixed(f32),
}

impl Beta {
    pub fn given(self, uncertainty: f32) -> f32 {
        match self {
            Self::Fixed(beta) => beta,
            Self::Dynamic => 1.0 - uncertainty,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub method: Method,
    pub beta: Beta,
    /// The least supervoxel, as a share of the smallest structure.
    pub supervoxel_share: f64,
    pub without: Option<Step>,
}

impl Default for Settings {
    fn default() -> Self {
        // The paper's supervoxels for abdominal MR are about this large.
        Self { method: Method::Auto, beta: Beta::Dynamic, supervoxel_share: 0.3, without: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Stage {
    Completing,
    Encoding,
    Aligning,
    Locating,
    Scoring,
    Supervoxels,
    Refining,
}

/// Told each stage, and the share of it that is done.
pub type Progress<'a> = &'a (dyn Fn(Stage, f32) + Sync);
