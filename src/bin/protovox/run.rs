//! What `segment` and `evaluate` share: the choice of method and device, and a run's progress.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use protovox::annotation::{Annotation, Correction};
use protovox::formats::Provenance;
use protovox::network::{Compute, DeviceChoice, DeviceError, Model, ParidaModel};
use protovox::segment::{Beta, Example, Findings, Method, Prediction, Progress, Segmenter, Settings, Step};
use protovox::volume::Image;

use crate::files;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    /// Weights from `protovox train` [default: the shipped ones]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
    /// For adnet++ and alpnet++, a fixed beta from 0 to 1 [default: one minus each voxel's uncertainty]
    #[arg(long, value_parser = parse_beta)]
    beta: Option<f32>,
    /// For adnet++ and alpnet++, the least supervoxel as a share of the smallest structure [default: 0.3]
    #[arg(long, value_name = "SHARE")]
    supervoxel_size: Option<f64>,
    /// For auto, a step to leave out, to measure what it gives
    #[arg(long, value_enum, value_name = "STEP")]
    without: Option<Step>,
}

fn parse_beta(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|beta| (0.0..=1.0).contains(beta)).ok_or("must be a number from 0 to 1")
}

impl Options {
    fn settings(&self) -> Result<Settings> {
        let &Self { method, beta, supervoxel_size, without, .. } = self;
        let refines = matches!(method, Method::AdnetPlusPlus | Method::AlpnetPlusPlus);
        ensure!(beta.is_none() || refines, "--beta is for --method adnet++ and alpnet++.");
        ensure!(supervoxel_size.is_none() || refines, "--supervoxel-size is for --method adnet++ and alpnet++.");
        ensure!(supervoxel_size.is_none_or(|share| share >= 0.0), "--supervoxel-size must not be negative.");
        ensure!(without.is_none() || method == Method::Auto, "--without is for --method auto.");
        let supervoxel_share = supervoxel_size.unwrap_or(Settings::default().supervoxel_share);
        Ok(Settings { method, beta: beta.map_or(Beta::Dynamic, Beta::Fixed), supervoxel_share, without })
    }
}

struct Weights(Model, Option<ParidaModel>);

impl Weights {
    fn on(&self, compute: &Compute) -> Segmenter {
        let mut segmenter = Segmenter::new(&self.0, compute);
        self.1.iter().for_each(|parida| segmenter.load_parida(parida));
        segmenter
    }
}

pub struct Runner {
    weights: Weights,
    segmenter: Segmenter,
    settings: Settings,
    /// Whether a failure should move the work to the CPU.
    may_fall_back: bool,
    pub device: String,
}

impl Runner {
    pub fn new(options: &Options) -> Result<Self> {
        let (settings, path) = (options.settings()?, options.model.as_deref());
        let weights = match settings.method {
            Method::Parida => Weights(Model::shipped(), Some(files::read_parida(path)?)),
            _ => Weights(files::read_model(path)?, None),
        };
        let compute = open_device(options.device)?;
        Ok(Self {
            segmenter: weights.on(&compute),
            weights,
            settings,
            may_fall_back: options.device == DeviceChoice::Auto && compute.description.starts_with("GPU"),
            device: compute.description,
        })
    }

    pub fn method(&self) -> Method {
        self.settings.method
    }

    pub fn provenance(&self, examples: Vec<String>) -> Provenance {
        self.segmenter.provenance(self.method(), examples)
    }

    /// A text that differs whenever the settings or the weights do.
    pub fn recipe(&self) -> String {
        format!("{:?} {:?}", self.settings, self.provenance(Vec::new()))
    }

    pub fn example(&mut self, image: &Arc<Image>, annotation: &Annotation, title: &str) -> Result<Example> {
        let method = self.method();
        self.run(title, async |segmenter, progress| {
            Ok(segmenter.example(image.clone(), annotation.clone(), method, progress).await?.0)
        })
    }

    pub fn predict(
        &mut self,
        examples: &[&Example],
        scan: &Image,
        own: &Annotation,
        title: &str,
    ) -> Result<Prediction> {
        let settings = self.settings;
        self.run(title, async |segmenter, progress| segmenter.predict(examples, scan, own, settings, progress).await)
    }

    /// Like [`Self::predict`], for a scan that meets the same examples again. `findings` remembers them by name.
    pub fn predict_again(
        &mut self,
        examples: &[(String, &Example)],
        scan: &Image,
        findings: &mut HashMap<String, Findings>,
        title: &str,
    ) -> Result<Prediction> {
        let settings = self.settings;
        for (name, example) in examples.iter().filter(|(name, _)| !findings.contains_key(name)).collect::<Vec<_>>() {
            let found =
                self.run(title, async |segmenter, progress| segmenter.find(example, scan, settings, progress).await)?;
            findings.insert(name.clone(), found);
        }
        let found: Vec<_> = examples.iter().map(|(name, _)| &findings[name]).collect();
        self.run(title, async |segmenter, _| segmenter.conclude(&found, scan, settings).await)
    }

    pub fn correct(&mut self, scan: &Image, correction: &Correction) -> Result<Image> {
        self.run("", async |segmenter, _| segmenter.correct(scan, correction).await)
    }

    /// Shows each stage on a terminal, beside `title`.
    fn run<T>(&mut self, title: &str, work: impl AsyncFn(&Segmenter, Progress) -> Result<T, DeviceError>) -> Result<T> {
        let style = ProgressStyle::with_template("{prefix} {bar:24} {msg}")?;
        let bar = ProgressBar::new(100).with_style(style).with_prefix(title.to_owned());
        let outcome = pollster::block_on(work(&self.segmenter, &|stage, done| {
            bar.set_message(format!("{stage:?}"));
            bar.set_position((100.0 * done) as u64);
        }));
        bar.finish_and_clear();
        match outcome {
            Err(error) if self.may_fall_back => {
                eprintln!("Continuing on the CPU, because {error}.");
                (self.segmenter, self.device, self.may_fall_back) =
                    (self.weights.on(&Compute::cpu()), "CPU".into(), false);
                self.run(title, work)
            }
            outcome => Ok(outcome?),
        }
    }
}

pub fn open_device(choice: DeviceChoice) -> Result<Compute> {
    pollster::block_on(Compute::open(choice)).context("cannot use the GPU (try --device cpu)")
}
