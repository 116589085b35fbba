//! Trains either network. Every step's episodes follow from the seed and the step's number alone.

mod body;
mod checkpoint;
mod cohort;
mod encoder_episode;
mod look;
mod noise;
mod refiner_episode;
mod synthetic;
mod trainer;

pub use checkpoint::Checkpoint;
pub use encoder_episode::adnet_loss;
pub use trainer::{Report, Trainer};

use crate::network::{Architecture, Encoder, Refiner};
use crate::random::Random;
use crate::volume::{Image, Structure};

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_family = "wasm"), derive(clap::ValueEnum))]
pub enum Network {
    /// ADNet's self-supervised training on supervoxels
    Encoder,
    /// Corrects carried masks for `--method auto`
    Refiner,
}

impl Network {
    fn architecture(self) -> &'static Architecture {
        match self {
            Self::Encoder => &Encoder::ARCHITECTURE,
            Self::Refiner => &Refiner::ARCHITECTURE,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub network: Network,
    pub steps: u64,
    pub seed: u64,
    /// The highest learning rate.
    pub rate: f64,
}

#[derive(Default)]
pub struct TrainingData {
    pub scans: Vec<Image>,
    /// Scans with labels, whose shapes only the refiner learns from.
    pub outlined: Vec<(Image, Vec<Structure>)>,
}

/// What random numbers are drawn for.
#[derive(Clone, Copy)]
enum Stream {
    Supervoxels,
    Textures,
    Bodies,
    Episodes,
}

impl Stream {
    fn random(self, seed: u64, number: u64) -> Random {
        Random::new(&[seed, self as u64, number])
    }
}
