//! Makes one prediction of every drawing, and says how far to trust it.

use super::Findings;
use super::drawing::Drawing;
use super::search::Search;
use crate::segment::Layer;
use crate::segment::clues::FEATURE_CROP;
use crate::segment::formulas::sigmoid;
use crate::segment::masks::claims;
use crate::volume::{Image, smaller};

/// The lead in merit at which one drawing, or one example, counts e times as much as another.
const DRAWING_LEAD: f32 = 0.15;
const EXAMPLE_LEAD: f32 = 0.3;
/// The merit that an example loses if its own mask was drawn from a prompt.
const ROUGHNESS: f32 = 0.1;

/// One label's probability, as layers that add up.
#[derive(Clone)]
pub struct Blend {
    pub label: u16,
    pub layers: Vec<Image>,
    /// Whether it is one structure in one piece.
    pub single: bool,
    /// Of its Dice; `None` if nothing was drawn.
    pub log_odds: Option<f32>,
    /// The log-odds that the structure is there at all. A lesion has none, as its search has decided that.
    presence: Option<f32>,
    /// Of its best drawing.
    merit: f32,
}

impl Blend {
    /// From the searches for a label's pieces in every example. A piece's drawings share its weight
    /// by merit, unless they are separate lesions, and so do the examples.
    pub fn new(label: u16, findings: &[&Findings]) -> Self {
        let each = findings.iter().map(|found| {
            (
                found.searches.iter().filter(|search| search.label == label).collect::<Vec<_>>(),
                found.rough.contains(&label),
            )
        });
        let examples: Vec<_> = each.filter(|(pieces, _)| !pieces.is_empty()).collect();
        let best_merit = |(pieces, rough): &(Vec<&Search>, bool)| {
            let best = pieces.iter().flat_map(|piece| piece.drawings.first()).map(Drawing::merit).fold(-9.0, f32::max);
            best - ROUGHNESS * f32::from(*rough)
        };
        let mut weighted: Vec<(&Drawing, f32)> = Vec::new();
        for ((pieces, _), of_example) in examples.iter().zip(shares(examples.iter().map(best_merit), EXAMPLE_LEAD)) {
            for Search { drawings, scattered, .. } in pieces {
                let of_piece = shares(drawings.iter().map(Drawing::merit), DRAWING_LEAD);
                weighted.extend(
                    drawings
                        .iter()
                        .zip(of_piece.map(|share| if scattered.is_some() { 1.0 } else { share } * of_example)),
                );
            }
        }
        let layers = weighted.iter().filter_map(|(drawing, share)| scaled(&drawing.probability, *share));
        let single = examples.iter().all(|(pieces, _)| matches!(pieces[..], [one] if one.scattered.is_none()));
        let merit = examples.iter().map(best_merit).fold(f32::MIN, f32::max);
        let mut blend = Self { label, single, layers: layers.collect(), log_odds: None, presence: None, merit };
        if examples.iter().flat_map(|(pieces, _)| pieces).all(|piece| piece.scattered.is_none()) {
            blend.presence = mean(&weighted, |drawing| drawing.evidence.presence());
        }
        // However well a lump is drawn, it may be the wrong one.
        let scores =
            examples.iter().flat_map(|(pieces, _)| pieces).map(|piece| piece.scattered.unwrap_or(f32::INFINITY));
        let right_lump = 0.6 * scores.fold(f32::MIN, f32::max) + 0.6;
        blend.log_odds = mean(&weighted, |drawing| blend.estimate(drawing)).map(|odds| odds.min(right_lump.max(-1.0)));
        blend
    }

    pub fn masks(&self) -> Vec<&Image> {
        self.layers.iter().collect()
    }

    /// Gives another probability this share of the weight.
    pub fn mix_in(&mut self, other: &Image, share: f32) {
        self.layers =
            self.layers.iter().filter_map(|layer| scaled(layer, 1.0 - share)).chain(scaled(other, share)).collect();
    }

    /// An estimate of the Dice, which is no higher than the chance that the structure is there. What a better label
    /// has drawn as well is likely to be that one's.
    pub fn confidence(&self, all: &[Self]) -> Option<f32> {
        let (log_odds, Some(presence)) = (self.log_odds?, self.presence) else { return self.log_odds.map(sigmoid) };
        let better = all.iter().filter(|other| other.label != self.label && other.merit > self.merit);
        let coarse = Vec::from_iter(self.layers.iter().map(|layer| layer.resized(FEATURE_CROP)));
        let taken: f32 = better.map(|other| other.dice_with(&coarse).powi(2)).sum();
        Some(sigmoid(log_odds.min(presence - 10.0 * taken)))
    }

    fn dice_with(&self, layers: &[Image]) -> f32 {
        let shared =
            |layer: &Image| layer.mass() * f64::from(claims(&self.masks(), &layer.grid).weighted_mean(&layer.values));
        let shared: f64 = layers.iter().map(shared).sum();
        let both = || self.layers.iter().chain(layers).map(Image::mass).sum::<f64>();
        if shared > 0.0 { (2.0 * shared / both()) as f32 } else { 0.0 }
    }

    /// What one of its drawings says of its Dice.
    fn estimate(&self, drawing: &Drawing) -> f32 {
        let coarse = drawing.coarse();
        let kept = coarse.values.sum_with(&claims(&self.masks(), &coarse.grid), smaller);
        drawing.evidence.dice_log_odds(kept / coarse.values.sum().max(1e-6))
    }
}

/// Averaged by the drawings' weight and size; `None` if they are empty.
fn mean(weighted: &[(&Drawing, f32)], value: impl Fn(&Drawing) -> f32) -> Option<f32> {
    let (mut sum, mut total) = (0.0, 0.0);
    for (drawing, share) in weighted {
        let weight = share * drawing.probability.mass() as f32;
        (sum, total) = (sum + weight * value(drawing), total + weight);
    }
    (total > 0.0).then(|| sum / total)
}

fn scaled(probability: &Image, share: f32) -> Option<Image> {
    Some(Layer::trimmed(0, &Image::new(probability.grid, probability.values.map(|value| value * share)))?.probability)
}

/// The softmax of merits.
fn shares(merits: impl Iterator<Item = f32> + Clone, lead: f32) -> impl Iterator<Item = f32> {
    let best = merits.clone().fold(f32::MIN, f32::max);
    let weights = merits.map(move |merit| ((merit - best) / lead).exp());
    let total: f32 = weights.clone().sum();
    weights.map(move |weight| weight / total)
}
