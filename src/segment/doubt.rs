//! Where a mask may be wrong although the refiner was sure of it.

use glam::Vec3A;

use super::formulas::sigmoid;
use super::histogram::Histogram;
use super::masks::claims;
use crate::metrics::squared_distances;
use crate::volume::{Bounds, Field, Image, Shape, point};

const SHAPE: Shape = [44; 3];

/// Uncertainty in a wide box around a mask, which is the sum of `layers`. It falls with the distance from the
/// border. Outside it is higher where the tissue is like the mask's, inside where it is not, and everywhere
/// that one of the `alternatives` disagrees. A low `confidence` makes it reach further.
pub fn suspicion(scan: &Image, layers: &[&Image], alternatives: &[&Image], confidence: f32) -> Option<Image> {
    let extent = |mask: &&Image| {
        let (found, map) = (mask.values.bounds_where(|share| share > 0.2), mask.grid.map_to(&scan.grid));
        if found.is_empty() {
            found
        } else {
            Bounds::of([found.min - 0.5, found.max + 0.5].map(|at| map.transform_point3a(at)))
        }
    };
    let own = layers.iter().chain(alternatives).map(extent).fold(Bounds::EMPTY, |all, one| all.union(one));
    let grid = scan.grid.spanning(Some(own).filter(|own| !own.is_empty())?.padded(0.3 * own.size() + 1.0), SHAPE);
    let (mask, values) = (claims(layers, &grid), scan.resampled(&grid).values);
    let rivals = alternatives.iter().map(|other| other.resampled_or_zero(&grid).values);
    let elsewhere =
        rivals.fold(mask.map(|_| 0.0), |sum, other| sum.zip(&other, |a, b| a + b / alternatives.len() as f32));
    let inside = mask.map(|share| share > 0.5);
    let radius = ((mask.sum().max(0.3 * elsewhere.sum()) + 1.0) * grid.voxel_volume() as f32).cbrt() * 0.62;
    let spacing = grid.spacing().as_vec3a();
    let [distances, depths] =
        [&inside, &inside.map(|inside| !inside)].map(|from| squared_distances(from, spacing / radius));
    let like = Histogram::of(&values, &mask).odds_against(&Histogram::of(&values, &mask.map(|share| 1.0 - share)));
    let doubt = (1.05 - confidence).ln();
    let voxel = |index: Shape| {
        let (likeness, other, at) = (like.at(values[index]), elsewhere[index], point(index));
        let log_odds = match inside[index] {
            true => -0.4 - 0.9 * likeness - 1.2 * other + 0.9 * doubt - 0.5 * (depths[index].sqrt() + 0.05).ln(),
            false => {
                -1.5 + 3.0 * likeness + 1.5 * other + 1.5 * doubt - 0.3 * (distances[index].sqrt().min(9.0) + 0.05).ln()
            }
        };
        // It fades at the box's sides, which would otherwise show as edges.
        let fade = (at.min(Vec3A::splat(SHAPE[0] as f32 - 1.0) - at).min_element() / 3.0).min(1.0);
        fade * 0.8 * sigmoid(log_odds)
    };
    Some(Image::new(grid, Field::from_fn(SHAPE, voxel)))
}
