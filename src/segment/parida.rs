//! Parida et al. (2019): one structure at a time, slice by slice, conditioned on other patients' masks and boxes.

use glam::DVec3;

use super::formulas::sigmoid;
use super::{Example, Layer, Prediction, Progress, Stage, labels_of};
use crate::align::{Warp, align};
use crate::annotation::Annotation;
use crate::network::{DeviceError, Parida};
use crate::volume::{Bounds, Field, Grid, Image, Structure, point};

/// Pixels along a slice's longer side, and the most slices.
const PIXELS: f64 = 128.0;
const MOST_SLICES: f64 = 96.0;

/// The method takes a box as a mask that fills it.
pub fn fill_boxes(annotation: &mut Annotation, grid: &Grid) {
    for prompt in annotation.prompts.extract_if(.., |prompt| !prompt.boxes.is_empty()) {
        let boxes: Vec<Bounds> = prompt.boxes.iter().map(|one| one.bounds_in(grid)).collect();
        let (start, shape) = boxes.iter().fold(Bounds::EMPTY, |all, &one| all.union(one)).voxels_within(grid.shape);
        let inside = |index| boxes.iter().any(|one| one.contains(point(index) + point(start)));
        let mask = Image::new(grid.cropped(start, shape), Field::from_fn(shape, |index| f32::from(inside(index))));
        annotation.structures.push(Structure { label: prompt.label, mask });
    }
}

/// The paper says neither how slices are matched nor how supports are combined.
/// Here an affine alignment matches them, and the support is their mean.
pub async fn parida(
    network: &Parida,
    examples: &[&Example],
    scan: &Image,
    progress: Progress<'_>,
) -> Result<Prediction, DeviceError> {
    let extent = scan.grid.extent();
    let (pixel, slice) = (extent.x.max(extent.y) / PIXELS, scan.grid.spacing().z.max(extent.z / MOST_SLICES));
    let slices = scan.resampled_or_zero(&scan.grid.covered_by(
        scan.grid.directions(),
        DVec3::new(pixel, pixel, slice),
        [16, 16, 1],
    ));
    let affine = |(number, example): (usize, &&Example)| {
        progress(Stage::Aligning, number as f32 / examples.len() as f32);
        let Warp { fixed, moving, .. } = align(&example.image, &example.structures, scan).warp;
        Grid { to_world: moving.to_world * fixed.to_world.inverse() * slices.grid.to_world, ..slices.grid }
    };
    let in_examples: Vec<Grid> = examples.iter().enumerate().map(affine).collect();

    let (labels, mut layers) = (labels_of(examples), Vec::new());
    for (done, &label) in labels.iter().enumerate() {
        progress(Stage::Refining, done as f32 / labels.len() as f32);
        let masks = examples.iter().zip(&in_examples).filter_map(|(example, grid)| {
            Some(example.structures.iter().find(|one| one.label == label)?.mask.resampled_or_zero(grid).values)
        });
        let Some(sum) = masks.reduce(|sum, mask| sum.zip(&mask, |a, b| a + b)) else { continue };
        let (peak, held) = (sum.max(), sum.bounds_where(|share| share > 0.0));
        if held.is_empty() {
            continue;
        }
        let [nx, ny, _] = sum.shape;
        let (start, shape) = ([0, 0, held.min.z as usize], [nx, ny, held.size().z as usize + 1]);
        let (part, support) = (slices.cropped(start, shape), sum.cropped(start, shape).map(|share| share / peak));
        let probability = network.log_odds(&part.values, &support).await?.map(sigmoid);
        layers.extend(Layer::trimmed(label, &Image::new(part.grid, probability)));
    }
    Ok(Prediction { layers, ..Prediction::default() })
}
