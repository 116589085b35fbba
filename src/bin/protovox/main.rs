//! The command line. Only this folder knows paths.

mod cohort;
mod convert;
mod evaluate;
mod examples;
mod files;
mod info;
mod inputs;
mod run;
mod segment;
mod train;

use std::process::ExitCode;

use clap::Parser;

/// The system's allocator hands each large array back at once, and a sixth of a run then goes to page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Segments 3D medical scans from one labelled example. For research and teaching, not diagnosis.
#[derive(Parser)]
#[command(name = "protovox", version)]
enum Command {
    /// Find an example's structures in other scans
    Segment(segment::Arguments),
    /// Score a method on a folder with images/ and labels/
    Evaluate(evaluate::Arguments),
    /// Train a network, without labels
    Train(train::Arguments),
    /// Write a scan, its labels or both in another format
    Convert(convert::Arguments),
    /// Describe volumes
    Info(info::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Segment(arguments) => segment::run(arguments),
        Command::Evaluate(arguments) => evaluate::run(arguments),
        Command::Train(arguments) => train::run(arguments),
        Command::Convert(arguments) => convert::run(arguments),
        Command::Info(arguments) => info::run(arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
