//! Where a correction would gain most.

use glam::DVec3;

use super::{Cell, Mask, Origin};
use crate::volume::{Field, Shape, indices, point};

/// Uncertainty is gathered in about this many cells.
const CELLS: f64 = 64.0 * 64.0 * 64.0;
/// Places within this many cells count as one.
const APART: f32 = 6.0;

/// The middle of the largest mass of uncertainty that is not near a `visited` voxel.
pub fn doubtful_place(mask: &Mask, visited: &[Shape]) -> Option<Shape> {
    let grid = mask.grid();
    let step = (grid.extent().element_product() / CELLS).cbrt();
    let shape = (grid.extent() / step).ceil().max(DVec3::ONE).to_array().map(|side| side as usize);
    let (fine, cells) = (grid.resized(shape.map(|side| 2 * side)), grid.resized(shape));
    let map = fine.map_to(grid);
    let voxel = |index: Shape| (map.transform_point3a(point(index)) + 0.5).to_array().map(|place| place as usize);
    let doubt =
        |index| Some(mask.cell(voxel(index))).filter(|cell| cell.origin != Origin::Drawn).map_or(0.0, Cell::doubt);
    // Every border is uncertain, but only a thick band of doubt hides many wrong voxels.
    let doubts = Field::from_fn(fine.shape, |index| doubt(index).powi(2));
    let coarse = doubts.resized(shape);
    let mass = coarse.blurred(2);
    let seen: Vec<_> = visited.iter().map(|&at| grid.map_to(&cells).transform_point3a(point(at))).collect();
    let fresh = mass.entries().filter(|&(index, mass)| {
        mass > 0.02 && coarse[index] > 0.1 && seen.iter().all(|at| at.distance(point(index)) > APART)
    });
    let (cell, _) = fresh.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let near = indices([4; 3])
        .map(|step| [0, 1, 2].map(|axis| (2 * cell[axis] + step[axis]).saturating_sub(1).min(fine.shape[axis] - 1)));
    near.max_by(|&a, &b| doubts[a].total_cmp(&doubts[b])).map(voxel)
}
