//! A label's surface as triangles.

use fast_surface_nets::ndshape::RuntimeShape;
use fast_surface_nets::{SurfaceNetsBuffer, surface_nets};
use glam::{DAffine3, DMat3, Vec3A};

use super::canonical::block_size;
use super::{Field, Segments, point};

/// A closed surface in RAS millimetres.
pub struct Surface {
    pub points: Vec<Vec3A>,
    /// Of length one, pointing outward.
    pub normals: Vec<Vec3A>,
    /// Anticlockwise, seen from outside.
    pub triangles: Vec<[u32; 3]>,
}

impl Surface {
    /// A label whose box has more than `most_voxels` is averaged down to that first.
    pub fn new(segments: &Segments, label: u16, most_voxels: usize) -> Self {
        const MARGIN: usize = 2;
        let (grid, (start, shape)) = (segments.grid, segments.bounds(label).voxels_within(segments.grid.shape));
        let block = block_size(shape, grid.spacing().into(), most_voxels);
        let mut shares = Field::filled([0, 1, 2].map(|axis| shape[axis].div_ceil(block[axis]) + 2 * MARGIN), 0.0);
        let weight = point(block).element_product().recip();
        for (index, length) in segments.rows(label) {
            let [_, y, z] = [0, 1, 2].map(|axis| (index[axis] - start[axis]) / block[axis] + MARGIN);
            (index[0] - start[0]..).take(length).for_each(|x| shares[[x / block[0] + MARGIN, y, z]] += weight);
        }
        // Half of a blur rounds the steps, and is too little to take any voxel across the surface.
        let blurred = shares.blurred(1);
        let depths = shares.zip(&blurred, |share, around| 1.0 - share - around);
        let (sides, mut net) = (depths.shape.map(|side| side as u32), SurfaceNetsBuffer::default());
        surface_nets(&depths.data, &RuntimeShape::<u32, 3>::new(sides), [0; 3], sides.map(|side| side - 1), &mut net);

        let size = point(block).as_dvec3();
        let first = point(start).as_dvec3() + (size - 1.0) / 2.0 - size * MARGIN as f64;
        let to_world =
            (grid.to_world * DAffine3::from_mat3_translation(DMat3::from_diagonal(size), first)).as_affine3a();
        let (turn, mirrored) = (to_world.matrix3.inverse().transpose(), to_world.matrix3.determinant() < 0.0);
        let smooth = blurred.blurred(2);
        let normal = |at: Vec3A| {
            let fall = Vec3A::AXES.map(|step| smooth.sample(at - step) - smooth.sample(at + step));
            (turn * Vec3A::from(fall)).normalize_or(Vec3A::Z)
        };
        let triangles = net.indices.as_chunks().0.iter().map(|&[a, b, c]| if mirrored { [a, c, b] } else { [a, b, c] });
        Self {
            points: net.positions.iter().map(|&at| to_world.transform_point3a(at.into())).collect(),
            normals: net.positions.iter().map(|&at| normal(at.into())).collect(),
            triangles: triangles.collect(),
        }
    }
}
