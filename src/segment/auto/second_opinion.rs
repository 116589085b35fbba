//! Draws a structure once more without the example, from clicks in its core. That makes other errors.

use super::blend::Blend;
use crate::network::{CROP, DeviceError};
use crate::segment::formulas::expected_dice;
use crate::segment::marked::Marked;
use crate::segment::masks::{claims, overlap};
use crate::volume::{Bounds, Image};

/// The most weight that it gets: it can tip what the drawings doubt, but not overrule them.
const MOST_WEIGHT: f32 = 0.45;
/// A structure this many times as long as it is wide is a tube, of which a few clicks say too little.
const TUBE: f32 = 2.5;

pub(super) async fn add_second_opinion(
    blend: &mut Blend,
    marked: &Marked<'_>,
    others: &[&Image],
) -> Result<(), DeviceError> {
    if !blend.single || blend.layers.is_empty() {
        return Ok(());
    }
    let scan = marked.scan;
    let found = blend.layers.iter().fold(Bounds::EMPTY, |all, layer| all.union(layer.grid.bounds_in(&scan.grid)));
    let grid = scan.grid.spanning(found.with_surroundings(), CROP);
    let mut sides = (found.size() * scan.grid.spacing().as_vec3a()).to_array();
    sides.sort_by(f32::total_cmp);
    if sides[2] > TUBE * sides[1] {
        return Ok(());
    }
    let mask = Image::new(grid, claims(&blend.masks(), &grid));

    // Where a structure borders on other labels, the example knows best what divides them.
    let rim = mask.values.blurred(4).zip(&mask.values, |near, inside| near * (1.0 - inside).powi(4));
    let weight = MOST_WEIGHT * (1.3 - 3.0 * claims(others, &grid).weighted_mean(&rim)).min(1.0);
    if weight > 0.0
        && let Some(second) = marked.draw_from_core(&mask, others).await?
    {
        let (sureness, agreement) =
            (expected_dice(&second.values), overlap(&second.values, &mask.resampled_or_zero(&second.grid).values));
        blend.mix_in(&second, weight * ((sureness - 0.7) / 0.15).clamp(0.0, 1.0));
        blend.log_odds = blend.log_odds.map(|odds| odds + 0.7 * (agreement - 0.8));
    }
    Ok(())
}
