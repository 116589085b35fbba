//! What `segment` and `evaluate` share: the choice of method and device, and a run's progress.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use protovox::network::{Compute, DeviceChoice, Model};
use protovox::segment::{Beta, Example, Method, Prediction, Segmenter, Settings};
use protovox::volume::Image;

use crate::files;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value_t)]
    pub method: Method,
    /// Weights from `protovox train` [default: the shipped ones]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
    /// For adnet++, a fixed beta from 0 to 1 [default: one minus each voxel's uncertainty]
    #[arg(long, value_parser = parse_beta)]
    beta: Option<f32>,
}

fn parse_beta(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|beta| (0.0..=1.0).contains(beta)).ok_or("must be a number from 0 to 1")
}

pub struct Runner {
    model: Model,
    segmenter: Segmenter,
    settings: Settings,
    /// Whether a failure should move the work to the CPU.
    may_fall_back: bool,
    pub device: String,
}

impl Runner {
    pub fn new(options: &Options) -> Result<Self> {
        ensure!(options.beta.is_none() || options.method == Method::AdnetPlusPlus, "--beta is for --method adnet++.");
        let model = files::read_model(options.model.as_deref())?;
        let compute = open_device(options.device)?;
        Ok(Self {
            segmenter: Segmenter::new(&model, &compute),
            model,
            settings: Settings { method: options.method, beta: options.beta.map_or(Beta::Dynamic, Beta::Fixed) },
            may_fall_back: options.device == DeviceChoice::Auto && compute.description.starts_with("GPU"),
            device: compute.description,
        })
    }

    /// Shows each stage on a terminal, beside `title`.
    pub fn predict(&mut self, examples: &[&Example], scan: &Image, title: &str) -> Result<Prediction> {
        let style = ProgressStyle::with_template("{prefix} {bar:24} {msg}")?;
        let bar = ProgressBar::new(100).with_style(style).with_prefix(title.to_owned());
        let outcome = pollster::block_on(self.segmenter.predict(examples, scan, self.settings, &|stage, done| {
            bar.set_message(format!("{stage:?}"));
            bar.set_position((100.0 * done) as u64);
        }));
        bar.finish_and_clear();
        match outcome {
            Err(error) if self.may_fall_back => {
                eprintln!("Continuing on the CPU, because {error}.");
                (self.segmenter, self.device, self.may_fall_back) =
                    (Segmenter::new(&self.model, &Compute::cpu()), "CPU".into(), false);
                self.predict(examples, scan, title)
            }
            outcome => Ok(outcome?),
        }
    }
}

pub fn open_device(choice: DeviceChoice) -> Result<Compute> {
    pollster::block_on(Compute::open(choice)).context("cannot use the GPU (try --device cpu)")
}
