//! Whether uncertainty and confidence say what they claim to.

use serde::Serialize;

use super::squared_distances;
use crate::volume::{Field, LabelMap};

/// Far from any structure every voxel is right and certain, which would flatter any method.
const NEAR_MILLIMETRES: f32 = 10.0;

const BANDS: usize = 10;

/// The right and the wrong voxels at each uncertainty, near the true or predicted structures.
#[derive(Debug)]
pub struct Reliability(Vec<[f64; 2]>);

/// A tenth of the range of uncertainty.
#[derive(Debug, Serialize)]
pub struct Band {
    pub uncertainty: [f64; 2],
    /// Of all the voxels counted.
    pub share: f64,
    pub accuracy: f64,
}

impl Reliability {
    /// `None` if there is no structure.
    pub fn new(predicted: &LabelMap, uncertainty: &Field<u8>, truth: &LabelMap) -> Option<Self> {
        let (either, spacing) =
            (predicted.values.zip(&truth.values, |a, b| a != 0 || b != 0), truth.grid.spacing().as_vec3a());
        let bounds = Some(either.bounds_where(|inside| inside)).filter(|bounds| !bounds.is_empty())?;
        let (start, shape) = bounds.padded(NEAR_MILLIMETRES / spacing).voxels_within(either.shape);
        let mut counts = vec![[0.0; 2]; 256];
        for (index, square) in squared_distances(&either.cropped(start, shape), spacing).entries() {
            let index = [0, 1, 2].map(|axis| start[axis] + index[axis]);
            if square <= NEAR_MILLIMETRES.powi(2) {
                counts[usize::from(uncertainty[index])][usize::from(predicted.values[index] != truth.values[index])] +=
                    1.0;
            }
        }
        Some(Self(counts))
    }

    /// The chance that a wrong voxel is more uncertain than a right one (AUROC). `None` if there are none of either.
    pub fn error_ranking(&self) -> Option<f64> {
        let (mut wins, mut right, mut wrong) = (0.0, 0.0, 0.0);
        for [right_here, wrong_here] in &self.0 {
            wins += wrong_here * (right + right_here / 2.0);
            (right, wrong) = (right + right_here, wrong + wrong_here);
        }
        (right * wrong > 0.0).then(|| wins / (right * wrong))
    }

    /// The paper's curve of accuracy against uncertainty, without the bands that hold no voxel.
    pub fn curve<'a>(results: impl Iterator<Item = &'a Self>) -> Vec<Band> {
        let mut bands = [[0.0; 2]; BANDS];
        for (level, [right, wrong]) in results.flat_map(|result| result.0.iter().enumerate()) {
            let band = &mut bands[(level * BANDS / 255).min(BANDS - 1)];
            *band = [band[0] + right, band[1] + right + wrong];
        }
        let total: f64 = bands.iter().map(|[_, voxels]| voxels).sum();
        let band = |(number, [right, voxels]): (usize, [f64; 2])| Band {
            uncertainty: [number, number + 1].map(|edge| edge as f64 / BANDS as f64),
            share: voxels / total,
            accuracy: right / voxels,
        };
        bands.into_iter().enumerate().map(band).filter(|band| band.share > 0.0).collect()
    }
}

/// Spearman's rank correlation; `None` if either list is constant.
pub fn rank_correlation(a: &[f64], b: &[f64]) -> Option<f64> {
    let [a, b] = [a, b].map(|values| {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        // Twice the mean rank of equal values, less its mean.
        let centred = |value: &f64| {
            sorted.partition_point(|other| other < value) + sorted.partition_point(|other| other <= value)
        };
        values.iter().map(|value| centred(value) as f64 - values.len() as f64).collect::<Vec<_>>()
    });
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    Some(dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()).filter(|correlation| correlation.is_finite())
}
