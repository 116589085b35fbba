//! The formulas of ADNet++ (Hansen et al., 2023), one function each.

use std::array::from_fn;

use super::elementary::{exp, log2};
use crate::random::Random;
use crate::volume::{Field, Vector};

/// The factor between a cosine and an anomaly score.
pub const SCORE_SCALE: f32 = 20.0;
/// The slope of the soft threshold, as in ADNet's code.
pub const SHARPNESS: f32 = 0.5;

/// p = sum(F y) / sum(y), over features F and their shares y of the class. Zero if the class is empty.
pub fn masked_average<const N: usize>(members: impl IntoIterator<Item = (Vector<N>, f32)>) -> Vector<N> {
    let add =
        |(sum, total): (Vector<N>, f32), (feature, share): (Vector<N>, f32)| (sum + feature * share, total + share);
    let (sum, total) = members.into_iter().fold((Vector::default(), 0.0), add);
    sum * total.max(f32::MIN_POSITIVE).recip()
}

/// The masked average of a random half of the members, or of them all if that half is empty.
pub fn randomised_prototype<const N: usize>(
    members: impl Iterator<Item = (Vector<N>, f32)> + Clone,
    random: &mut Random,
) -> Vector<N> {
    let prototype = masked_average(members.clone().filter(|_| random.chance(0.5)));
    if prototype == Vector::default() { masked_average(members) } else { prototype }
}

/// S = -20 cos(F, p), for F and p of length one.
#[inline(always)]
pub fn anomaly_score<const N: usize>(feature: Vector<N>, prototype: Vector<N>) -> f32 {
    -SCORE_SCALE * feature.dot(prototype)
}

#[inline(always)]
pub fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + exp(-log_odds))
}

/// Y' = 1 - sigmoid((S - T) / 2).
#[inline(always)]
pub fn foreground(score: f32, threshold: f32) -> f32 {
    sigmoid(SHARPNESS * (threshold - score))
}

/// Turns each class's Y' in `classes[1..]` into one distribution with the background in `classes[0]`, for `N`
/// voxels at once.
///
/// The background's Y' is 1 - max Y'. The paper then takes a softmax, but over values in 0..1 that
/// leaves no class confident. Dividing by the sum picks the same class and keeps the confidence.
#[inline(always)]
pub fn one_step_prediction<const N: usize>(classes: &mut [[f32; N]]) {
    let (mut most, mut sum) = ([0.0_f32; N], [0.0; N]);
    for class in &classes[1..] {
        most = from_fn(|voxel| if class[voxel] > most[voxel] { class[voxel] } else { most[voxel] });
        sum = from_fn(|voxel| sum[voxel] + class[voxel]);
    }
    classes[0] = most.map(|most| 1.0 - most);
    let scale: [f32; N] = from_fn(|voxel| (classes[0][voxel] + sum[voxel]).recip());
    classes.iter_mut().for_each(|class| *class = from_fn(|voxel| class[voxel] * scale[voxel]));
}

/// U = min(1, -sum(m log m) / log 2). In bits, so that adding a distant label changes nothing.
#[inline(always)]
pub fn predictive_entropies<const N: usize>(mean_prediction: &[[f32; N]]) -> [f32; N] {
    let add = |sum: [f32; N], class: &[f32; N]| from_fn(|voxel| sum[voxel] - class[voxel] * log2(class[voxel]));
    mean_prediction.iter().fold([0.0; N], add).map(|sum| sum.clamp(0.0, 1.0))
}

/// [`predictive_entropies`] for one voxel.
#[inline(always)]
pub fn predictive_entropy(mean_prediction: &[f32]) -> f32 {
    predictive_entropies::<1>(mean_prediction.as_chunks().0)[0]
}

/// F' = beta F + (1 - beta) mu, with mu the mean feature of the voxel's supervoxel.
#[inline(always)]
pub fn refine_toward_supervoxel<const N: usize>(feature: Vector<N>, mean: Vector<N>, beta: f32) -> Vector<N> {
    feature * beta + mean * (1.0 - beta)
}

/// ALPNet's score for one class: the mean of 20 cos(F, p) over its prototypes, weighted by their softmax.
#[inline(always)]
pub fn local_score<const N: usize>(feature: Vector<N>, prototypes: &[Vector<N>]) -> f32 {
    let (mut sum, mut total, mut best) = (0.0, f32::MIN_POSITIVE, -SCORE_SCALE);
    for &prototype in prototypes {
        let score = -anomaly_score(feature, prototype);
        // Far below the best so far, the weight is next to nothing.
        if score > best - 8.0 {
            let weight = exp(score);
            (sum, total, best) = (sum + weight * score, total + weight, best.max(score));
        }
    }
    sum / total
}

/// The Dice that probabilities expect of their own likeliest mask.
pub fn expected_dice(probability: &Field<f32>) -> f32 {
    let found = probability.sum_of(|share| if share > 0.5 { share } else { 0.0 });
    2.0 * found / (probability.sum_of(|share| share + f32::from(share > 0.5)) + 1.0)
}
