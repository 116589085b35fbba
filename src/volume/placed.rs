//! An image as seen from the grid that is being painted, one row of that grid at a time.

use std::ops::Range;

use glam::{Affine3A, Vec3A};

use super::{Field, Grid, Image, Shape, point};

/// Less than this changes neither a label nor a step of the uncertainty.
const NOTHING: f32 = 1e-4;

pub struct Placed<'a> {
    values: &'a Field<f32>,
    map: Affine3A,
    start: Shape,
    shape: Shape,
    /// If the grid's rows run along one of the image's axes: that axis, and where each of their voxels lies on it.
    along: Option<(usize, Vec<(usize, f32)>)>,
}

impl<'a> Placed<'a> {
    pub fn new(image: &'a Image, grid: &Grid) -> Self {
        let (mut start, mut shape) = image.grid.bounds_in(grid).voxels_within(grid.shape);
        let map = grid.map_to(&image.grid);
        let axis = map.matrix3.x_axis.abs().max_position();
        let mut strays = map.matrix3.x_axis.abs() * shape[0] as f32;
        strays[axis] = (map.matrix3.row(axis).abs() * point([0, shape[1], shape[2]])).element_sum();
        let along = (strays.max_element() < 0.01).then(|| {
            let (last, first) = ((image.grid.shape[axis] - 1) as f32, start);
            let place = |x: usize| map.transform_point3a(point([x, first[1], first[2]]))[axis];
            let inside =
                Vec::from_iter((start[0]..start[0] + shape[0]).filter(|&x| (-0.5..=last + 0.5).contains(&place(x))));
            (start[0], shape[0]) = (inside.first().copied().unwrap_or(0), inside.len());
            (axis, inside.into_iter().map(|x| place(x).clamp(0.0, last)).map(|at| (at as usize, at.fract())).collect())
        });
        Self { values: &image.values, map, start, shape, along }
    }

    /// Calls `take` with the part of a row in which the image has anything, and its values there.
    pub fn row(&self, [y, z]: [usize; 2], [line, row]: &mut [Vec<f32>; 2], take: impl FnOnce(Range<usize>, &[f32])) {
        if y.wrapping_sub(self.start[1]) >= self.shape[1] || z.wrapping_sub(self.start[2]) >= self.shape[2] {
            return;
        }
        let mut first: Vec3A = self.map.transform_point3a(point([self.start[0], y, z]));
        row.clear();
        let Some((axis, places)) = &self.along else {
            row.extend(
                (0..self.shape[0]).map(|x| self.values.sampler().or_zero(first + self.map.matrix3.x_axis * x as f32)),
            );
            return take(self.start[0]..self.start[0] + row.len(), row);
        };
        first[*axis] = 0.0;
        if !self.values.contains(first) {
            return;
        }
        self.values.line_through(first, *axis, line);
        let Some((low, high)) =
            line.iter().position(|&value| value > NOTHING).zip(line.iter().rposition(|&value| value > NOTHING))
        else {
            return;
        };
        line.push(line[line.len() - 1]);
        let matters = |&(cell, _): &(usize, f32)| cell + 1 >= low && cell <= high;
        if let Some((from, to)) = places.iter().position(matters).zip(places.iter().rposition(matters)) {
            row.extend(
                places[from..=to].iter().map(|&(cell, share)| line[cell] + (line[cell + 1] - line[cell]) * share),
            );
            take(self.start[0] + from..self.start[0] + to + 1, row);
        }
    }
}
