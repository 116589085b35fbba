use std::path::PathBuf;

use anyhow::{Result, bail};
use protovox::formats::write_nifti;
use protovox::volume::LabelMap;

use crate::files::{self, About};

#[derive(clap::Args)]
pub struct Arguments {
    /// A volume, or a scan and its labels
    #[arg(required = true, num_args = 1..=2, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The volume to write, as .nii or .nii.gz
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Where to write the labels, placed on the scan's grid by their world coordinates
    #[arg(long, value_name = "OUT")]
    labels_out: Option<PathBuf>,
    /// The volume to take from a series of them, counted from 0
    #[arg(long, value_name = "N")]
    frame: Option<u64>,
}

pub fn run(Arguments { inputs, output, labels_out, frame }: Arguments) -> Result<()> {
    let outputs = || [&output].into_iter().chain(&labels_out);
    files::check_outputs(outputs(), &inputs)?;
    outputs().try_for_each(|path| files::required_compression(path).map(drop))?;
    let mut scan = files::read_volume(&inputs[0], frame)?;
    match (&inputs[..], &labels_out) {
        ([_], None) => {}
        ([first, second], Some(labels_out)) => {
            let other = files::read_volume(second, None)?;
            // The two may come in either order.
            let (labels, [scan_path, labels_path]) = match LabelMap::from_volume(&other) {
                Ok(labels) => (labels, [first, second]),
                Err(refusal) => {
                    let labels = LabelMap::from_volume(&scan).map_err(|_| refusal).about(second)?;
                    scan = other;
                    (labels, [second, first])
                }
            };
            let labels = labels.resampled_to(&scan.grid, &scan_path.display().to_string()).about(labels_path)?;
            files::write_volume(labels_out, |kind, file| {
                write_nifti(&scan.with_voxels(labels.to_voxels()), kind, file)
            })?;
        }
        _ => bail!("give either one volume, or a scan and its labels together with --labels-out."),
    }
    files::write_volume(&output, |kind, file| write_nifti(&scan, kind, file))
}
