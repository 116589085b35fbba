//! Splits a label that is in several distant pieces, so that each gets a box of its own size.

use std::borrow::Cow;

use glam::Vec3A;

use crate::volume::{Bounds, Image, components, point};

const MOST_PIECES: usize = 6;
/// A piece with less than this share of its label is a slip of the brush.
const SPECK: f32 = 0.01;

/// Masks that together make up `mask`, but for specks far from the rest.
pub fn pieces(mask: &Image) -> Vec<Cow<'_, Image>> {
    let (numbers, count) = components(&mask.values.map(|share| share > 0.0));
    if count == 1 {
        return vec![Cow::Borrowed(mask)];
    }
    let mut found = vec![(Bounds::EMPTY, 0.0); count];
    for ((index, number), share) in numbers.entries().zip(&mask.values.data).filter(|((_, number), _)| *number > 0) {
        let (bounds, mass) = &mut found[number as usize - 1];
        (*bounds, *mass) = (bounds.including(point(index)), *mass + share);
    }
    let least = (SPECK * mask.values.sum()).min(found.iter().map(|&(_, mass)| mass).fold(0.0, f32::max) / 2.0);
    let mut groups: Vec<Bounds> = Vec::new();
    for (bounds, _) in found.into_iter().filter(|&(_, mass)| mass >= least) {
        groups.push(bounds.padded(Vec3A::splat(0.5)));
        while let Some((a, b)) = pair_to_merge(&groups) {
            let merged = groups.swap_remove(b);
            groups[a] = groups[a].union(merged);
        }
    }
    let owner = |at: Vec3A| groups.iter().position(|group| group.contains(at));
    let cut = |(number, group): (usize, &Bounds)| {
        let (start, shape) = group.padded(Vec3A::ONE).voxels_within(mask.grid.shape);
        let mut piece = mask.cropped(start, shape);
        let elsewhere: Vec<_> =
            piece.values.entries().filter(|&(index, _)| owner(point(index) + point(start)) != Some(number)).collect();
        elsewhere.into_iter().for_each(|(index, _)| piece.values[index] = 0.0);
        piece
    };
    groups.iter().enumerate().map(cut).filter(|piece| piece.values.sum() > 0.0).map(Cow::Owned).collect()
}

/// The two boxes that waste least room as one, if that is little or there are too many boxes.
fn pair_to_merge(groups: &[Bounds]) -> Option<(usize, usize)> {
    let volume = |bounds: Bounds| bounds.size().element_product();
    let growth =
        |&(a, b): &(usize, usize)| volume(groups[a].union(groups[b])) / (volume(groups[a]) + volume(groups[b]));
    let pairs = (0..groups.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
    pairs.min_by(|a, b| growth(a).total_cmp(&growth(b))).filter(|pair| groups.len() > MOST_PIECES || growth(pair) < 1.6)
}
