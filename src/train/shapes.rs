//! Bodies from label maps without a scan: real shapes, which show only where they are painted.

use glam::Vec3A;

use super::body::{Body, Origin, cubic};
use super::noise::smooth;
use super::synthetic::bed;
use crate::metrics::squared_distances;
use crate::random::Random;
use crate::volume::{Field, Grid, Structure, point};

/// Regions that stand in for the muscles and bowel that a label map leaves out.
pub const FILLERS: usize = 4;

/// `labels` lists the labels of every map, so that a structure has one region number in all of them.
pub fn shaped_body(grid: &Grid, structures: &[Structure], labels: &[u16], real: &[Body], random: &mut Random) -> Body {
    let grid = cubic(grid);
    let mut best = Field::filled(grid.shape, (0.0, 0));
    for structure in structures {
        let id = (1 + FILLERS + labels.partition_point(|&label| label < structure.label)) as u16;
        let (start, shape) = structure.mask.grid.bounds_in(&grid).voxels_within(grid.shape);
        for (index, share) in structure.mask.resampled_or_zero(&grid.cropped(start, shape)).values.entries() {
            let held = &mut best[[0, 1, 2].map(|axis| start[axis] + index[axis])];
            if share > f32::max(held.0, 0.4) {
                *held = (share, id);
            }
        }
    }
    let map = best.map(|(_, id)| id);
    let detail = cortex(&map, random);
    let mut body = Body::new(Origin::Shaped, bed(real, grid.shape, random), detail, map);
    body.regions.resize(1 + FILLERS + labels.len(), Default::default());
    crowd(&mut body.map, random);
    body
}

/// Sets each region's outer layer apart from its core.
fn cortex(map: &Field<u16>, random: &mut Random) -> Field<f32> {
    let on_border = |index| Vec3A::AXES.into_iter().any(|step| map.nearest(point(index) + step) != map[index]);
    let depths = squared_distances(&Field::from_fn(map.shape, on_border), Vec3A::ONE);
    depths.zip(&smooth(30, map.shape, || random.normal()), |square, wobble| {
        0.2 * ((square.sqrt() + 0.8 * wobble - 1.5).clamp(0.0, 1.0) - 0.5)
    })
}

/// Presses sheets and lumps against the regions, with thin gaps here and there.
fn crowd(map: &mut Field<u16>, random: &mut Random) {
    let squares = squared_distances(&map.map(|id| id != 0), Vec3A::ONE);
    let (cells, gaps) = (smooth(9, map.shape, || random.normal_vector()), smooth(12, map.shape, || random.normal()));
    for (at, id) in map.data.iter_mut().enumerate().filter(|(_, id)| **id == 0) {
        let (distance, cell) = (squares.data[at].sqrt(), cells.data[at]);
        if distance > 1.2 + gaps.data[at] && distance < 4.0 + 4.0 * cell.z && cell.abs().min_element() > 0.07 {
            *id = 1 + u16::from(cell.x > 0.0) + 2 * u16::from(cell.y > 0.0);
        }
    }
}
