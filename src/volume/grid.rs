use glam::{Affine3A, DAffine3, DMat3, DVec3, Vec3A};
use serde::{Deserialize, Serialize};

use super::{Bounds, Shape, indices, point};

/// A lattice of voxels in the patient's space.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    pub shape: Shape,
    /// Takes a voxel index to its centre, in RAS millimetres.
    pub to_world: DAffine3,
}

impl Grid {
    /// A grid around `centre` whose axes are the columns of `directions`.
    pub fn centred(centre: DVec3, directions: DMat3, spacing: DVec3, shape: Shape) -> Self {
        let steps = directions * DMat3::from_diagonal(spacing);
        let origin = centre - steps * (point(shape).as_dvec3() - 1.0) / 2.0;
        Self { shape, to_world: DAffine3::from_mat3_translation(steps, origin) }
    }

    pub fn voxel_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The voxels in one slice across the third axis.
    pub fn slice_size(&self) -> usize {
        self.shape[0] * self.shape[1]
    }

    #[inline]
    pub fn offset(&self, [x, y, z]: Shape) -> usize {
        x + self.shape[0] * (y + self.shape[1] * z)
    }

    #[inline]
    pub fn index(&self, offset: usize) -> Shape {
        [offset % self.shape[0], offset / self.shape[0] % self.shape[1], offset / self.slice_size()]
    }

    /// The matrix to the world, row by row.
    pub fn rows(&self) -> [[f64; 4]; 4] {
        glam::DMat4::from(self.to_world).transpose().to_cols_array_2d()
    }

    pub fn spacing(&self) -> DVec3 {
        [0, 1, 2].map(|axis| self.to_world.matrix3.col(axis).length()).into()
    }

    /// The unit vector of each axis, as columns.
    pub fn directions(&self) -> DMat3 {
        self.to_world.matrix3 * DMat3::from_diagonal(self.spacing().recip())
    }

    /// The length of each side in millimetres.
    pub fn extent(&self) -> DVec3 {
        self.spacing() * point(self.shape).as_dvec3()
    }

    pub fn voxel_volume(&self) -> f64 {
        self.to_world.matrix3.determinant().abs()
    }

    pub fn millilitres(&self, voxels: usize) -> f64 {
        voxels as f64 * self.voxel_volume() / 1000.0
    }

    pub fn world(&self, at: Vec3A) -> DVec3 {
        self.to_world.transform_point3(at.as_dvec3())
    }

    /// A function that gives the voxel around a point in the world, if the grid has one there.
    pub fn voxel_finder(&self) -> impl Fn(DVec3) -> Option<Shape> + use<> {
        let (to_voxels, shape) = (self.to_world.inverse(), point(self.shape).as_dvec3());
        move |world| {
            let at = (to_voxels.transform_point3(world) + 0.5).floor();
            (at.cmpge(DVec3::ZERO) & at.cmplt(shape)).all().then(|| at.to_array().map(|place| place as usize))
        }
    }

    /// The voxel nearest to a point in voxel coordinates.
    #[inline]
    pub fn nearest_voxel(&self, at: Vec3A) -> Shape {
        (at + 0.5).min(point(self.shape) - 1.0).to_array().map(|place| place as usize)
    }

    pub fn centre(&self) -> DVec3 {
        self.world((point(self.shape) - 1.0) / 2.0)
    }

    /// Takes this grid's voxel coordinates to those of the same point in `other`.
    pub fn map_to(&self, other: &Self) -> Affine3A {
        (other.to_world.inverse() * self.to_world).as_affine3a()
    }

    /// The box around this grid's voxels, in the voxel coordinates of `other`.
    pub fn bounds_in(&self, other: &Self) -> Bounds {
        let map = self.map_to(other);
        Bounds::of(indices([2; 3]).map(|corner| map.transform_point3a(point(corner) * point(self.shape) - 0.5)))
    }

    /// `shape` voxels that fill a box given in this grid's voxel coordinates.
    pub fn spanning(&self, bounds: Bounds, shape: Shape) -> Self {
        let spacing = self.spacing() * bounds.size().as_dvec3() / point(shape).as_dvec3();
        Self::centred(self.world(bounds.centre()), self.directions(), spacing, shape)
    }

    /// The same extent in another number of voxels.
    pub fn resized(&self, shape: Shape) -> Self {
        Self::centred(self.centre(), self.directions(), self.extent() / point(shape).as_dvec3(), shape)
    }

    pub fn cropped(&self, start: Shape, shape: Shape) -> Self {
        Self { shape, to_world: self.to_world * DAffine3::from_translation(point(start).as_dvec3()) }
    }

    /// A grid with other axes and spacing that spans this one's extent, each side a multiple of `multiple`.
    pub fn covered_by(&self, directions: DMat3, spacing: DVec3, multiple: Shape) -> Self {
        let sides = directions.inverse() * self.directions() * DMat3::from_diagonal(self.extent());
        // The sides of the same solid had it been turned into place: its corners may stick out.
        let extent = DVec3::from([0, 1, 2].map(|axis| sides.row(axis).length()));
        let count = (extent / spacing - 0.01).ceil().clamp(DVec3::ONE, DVec3::splat(1e6));
        let shape = [0, 1, 2].map(|axis| (count[axis] as usize).next_multiple_of(multiple[axis]));
        // An odd number of added voxels would put each new centre halfway between two old ones.
        let odd = DVec3::from([0, 1, 2].map(|axis| ((shape[axis] - count[axis] as usize) % 2) as f64));
        Self::centred(self.centre() + directions * (odd * spacing / 2.0), directions, spacing, shape)
    }

    /// Whether all of its voxel centres are neighbouring ones of `other`, in whatever order, to a tenth of a voxel.
    pub fn is_part_of(&self, other: &Self) -> bool {
        let map = self.map_to(other);
        let (steps, first) = ([0, 1, 2].map(|axis| map.matrix3.col(axis).round()), map.translation.round());
        let unit_step = |axis: usize| self.shape[axis] == 1 || steps[axis].abs().element_sum() == 1.0;
        let on_the_lattice = |corner: Shape| {
            let own = point(corner) * (point(self.shape) - 1.0);
            let whole = first + steps[0] * own.x + steps[1] * own.y + steps[2] * own.z;
            let inside = (whole.cmpge(Vec3A::ZERO) & whole.cmplt(point(other.shape))).all();
            inside && map.transform_point3a(own).abs_diff_eq(whole, 0.1)
        };
        (0..3).all(unit_step) && indices([2; 3]).all(on_the_lattice)
    }

    /// Whether the two grids have the same voxel centres, in whatever order.
    pub fn coincides_with(&self, other: &Self) -> bool {
        self.voxel_count() == other.voxel_count() && self.is_part_of(other)
    }

    /// Whether its axes span three dimensions, with steps of a size that could be meant.
    pub fn is_sound(&self) -> bool {
        let sized = self.spacing().to_array().iter().all(|step| (1e-6..1e6).contains(step));
        let near = self.to_world.translation.abs().max_element() < 1e9;
        self.to_world.is_finite() && sized && near && self.directions().determinant().abs() > 0.05
    }

    /// For each world axis (right, anterior, superior), the grid's nearest axis and whether it runs backward.
    pub fn nearest_axes(&self) -> [(usize, bool); 3] {
        let directions = self.directions();
        let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        let fit = |order: &Shape| (0..3).map(|world| directions.col(order[world])[world].abs()).sum::<f64>();
        let best = orders.into_iter().max_by(|a, b| fit(a).total_cmp(&fit(b))).unwrap_or_default();
        [0, 1, 2].map(|world| (best[world], directions.col(best[world])[world] < 0.0))
    }

    /// The direction toward which each axis runs, such as `LPS`.
    pub fn orientation(&self) -> String {
        let mut letters = ['?'; 3];
        for ((axis, backward), ends) in self.nearest_axes().into_iter().zip([['R', 'L'], ['A', 'P'], ['S', 'I']]) {
            letters[axis] = ends[usize::from(backward)];
        }
        letters.iter().collect()
    }
}
