mod files;
mod train;
use clap::Parser;
#[derive(Parser)]
enum Command { Train(train::Arguments) }
fn main() -> anyhow::Result<()> { let Command::Train(a) = Command::parse(); train::run(a) }
