//! Aligns one structure's surroundings again. Organs slide against each other, so the warp that
//! suits the whole body can miss one of them altogether.

use std::borrow::Cow;

use glam::{DVec3, Vec3A};
use rayon::prelude::*;

use super::Warp;
use super::deform::searched;
use super::descent::Descent;
use super::descriptor::Described;
use super::discrete::Search;
use super::shift::Correlations;
use crate::volume::{Bounds, Field, Grid, Image, Shape, larger, point, smaller};

/// The side of the searched region, and of the structure's box at each size that is tried, in the same voxels.
const REGION: usize = 26;
const SIZES: [usize; 3] = [10, 12, 15];
const FITTED: Shape = [28; 3];

/// One structure of an example, to be found in a scan.
pub struct Sought<'a> {
    pub example: &'a Image,
    pub mask: &'a Image,
    pub scan: &'a Image,
    /// The alignment of the whole volumes.
    pub whole: &'a Warp,
    /// The structure with its surroundings, in the voxel coordinates of the whole alignment.
    own_box: Bounds,
    /// Where the whole alignment carries it, in the same coordinates.
    expected: Vec3A,
    own: Side,
}

/// The example's side of every fit.
struct Side {
    grid: Grid,
    look: Described,
    mask: Field<f32>,
}

impl<'a> Sought<'a> {
    pub fn new(example: &'a Image, mask: &'a Image, scan: &'a Image, whole: &'a Warp) -> Self {
        let (map, peak) = (mask.grid.map_to(&whole.moving), mask.values.max());
        let inside = mask.values.entries().filter(|&(_, share)| share > 0.5 * peak);
        let half_voxel = (map.matrix3.abs() * Vec3A::ONE) / 2.0;
        let own = Bounds::of(inside.map(|(index, _)| map.transform_point3a(point(index)))).padded(half_voxel);
        let carried = Some(whole.carried_bounds(mask)).filter(|bounds| !bounds.is_empty()).unwrap_or(own);
        let own_box = own.with_surroundings();
        let grid = whole.moving.spanning(widened(own_box), FITTED);
        let own = Side { grid, look: Described::new(example, &grid), mask: mask.resampled_or_zero(&grid).values };
        Self { example, mask, scan, whole, own_box, expected: carried.centre(), own }
    }

    pub fn expected_place(&self) -> DVec3 {
        self.whole.fixed.world(self.expected)
    }

    /// The structure's volume, scaled as the body is.
    pub fn expected_volume(&self) -> f64 {
        self.mask.mass() * (self.whole.fixed.voxel_volume() / self.whole.moving.voxel_volume()).sqrt()
    }

    /// Up to `count` distinct places near the expected one where the scan resembles the structure, best first.
    pub fn resembling_places(&self, count: usize) -> Vec<Warp> {
        let own = self.own_box;
        let reach = own.size() * (REGION as f32 / SIZES[1] as f32 / 2.0);
        let region = self.whole.fixed.spanning(Bounds::of([self.expected]).padded(reach), [REGION; 3]);
        let describe =
            |image, grid: &Grid| Described::new(image, &grid.resized(grid.shape.map(|side| 2 * side))).pooled(2);
        let seen = describe(self.scan, &region);

        let mut found: Vec<(Bounds, f32)> = Vec::new();
        for size in SIZES {
            let grid = self.whole.moving.spanning(own, [size; 3]);
            let weights = emphasis(&self.mask.resampled_or_zero(&grid).values, 1);
            let unmoved = (REGION - size) as f32 / 2.0;
            let cost = |place: Vec3A| {
                0.08 * ((place - unmoved) / 7.0).length_squared() + if size == SIZES[1] { 0.0 } else { 0.02 }
            };
            let peaks =
                Correlations::new(&describe(self.example, &grid), &weights, &seen, [1; 3]).peaks(count, 2.5, 2, cost);
            found.extend(
                peaks.into_iter().map(|(place, score)| (Bounds::of([place - 0.5, place - 0.5 + size as f32]), score)),
            );
        }
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut kept: Vec<Bounds> = Vec::new();
        for (bounds, _) in found {
            if kept.len() < count && kept.iter().all(|better| better.centre().distance(bounds.centre()) > 2.5) {
                kept.push(bounds);
            }
        }
        kept.into_par_iter().map(|bounds| self.fitted(&region, bounds, None)).collect()
    }

    /// The alignment that lays the structure on a mask drawn in the scan, and its surroundings on the scan's.
    pub fn laid_on(&self, drawn: &Image) -> Option<Warp> {
        let (own, found) =
            (self.whole.moving.spanning(self.own_box, FITTED), drawn.values.map(|share| f32::from(share > 0.5)));
        if found.sum() < 1.0 {
            return None;
        }
        // What lies beyond the scan cannot have been drawn, so it does not count toward the centre or the size.
        let in_view = self.scan.coverage(&self.whole.fixed.spanning(self.own_box, FITTED));
        let mask = self.mask.resampled_or_zero(&own).values.zip(&in_view, |share, inside| share * (inside + 0.01));
        let ((centre, spread), (own_centre, own_spread)) = (moments(&found), moments(&mask));
        let unit = (own.spacing() / self.whole.moving.spacing() * self.whole.fixed.spacing() / drawn.grid.spacing())
            .as_vec3a();
        let scale = (spread / own_spread / unit).clamp(Vec3A::splat(0.55), Vec3A::splat(1.8)) * unit;
        let bounds =
            Bounds::of([Vec3A::splat(-0.5), point(FITTED) - 0.5].map(|corner| centre + (corner - own_centre) * scale));
        Some(self.fitted(&drawn.grid, bounds, Some(drawn)))
    }

    /// The warp that starts by taking a box of a grid in the scan to [`Self::own_box`].
    fn fitted(&self, grid: &Grid, bounds: Bounds, drawn: Option<&Image>) -> Warp {
        let Side { grid: own_grid, look, mask } = &self.own;
        let mut warp = Warp::affine(grid.spanning(widened(bounds), FITTED), *own_grid);
        let (mut fixed, mut moving) = (Described::new(self.scan, &warp.fixed), Cow::Borrowed(look));
        let mut near = Cow::Borrowed(mask);
        if let Some(drawn) = drawn {
            let drawn = drawn.resampled_or_zero(&warp.fixed).values;
            fixed.guide_by(&drawn.blurred(1));
            moving.to_mut().guide_by(&mask.blurred(1));
            near = Cow::Owned(mask.zip(&drawn, larger));
        }
        let weights = emphasis(&near, 6).zip(&fixed.coverage, |weight, inside| weight * inside);
        let search = |pool, block, shifts| {
            searched(&Search::<5> { block, stiffness: 0.5 }, pool, [&fixed, &moving], &weights, shifts)
        };
        let rough = search(4, 1, None);
        warp.shifts = search(2, 2, Some(&rough));
        let descent = Descent { spacing: 3, steps: 12, rate: 0.35, stiffness: 0.3 };
        warp.shifts = descent.improve(&fixed.descriptors, &weights, &moving.descriptors, &warp.shifts);
        warp
    }
}

fn widened(bounds: Bounds) -> Bounds {
    bounds.padded(0.1 * bounds.size())
}

/// Weights that are highest in and just around a mask.
pub fn emphasis(mask: &Field<f32>, blur: usize) -> Field<f32> {
    mask.blurred(blur).map(|near| smaller(4.0 * near, 1.0) + 0.1)
}

/// A mask's centre and its standard deviation along each axis.
fn moments(mask: &Field<f32>) -> (Vec3A, Vec3A) {
    let centre = mask.centroid();
    let squares: Vec3A =
        mask.entries().map(|(index, share)| (point(index) - centre) * (point(index) - centre) * share).sum();
    (centre, (squares / mask.sum().max(1e-6) + 0.1).map(f32::sqrt))
}
