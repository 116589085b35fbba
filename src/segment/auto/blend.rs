//! Makes one prediction of every drawing, and says how far to trust it.

use super::Search;
use super::drawing::{Drawing, claims};
use crate::segment::formulas::sigmoid;
use crate::segment::{Confidence, Layer};
use crate::volume::Image;

/// The lead in merit at which one drawing, or one example, counts e times as much as another.
const DRAWING_LEAD: f32 = 0.12;
const EXAMPLE_LEAD: f32 = 0.3;

/// A label's layers and its confidence, from the searches for its pieces in every example.
/// A piece's drawings share its weight by merit, and so do the examples.
pub(super) fn blend(label: u16, searches: &[&Search]) -> (Vec<Layer>, Option<Confidence>) {
    let examples: Vec<_> = searches.chunk_by(|a, b| a.example == b.example).collect();
    let best_merit = |pieces: &&[&Search]| {
        pieces.iter().flat_map(|piece| piece.drawings.first()).map(Drawing::merit).fold(f32::MIN, f32::max)
    };
    let mut weighted: Vec<(&Drawing, f32)> = Vec::new();
    for (pieces, of_example) in examples.iter().zip(shares(examples.iter().map(best_merit), EXAMPLE_LEAD)) {
        for Search { drawings, .. } in *pieces {
            weighted.extend(
                drawings
                    .iter()
                    .zip(shares(drawings.iter().map(Drawing::merit), DRAWING_LEAD).map(|share| share * of_example)),
            );
        }
    }
    let layer = |&(Drawing { probability, .. }, share): &(&Drawing, f32)| {
        Layer::trimmed(label, &Image::new(probability.grid, probability.values.map(|value| value * share)))
    };
    let layers: Vec<Layer> = weighted.iter().filter_map(layer).collect();
    let confidence = confidence(&weighted, &layers).map(|value| Confidence::new(label, value));
    (layers, confidence)
}

/// The softmax of merits.
fn shares(merits: impl Iterator<Item = f32> + Clone, lead: f32) -> impl Iterator<Item = f32> {
    let best = merits.clone().fold(f32::MIN, f32::max);
    let weights = merits.map(move |merit| ((merit - best) / lead).exp());
    let total: f32 = weights.clone().sum();
    weights.map(move |weight| weight / total)
}

/// The drawings' estimates of their Dice, averaged by their weight and size.
fn confidence(weighted: &[(&Drawing, f32)], layers: &[Layer]) -> Option<f32> {
    let layers: Vec<&Image> = layers.iter().map(|layer| &layer.probability).collect();
    let (mut sum, mut total) = (0.0, 0.0);
    for (drawing, share) in weighted {
        let coarse = drawing.coarse();
        let kept = coarse.values.zip(&claims(&layers, &coarse.grid), f32::min).sum() / coarse.values.sum().max(1e-6);
        let weight = share * coarse.mass() as f32;
        (sum, total) = (sum + weight * drawing.evidence.dice_log_odds(kept), total + weight);
    }
    (total > 0.0).then(|| sigmoid(sum / total))
}
