//! Trains any of the networks. Every step's episodes follow from the seed and the step's number alone.

mod body;
mod checkpoint;
mod cohort;
mod encoder_episode;
mod look;
mod marking;
mod noise;
mod parida_episode;
mod pose;
mod refiner_episode;
mod removal;
mod shapes;
mod synthetic;
mod trainer;

pub use checkpoint::Checkpoint;
pub use encoder_episode::{EncoderEpisode, adnet_loss};
pub use trainer::{Pending, Report, Trainer};

use crate::network::{Architecture, Encoder, Parida, Refiner};
use crate::random::Random;
use crate::volume::{Grid, Image, Structure};

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_family = "wasm"), derive(clap::ValueEnum))]
pub enum Network {
    /// ADNet's self-supervised training on supervoxels
    Encoder,
    /// Draws structures for `--method auto`, from examples and marks
    Refiner,
    /// The network of `--method parida`, which has a file of its own
    Parida,
}

impl Network {
    fn architecture(self) -> &'static Architecture {
        match self {
            Self::Encoder => &Encoder::ARCHITECTURE,
            Self::Refiner => &Refiner::ARCHITECTURE,
            Self::Parida => &Parida::ARCHITECTURE,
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
    /// Whether it starts from a trained model, whose threshold and position weight then stay as they are.
    pub adapting: bool,
}

impl Plan {
    /// The usual length and rate, for training from the start or for `adapting` a model.
    pub fn usual(network: Network, adapting: bool) -> Self {
        let (steps, rate) = if adapting { (1000, 0.0015) } else { (5000, 0.004) };
        Self { network, steps, seed: 0, rate, adapting }
    }
}

#[derive(Default)]
pub struct TrainingData {
    pub scans: Vec<Image>,
    /// Scans with labels, whose shapes only the refiner learns from.
    pub outlined: Vec<(Image, Vec<Structure>)>,
    /// Label maps without scans. A label is the same structure in all of them.
    pub shapes: Vec<(Grid, Vec<Structure>)>,
}

/// What random numbers are drawn for.
#[derive(Clone, Copy)]
enum Stream {
    Supervoxels,
    Textures,
    Bodies,
    Episodes,
    Shapes,
    Corrections,
    Classes,
}

impl Stream {
    fn random(self, seed: u64, number: u64) -> Random {
        Random::new(&[seed, self as u64, number])
    }
}
