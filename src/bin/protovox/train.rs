use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use protovox::network::{DeviceChoice, Model};
use protovox::segment::{Example, prepare};
use protovox::train::{Checkpoint, Network, Plan, Report, Trainer, TrainingData};

use crate::files::{self, About};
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
    /// Start from this model [default: random weights, beside the shipped weights of the other network]
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
    /// A scan with labels, whose shapes the refiner learns from as well
    #[arg(long, num_args = 2, value_names = ["IMAGE", "LABELS"])]
    outlined: Vec<PathBuf>,
    #[arg(long, default_value_t = 5000)]
    steps: u64,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The highest learning rate
    #[arg(long, default_value_t = 0.004)]
    rate: f64,
    /// Continue from the output's checkpoint, with the network, steps, seed and rate stored there
    #[arg(long)]
    resume: bool,
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (scans, mut checkpoint_path) = (files::expand(&arguments.scans)?, arguments.output.clone());
    checkpoint_path.as_mut_os_string().push(".checkpoint");
    files::check_outputs([&arguments.output], scans.iter().chain(&arguments.outlined).chain(&arguments.from))?;
    let start = starting_point(&arguments, &checkpoint_path)?;
    let data = read_data(&scans, &arguments.outlined)?;
    let compute = open_device(arguments.device)?;
    eprintln!("Training on {}, from step {} of {}", compute.description, start.step, start.plan.steps);

    let save = |checkpoint: Checkpoint| {
        files::write(&checkpoint_path, |file| file.write_all(&checkpoint.to_bytes()))?;
        files::write(&arguments.output, |file| file.write_all(&checkpoint.model.to_bytes()))
    };
    let (mut trainer, steps, clock) = (Trainer::new(&start, &data, &compute.device), start.plan.steps, Instant::now());
    drop(data);
    while trainer.steps_done() < steps {
        // The first report comes early, to show that the run is alive and how long it will take.
        let count =
            if trainer.steps_done() == 0 { 10 } else { STEPS_PER_REPORT - trainer.steps_done() % STEPS_PER_REPORT };
        let reports: Vec<Report> = (0..count.min(steps - trainer.steps_done())).map(|_| trainer.step()).collect();
        let mean = |of: fn(&Report) -> f32| reports.iter().map(of).sum::<f32>() / reports.len() as f32;
        let (step, loss, dice) = (trainer.steps_done(), mean(|report| report.loss), 100.0 * mean(|report| report.dice));
        ensure!(
            loss.is_finite(),
            "training diverged before step {step}. The last checkpoint is intact; try a lower --rate."
        );
        save(trainer.checkpoint())?;
        let minutes = clock.elapsed().as_secs_f64() / 60.0 / (step - start.step) as f64 * (steps - step) as f64;
        eprintln!("step {step} of {steps}: loss {loss:.4}, Dice {dice:.1}, {minutes:.1} minutes left");
    }
    save(trainer.checkpoint())?;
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
    ensure!(rate > 0.0 && rate < 1.0, "--rate must be between 0 and 1.");
    ensure!(
        network == Network::Refiner || arguments.outlined.is_empty(),
        "--outlined is for --network refiner: the encoder uses no labels."
    );
    let model = match (&arguments.from, network) {
        (Some(path), _) => files::read_model(Some(path))?,
        (None, Network::Encoder) => Model { refiner: Model::shipped().refiner, ..Model::random(seed) },
        (None, Network::Refiner) => Model { refiner: Model::random(seed).refiner, ..Model::shipped() },
    };
    Ok(Checkpoint::start(model, Plan { network, steps, seed, rate }))
}

fn read_data(scans: &[PathBuf], outlined: &[PathBuf]) -> Result<TrainingData> {
    let mut data = TrainingData::default();
    for path in scans {
        data.scans.push(prepare(&files::read_volume(path, None)?).about(path)?);
    }
    for [path, labels] in outlined.as_chunks().0 {
        let Example { image, structures } = files::read_example(path, labels, false)?;
        data.outlined.push((image, structures));
    }
    Ok(data)
}
