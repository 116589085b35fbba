use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use glam::DMat4;
use protovox::volume::LabelMap;
use serde::Serialize;

use crate::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// Volumes, or folders of them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The volume to describe in a series of them, counted from 0
    #[arg(long, value_name = "N")]
    frame: Option<u64>,
    /// Print a JSON list, with an object for each volume
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Description {
    file: String,
    shape: [usize; 3],
    spacing_mm: [f64; 3],
    orientation: String,
    /// False if the file has neither a qform nor an sform.
    orientation_known: bool,
    voxel_to_ras: [[f64; 4]; 4],
    data_type: &'static str,
    min: Option<f64>,
    max: Option<f64>,
    /// Empty unless the volume reads as a label map.
    labels: Vec<Label>,
}

#[derive(Serialize)]
struct Label {
    value: u16,
    voxels: usize,
    volume_ml: f64,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let described = files::expand(&arguments.inputs)?
        .iter()
        .map(|path| describe(path, arguments.frame))
        .collect::<Result<Vec<_>>>()?;
    let mut out = std::io::stdout().lock();
    if arguments.json {
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&described)?)?);
    }
    for Description {
        file,
        shape,
        spacing_mm,
        orientation,
        orientation_known,
        voxel_to_ras,
        data_type,
        min,
        max,
        labels,
    } in described
    {
        let [shape, spacing] = [shape.map(|side| side.to_string()), spacing_mm.map(|step| format!("{step:.3}"))]
            .map(|parts| parts.join(" x "));
        let assumed = if orientation_known { "" } else { " (assumed: the file does not say)" };
        writeln!(out, "{file}\n  {shape} voxels of {spacing} mm, {orientation}{assumed}")?;
        writeln!(out, "  {data_type}, from {} to {}", min.unwrap_or(f64::NAN) as f32, max.unwrap_or(f64::NAN) as f32)?;
        for (axis, row) in ["R", "A", "S"].iter().zip(voxel_to_ras) {
            writeln!(out, "  {axis} = {}", row.map(|entry| format!("{entry:10.4}")).join(" "))?;
        }
        for Label { value, voxels, volume_ml } in labels {
            writeln!(out, "  label {value}: {voxels} voxels, {volume_ml:.2} ml")?;
        }
    }
    Ok(())
}

fn describe(path: &Path, frame: Option<u64>) -> Result<Description> {
    let volume = files::read_volume(path, frame)?;
    let (grid, range) = (volume.grid, volume.range());
    let label = |(value, voxels)| Label { value, voxels, volume_ml: grid.millilitres(voxels) };
    Ok(Description {
        file: path.display().to_string(),
        shape: grid.shape,
        spacing_mm: grid.spacing().into(),
        orientation: grid.orientation(),
        orientation_known: volume.header.as_ref().is_some_and(|header| header.qform_code > 0 || header.sform_code > 0),
        voxel_to_ras: DMat4::from(grid.to_world).transpose().to_cols_array_2d(),
        data_type: volume.voxels.type_name(),
        min: range.map(|[low, _]| low),
        max: range.map(|[_, high]| high),
        labels: LabelMap::from_volume(&volume)
            .map(|labels| labels.counts().into_iter().map(label).collect())
            .unwrap_or_default(),
    })
}
