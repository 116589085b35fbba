//! How well a mask matches the truth.

mod distance;
mod doubt;
mod protocol;
mod user;

pub use distance::squared_distances;
pub use doubt::{Band, Reliability, rank_correlation};
use glam::Vec3A;
pub use protocol::{ClassSummary, Outcome, Summary, folds, trials};
use serde::Serialize;
pub use user::{click, draw_boxes, label_slices};

use crate::volume::{Field, LabelMap, point};

/// One label of one result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Score {
    pub label: u16,
    /// In percent.
    pub dice: f64,
    /// In millimetres; `None` if either mask is empty.
    pub hd95: Option<f64>,
    /// The method's own estimate of the Dice, from 0 to 1, if it gives one.
    pub confidence: Option<f32>,
}

/// Scores a label; `None` if neither map has it. The maps share a grid.
pub fn score(predicted: &LabelMap, truth: &LabelMap, label: u16) -> Option<Score> {
    let [own, other] = [predicted, truth].map(|map| map.values.bounds_where(|value| value == label));
    let either = own.union(other);
    if either.is_empty() {
        return None;
    }
    let (start, shape) = either.voxels_within(truth.grid.shape);
    let [a, b] = [predicted, truth].map(|map| map.values.cropped(start, shape).map(|value| value == label));
    Some(score_masks(label, &a, &b, truth.grid.spacing().as_vec3a()))
}

pub fn score_masks(label: u16, a: &Field<bool>, b: &Field<bool>, spacing: Vec3A) -> Score {
    Score { label, dice: dice(&a.data, &b.data), hd95: hd95(a, b, spacing), confidence: None }
}

/// 200 |A and B| / (|A| + |B|).
pub fn dice(a: &[bool], b: &[bool]) -> f64 {
    let add = |(shared, total): (usize, usize), (&a, &b): (&bool, &bool)| {
        (shared + usize::from(a && b), total + usize::from(a) + usize::from(b))
    };
    let (shared, total) = a.iter().zip(b).fold((0, 0), add);
    200.0 * shared as f64 / total as f64
}

/// The larger of the two directed 95th percentiles of the distance between surface voxels.
pub fn hd95(a: &Field<bool>, b: &Field<bool>, spacing: Vec3A) -> Option<f64> {
    let [a, b] = [a, b].map(surface);
    let directed = |from: &Field<bool>, to: &Field<bool>| {
        let squares = squared_distances(to, spacing);
        let mut found: Vec<f64> = from
            .data
            .iter()
            .zip(squares.data)
            .filter(|&(&on, _)| on)
            .map(|(_, square)| f64::from(square).sqrt())
            .collect();
        found.sort_unstable_by(f64::total_cmp);
        let rank = 0.95 * found.len().checked_sub(1)? as f64;
        let [low, high] = [rank.floor(), rank.ceil()].map(|rank| found[rank as usize]);
        Some(low + (high - low) * rank.fract())
    };
    Some(directed(&a, &b)?.max(directed(&b, &a)?))
}

/// The voxels of a mask that share a face with its outside.
fn surface(mask: &Field<bool>) -> Field<bool> {
    Field::from_fn(mask.shape, |index| {
        let inside = |step: Vec3A| mask.contains(point(index) + step) && mask.nearest(point(index) + step);
        mask[index] && !Vec3A::AXES.into_iter().all(|axis| inside(axis) && inside(-axis))
    })
}
