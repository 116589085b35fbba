//! Labels with their uncertainty and origin. Every change is recorded, so that it can be taken back.

use std::collections::BTreeMap;

use glam::Vec3A;

use super::Region;
use crate::volume::{Bounds, Field, Grid, LabelMap, Shape, indices};

/// Who gave a voxel its label. Nothing overrules what ranks higher than itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Origin {
    #[default]
    Computed,
    /// By a correction that spread here.
    Implied,
    Drawn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell {
    pub label: u16,
    /// From 0, certain, to 255, a toss-up.
    pub uncertainty: u8,
    pub origin: Origin,
}

/// What some voxels held before a change, as runs of an offset, a length and a cell.
#[derive(Default)]
pub struct Patch(Vec<(u32, u32, Cell)>);

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

/// Its arrays stay empty until they are first written, since a scan may take a third of all memory.
pub struct Mask {
    labels: LabelMap,
    uncertainty: Vec<u8>,
    /// Two bits a voxel.
    origins: Vec<u8>,
    /// For each label, its voxels in each slice across each axis.
    profiles: BTreeMap<u16, [Vec<u32>; 3]>,
}

impl Mask {
    pub fn empty(grid: Grid) -> Self {
        let labels = LabelMap { grid, values: Field { shape: grid.shape, data: Vec::new() } };
        Self { labels, uncertainty: Vec::new(), origins: Vec::new(), profiles: BTreeMap::new() }
    }

    /// A mask whose labelled voxels all have one origin.
    pub fn new(labels: LabelMap, origin: Origin) -> Self {
        let mut mask = Self::empty(labels.grid);
        let pack = |four: &[u16]| {
            (0..).zip(four).map(|(place, &label)| u8::from(label != 0) * ((origin as u8) << (2 * place))).sum()
        };
        mask.origins = labels.values.data.chunks(4).map(pack).collect();
        let [nx, ny, nz] = labels.grid.shape;
        for ([_, y, z], row) in indices([1, ny, nz]).zip(labels.values.data.chunks(nx)) {
            let mut x = 0;
            for run in row.chunk_by(u16::eq) {
                mask.count(run[0], [x, y, z], run.len(), 1);
                x += run.len();
            }
        }
        Self { labels, ..mask }
    }

    pub fn grid(&self) -> &Grid {
        &self.labels.grid
    }

    pub fn labels(&mut self) -> &LabelMap {
        self.labels.values.data.resize(self.labels.grid.voxel_count(), 0);
        &self.labels
    }

    /// The labels, if any voxel has ever had one.
    pub fn written_labels(&self) -> Option<&LabelMap> {
        Some(&self.labels).filter(|labels| !labels.values.data.is_empty())
    }

    /// The labels without what was computed for them.
    pub fn drawn_labels(&self) -> LabelMap {
        let drawn =
            |index| Some(self.cell(index)).filter(|cell| cell.origin == Origin::Drawn).map_or(0, |cell| cell.label);
        LabelMap { grid: self.labels.grid, values: Field::from_fn(self.labels.grid.shape, drawn) }
    }

    /// Empty if there is none.
    pub fn uncertainty(&self) -> &[u8] {
        &self.uncertainty
    }

    pub fn profiles(&self) -> impl Iterator<Item = (u16, &[Vec<u32>; 3])> {
        let held = self.profiles.iter().filter(|(_, counts)| counts[0].iter().any(|&count| count > 0));
        held.map(|(&label, counts)| (label, counts))
    }

    pub fn bounds(&self, label: u16) -> Bounds {
        let ends = |counts: &[Vec<u32>; 3]| {
            let end = |find: fn(&[u32]) -> Option<usize>| {
                Some(Vec3A::new(find(&counts[0])? as f32, find(&counts[1])? as f32, find(&counts[2])? as f32))
            };
            let min = end(|counts| counts.iter().position(|&count| count > 0))?;
            Some(Bounds { min, max: end(|counts| counts.iter().rposition(|&count| count > 0))? })
        };
        self.profiles.get(&label).and_then(ends).unwrap_or(Bounds::EMPTY)
    }

    /// The voxels of a label that rank at least as high as `origin`, in a box with this margin. `None` if it has none at all.
    pub fn region(&self, label: u16, origin: Origin, margin: Vec3A) -> Option<Region> {
        let bounds = Some(self.bounds(label)).filter(|bounds| !bounds.is_empty())?;
        Some(Region::within(bounds.padded(margin), self.grid(), |index| {
            self.labels.values[index] == label && (origin == Origin::Computed || self.cell(index).origin >= origin)
        }))
    }

    pub fn bytes(&self) -> usize {
        2 * self.labels.values.data.len() + self.uncertainty.len() + self.origins.len()
    }

    #[inline]
    pub fn cell(&self, index: Shape) -> Cell {
        let at = self.labels.values.offset(index);
        let bits = self.origins.get(at / 4).map_or(0, |four| four >> (2 * (at % 4)) & 3);
        Cell {
            label: self.labels.values.data.get(at).copied().unwrap_or(0),
            uncertainty: self.uncertainty.get(at).copied().unwrap_or(0),
            origin: [Origin::Computed, Origin::Implied, Origin::Drawn, Origin::Drawn][usize::from(bits)],
        }
    }

    #[inline]
    pub fn set(&mut self, index: Shape, cell: Cell, Patch(runs): &mut Patch) {
        let (old, at, voxels) = (self.cell(index), self.labels.values.offset(index), self.labels.grid.voxel_count());
        if old == cell {
            return;
        }
        match runs.last_mut() {
            Some((start, length, same)) if *same == old && (*start + *length) as usize == at => *length += 1,
            _ => runs.push((at as u32, 1, old)),
        }
        if old.label != cell.label {
            self.labels.values.data.resize(voxels, 0);
            self.labels.values.data[at] = cell.label;
            self.count(old.label, index, 1, -1);
            self.count(cell.label, index, 1, 1);
        }
        if old.uncertainty != cell.uncertainty {
            self.uncertainty.resize(voxels, 0);
            self.uncertainty[at] = cell.uncertainty;
        }
        if old.origin != cell.origin {
            self.origins.resize(voxels.div_ceil(4), 0);
            self.origins[at / 4] ^= (old.origin as u8 ^ cell.origin as u8) << (2 * (at % 4));
        }
    }

    /// Takes a change back, and returns the patch that makes it again.
    pub fn revert(&mut self, Patch(runs): Patch) -> Patch {
        let ([nx, ny, _], mut again) = (self.labels.grid.shape, Patch::default());
        for (start, length, cell) in runs.into_iter().rev() {
            (start as usize..(start + length) as usize)
                .for_each(|at| self.set([at % nx, at / nx % ny, at / nx / ny], cell, &mut again));
        }
        again
    }

    /// Adds a run along the first axis to its label's profiles, or takes it away.
    fn count(&mut self, label: u16, [x, y, z]: Shape, length: usize, sign: i32) {
        if label != 0 {
            let [across_x, across_y, across_z] =
                self.profiles.entry(label).or_insert_with(|| self.labels.grid.shape.map(|side| vec![0; side]));
            across_x[x..x + length].iter_mut().for_each(|count| *count = count.wrapping_add_signed(sign));
            for count in [&mut across_y[y], &mut across_z[z]] {
                *count = count.wrapping_add_signed(sign * length as i32);
            }
        }
    }
}
