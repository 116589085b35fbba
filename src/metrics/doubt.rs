//! Whether uncertainty and confidence say what they claim to.

use super::squared_distances;
use crate::volume::{Field, LabelMap};

/// Far from any structure every voxel is right and certain, which would flatter any method.
const NEAR_MILLIMETRES: f32 = 10.0;

/// The chance that a wrong voxel is more uncertain than a right one (AUROC), near the true or
/// predicted structures. `None` if there are no wrong voxels there, or no right ones.
pub fn error_ranking(predicted: &LabelMap, uncertainty: &Field<u8>, truth: &LabelMap) -> Option<f64> {
    let (either, spacing) =
        (predicted.values.zip(&truth.values, |a, b| a != 0 || b != 0), truth.grid.spacing().as_vec3a());
    let bounds = Some(either.bounds_where(|inside| inside)).filter(|bounds| !bounds.is_empty())?;
    let (start, shape) = bounds.padded(NEAR_MILLIMETRES / spacing).voxels_within(either.shape);
    let mut counts = [[0.0; 2]; 256];
    for (index, square) in squared_distances(&either.cropped(start, shape), spacing).entries() {
        let index = [0, 1, 2].map(|axis| start[axis] + index[axis]);
        if square <= NEAR_MILLIMETRES.powi(2) {
            counts[usize::from(uncertainty[index])][usize::from(predicted.values[index] != truth.values[index])] += 1.0;
        }
    }
    let (mut wins, mut right, mut wrong) = (0.0, 0.0, 0.0);
    for [right_here, wrong_here] in counts {
        wins += wrong_here * (right + right_here / 2.0);
        (right, wrong) = (right + right_here, wrong + wrong_here);
    }
    (right * wrong > 0.0).then(|| wins / (right * wrong))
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
