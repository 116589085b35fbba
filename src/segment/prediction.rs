//! A method's result, and its way onto the scan's own grid.

use std::array::from_fn;
use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Appraisal;
use super::formulas::{one_step_prediction, predictive_entropies};
use crate::annotation::Prompt;
use crate::edit::Mask;
use crate::volume::{Field, Grid, Image, LabelMap, Placed, larger, rounded, smaller};

/// A probability below this is left out of a layer's box.
const NEGLIGIBLE: f32 = 0.002;
/// Voxels painted into a mask at a time, so that a dense one is never held whole.
const SLAB: usize = 1_000_000;
/// Voxels that are decided at once, which compiles to SIMD.
const LANES: usize = 8;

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
            let mut scratch = Scratch::default();
            for (y, row) in labels.chunks_mut(nx).zip(uncertainty.chunks_mut(nx)).enumerate() {
                self.paint_row(&layers, &doubts, [y, z], row, &mut scratch);
            }
        });
        let mut labels = LabelMap { grid: *grid, values };
        self.obeyed.iter().for_each(|prompt| prompt.impose(&mut labels, |index| uncertainty[index] = 0));
        Segmentation { labels, uncertainty }
    }

    fn paint_row(
        &self,
        layers: &[(u16, Placed)],
        doubts: &[Placed],
        [y, z]: [usize; 2],
        (labels, uncertainty): (&mut [u16], &mut [u8]),
        Scratch { line, rows, classes, shares }: &mut Scratch,
    ) {
        let (width, mut doubted, mut drawn) = (labels.len() + LANES, 0..0, 0..0);
        let widen = |all: &mut Range<usize>, own: Range<usize>| {
            *all = if Range::is_empty(all) { own } else { all.start.min(own.start)..all.end.max(own.end) };
        };
        // The given doubt, and then a row for each class that reaches this one. Each has room for whole lanes.
        rows.clear();
        rows.resize(width, 0.0);
        classes.clear();
        for doubt in doubts {
            doubt.row([y, z], line, |span, values| {
                rows[span.clone()].iter_mut().zip(values).for_each(|(most, &value)| *most = larger(*most, value));
                widen(&mut doubted, span);
            });
        }
        for (label, layer) in layers {
            layer.row([y, z], line, |span, values| {
                if classes.last() != Some(label) {
                    classes.push(*label);
                    rows.resize(rows.len() + width, 0.0);
                }
                let sums = &mut rows[classes.len() * width..][span.clone()];
                sums.iter_mut().zip(values).for_each(|(sum, share)| *sum = smaller(*sum + share, 1.0));
                widen(&mut drawn, span);
            });
        }
        let (given, rows) = rows.split_at_mut(width);
        shares.resize(classes.len() + 1, [0.0; LANES]);
        for x in drawn.clone().step_by(LANES) {
            for (shares, row) in shares[1..].iter_mut().zip(rows.chunks_exact(width)) {
                shares.copy_from_slice(&row[x..][..LANES]);
            }
            let best = self.decide(shares, given[x..].first_chunk_mut().expect("there is room"));
            for (label, best) in labels[x..].iter_mut().zip(best) {
                *label = (best as usize).checked_sub(1).map_or(0, |class| classes[class]);
            }
        }
        for span in [doubted, drawn] {
            uncertainty[span.clone()]
                .iter_mut()
                .zip(&given[span])
                .for_each(|(own, doubt)| *own = rounded(255.0 * smaller(*doubt, 1.0)) as u8);
        }
    }

    /// The likeliest class of some voxels, from the shares of all but the background. Their doubt gains the entropy.
    #[inline(always)]
    fn decide(&self, shares: &mut [[f32; LANES]], doubt: &mut [f32; LANES]) -> [u32; LANES] {
        let (mut best, mut most, mut sum) = ([0; LANES], [0.0; LANES], [0.0; LANES]);
        for (class, shares) in (1..).zip(&shares[1..]) {
            best = from_fn(|x| if shares[x] > most[x] { class } else { best[x] });
            (most, sum) = (from_fn(|x| larger(most[x], shares[x])), from_fn(|x| sum[x] + shares[x]));
        }
        // Far from a structure and deep within it, the entropy would round to nothing.
        let open: [bool; LANES] =
            from_fn(|x| (most[x] > NEGLIGIBLE) & ((1.0 - most[x]) + (sum[x] - most[x]) > NEGLIGIBLE));
        if !self.doubts_alone && open.contains(&true) {
            one_step_prediction(shares);
            // Squared, or the thin doubt along every border would drown the rest.
            let entropy = predictive_entropies(shares);
            *doubt = from_fn(|x| doubt[x] + if open[x] { (1.0 - doubt[x]) * entropy[x] * entropy[x] } else { 0.0 });
        }
        // The background's share is one less the most of any other.
        from_fn(|x| if most[x] > 0.5 { best[x] } else { 0 })
    }
}

#[derive(Default)]
struct Scratch {
    line: [Vec<f32>; 2],
    rows: Vec<f32>,
    classes: Vec<u16>,
    shares: Vec<[f32; LANES]>,
}
