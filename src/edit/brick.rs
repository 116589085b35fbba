//! A small block of a mask. Steps of the history share the bricks that they do not change.

use std::cell::OnceCell;

use crate::volume::Shape;

pub const SIDES: Shape = [32, 32, 8];
pub const CELLS: usize = SIDES[0] * SIDES[1] * SIDES[2];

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

impl Cell {
    /// The uncertainty from 0 to 1.
    pub fn doubt(self) -> f32 {
        f32::from(self.uncertainty) / 255.0
    }

    /// Whether it counts toward the range of a volume.
    pub fn is_doubted(self) -> bool {
        self.uncertainty >= 128
    }
}

#[derive(Clone)]
pub struct Brick {
    cells: Box<[Cell]>,
    packed: OnceCell<Vec<u8>>,
    doubted: OnceCell<Vec<(u16, usize)>>,
}

impl Default for Brick {
    fn default() -> Self {
        Self::of(vec![Cell::default(); CELLS].into())
    }
}

impl Brick {
    fn of(cells: Box<[Cell]>) -> Self {
        Self { cells, packed: OnceCell::new(), doubted: OnceCell::new() }
    }

    #[inline]
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    #[inline]
    pub fn cells_mut(&mut self) -> &mut [Cell] {
        (self.packed, self.doubted) = (OnceCell::new(), OnceCell::new());
        &mut self.cells
    }

    /// Each label, the background too, with its number of doubted voxels.
    pub fn doubted(&self) -> &[(u16, usize)] {
        self.doubted.get_or_init(|| {
            let mut counts: Vec<(u16, usize)> = Vec::new();
            for cell in self.cells.iter().filter(|cell| cell.is_doubted()) {
                match counts.iter_mut().find(|(label, _)| *label == cell.label) {
                    Some((_, count)) => *count += 1,
                    None => counts.push((cell.label, 1)),
                }
            }
            counts
        })
    }

    /// An LZ4 block of four planes: the labels' low bytes, their high bytes, the uncertainties and the origins.
    pub fn packed(&self) -> &[u8] {
        self.packed.get_or_init(|| {
            let mut planes = Vec::with_capacity(4 * CELLS);
            planes.extend(self.cells.iter().map(|cell| cell.label as u8));
            planes.extend(self.cells.iter().map(|cell| (cell.label >> 8) as u8));
            planes.extend(self.cells.iter().map(|cell| cell.uncertainty));
            planes.extend(self.cells.iter().map(|cell| cell.origin as u8));
            let mut packed = lz4_flex::block::compress(&planes);
            packed.shrink_to_fit();
            packed
        })
    }

    pub fn unpack(packed: &[u8]) -> Option<Self> {
        let planes = lz4_flex::block::decompress(packed, 4 * CELLS).ok().filter(|planes| planes.len() == 4 * CELLS)?;
        let cell = |at: usize| Cell {
            label: u16::from_le_bytes([planes[at], planes[CELLS + at]]),
            uncertainty: planes[2 * CELLS + at],
            origin: [Origin::Computed, Origin::Implied, Origin::Drawn][usize::from(planes[3 * CELLS + at].min(2))],
        };
        Some(Self { packed: packed.to_vec().into(), ..Self::of((0..CELLS).map(cell).collect()) })
    }
}
