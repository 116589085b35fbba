//! A method's result, and its way onto the scan's own grid.

use glam::{Affine3A, Vec3A};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Appraisal;
use super::formulas::{one_step_prediction, predictive_entropy};
use crate::annotation::Prompt;
use crate::edit::Mask;
use crate::volume::{Field, Grid, Image, LabelMap, Shape, point};

/// A probability below this is left out of a layer's box.
const NEGLIGIBLE: f32 = 0.002;
/// Voxels painted into a mask at a time, so that a dense one is never held whole.
const SLAB: usize = 4_000_000;

/// Part of one label's probability, in a box. A label's layers add up.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layer {
    pub label: u16,
    pub probability: Image,
}

impl Layer {
    /// The layer without its empty margins; `None` if it is all empty.
    pub fn trimmed(label: u16, probability: &Image) -> Option<Self> {
        let bounds =
            Some(probability.values.bounds_where(|share| share > NEGLIGIBLE)).filter(|bounds| !bounds.is_empty())?;
        let (start, shape) = bounds.padded(glam::Vec3A::ONE).voxels_within(probability.grid.shape);
        Some(Self { label, probability: probability.cropped(start, shape) })
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Prediction {
    pub layers: Vec<Layer>,
    /// Uncertainty in boxes, which adds to the entropy of the layers.
    pub doubts: Vec<Image>,
    /// Whether the doubts are all of the uncertainty, as in the paper's methods.
    pub doubts_alone: bool,
    /// Marks on the scan itself, which stand whatever the layers say.
    pub obeyed: Vec<Prompt>,
    pub appraisal: Appraisal,
}

/// A result on the scan's own grid.
pub struct Segmentation {
    pub labels: LabelMap,
    /// From 0, certain, to 255, a toss-up.
    pub uncertainty: Field<u8>,
}

/// An image as seen from the grid that is being painted.
struct Placed<'a> {
    values: &'a Field<f32>,
    map: Affine3A,
    start: Shape,
    shape: Shape,
}

impl<'a> Placed<'a> {
    fn new(image: &'a Image, grid: &Grid) -> Self {
        let (start, shape) = image.grid.bounds_in(grid).voxels_within(grid.shape);
        Self { values: &image.values, map: grid.map_to(&image.grid), start, shape }
    }

    fn crosses(&self, y: usize, z: usize) -> bool {
        y.wrapping_sub(self.start[1]) < self.shape[1] && z.wrapping_sub(self.start[2]) < self.shape[2]
    }

    /// Combines the image's values along one row of the grid into `row`.
    fn add_to(&self, row: &mut [f32], [y, z]: [usize; 2], combine: impl Fn(f32, f32) -> f32) {
        let (first, step): (Vec3A, _) = (self.map.transform_point3a(point([0, y, z])), self.map.matrix3.x_axis);
        for (x, sum) in row.iter_mut().enumerate().skip(self.start[0]).take(self.shape[0]) {
            *sum = combine(*sum, self.values.sample_or_zero(first + step * x as f32));
        }
    }
}

impl Prediction {
    /// One label's prediction, as if there were no others.
    pub fn only(&self, label: u16) -> Self {
        Self { layers: self.layers.iter().filter(|layer| layer.label == label).cloned().collect(), ..Self::default() }
    }

    /// Adds another prediction, of other labels.
    pub fn extend(&mut self, other: Self) {
        self.layers.extend(other.layers);
        self.doubts.extend(other.doubts);
        self.obeyed.extend(other.obeyed);
        self.appraisal.confidences.extend(other.appraisal.confidences);
    }

    /// Replaces what was computed in a mask, but for the labels that stand.
    pub fn paint_into(&self, mask: &mut Mask, stands: &[bool]) {
        let grid = *mask.grid();
        let ([nx, ny, nz], slices) = (grid.shape, (SLAB / grid.slice_size()).max(1));
        for first in (0..nz).step_by(slices) {
            let painted = self.paint(&grid.cropped([0, 0, first], [nx, ny, slices.min(nz - first)]));
            mask.replace_computed(first, &painted.labels.values, &painted.uncertainty, stands);
        }
    }

    /// Gives each voxel of a grid its likeliest label and its uncertainty.
    pub fn paint(&self, grid: &Grid) -> Segmentation {
        let [nx, ny, _] = grid.shape;
        let (mut values, mut uncertainty) = (Field::filled(grid.shape, 0), Field::filled(grid.shape, 0));
        let mut layers: Vec<_> =
            self.layers.iter().map(|layer| (layer.label, Placed::new(&layer.probability, grid))).collect();
        layers.sort_by_key(|&(label, _)| label);
        let doubts: Vec<_> = self.doubts.iter().map(|doubt| Placed::new(doubt, grid)).collect();
        let slices = values.data.par_chunks_mut(nx * ny).zip(uncertainty.data.par_chunks_mut(nx * ny));
        slices.enumerate().for_each(|(z, (labels, uncertainty))| {
            for (y, row) in labels.chunks_mut(nx).zip(uncertainty.chunks_mut(nx)).enumerate() {
                self.paint_row(&layers, &doubts, [y, z], row);
            }
        });
        let mut labels = LabelMap { grid: *grid, values };
        self.obeyed.iter().for_each(|prompt| prompt.impose(&mut labels, |index| uncertainty[index] = 0));
        Segmentation { labels, uncertainty }
    }

    fn paint_row(&self, layers: &[(u16, Placed)], doubts: &[Placed], [y, z]: [usize; 2], row: (&mut [u16], &mut [u8])) {
        let mut classes: Vec<(u16, Vec<f32>)> = Vec::new();
        for (label, layer) in layers.iter().filter(|(_, layer)| layer.crosses(y, z)) {
            if classes.last().is_none_or(|(last, _)| last != label) {
                classes.push((*label, vec![0.0; row.0.len()]));
            }
            let last = classes.len() - 1;
            layer.add_to(&mut classes[last].1, [y, z], |sum, share| (sum + share).min(1.0));
        }
        let mut doubts = doubts.iter().filter(|doubt| doubt.crosses(y, z)).peekable();
        if classes.is_empty() && doubts.peek().is_none() {
            return;
        }
        let mut given = vec![0.0; row.0.len()];
        doubts.for_each(|doubt| doubt.add_to(&mut given, [y, z], f32::max));
        let mut shares = vec![0.0; classes.len() + 1];
        for (x, ((label, uncertainty), mut doubt)) in row.0.iter_mut().zip(row.1).zip(given).enumerate() {
            if classes.iter().any(|(_, row)| row[x] > NEGLIGIBLE) {
                shares[1..].iter_mut().zip(&classes).for_each(|(share, (_, row))| *share = row[x]);
                one_step_prediction(&mut shares);
                let best =
                    (0..shares.len()).fold(0, |best, class| if shares[class] > shares[best] { class } else { best });
                *label = best.checked_sub(1).map_or(0, |class| classes[class].0);
                if !self.doubts_alone {
                    // Squared, or the thin doubt along every border would drown the rest.
                    doubt += (1.0 - doubt) * predictive_entropy(&shares).powi(2);
                }
            }
            *uncertainty = (255.0 * doubt + 0.5) as u8;
        }
    }
}
