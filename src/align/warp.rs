use glam::{Affine3A, DAffine3, DMat4, DVec4, Vec3A};

use crate::volume::{Bounds, Field, Grid, Image, at_places, indices, larger, point};

/// Where each point of the scan lies in the example: voxel `x` of `fixed` matches `x + shifts(x)` of `moving`.
#[derive(Clone)]
pub struct Warp {
    /// In the scan.
    pub fixed: Grid,
    /// In the example, with the same shape. It holds the affine part of the alignment.
    pub moving: Grid,
    pub shifts: Field<Vec3A>,
}

impl Warp {
    pub fn affine(fixed: Grid, moving: Grid) -> Self {
        Self { fixed, moving, shifts: Field::filled(fixed.shape, Vec3A::ZERO) }
    }

    /// The match of each voxel of `grid`, in the voxel coordinates of `moving`.
    pub fn places(&self, grid: &Grid) -> Field<Vec3A> {
        let map = grid.map_to(&self.fixed);
        let mut places = self.shifts.interpolated(map, grid.shape);
        let unmoved = at_places(map, grid.shape, |at| at);
        places.data.iter_mut().zip(unmoved.data).for_each(|(place, at)| *place += at);
        places
    }

    /// The example's image at [`Self::places`]; its border repeats.
    pub fn carry(&self, image: &Image, places: &Field<Vec3A>) -> Field<f32> {
        let (map, values) = (self.moving.map_to(&image.grid), image.values.sampler());
        places.map(|at| values.at(map.transform_point3a(at)))
    }

    /// The most of some masks of the example's at [`Self::places`]; zero beyond them.
    pub fn carry_masks(&self, masks: &[&Image], places: &Field<Vec3A>) -> Field<f32> {
        let masks = masks.iter().map(|mask| (mask.grid.bounds_in(&self.moving), self.moving.map_to(&mask.grid), mask));
        let (masks, mut most) = (Vec::from_iter(masks), Field::filled(places.shape, 0.0));
        for (most, places) in most.data.chunks_mut(places.shape[0]).zip(places.data.chunks(places.shape[0])) {
            let row = Bounds::of(places.iter().copied());
            for (own, map, mask) in masks.iter().filter(|(own, ..)| own.meets(row)) {
                let values = mask.values.sampler();
                for (most, &at) in most.iter_mut().zip(places).filter(|&(_, &at)| own.contains(at)) {
                    *most = larger(*most, values.or_zero(map.transform_point3a(at)));
                }
            }
        }
        most
    }

    /// A grid in the example that holds [`Self::places`], about as fine as they are.
    pub fn moving_box(&self, places: &Field<Vec3A>) -> Grid {
        self.moving.spanning(Bounds::of(places.data.iter().copied()).padded(Vec3A::splat(0.1)), places.shape)
    }

    /// The box in the voxel coordinates of `fixed` that a mask of the example's is carried into.
    pub fn carried_bounds(&self, mask: &Image) -> Bounds {
        const PROBES: [usize; 3] = [32; 3];
        // A small mask may fall between the warp's own voxels, so look closer where its box lands.
        let own = mask.grid.bounds_in(&self.moving).padded(Vec3A::ONE);
        let lands = |&(index, shift): &([usize; 3], Vec3A)| own.contains(point(index) + shift);
        let rough = Bounds::of(self.shifts.entries().filter(lands).map(|(index, _)| point(index)));
        if rough.is_empty() {
            return rough;
        }
        let grid = self.fixed.spanning(rough.padded(Vec3A::ONE), PROBES);
        let carried = self.carry_masks(&[mask], &self.places(&grid));
        let (level, map) = (0.5 * carried.max(), grid.map_to(&self.fixed));
        let found = carried.bounds_where(|share| share > level).padded(Vec3A::splat(0.5));
        if found.is_empty() { found } else { Bounds::of([found.min, found.max].map(|at| map.transform_point3a(at))) }
    }

    /// The affine map from `fixed` to `moving` that fits the warp best under these weights.
    pub fn fitted_affine(&self, weights: &Field<f32>) -> Affine3A {
        let (mut normal, mut moments) = (DMat4::ZERO, DMat4::ZERO);
        let (centre, total) = (weights.centroid(), f64::from(weights.sum()));
        let outer = |a: DVec4, b: DVec4| DMat4::from_cols(a * b.x, a * b.y, a * b.z, a * b.w);
        for (index, (shift, &weight)) in indices(self.shifts.shape).zip(self.shifts.data.iter().zip(&weights.data)) {
            let at = (point(index) - centre).extend(1.0).as_dvec4();
            normal += outer(at * f64::from(weight), at);
            moments += outer(shift.extend(0.0).as_dvec4() * f64::from(weight), at);
        }
        // Along an axis that the weights barely span, the ridge keeps the map from stretching.
        let ridge = DMat4::from_diagonal(DVec4::new(total, total, total, 0.0) + 1e-6);
        let around_centre = DAffine3::from_mat4(DMat4::IDENTITY + moments * (normal + ridge).inverse()).as_affine3a();
        Affine3A::from_translation(centre.into()) * around_centre * Affine3A::from_translation((-centre).into())
    }
}
