//! Labels that are given plane by plane, as DICOM SEG frames and RTSTRUCT contours are, and their way onto a scan.

use std::collections::BTreeMap;

use glam::{DAffine3, DVec2, DVec3};

use crate::volume::{Field, Grid, Run, Segments, Volume};

/// Planes that are nearer than this, in millimetres, are the same.
pub const SAME_PLANE: f64 = 0.02;

/// One slice of labels, whose grid's third step is its thickness.
#[derive(Clone)]
pub struct Frame {
    pub to_world: DAffine3,
    pub labels: Field<u16>,
}

/// A closed outline in RAS millimetres. One that lies within another of its label and plane is a hole.
#[derive(Clone)]
pub struct Contour {
    pub label: u16,
    pub points: Vec<DVec3>,
}

/// A plane as seen from a scan: over each place `(u, v)` of two of its axes, it has a height along the third.
struct Slab<'a> {
    scan: &'a Volume,
    axes: [usize; 3],
    /// The height is `slope . (u, v) + base`.
    slope: DVec2,
    base: f64,
    /// The millimetres across the plane that one voxel along the third axis covers.
    step: f64,
}

impl<'a> Slab<'a> {
    fn new(scan: &'a Volume, through: DVec3, normal: DVec3) -> Self {
        let rise = scan.grid.to_world.matrix3.transpose() * normal;
        let across = (rise / scan.grid.spacing()).abs().max_position();
        let axes = [[1, 2, 0], [0, 2, 1], [0, 1, 2]][across];
        let slope = -DVec2::new(rise[axes[0]], rise[axes[1]]) / rise[across];
        let base = normal.dot(through - scan.grid.to_world.translation) / rise[across];
        Self { scan, axes, slope, base, step: rise[across].abs() }
    }

    fn flat(&self, world: &[DVec3]) -> Vec<DVec2> {
        let to_voxels = self.scan.grid.to_world.inverse();
        world
            .iter()
            .map(|&at| to_voxels.transform_point3(at))
            .map(|at| DVec2::new(at[self.axes[0]], at[self.axes[1]]))
            .collect()
    }

    /// Where a slice of the scan was really acquired.
    fn height(&self, slice: usize) -> f64 {
        let series = self.scan.series.as_ref().filter(|_| self.axes[2] == 2);
        series.map_or(slice as f64, |series| series.slices[series.slice_at(slice)].place)
    }

    /// The scan's slices, with their heights, that come within `half` voxels of the plane over some points.
    fn slices_near(&self, points: &[DVec2], half: f64) -> Vec<(usize, f64)> {
        let heights = points.iter().map(|&at| self.slope.dot(at) + self.base);
        let [low, high] = heights.fold([f64::MAX, f64::MIN], |[low, high], at| [low.min(at), high.max(at)]);
        let slices = (0..self.scan.grid.shape[self.axes[2]]).map(|slice| (slice, self.height(slice)));
        slices.filter(|&(_, height)| low - half - 0.01 <= height && height <= high + half).collect()
    }

    /// The whole places from `low` to `high` along one of the plane's axes, within the scan.
    fn places(&self, axis: usize, low: f64, high: f64) -> std::ops::Range<usize> {
        let side = self.scan.grid.shape[self.axes[axis]];
        (low.ceil() as usize).min(side)..((high.floor() + 1.0) as usize).min(side)
    }

    fn span(&self, axis: usize, points: &[DVec2]) -> std::ops::Range<usize> {
        let along = points.iter().map(|at| at[axis]);
        self.places(axis, along.clone().fold(f64::MAX, f64::min), along.fold(f64::MIN, f64::max))
    }

    /// The offset and the true place of a voxel, if it lies within `half` voxels of the plane.
    fn voxel(&self, [u, v]: [usize; 2], (slice, height): (usize, f64), half: f64) -> Option<(usize, DVec3)> {
        let apart = height - self.slope.dot(DVec2::new(u as f64, v as f64)) - self.base;
        let (mut index, mut at) = ([0; 3], DVec3::ZERO);
        for (axis, (whole, exact)) in self.axes.into_iter().zip([(u, u as f64), (v, v as f64), (slice, height)]) {
            (index[axis], at[axis]) = (whole, exact);
        }
        // A voxel halfway between two planes goes to one of them, whatever the rounding.
        (-half..half).contains(&(apart + 1e-3)).then(|| (self.scan.grid.offset(index), at))
    }
}

#[derive(Default)]
struct Marks(BTreeMap<u16, Vec<Run>>);

impl Marks {
    fn add(&mut self, label: u16, offset: usize, grid: &Grid) {
        let runs = self.0.entry(label).or_default();
        match runs.last_mut() {
            Some(last) if last.offsets().end == offset && !offset.is_multiple_of(grid.shape[0]) => last.length += 1,
            _ => runs.push(Run { start: offset as u32, length: 1 }),
        }
    }

    fn on(self, grid: Grid) -> Segments {
        let mut segments = Segments::empty(grid);
        self.0.into_iter().for_each(|(label, runs)| segments.unite(label, runs));
        segments
    }
}

pub fn place_frames(frames: &[Frame], scan: &Volume) -> Segments {
    let mut marks = Marks::default();
    for Frame { to_world, labels } in frames {
        let (depth, to_frame) = (to_world.matrix3.z_axis, to_world.inverse() * scan.grid.to_world);
        let (slab, [width, height, _]) = (Slab::new(scan, to_world.translation, depth.normalize()), labels.shape);
        let corner = |[x, y]: [usize; 2]| to_world.transform_point3(DVec3::new(x as f64 - 0.5, y as f64 - 0.5, 0.0));
        let corners = slab.flat(&[[0, 0], [width, 0], [0, height], [width, height]].map(corner));
        let half = depth.length() / slab.step / 2.0;
        for slice in slab.slices_near(&corners, half) {
            let places = slab.span(1, &corners).flat_map(|v| slab.span(0, &corners).map(move |u| [u, v]));
            for (offset, at) in places.filter_map(|place| slab.voxel(place, slice, half)) {
                let at = (to_frame.transform_point3(at) + 1e-3).with_z(0.0).as_vec3a();
                if labels.contains(at) && labels.nearest(at) != 0 {
                    marks.add(labels.nearest(at), offset, &scan.grid);
                }
            }
        }
    }
    marks.on(scan.grid)
}

/// A voxel belongs if its centre is inside.
pub fn place_contours(contours: &[Contour], scan: &Volume) -> Segments {
    let mut marks = Marks::default();
    for (normal, mut parallel) in by_direction(contours) {
        let depth = |contour: &Contour| contour.points.iter().sum::<DVec3>().dot(normal) / contour.points.len() as f64;
        parallel.sort_by(|a, b| depth(a).total_cmp(&depth(b)));
        let planes: Vec<_> = parallel.chunk_by(|a, b| depth(b) - depth(a) < SAME_PLANE).collect();
        let slab = |plane: &[&Contour]| Slab::new(scan, normal * depth(plane[0]), normal);
        let on_a_slice = |plane: &&[&Contour]| {
            let slab = slab(plane);
            let beyond = !(-0.5..scan.grid.shape[slab.axes[2]] as f64 - 0.5).contains(&slab.base);
            slab.slope.length() < 1e-3 && (beyond || !slab.slices_near(&slab.flat(&plane[0].points), 0.1).is_empty())
        };
        // Contours that were drawn on the scan's own slices say nothing of those that they skip.
        let gaps = planes.windows(2).map(|pair| depth(pair[1][0]) - depth(pair[0][0]));
        let thickness = gaps.min_by(f64::total_cmp).filter(|_| !planes.iter().all(on_a_slice));
        for plane in &planes {
            let (slab, mut plane) = (slab(plane), plane.to_vec());
            plane.sort_by_key(|contour| contour.label);
            for same in plane.chunk_by(|a, b| a.label == b.label) {
                let outlines: Vec<_> = same.iter().map(|contour| slab.flat(&contour.points)).collect();
                let half = thickness.map_or(0.5, |thickness| thickness / slab.step / 2.0);
                fill(&slab, &outlines, half, |offset| marks.add(same[0].label, offset, &scan.grid));
            }
        }
    }
    marks.on(scan.grid)
}

/// The contours in groups that are parallel, each with the normal of its largest.
fn by_direction(contours: &[Contour]) -> Vec<(DVec3, Vec<&Contour>)> {
    let area = |Contour { points, .. }: &Contour| {
        points.windows(2).map(|pair| (pair[0] - points[0]).cross(pair[1] - points[0])).sum::<DVec3>()
    };
    let mut sized: Vec<_> =
        contours.iter().map(|one| (area(one), one)).filter(|(area, _)| area.length().is_normal()).collect();
    sized.sort_by(|a, b| b.0.length().total_cmp(&a.0.length()));
    let mut groups: Vec<(DVec3, Vec<&Contour>)> = Vec::new();
    for (area, contour) in sized {
        match groups.iter_mut().find(|(normal, _)| normal.dot(area.normalize()).abs() > 0.98) {
            Some((_, group)) => group.push(contour),
            None => groups.push((area.normalize(), vec![contour])),
        }
    }
    groups
}

fn fill(slab: &Slab, outlines: &[Vec<DVec2>], half: f64, mut mark: impl FnMut(usize)) {
    let (all, mut crossings) = (outlines.concat(), BTreeMap::<usize, Vec<f64>>::new());
    for (&a, &b) in outlines.iter().flat_map(|outline| outline.iter().zip(outline.iter().cycle().skip(1))) {
        for v in slab.places(1, a.y.min(b.y), a.y.max(b.y)).filter(|&v| (a.y <= v as f64) != (b.y <= v as f64)) {
            crossings.entry(v).or_default().push(a.x + (v as f64 - a.y) / (b.y - a.y) * (b.x - a.x));
        }
    }
    crossings.values_mut().for_each(|row| row.sort_by(f64::total_cmp));
    for slice in slab.slices_near(&all, half) {
        for (&v, row) in &crossings {
            let inside = row.as_chunks().0.iter().flat_map(|&[from, to]| slab.places(0, from, to));
            inside.filter_map(|u| slab.voxel([u, v], slice, half)).for_each(|(offset, _)| mark(offset));
        }
    }
}
