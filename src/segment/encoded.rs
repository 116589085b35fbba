//! The working grids, and the features on them.

use glam::{DMat3, DVec3};

use super::together::{Tally, together};
use super::{Example, Progress, Stage};
use crate::align::matching_axes;
use crate::network::{DeviceError, Encoder, Feature};
use crate::volume::{Grid, Image};

/// The example's working grid has about this many voxels, as a trunk does at 2.5 x 2.5 x 8 mm.
const EXAMPLE_VOXELS: usize = 620_000;
/// No working grid has more, which keeps every tensor under WebGPU's default limit of 128 MiB.
const MOST_VOXELS: usize = 1_600_000;

/// A scan and its examples, all encoded at one spacing and facing one way.
#[derive(Clone)]
pub struct Encoded<T = Feature> {
    /// The scan on its working grid.
    pub scan: Image,
    pub scan_features: Image<T>,
    pub example_features: Vec<Image<T>>,
}

impl<T: From<Feature> + Send> Encoded<T> {
    pub async fn new(
        encoder: &Encoder,
        examples: &[&Example],
        scan: &Image,
        progress: Progress<'_>,
    ) -> Result<Self, DeviceError> {
        let axes = examples.iter().map(|example| (&*example.image, matching_axes(&scan.grid, &example.image.grid)));
        let volumes: Vec<_> = axes.chain([(scan, scan.grid.directions())]).collect();
        let grids = working_grids(&volumes);
        let body_size = examples[0].image.grid.extent().element_product().cbrt();
        let encoded = Tally::start(Stage::Encoding, grids.len(), progress);
        let encode = async |((image, _), grid): (&(&Image, DMat3), &Grid)| {
            let working = image.resampled_or_zero(grid);
            let features = encoder.encode(&working, body_size).await?;
            encoded.add();
            Ok((working, features))
        };
        let (mut images, mut example_features): (Vec<_>, Vec<_>) =
            together(volumes.iter().zip(&grids), encode).await?.into_iter().unzip();
        let (scan, scan_features) = images.pop().zip(example_features.pop()).expect("the scan is the last");
        Ok(Self { scan, scan_features, example_features })
    }
}

/// A grid over each image with the given axes. All share the finest spacing that fits the budgets,
/// never finer than the first image's own; once that is exceeded, slices are twice as thick as pixels.
fn working_grids(volumes: &[(&Image, DMat3)]) -> Vec<Grid> {
    let (first, axes) = (volumes[0].0.grid, volumes[0].1);
    let steps = axes.inverse() * first.to_world.matrix3;
    let native = DVec3::from([0, 1, 2].map(|axis| steps.row(axis).length()));
    let mut pixel = native.min_element() / 2.0;
    loop {
        let spacing = native.max(DVec3::new(pixel, pixel, 2.0 * pixel));
        let grids: Vec<_> =
            volumes.iter().map(|(image, axes)| image.grid.covered_by(*axes, spacing, Encoder::MULTIPLE)).collect();
        let fits = |grid: &Grid, most| grid.shape.into_iter().fold(1, usize::saturating_mul) <= most;
        if fits(&grids[0], EXAMPLE_VOXELS) && grids.iter().all(|grid| fits(grid, MOST_VOXELS)) {
            return grids;
        }
        pixel *= 1.03;
    }
}
