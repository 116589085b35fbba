use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use protovox::formats::{Entry, Kind, Labels};
use protovox::volume::{LabelTable, Segments};
use serde::Serialize;

use crate::inputs;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, folders or zips
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The volume to describe in a series of them, counted from 0 [default: the first]
    #[arg(long, value_name = "N")]
    frame: Option<u64>,
    /// Print a JSON list, with an object for each volume
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Description {
    file: String,
    description: String,
    frames: u64,
    shape: [usize; 3],
    spacing_mm: [f64; 3],
    orientation: String,
    /// False if the file does not say which way its axes point.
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
    name: String,
    voxels: usize,
    volume_ml: f64,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (mut described, entries) = (Vec::new(), inputs::entries(&arguments.inputs)?);
    for entry in &entries {
        match describe(entry, arguments.frame) {
            Err(error) if entries.len() > 1 => eprintln!("warning: {error:#}"),
            outcome => described.push(outcome?),
        }
    }
    let mut out = std::io::stdout().lock();
    if arguments.json {
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&described)?)?);
    }
    for Description {
        file,
        description,
        frames: _,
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
        writeln!(out, "{file}: {description}\n  {shape} voxels of {spacing} mm, {orientation}{assumed}")?;
        writeln!(out, "  {data_type}, from {} to {}", min.unwrap_or(f64::NAN) as f32, max.unwrap_or(f64::NAN) as f32)?;
        for (axis, row) in ["R", "A", "S"].iter().zip(voxel_to_ras) {
            writeln!(out, "  {axis} = {}", row.map(|entry| format!("{entry:10.4}")).join(" "))?;
        }
        for Label { value, name, voxels, volume_ml } in labels {
            writeln!(out, "  label {value}: {voxels} voxels, {volume_ml:.2} ml, {name}")?;
        }
    }
    Ok(())
}

fn describe(entry: &Entry, frame: Option<u64>) -> Result<Description> {
    let (mut table, frame) = (LabelTable::default(), frame.or(Some(0)));
    let (volume, segments) = if entry.kind() == Kind::Labels {
        let labels = entry.labels()?;
        let scan = entry.blank_scan(&labels)?;
        let placed = Labels::place(&[labels], &scan, &entry.path, &mut table)?;
        (scan, placed.segments)
    } else {
        let volume = entry.volume(frame)?;
        let segments = Segments::from_volume(&volume).unwrap_or(Segments::empty(volume.grid));
        (volume, segments)
    };
    inputs::tell_notes(entry);
    let (grid, range) = (volume.grid, volume.range());
    let label = |value| {
        let (name, voxels) = (table.add(value).name.clone(), segments.count(value));
        Label { value, name, voxels, volume_ml: grid.millilitres(voxels) }
    };
    Ok(Description {
        file: entry.path.clone(),
        description: entry.description(),
        frames: entry.frames(),
        shape: grid.shape,
        spacing_mm: grid.spacing().into(),
        orientation: grid.orientation(),
        orientation_known: volume.oriented,
        voxel_to_ras: grid.rows(),
        data_type: volume.voxels.type_name(),
        min: range.map(|[low, _]| low),
        max: range.map(|[_, high]| high),
        labels: segments.labels().map(label).collect(),
    })
}
