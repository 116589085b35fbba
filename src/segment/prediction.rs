//! A method's result, and its way onto the scan's own grid.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Appraisal;
use super::formulas::{one_step_prediction, predictive_entropy};
use crate::volume::{Field, Grid, Image, LabelMap, Volume, Voxels, point};

/// A probability below this is left out of a layer's box.
const NEGLIGIBLE: f32 = 0.002;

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

#[derive(Default, Serialize, Deserialize)]
pub struct Prediction {
    pub layers: Vec<Layer>,
    /// `None` means the entropy of the layers themselves.
    pub uncertainty: Option<Image>,
    pub appraisal: Appraisal,
}

/// A result on the scan's own grid.
pub struct Segmentation {
    pub labels: LabelMap,
    /// From 0, certain, to 255, a toss-up.
    pub uncertainty: Field<u8>,
}

impl Segmentation {
    /// The labels, with the geometry of the scan that they were painted on.
    pub fn mask_volume(&self, scan: &Volume) -> Volume {
        scan.with_voxels(self.labels.to_voxels())
    }

    /// The uncertainty, scaled to 0..1.
    pub fn uncertainty_volume(&self, scan: &Volume) -> Volume {
        Volume { slope: 1.0 / 255.0, ..scan.with_voxels(Voxels::U8(self.uncertainty.data.clone())) }
    }
}

impl Prediction {
    /// One label's prediction, as if there were no others.
    pub fn only(&self, label: u16) -> Self {
        Self { layers: self.layers.iter().filter(|layer| layer.label == label).cloned().collect(), ..Self::default() }
    }

    /// Gives each voxel of a grid its likeliest label and its uncertainty.
    pub fn paint(&self, grid: &Grid) -> Segmentation {
        let [nx, ny, _] = grid.shape;
        let (mut labels, mut uncertainty) = (Field::filled(grid.shape, 0), Field::filled(grid.shape, 0));
        let place = |image: &Image| (grid.map_to(&image.grid), image.grid.bounds_in(grid).voxels_within(grid.shape));
        let mut layers: Vec<_> = self.layers.iter().map(|layer| (layer, place(&layer.probability))).collect();
        layers.sort_by_key(|(layer, _)| layer.label);
        let given = self.uncertainty.as_ref().map(|image| (&image.values, grid.map_to(&image.grid)));

        labels.data.par_chunks_mut(nx * ny).zip(uncertainty.data.par_chunks_mut(nx * ny)).enumerate().for_each(
            |(z, slice)| {
                let (mut classes, mut shares) = (Vec::new(), Vec::new());
                for (y, (labels, uncertainty)) in slice.0.chunks_mut(nx).zip(slice.1.chunks_mut(nx)).enumerate() {
                    let crosses = |(start, shape): ([usize; 3], [usize; 3])| {
                        y.wrapping_sub(start[1]) < shape[1] && z.wrapping_sub(start[2]) < shape[2]
                    };
                    let in_row: Vec<_> = layers.iter().filter(|(_, (_, extent))| crosses(*extent)).collect();
                    if in_row.is_empty() && given.is_none() {
                        continue;
                    }
                    for x in 0..nx {
                        let at = point([x, y, z]);
                        classes.clear();
                        shares.clear();
                        classes.push(0);
                        shares.push(0.0);
                        for (layer, (map, _)) in
                            in_row.iter().filter(|(_, (_, (start, shape)))| x.wrapping_sub(start[0]) < shape[0])
                        {
                            let share = layer.probability.values.sample_or_zero(map.transform_point3a(at));
                            match shares.last_mut().filter(|_| classes.last() == Some(&layer.label)) {
                                Some(sum) => *sum = f32::min(*sum + share, 1.0),
                                None if share > NEGLIGIBLE => {
                                    classes.push(layer.label);
                                    shares.push(share);
                                }
                                None => {}
                            }
                        }
                        let mut doubt = 0.0;
                        if shares.len() > 1 {
                            one_step_prediction(&mut shares);
                            labels[x] = classes[(0..shares.len())
                                .fold(0, |best, class| if shares[class] > shares[best] { class } else { best })];
                            doubt = predictive_entropy(&shares);
                        }
                        let doubt = given.map_or(doubt, |(values, map)| values.sample(map.transform_point3a(at)));
                        uncertainty[x] = (255.0 * doubt + 0.5) as u8;
                    }
                }
            },
        );
        Segmentation { labels: LabelMap { grid: *grid, values: labels }, uncertainty }
    }
}
