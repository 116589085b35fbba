//! Labels with their uncertainty and origin. Empty space takes no memory, and a copy takes almost none.

use std::collections::BTreeMap;
use std::rc::Rc;

use glam::Vec3A;

use super::brick::{Brick, CELLS, SIDES};
use super::{Cell, Origin, Region};
use crate::volume::{Bounds, Field, Grid, MOST_LABELS, Segments, Shape, indices, point, shifted};

const EMPTY_ROW: [Cell; SIDES[0]] = [Cell { label: 0, uncertainty: 0, origin: Origin::Computed }; SIDES[0]];

#[derive(Clone)]
pub struct Mask {
    grid: Grid,
    bricks: Field<Option<Rc<Brick>>>,
    /// For each label, its voxels in each slice across each axis.
    profiles: BTreeMap<u16, [Vec<u32>; 3]>,
}

/// The brick that holds a voxel, and the voxel's place in it.
#[inline(always)]
fn locate([x, y, z]: Shape) -> (Shape, usize) {
    let [nx, ny, nz] = SIDES;
    ([x / nx, y / ny, z / nz], x % nx + nx * (y % ny + ny * (z % nz)))
}

impl Mask {
    pub fn empty(grid: Grid) -> Self {
        let bricks = Field::from_fn([0, 1, 2].map(|axis| grid.shape[axis].div_ceil(SIDES[axis])), |_| None);
        Self { grid, bricks, profiles: BTreeMap::new() }
    }

    /// A mask whose labelled voxels all have one origin. Where labels overlap, the highest has the voxel.
    pub fn new(segments: Segments, origin: Origin) -> Self {
        let (mut mask, segments) = (Self::empty(segments.grid), segments.exclusive());
        for (label, ([x, y, z], length)) in
            segments.labels().flat_map(|label| std::iter::repeat(label).zip(segments.rows(label)))
        {
            let mut from = x;
            while from < x + length {
                let count = (x + length - from).min(SIDES[0] - from % SIDES[0]);
                mask.cells_mut([from, y, z])[..count].fill(Cell { label, uncertainty: 0, origin });
                from += count;
            }
            mask.count(label, [x, y, z], length, 1);
        }
        mask
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    #[inline]
    pub fn cell(&self, index: Shape) -> Cell {
        let (brick, at) = locate(index);
        self.bricks[brick].as_ref().map_or_else(Cell::default, |brick| brick.cells()[at])
    }

    /// The cells from a voxel to the end of its brick's row; `None` in an empty brick.
    #[inline]
    fn cells(&self, index: Shape) -> Option<&[Cell]> {
        let ((brick, at), count) = (locate(index), (SIDES[0] - index[0] % SIDES[0]).min(self.grid.shape[0] - index[0]));
        Some(&self.bricks[brick].as_ref()?.cells()[at..at + count])
    }

    #[inline]
    fn cells_mut(&mut self, index: Shape) -> &mut [Cell] {
        let (brick, at) = locate(index);
        &mut Rc::make_mut(self.bricks[brick].get_or_insert_default()).cells_mut()[at..]
    }

    /// Returns whether the voxel changed.
    #[inline]
    pub fn set(&mut self, index: Shape, cell: Cell) -> bool {
        let old = self.cell(index);
        if old != cell {
            self.cells_mut(index)[0] = cell;
            self.count(old.label, index, 1, -1);
            self.count(cell.label, index, 1, 1);
        }
        old != cell
    }

    /// Replaces what was computed in the slices from `first` on. Labels that `stand` neither lose nor gain a voxel.
    pub fn replace_computed(&mut self, first: usize, labels: &Field<u16>, uncertainty: &Field<u8>, stands: &[bool]) {
        let [nx, ny, nz] = labels.shape;
        for [piece, y, z] in indices([self.bricks.shape[0], ny, nz]) {
            let (index, from) = ([piece * SIDES[0], y, first + z], labels.offset([piece * SIDES[0], y, z]));
            let count = SIDES[0].min(nx - index[0]);
            let (labels, doubts) = (&labels.data[from..][..count], &uncertainty.data[from..][..count]);
            let blank = labels.iter().zip(doubts).fold(0, |any, (&label, &doubt)| any | label | u16::from(doubt)) == 0;
            let Some(old) = self.cells(index).or((!blank).then_some(&EMPTY_ROW[..count])) else { continue };
            let (mut before, mut after) = (EMPTY_ROW, EMPTY_ROW);
            before[..count].copy_from_slice(old);
            for (((new, &old), &label), &uncertainty) in after.iter_mut().zip(old).zip(labels).zip(doubts) {
                let (free, label) = (
                    old.origin == Origin::Computed && !stands[usize::from(old.label)],
                    label * u16::from(!stands[usize::from(label)]),
                );
                *new = if free { Cell { label, uncertainty, origin: Origin::Computed } } else { old };
            }
            if before != after {
                self.cells_mut(index)[..count].copy_from_slice(&after[..count]);
                self.count_row(&before[..count], index, -1);
                self.count_row(&after[..count], index, 1);
            }
        }
    }

    /// The labelled voxels in a box whose cells pass a test.
    fn segments_within(&self, bounds: Bounds, wanted: impl Fn(Cell) -> bool) -> Segments {
        let (mut segments, (start, [nx, ny, nz])) = (Segments::empty(self.grid), bounds.voxels_within(self.grid.shape));
        let pieces = start[0] / SIDES[0]..(start[0] + nx).div_ceil(SIDES[0]);
        for [piece, y, z] in
            indices([pieces.len(), ny, nz]).map(|index| shifted(index, [pieces.start, start[1], start[2]]))
        {
            let mut offset = self.grid.offset([piece * SIDES[0], y, z]);
            let cells = self.cells([piece * SIDES[0], y, z]).unwrap_or_default();
            for run in cells.chunk_by(|a, b| a.label == b.label && a.origin == b.origin) {
                segments.push(if wanted(run[0]) { run[0].label } else { 0 }, offset, run.len());
                offset += run.len();
            }
        }
        segments
    }

    /// The voxels whose label and origin pass a test.
    pub fn segments(&self, wanted: impl Fn(Cell) -> bool) -> Segments {
        self.segments_within(self.labels().fold(Bounds::EMPTY, |all, label| all.union(self.bounds(label))), wanted)
    }

    /// The voxels of one label that rank at least as high as `origin`.
    pub fn segment(&self, label: u16, origin: Origin) -> Segments {
        self.segments_within(self.bounds(label), |cell| cell.label == label && cell.origin >= origin)
    }

    /// One slice's uncertainty, from 0 to 1.
    pub fn uncertainty(&self, z: usize) -> Vec<f32> {
        let mut slice = vec![0.0; self.grid.slice_size()];
        for index in
            indices([self.bricks.shape[0], self.grid.shape[1], 1]).map(|[piece, y, _]| [piece * SIDES[0], y, z])
        {
            let row = slice[self.grid.offset([index[0], index[1], 0])..].iter_mut();
            row.zip(self.cells(index).unwrap_or_default()).for_each(|(share, cell)| *share = cell.doubt());
        }
        slice
    }

    pub fn labels(&self) -> impl Iterator<Item = u16> {
        self.profiles().map(|(label, _)| label)
    }

    pub fn profiles(&self) -> impl Iterator<Item = (u16, &[Vec<u32>; 3])> {
        let held = self.profiles.iter().filter(|(_, counts)| counts[0].iter().any(|&count| count > 0));
        held.map(|(&label, counts)| (label, counts))
    }

    pub fn bounds(&self, label: u16) -> Bounds {
        let ends = |counts: &[Vec<u32>; 3]| {
            let end = |find: fn(&[u32]) -> Option<usize>| {
                Some(point([find(&counts[0])?, find(&counts[1])?, find(&counts[2])?]))
            };
            let min = end(|counts| counts.iter().position(|&count| count > 0))?;
            Some(Bounds { min, max: end(|counts| counts.iter().rposition(|&count| count > 0))? })
        };
        self.profiles.get(&label).and_then(ends).unwrap_or(Bounds::EMPTY)
    }

    /// The voxels of a label that rank at least as high as `origin`, in a box with this margin. `None` if it has none at all.
    pub fn region(&self, label: u16, origin: Origin, margin: Vec3A) -> Option<Region> {
        let bounds = Some(self.bounds(label)).filter(|bounds| !bounds.is_empty())?;
        let belongs = |cell: Cell| cell.label == label && cell.origin >= origin;
        Some(Region::within(bounds.padded(margin), &self.grid, |index| belongs(self.cell(index))))
    }

    /// Each label's voxels: all of them, those that are not doubted, and all with the doubted background around them.
    pub fn voxel_ranges(&self) -> BTreeMap<u16, [usize; 3]> {
        let count = |(label, counts): (u16, &[Vec<u32>; 3])| (label, [counts[0].iter().sum::<u32>() as usize; 3]);
        let mut ranges: BTreeMap<_, _> = self.profiles().map(count).collect();
        let doubted = |index: Shape| self.bricks[index].iter().flat_map(|brick| brick.doubted().iter().copied());
        for (index, (label, voxels)) in
            indices(self.bricks.shape).flat_map(|index| std::iter::repeat(index).zip(doubted(index)))
        {
            if label != 0 {
                ranges.entry(label).or_default()[1] -= voxels;
                continue;
            }
            // A cell does not say which label it might have had, so those whose own doubt is nearest share it.
            let near = |reach: f32| {
                let (start, shape) =
                    Bounds::of([point(index)]).padded(Vec3A::splat(reach)).voxels_within(self.bricks.shape);
                Vec::from_iter(
                    indices(shape).flat_map(|step| doubted(shifted(step, start))).filter(|&(label, _)| label != 0),
                )
            };
            let claims = Some(near(0.0)).filter(|claims| !claims.is_empty()).unwrap_or_else(|| near(1.0));
            let total: usize = claims.iter().map(|&(_, own)| own).sum();
            claims.into_iter().for_each(|(label, own)| ranges.entry(label).or_default()[2] += voxels * own / total);
        }
        ranges
    }

    /// The memory that it does not share with any of `others`.
    pub fn bytes_apart_from(&self, others: &[&Self]) -> usize {
        let alike: Vec<_> = others.iter().filter(|other| other.grid == self.grid).collect();
        let shared = |number: usize, own: &Rc<Brick>| {
            alike.iter().filter_map(|other| other.bricks.data[number].as_ref()).any(|other| Rc::ptr_eq(own, other))
        };
        self.filled().filter(|&(number, own)| !shared(number, own)).count() * CELLS * size_of::<Cell>()
            + size_of_val(&self.bricks.data[..])
    }

    fn filled(&self) -> impl Iterator<Item = (usize, &Rc<Brick>)> {
        self.bricks.data.iter().enumerate().filter_map(|(number, brick)| Some((number, brick.as_ref()?)))
    }

    /// Appends the number of bricks, and for each its own number, its length and its bytes.
    pub fn pack(&self, bytes: &mut Vec<u8>) {
        bytes.extend((self.filled().count() as u32).to_le_bytes());
        for (number, brick) in self.filled() {
            bytes.extend([number, brick.packed().len()].into_iter().flat_map(|word| (word as u32).to_le_bytes()));
            bytes.extend_from_slice(brick.packed());
        }
    }

    /// Takes what [`Self::pack`] wrote from the start of `bytes`. `None` if it is damaged.
    pub fn unpack(grid: Grid, bytes: &mut &[u8]) -> Option<Self> {
        let word = |bytes: &mut &[u8]| Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?) as usize);
        let mut mask = Self::empty(grid);
        for _ in 0..word(bytes)? {
            let (number, length) = (word(bytes)?, word(bytes)?);
            mask.bricks.data.get(number).filter(|known| known.is_none())?;
            let (brick, corner) =
                (Brick::unpack(bytes.split_off(..length)?)?, Grid { shape: mask.bricks.shape, ..grid }.index(number));
            for (step, row) in indices([1, SIDES[1], SIDES[2]]).zip(brick.cells().chunks(SIDES[0])) {
                let index = shifted(step, [0, 1, 2].map(|axis| corner[axis] * SIDES[axis]));
                let within = index[1] < grid.shape[1] && index[2] < grid.shape[2];
                let (inside, beyond) = row.split_at(if within { SIDES[0].min(grid.shape[0] - index[0]) } else { 0 });
                mask.count_row(inside, index, 1);
                (beyond == &EMPTY_ROW[..beyond.len()] && mask.profiles.len() <= 4 * MOST_LABELS).then_some(())?;
            }
            mask.bricks.data[number] = Some(brick.into());
        }
        Some(mask)
    }

    fn count_row(&mut self, cells: &[Cell], [mut x, y, z]: Shape, sign: i32) {
        for run in cells.chunk_by(|a, b| a.label == b.label) {
            self.count(run[0].label, [x, y, z], run.len(), sign);
            x += run.len();
        }
    }

    /// Adds a run along the first axis to its label's profiles, or takes it away.
    fn count(&mut self, label: u16, [x, y, z]: Shape, length: usize, sign: i32) {
        if label != 0 {
            let [across_x, across_y, across_z] =
                self.profiles.entry(label).or_insert_with(|| self.grid.shape.map(|side| vec![0; side]));
            across_x[x..x + length].iter_mut().for_each(|count| *count = count.wrapping_add_signed(sign));
            for count in [&mut across_y[y], &mut across_z[z]] {
                *count = count.wrapping_add_signed(sign * length as i32);
            }
        }
    }
}
