//! Labels as runs of voxels: small whatever the scan's size, and free to overlap.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec3A;

use super::{Bounds, Field, Grid, LabelError, LabelMap, Shape, Volume, indices, point, with_voxels};

/// Each label is segmented in turn, so more than this is a mistake or too slow to be of use.
pub const MOST_LABELS: usize = 500;
/// Only noise breaks into so many runs.
const MOST_RUNS: usize = 40_000_000;

/// Neighbours within one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Run {
    pub start: u32,
    pub length: u32,
}

impl Run {
    pub fn offsets(self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.length) as usize
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Segments {
    pub grid: Grid,
    /// Each label's runs, in ascending order. No label is 0, and none is without a run.
    pub runs: BTreeMap<u16, Vec<Run>>,
}

impl Segments {
    pub fn empty(grid: Grid) -> Self {
        Self { grid, runs: BTreeMap::new() }
    }

    pub fn of(labels: &LabelMap) -> Self {
        let mut segments = Self::empty(labels.grid);
        segments.push_rows(0, &labels.values.data);
        segments
    }

    /// Reads a volume as labels, refusing one that is really a scan.
    pub fn from_volume(volume: &Volume) -> Result<Self, LabelError> {
        refuse_speckle(volume)?;
        let (mut segments, mut count, nx) = (Self::empty(volume.grid), 0, volume.grid.shape[0]);
        with_voxels!(&volume.voxels, stored => for (number, row) in stored.chunks(nx).enumerate() {
            let mut start = number * nx;
            for run in runs_of(row) {
                let label = volume.label_of(run[0] as f64)?;
                segments.push(label, start, run.len());
                (start, count) = (start + run.len(), count + usize::from(label != 0));
            }
            if count > MOST_RUNS {
                return Err(LabelError::Speckled(segments.runs.len()));
            }
        });
        if segments.runs.len() > MOST_LABELS { Err(LabelError::TooMany(segments.runs.len())) } else { Ok(segments) }
    }

    /// Adds a run that lies after all others of its label.
    pub fn push(&mut self, label: u16, start: usize, length: usize) {
        if label != 0 {
            let (runs, begins_row) = (self.runs.entry(label).or_default(), start.is_multiple_of(self.grid.shape[0]));
            match runs.last_mut() {
                Some(last) if last.offsets().end == start && !begins_row => last.length += length as u32,
                _ => runs.push(Run { start: start as u32, length: length as u32 }),
            }
        }
    }

    fn push_rows(&mut self, mut start: usize, labels: &[u16]) {
        for run in labels.chunks(self.grid.shape[0]).flat_map(runs_of) {
            self.push(run[0], start, run.len());
            start += run.len();
        }
    }

    /// Adds runs in any order, which may overlap those that the label has.
    pub fn unite(&mut self, label: u16, mut runs: Vec<Run>) {
        runs.extend(self.runs.remove(&label).unwrap_or_default());
        runs.sort_unstable();
        let mut covered = 0;
        for offsets in runs.into_iter().map(Run::offsets) {
            if offsets.end > covered {
                let start = offsets.start.max(covered);
                self.push(label, start, offsets.end - start);
                covered = offsets.end;
            }
        }
    }

    /// Each run of a label, as its first voxel and its length.
    pub fn rows(&self, label: u16) -> impl Iterator<Item = (Shape, usize)> {
        let runs = self.runs.get(&label).into_iter().flatten();
        runs.map(|run| (self.grid.index(run.start as usize), run.length as usize))
    }

    pub fn labels(&self) -> impl Iterator<Item = u16> + Clone {
        self.runs.keys().copied()
    }

    pub fn count(&self, label: u16) -> usize {
        self.runs.get(&label).into_iter().flatten().map(|run| run.length as usize).sum()
    }

    pub fn bounds(&self, label: u16) -> Bounds {
        Bounds::of(self.rows(label).flat_map(|([x, y, z], length)| [point([x, y, z]), point([x + length - 1, y, z])]))
    }

    /// Where a label's box starts, and which of its voxels have the label.
    pub fn cropped(&self, label: u16) -> (Shape, Field<bool>) {
        let (start, shape) = self.bounds(label).voxels_within(self.grid.shape);
        (start, self.within(label, start, shape))
    }

    /// Which voxels of a box have a label that lies wholly in it.
    pub fn within(&self, label: u16, start: Shape, shape: Shape) -> Field<bool> {
        let mut mask = Field::filled(shape, false);
        for (index, length) in self.rows(label) {
            let at = mask.offset([0, 1, 2].map(|axis| index[axis] - start[axis]));
            mask.data[at..at + length].fill(true);
        }
        mask
    }

    /// A label's runs in one slice.
    pub fn in_slice(&self, label: u16, z: usize) -> &[Run] {
        let (runs, area) = (self.runs.get(&label).map_or(&[][..], Vec::as_slice), self.grid.slice_size());
        let [first, end] = [z, z + 1].map(|z| runs.partition_point(|run| (run.start as usize) < z * area));
        &runs[first..end]
    }

    /// One slice of some labels. Where they overlap, the last one has the voxel.
    pub fn slice<T: Copy + Default>(&self, z: usize, labels: impl Iterator<Item = (u16, T)>) -> Vec<T> {
        let (mut slice, first) = (vec![T::default(); self.grid.slice_size()], z * self.grid.slice_size());
        for (label, value) in labels {
            for offsets in self.in_slice(label, z).iter().map(|run| run.offsets()) {
                slice[offsets.start - first..offsets.end - first].fill(value);
            }
        }
        slice
    }

    /// A label for each voxel: the highest, where they overlap.
    pub fn flattened(&self) -> LabelMap {
        let mut values = Field::filled(self.grid.shape, 0);
        for (&label, runs) in &self.runs {
            runs.iter().for_each(|run| values.data[run.offsets()].fill(label));
        }
        LabelMap { grid: self.grid, values }
    }

    /// The same with each voxel left to its highest label.
    pub fn exclusive(self) -> Self {
        if self.overlap() == 0 {
            return self;
        }
        let mut exclusive = Self::empty(self.grid);
        for z in 0..self.grid.shape[2] {
            exclusive.push_rows(z * self.grid.slice_size(), &self.slice(z, self.labels().zip(self.labels())));
        }
        exclusive
    }

    /// The number of voxels that have more than one label.
    pub fn overlap(&self) -> usize {
        shared_voxels(self.runs.values().flatten().copied().collect())
    }

    /// The labels in groups, within each of which none overlap.
    pub fn layers(&self) -> Vec<Vec<u16>> {
        if self.overlap() == 0 {
            return vec![self.labels().collect()];
        }
        let mut layers: Vec<Vec<u16>> = Vec::new();
        for label in self.labels() {
            let together =
                |layer: &[u16]| layer.iter().chain([&label]).flat_map(|one| &self.runs[one]).copied().collect();
            match layers.iter_mut().find(|layer| shared_voxels(together(layer)) == 0) {
                Some(layer) => layer.push(label),
                None => layers.push(vec![label]),
            }
        }
        layers
    }

    /// The labels on another grid, placed by world coordinates.
    pub fn resampled_to(&self, grid: &Grid) -> Self {
        let (forward, back, mut placed) = (self.grid.map_to(grid), grid.map_to(&self.grid), Self::empty(*grid));
        let rows_stay_rows = self.grid.is_part_of(grid) && forward.matrix3.x_axis.x.abs() > 0.5;
        for label in self.labels() {
            if rows_stay_rows {
                let moved = |([x, y, z], length): (Shape, usize)| {
                    let [a, b] = [x, x + length - 1].map(|x| forward.transform_point3a(point([x, y, z])) + 0.5);
                    Run { start: grid.offset(a.min(b).to_array().map(|at| at as usize)) as u32, length: length as u32 }
                };
                placed.unite(label, self.rows(label).map(moved).collect());
                continue;
            }
            let (corner, mask) = self.cropped(label);
            let (start, shape) = self.grid.cropped(corner, mask.shape).bounds_in(grid).voxels_within(grid.shape);
            for index in indices(shape).map(|index| super::shifted(index, start)) {
                // The nudge sends a centre that lies between two voxels to the same one for every label.
                let at: Vec3A = back.transform_point3a(point(index)) + 1e-3 - point(corner);
                if mask.contains(at) && mask.nearest(at) {
                    placed.push(label, grid.offset(index), 1);
                }
            }
        }
        placed
    }
}

/// Stretches of equal values. Most rows of a label map are a single one, which a whole-row test finds fastest.
fn runs_of<T: PartialEq>(row: &[T]) -> impl Iterator<Item = &[T]> {
    let plain = row.iter().fold(true, |plain, value| plain & (*value == row[0]));
    let (whole, mixed) = if plain { (Some(row), &row[..0]) } else { (None, row) };
    whole.into_iter().chain(mixed.chunk_by(T::eq))
}

fn shared_voxels(mut runs: Vec<Run>) -> usize {
    runs.sort();
    let (mut covered, mut counted, mut shared) = (0, 0, 0);
    for offsets in runs.into_iter().map(Run::offsets) {
        let twice = offsets.start.max(counted)..offsets.end.min(covered);
        (shared, counted, covered) = (shared + twice.len(), counted.max(twice.end), covered.max(offsets.end));
    }
    shared
}

/// Refuses a volume of many values whose labelled neighbours often differ, along every axis.
fn refuse_speckle(volume: &Volume) -> Result<(), LabelError> {
    let ([nx, ny, _], count) = (volume.grid.shape, volume.voxels.len());
    let label = |offset: usize| volume.label_of(volume.voxels.stored(offset));
    let (mut values, mut pairs, mut changes) = (BTreeSet::new(), [0_u32; 3], [0_u32; 3]);
    for offset in (0..count).step_by((count / 300_000) | 1) {
        let own = label(offset)?;
        for (axis, stride) in [1, nx, nx * ny].into_iter().enumerate().filter(|_| own != 0) {
            let next = if offset + stride < count { label(offset + stride)? } else { 0 };
            pairs[axis] += u32::from(next != 0);
            changes[axis] += u32::from(next != 0 && next != own);
            values.insert(own);
        }
    }
    // A handful of touching pairs is no evidence.
    let speckled = |axis: usize| volume.grid.shape[axis] == 1 || changes[axis] * 10 > (pairs[axis] + 100) * 3;
    if values.len() > 8 && (0..3).all(speckled) { Err(LabelError::Speckled(values.len())) } else { Ok(()) }
}
