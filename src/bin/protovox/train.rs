use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use pollster::block_on;
use protovox::formats::Entry;
use protovox::network::{DeviceChoice, Model};
use protovox::segment::{Example, prepare};
use protovox::train::{Checkpoint, Network, Plan, Report, Trainer, TrainingData};
use protovox::volume::{Canonical, LabelTable, Segments};

use crate::files::{self, About};
use crate::inputs::{self, Pick};
use crate::run::open_device;

const STEPS_PER_REPORT: u64 = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// Unlabelled scans, or folders of them
    #[arg(required = true)]
    scans: Vec<PathBuf>,
    /// The model to write; its checkpoint goes beside it
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The network to train; the other one is copied
    #[arg(long, value_enum, default_value_t = Network::Encoder)]
    network: Network,
    /// Adapt this model, or `shipped` [default: random weights, beside the shipped weights of the other network]
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
    /// A scan with labels, whose shapes the refiner learns from as well
    #[arg(long, num_args = 2, value_names = ["IMAGE", "LABELS"])]
    outlined: Vec<PathBuf>,
    /// A label map without a scan, whose shapes are painted at random; a label is one structure in every such map
    #[arg(long, value_name = "LABELS")]
    shapes: Vec<PathBuf>,
    /// [default: 5000, or 1000 with --from]
    #[arg(long)]
    steps: Option<u64>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The highest learning rate [default: 0.004, or 0.0015 with --from]
    #[arg(long)]
    rate: Option<f64>,
    /// Continue from the output's checkpoint, with the network, steps, seed and rate stored there
    #[arg(long)]
    resume: bool,
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (scans, mut checkpoint_path) = (inputs::scans(&arguments.scans, &[])?.readable()?, arguments.output.clone());
    checkpoint_path.as_mut_os_string().push(".checkpoint");
    files::check_outputs(
        [&arguments.output],
        inputs::paths(&scans).chain(arguments.outlined.iter().chain(&arguments.shapes).chain(&arguments.from).cloned()),
    )?;
    let start = starting_point(&arguments, &checkpoint_path)?;
    let data = read_data(&scans, &arguments.outlined, &arguments.shapes)?;
    let compute = open_device(arguments.device)?;
    eprintln!("Training on {}, from step {} of {}", compute.description, start.step, start.plan.steps);

    let save = |checkpoint: Checkpoint| {
        files::write(&checkpoint_path, |file| file.write_all(&checkpoint.to_bytes()))?;
        files::write(&arguments.output, |file| file.write_all(&checkpoint.model_bytes()))
    };
    let (mut trainer, steps, clock) = (Trainer::new(&start, &data, &compute.device), start.plan.steps, Instant::now());
    drop(data);
    while trainer.steps_done() < steps {
        // The first report comes early, to show that the run is alive and how long it will take.
        let count =
            if trainer.steps_done() == 0 { 10 } else { STEPS_PER_REPORT - trainer.steps_done() % STEPS_PER_REPORT };
        let pending: Vec<_> = (0..count.min(steps - trainer.steps_done())).map(|_| trainer.step()).collect();
        let reports = pending.into_iter().map(|step| block_on(step.report())).collect::<Result<Vec<Report>, _>>()?;
        let mean = |values: Vec<f32>| values.iter().sum::<f32>() / values.len() as f32;
        let (step, loss) = (trainer.steps_done(), mean(reports.iter().map(|report| report.loss).collect()));
        let dice = 100.0 * mean(reports.iter().map(|report| report.dice).filter(|dice| !dice.is_nan()).collect());
        ensure!(
            loss.is_finite(),
            "training diverged before step {step}. The last checkpoint is intact; try a lower --rate."
        );
        save(block_on(trainer.checkpoint())?)?;
        let minutes = clock.elapsed().as_secs_f64() / 60.0 / (step - start.step) as f64 * (steps - step) as f64;
        eprintln!("step {step} of {steps}: loss {loss:.4}, Dice {dice:.1}, {minutes:.1} minutes left");
    }
    save(block_on(trainer.checkpoint())?)?;
    Ok(std::fs::remove_file(&checkpoint_path)?)
}

fn starting_point(arguments: &Arguments, checkpoint: &Path) -> Result<Checkpoint> {
    if arguments.resume {
        return Checkpoint::from_bytes(&files::read(checkpoint)?).about(checkpoint);
    }
    ensure!(
        !checkpoint.exists(),
        "{} holds an unfinished run. Add --resume to continue it, or delete it.",
        checkpoint.display()
    );
    let &Arguments { network, steps, seed, rate, .. } = arguments;
    let usual = Plan::usual(network, arguments.from.is_some());
    let (steps, rate) = (steps.unwrap_or(usual.steps), rate.unwrap_or(usual.rate));
    // `None` stands for the shipped weights.
    let from = arguments.from.as_deref().map(|path| Some(path).filter(|path| *path != "shipped" || path.exists()));
    ensure!(rate > 0.0 && rate < 1.0, "--rate must be between 0 and 1.");
    ensure!(
        network != Network::Encoder || (arguments.outlined.is_empty() && arguments.shapes.is_empty()),
        "--outlined and --shapes are not for the encoder, which uses no labels."
    );
    let plan = Plan { steps, seed, rate, ..usual };
    let model = match (from, network) {
        (Some(path), Network::Parida) => {
            return Ok(Checkpoint {
                parida: Some(files::read_parida(path)?),
                ..Checkpoint::start(Model::shipped(), plan)
            });
        }
        (None, Network::Parida) => Model::shipped(),
        (Some(path), _) => files::read_model(path)?,
        (None, Network::Encoder) => Model { refiner: Model::shipped().refiner, ..Model::random(seed) },
        (None, Network::Refiner) => Model { refiner: Model::random(seed).refiner, ..Model::shipped() },
    };
    Ok(Checkpoint::start(model, plan))
}

fn read_data(scans: &[Entry], outlined: &[PathBuf], shapes: &[PathBuf]) -> Result<TrainingData> {
    let (mut data, pick) = (TrainingData::default(), Pick::default());
    for entry in scans {
        data.scans.push(prepare(&inputs::read(entry, &pick)?).about(entry.path.as_ref())?);
    }
    for [path, labels] in outlined.as_chunks().0 {
        let labels = inputs::label_entries(labels)?;
        let entry = inputs::scan_at(path, &labels)?;
        let volume = inputs::read(&entry, &pick)?;
        let segments = inputs::place(&labels, &volume, &entry, &mut LabelTable::default(), false)?;
        let Example { image, structures, .. } = Example::new(&volume, &segments).about(path)?;
        data.outlined.push((std::sync::Arc::unwrap_or_clone(image), structures));
    }
    for path in shapes {
        let labels = Segments::from_volume(&inputs::read(&inputs::scan_at(path, &[])?, &pick)?).about(path)?;
        ensure!(!labels.runs.is_empty(), "{} has no labelled voxel.", path.display());
        let canonical = Canonical::new(&labels.grid);
        data.shapes.push((canonical.grid, canonical.structures(&labels, |_| true)));
    }
    Ok(data)
}
