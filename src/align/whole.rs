//! Aligns whole volumes: a shift, then an affine map, then a smooth field.

use std::ops::Range;

use glam::{DAffine3, DMat3, DQuat, DVec3};
use rayon::prelude::*;

use super::Warp;
use super::deform::searched;
use super::descent::Descent;
use super::descriptor::Described;
use super::discrete::Search;
use super::shift::Correlations;
use crate::volume::{Field, Grid, Image, Structure, indices, point};

const VOXELS: f64 = 110_000.0;
/// The shifts that are followed up, for each orientation: at first, and in all if the first ones end poorly.
const STARTS: [usize; 2] = [2, 7];
const GOOD_ENOUGH: f32 = 0.65;

pub struct Alignment {
    pub warp: Warp,
    /// The correlation of the aligned example with the scan, around its structures.
    pub resemblance: f32,
}

/// The scan's axes as they would lie in the example if both were planned on the same anatomy:
/// turned as little as lays the scan's slices in the example's. Slices far from parallel were not.
pub fn matching_axes(scan: &Grid, example: &Grid) -> DMat3 {
    let [own, other] = [scan, example].map(|grid| grid.directions().x_axis.cross(grid.directions().y_axis).normalize());
    let cosine = own.dot(other);
    let turn =
        if cosine.abs() > 0.75 { DQuat::from_rotation_arc(own, other * cosine.signum()) } else { DQuat::IDENTITY };
    DMat3::from_quat(turn) * scan.directions()
}

/// Aligns an example to a scan, minding most the surroundings of its structures. Origins play no part.
pub fn align(example: &Image, structures: &[Structure], scan: &Image) -> Alignment {
    let first = align_from(0..STARTS[0], example, structures, scan);
    if first.resemblance > GOOD_ENOUGH {
        return first;
    }
    let second = align_from(STARTS[0]..STARTS[1], example, structures, scan);
    if second.resemblance > first.resemblance { second } else { first }
}

fn align_from(ranks: Range<usize>, example: &Image, structures: &[Structure], scan: &Image) -> Alignment {
    let fixed = working_grid(scan.grid, &example.grid);
    let seen = Described::new(scan, &fixed);
    let coarse = seen.pooled(2);
    let stretch = |moving: Grid| stretched(example, structures, moving, &coarse);
    let starts = starting_grids(ranks, example, structures, &fixed, &seen).into_par_iter().map(stretch);
    let (best, _) = starts.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is always a start");

    let mut warp = Warp::affine(fixed, stretch(best).0);
    let moving = Described::new(example, &warp.moving);
    let pair = [&seen, &moving];
    let rough = searched(&Search::<11> { block: 2, stiffness: 0.25 }, 2, pair, &seen.coverage, None);
    warp.shifts = searched(&Search::<5> { block: 4, stiffness: 0.25 }, 1, pair, &seen.coverage, Some(&rough));
    let descent = Descent { spacing: 2, steps: 16, rate: 0.35, stiffness: 0.2 };
    warp.shifts = descent.improve(&seen.descriptors, &seen.coverage, &moving.descriptors, &warp.shifts);

    let carried = moving.shifted(&warp.shifts);
    let near = interest(structures, &warp.moving.resized(coarse.coverage.shape), 0.0).resized(fixed.shape);
    let weight =
        |index| near.sample(point(index) + warp.shifts[index]) * carried.coverage[index] * seen.coverage[index];
    Alignment { resemblance: seen.correlation(&carried, &Field::from_fn(fixed.shape, weight)), warp }
}

/// Cubic voxels over the scan, sized by the smaller of the two volumes unless that would be too many.
fn working_grid(scan: Grid, example: &Grid) -> Grid {
    let smaller = scan.extent().element_product().min(example.extent().element_product());
    let mut step = (smaller / VOXELS).cbrt().max(scan.spacing().min_element()).max(example.spacing().min_element());
    loop {
        let grids = [&scan, example].map(|grid| grid.covered_by(scan.directions(), DVec3::splat(step), [4; 3]));
        if grids.iter().all(|grid| point(grid.shape).element_product() < 2.5 * VOXELS as f32) {
            return grids[0];
        }
        step *= 1.05;
    }
}

/// Grids in the example that match `fixed` well by a shift alone, with the axes of the slices or of the patient.
fn starting_grids(
    ranks: Range<usize>,
    example: &Image,
    structures: &[Structure],
    fixed: &Grid,
    seen: &Described,
) -> Vec<Grid> {
    const POOL: usize = 4;
    let (seen, planned) = (seen.pooled(POOL), matching_axes(fixed, &example.grid));
    let axes =
        if planned.abs_diff_eq(fixed.directions(), 0.15) { vec![planned] } else { vec![planned, fixed.directions()] };
    let best_shifts = |axes: DMat3| {
        let whole = example.grid.covered_by(axes, fixed.spacing(), [POOL; 3]);
        let template = Described::new(example, &whole).pooled(POOL);
        let weights = interest(structures, &whole.resized(template.coverage.shape), 0.3);
        let (own, other) = (template.coverage.shape, seen.coverage.shape);
        let overhang = [0, 1, 2].map(|axis| own[axis] - own[axis].min(other[axis]).div_ceil(2));
        let peaks = Correlations::new(&template, &weights, &seen, overhang).peaks(ranks.end, 2.5, 1, |_| 0.0);
        let skipped = ranks.start.min(peaks.len() - 1);
        peaks.into_iter().skip(skipped).map(move |(place, _)| Grid {
            shape: fixed.shape,
            to_world: whole.to_world * DAffine3::from_translation(place.as_dvec3() * -(POOL as f64)),
        })
    };
    axes.into_iter().flat_map(best_shifts).collect()
}

/// `moving` after the affine map that best fits a coarse search for each part of the example, and how well they matched.
fn stretched(example: &Image, structures: &[Structure], moving: Grid, scan: &Described) -> (Grid, f32) {
    let (sought, coarse) = (Described::new(example, &moving).pooled(2), moving.resized(scan.coverage.shape));
    let weights = interest(structures, &coarse, 0.05).zip(&sought.coverage, |weight, inside| weight * inside);
    let search = Search::<9, 2> { block: 2, stiffness: 1.0 };
    let shifts = search.displacements(&sought.descriptors, &weights, &scan.descriptors).resized(coarse.shape);
    let found = scan.shifted(&shifts);
    let weights = weights.zip(&found.coverage, |weight, inside| weight * inside + 1e-6);
    let score = sought.correlation(&found, &weights) * weights.sum().powf(0.3);
    let to_scan = Warp { fixed: coarse, moving: coarse, shifts }.fitted_affine(&weights);
    // A fit that mirrors or flattens the example has gone wrong.
    let sound = (0.2..5.0).contains(&to_scan.matrix3.determinant());
    let to_world = coarse.to_world * (to_scan.inverse() * moving.map_to(&coarse)).as_daffine3();
    if sound { (Grid { to_world, ..moving }, score) } else { (moving, -1.0) }
}

/// How much each place in the example matters: `elsewhere` anywhere, and one more around its structures.
fn interest(structures: &[Structure], grid: &Grid, elsewhere: f32) -> Field<f32> {
    let mut near = Field::filled(grid.shape, 0.0);
    for structure in structures {
        let (start, shape) = structure.mask.grid.bounds_in(grid).voxels_within(grid.shape);
        indices(shape).for_each(|index| near[[0, 1, 2].map(|axis| start[axis] + index[axis])] = 1.0);
    }
    near.blurred(2).map(|near| elsewhere + near)
}
