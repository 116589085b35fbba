//! A set of voxels, and the gestures that make one. Points are in a grid's voxel coordinates.

use glam::{Vec2, Vec3A};

use crate::supervoxel::felzenszwalb;
use crate::volume::{Bounds, Field, Grid, Image, Shape, Volume, indices, point, shifted};

/// The side of the box in which a supervoxel is sought: in its radii, and at most in voxels.
const SUPERVOXEL_REACH: f32 = 7.0;
const SUPERVOXEL_SIDE: usize = 56;

#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    /// Where `mask` starts in the grid.
    pub start: Shape,
    pub mask: Field<bool>,
}

impl Region {
    /// The voxels of a grid in a box that pass a test.
    pub fn within(bounds: Bounds, grid: &Grid, test: impl Fn(Shape) -> bool) -> Self {
        let (start, shape) = bounds.voxels_within(grid.shape);
        Self { start, mask: Field::from_fn(shape, |index| test(shifted(index, start))) }
    }

    /// Every voxel of its box, with whether it belongs.
    pub fn entries(&self) -> impl Iterator<Item = (Shape, bool)> {
        self.mask.entries().map(|(index, inside)| (shifted(index, self.start), inside))
    }

    pub fn voxels(&self) -> impl Iterator<Item = Shape> {
        self.entries().filter(|&(_, inside)| inside).map(|(index, _)| index)
    }

    /// The voxels within `radius` millimetres of a path: a ball's, or with `across` a disc's in the path's slice.
    /// However small the brush, the voxels under the path belong.
    pub fn brush(grid: &Grid, path: &[Vec3A], radius: f32, across: Option<usize>) -> Self {
        let (spacing, mut reach) = (grid.spacing().as_vec3a(), radius / grid.spacing().as_vec3a());
        across.into_iter().for_each(|axis| reach[axis] = 0.0);
        let mut region = Self::within(Bounds::of(path.iter().copied()).padded(reach + 0.5), grid, |_| false);
        let first = point(region.start);
        for (&from, &to) in path.iter().zip(path.iter().skip(1).chain(path.last())) {
            let (from, to) = (from - first, to - first);
            let (start, shape) = Bounds::of([from, to]).padded(reach).voxels_within(region.mask.shape);
            let along = (to - from) * spacing;
            for index in indices(shape).map(|index| shifted(index, start)) {
                let offset = (point(index) - from) * spacing;
                let aside = offset - along * (offset.dot(along) / along.length_squared().max(1e-9)).clamp(0.0, 1.0);
                let in_slice = across.is_none_or(|axis| index[axis] as f32 == from[axis].round());
                region.mask[index] |= in_slice && aside.length() <= radius;
            }
            let steps = (2.0 * (to - from).abs().max_element()).ceil().max(1.0);
            for at in (0..=steps as usize).map(|step| from.lerp(to, step as f32 / steps)) {
                if region.mask.contains(at) {
                    let under = (at + 0.5).min(point(region.mask.shape) - 1.0).to_array().map(|place| place as usize);
                    region.mask[under] = true;
                }
            }
        }
        region
    }

    /// The voxels inside a closed path that lies in one slice: in that slice, or `through` all of them.
    pub fn polygon(grid: &Grid, path: &[Vec3A], across: usize, through: bool) -> Self {
        let flat = |at: Vec3A| Vec2::new(at[(across + 1) % 3], at[(across + 2) % 3]);
        let mut bounds = Bounds::of(path.iter().copied());
        (bounds.min[across], bounds.max[across]) = (path[0][across].round(), path[0][across].round());
        let slice = Self::within(bounds, grid, |index| {
            let (at, edges) =
                (flat(point(index)), path.iter().zip(path.iter().cycle().skip(1)).map(|(&a, &b)| (flat(a), flat(b))));
            // By its winding number, so that a loop which overshoots its start leaves no hole.
            let crossings = edges.filter(|(a, b)| {
                (a.y <= at.y) != (b.y <= at.y) && at.x < a.x + (at.y - a.y) / (b.y - a.y) * (b.x - a.x)
            });
            crossings.map(|(a, b)| if a.y < b.y { 1 } else { -1 }).sum::<i32>() != 0
        });
        if !through {
            return slice;
        }
        (bounds.min[across], bounds.max[across]) = (0.0, grid.shape[across] as f32);
        Self::within(bounds, grid, |index| slice.mask.nearest(point(index) - point(slice.start)))
    }

    /// The supervoxel around a point, among supervoxels at least as large as a ball of `radius` millimetres.
    pub fn supervoxel(volume: &Volume, at: Vec3A, radius: f32) -> Self {
        let (grid, reach) = (volume.grid, SUPERVOXEL_REACH / 2.0 * radius / volume.grid.spacing().as_vec3a());
        let bounds = Bounds::of([at]).padded(reach.max(Vec3A::splat(3.0)));
        let (start, shape) = bounds.voxels_within(grid.shape);
        let near = Image::new(grid.cropped(start, shape), volume.cropped_values(start, shape));
        let coarse = near.resized(shape.map(|side| side.min(SUPERVOXEL_SIDE)));
        let least = (4.19 * f64::from(radius).powi(3) / coarse.grid.voxel_volume()) as usize;
        let (ids, map) = (felzenszwalb(&coarse, least.max(8)).ids, grid.map_to(&coarse.grid));
        let own = ids.nearest(map.transform_point3a(at));
        let region = Self::within(bounds, &grid, |index| ids.nearest(map.transform_point3a(point(index))) == own);
        // Voxels that hang on by a corner would be left as specks.
        grid.voxel_finder()(grid.world(at))
            .filter(|&voxel| region.voxels().any(|one| one == voxel))
            .map_or(region.clone(), |voxel| region.island(voxel))
    }
}
