//! Spreads a stroke on a result to what it implies.

use glam::{DVec3, Vec3A};

use super::{Marked, Piece};
use crate::annotation::{Correction, Prompt};
use crate::metrics::squared_distances;
use crate::network::{CROP, DeviceError};
use crate::volume::{Bounds, Field, Grid, Image, components, point};

/// A stroke further from a mask than this share of its size starts another piece.
const NEAR: f32 = 0.35;

impl Marked<'_> {
    /// The label's new probability p where the stroke implies a change, and -1 - p elsewhere.
    pub async fn correct(&self, Correction { latest, all, draft, others }: &Correction) -> Result<Image, DeviceError> {
        let (to_voxels, others) = (self.scan.grid.to_world.inverse(), [others]);
        let stroke = || latest.marked().chain(latest.outside.iter().copied());
        let drawn = Bounds::of(stroke().map(|at| to_voxels.transform_point3(at).as_vec3a()));
        let adds = latest.outside.is_empty();
        let near = |draft: &&Image| {
            let own = draft.grid.bounds_in(&self.scan.grid);
            !adds || own.padded(NEAR * own.size()).contains(drawn.centre())
        };
        let Some(draft) = draft.as_ref().filter(near) else {
            let fresh = Prompt { outside: all.outside.clone(), ..latest.clone() };
            let piece = Piece { prompt: &fresh, within: None };
            let found = self.redraw(piece, &self.find(piece, &others).await?, &others).await?;
            return Ok(only_where(&found, &found.values.blurred(1).map(|near| near > 0.2)));
        };

        let (own, piece) = (draft.grid.bounds_in(&self.scan.grid), Piece { prompt: all, within: None });
        let bounds = own.union(drawn.padded(0.15 * own.size() * f32::from(adds)));
        let mut redrawn = self
            .draw(piece, bounds.with_surroundings(), Some(draft), &others, all.inside.len() + all.outside.len())
            .await?
            .probability;
        let cramped = redrawn.values.bounds_where(|share| share > 0.5);
        if cramped.min.min_element() <= 1.0 || cramped.max.cmpge(point(CROP) - 2.0).any() {
            redrawn = self.redraw(piece, &redrawn, &others).await?;
        }

        let before = draft.resampled_or_zero(&redrawn.grid).values;
        if !adds && lies_deep(&latest.outside, &before, &redrawn.grid) {
            // The refiner trusts a draft too much to give up its middle, so the thing under the stroke is drawn and taken out.
            let other = Prompt { inside: latest.outside.clone(), outside: all.inside.clone(), ..Prompt::default() };
            let bounds = redrawn.grid.bounds_in(&self.scan.grid);
            let unwanted = self.draw(Piece { prompt: &other, within: None }, bounds, None, &[], 0).await?.probability;
            redrawn.values = redrawn
                .values
                .zip(&unwanted.values.blurred(1), |share, unwanted| share.min(1.0 - 1.5 * unwanted).max(0.0));
        }

        // Only the change that the stroke touches is taken, so that what the user has accepted stays.
        let gain = redrawn.values.zip(&before, |now, before| if adds { now - before } else { before - now });
        let (numbers, count) = components(&gain.map(|gain| gain > 0.5));
        let mut touched = vec![false; count + 1];
        for index in stroke().filter_map(redrawn.grid.voxel_finder()) {
            let steps = Vec3A::AXES.into_iter().flat_map(|axis| [axis, -axis]).chain([Vec3A::ZERO]);
            steps.for_each(|step| touched[numbers.nearest(point(index) + step) as usize] = true);
        }
        touched[0] = false;
        let changed = numbers.map(|number| f32::from(touched[number as usize])).blurred(2);
        Ok(only_where(&redrawn, &changed.map(|near| near > 0.0)))
    }
}

/// Whether any of the points is in the inner half of a mask.
fn lies_deep(points: &[DVec3], mask: &Field<f32>, grid: &Grid) -> bool {
    let squares = squared_distances(&mask.map(|share| share < 0.5), grid.spacing().as_vec3a());
    let deepest = squares.max();
    points.iter().copied().filter_map(grid.voxel_finder()).any(|index| squares[index] > 0.25 * deepest)
}

fn only_where(probability: &Image, wanted: &Field<bool>) -> Image {
    Image::new(
        probability.grid,
        probability.values.zip(wanted, |share, wanted| if wanted { share } else { -1.0 - share }),
    )
}
