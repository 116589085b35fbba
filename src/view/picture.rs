//! One slice as layers of pixels, a pixel for each voxel. An empty layer shows nothing.

use std::collections::BTreeMap;
use std::fmt::Write;

use glam::Vec3A;
use serde::{Deserialize, Serialize};

use super::Display;
use crate::edit::{Cell, Mask};
use crate::volume::{Field, Grid, LabelTable, Shape, Volume, indices, point, shifted};

/// Red, green, blue and opacity.
pub type Pixel = [u8; 4];

const DOUBT: [u8; 3] = [255, 40, 150];
/// Orange and blue stay apart for every kind of colour blindness.
const TOO_MUCH: Pixel = [255, 150, 0, 255];
const MISSED: Pixel = [40, 140, 255, 255];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Window {
    pub window: f64,
    pub level: f64,
}

impl Window {
    pub fn between([low, high]: [f64; 2]) -> Self {
        Self { window: high - low, level: (low + high) / 2.0 }
    }

    fn share(self, value: f64) -> f32 {
        ((value - self.level) / self.window + 0.5) as f32
    }
}

/// Colours on a grid of their own, to lay over a scan.
#[derive(Clone, Serialize, Deserialize)]
pub struct Illustration {
    pub grid: Grid,
    pub pixels: Field<Pixel>,
}

/// From dark violet at 0 through orange to pale yellow at 1. Its lightness rises all the way, so it needs no colour vision.
pub fn ramp(share: f32) -> [u8; 3] {
    const STOPS: [[f32; 3]; 5] =
        [[30.0, 15.0, 80.0], [115.0, 30.0, 125.0], [205.0, 65.0, 90.0], [250.0, 150.0, 50.0], [252.0, 250.0, 170.0]];
    let at = share.clamp(0.0, 1.0) * 3.999;
    let [from, to] = [at as usize, at as usize + 1].map(|stop| Vec3A::from(STOPS[stop]));
    from.lerp(to, at.fract()).to_array().map(|channel| channel as u8)
}

fn with_opacity([r, g, b]: [u8; 3], opacity: u8) -> Pixel {
    [r, g, b, opacity]
}

pub struct Slice {
    pub size: [usize; 2],
    grid: Grid,
    voxels: Vec<Shape>,
}

impl Slice {
    pub fn new(grid: Grid, display: &Display, across: usize, place: usize) -> Self {
        Self { size: display.size(across), grid, voxels: display.slice(across, place).collect() }
    }

    pub fn greys(&self, volume: &Volume, window: Window) -> Vec<Pixel> {
        let pixel = |&index: &Shape| {
            let share = window.share(volume.value_at(index));
            let grey = (255.0 * if volume.inverted { 1.0 - share } else { share }) as u8;
            with_opacity(volume.colours.as_ref().map_or([grey; 3], |colours| colours[self.grid.offset(index)]), 255)
        };
        self.voxels.iter().map(pixel).collect()
    }

    /// Another volume, by world position. Its low values let the scan through.
    pub fn fused(&self, other: &Volume, window: Window) -> Vec<Pixel> {
        let (map, last) = (self.grid.map_to(&other.grid), point(other.grid.shape) - 1.0);
        let pixel = |&index: &Shape| {
            let at = map.transform_point3a(point(index));
            let within = at.clamp(Vec3A::ZERO, last);
            if (at - within).abs().max_element() > 0.5 {
                return Pixel::default();
            }
            let first = within.min(last - 1.0).to_array().map(|place| place as usize);
            let weighted = |corner: Shape| {
                let weight = (1.0 - (point(corner) - within).abs()).element_product();
                if weight > 0.0 { f64::from(weight) * other.value_at(corner) } else { 0.0 }
            };
            let share = window.share(indices([2; 3]).map(|corner| weighted(shifted(corner, first))).sum());
            with_opacity(ramp(share), (255.0 * 4.0 * share) as u8)
        };
        self.voxels.iter().map(pixel).collect()
    }

    pub fn illustrated(&self, Illustration { grid, pixels }: &Illustration) -> Vec<Pixel> {
        let map = self.grid.map_to(grid);
        let places = self.voxels.iter().map(|&index| map.transform_point3a(point(index)));
        places.map(|at| if pixels.contains(at) { pixels.nearest(at) } else { Pixel::default() }).collect()
    }

    /// The cells of a mask, without the labels that are hidden.
    pub fn cells(&self, mask: &Mask, table: &LabelTable) -> Vec<Cell> {
        let hidden = table.lookup(|label| label.hidden);
        let shown = |cell: Cell| if hidden[usize::from(cell.label)] { Cell { label: 0, ..cell } } else { cell };
        self.voxels.iter().map(|&index| shown(mask.cell(index))).collect()
    }

    pub fn fill(cells: &[Cell], table: &LabelTable) -> Vec<Pixel> {
        let colour =
            |label: u16| table.labels.get(&label).map_or_else(Pixel::default, |info| with_opacity(info.colour, 255));
        let runs = cells
            .chunk_by(|a, b| a.label == b.label)
            .flat_map(|run| std::iter::repeat_n(colour(run[0].label), run.len()));
        if cells.iter().any(|cell| cell.label != 0) { runs.collect() } else { Vec::new() }
    }

    pub fn doubt(cells: &[Cell]) -> Vec<Pixel> {
        // Squared, so that slight doubt does not veil the image.
        let pixels = cells.iter().map(|cell| with_opacity(DOUBT, (255.0 * cell.doubt().powi(2)) as u8));
        if cells.iter().any(|cell| cell.uncertainty != 0) { pixels.collect() } else { Vec::new() }
    }

    /// Where a mask has a label that the reference has not, and where it has none although the reference has.
    pub fn errors(cells: &[Cell], reference: &[Cell]) -> Vec<Pixel> {
        let error = |(own, truth): (&Cell, &Cell)| match own.label {
            label if label == truth.label => Pixel::default(),
            0 => MISSED,
            _ => TOO_MUCH,
        };
        cells.iter().zip(reference).map(error).collect()
    }

    /// Each label's outline along the edges of its voxels, as an SVG path.
    pub fn outlines(&self, cells: &[Cell]) -> BTreeMap<u16, String> {
        let ([width, height], mut paths) = (self.size, BTreeMap::<u16, String>::new());
        let label = |x: usize, y: usize| if x < width && y < height { cells[x + width * y].label } else { 0 };
        for [x, y, _] in indices([width + 1, height + 1, 1]) {
            let here = label(x, y);
            for (other, line) in [(label(x.wrapping_sub(1), y), "v1"), (label(x, y.wrapping_sub(1)), "h1")] {
                for side in [here, other].into_iter().filter(|&side| here != other && side != 0) {
                    write!(paths.entry(side).or_default(), "M{x} {y}{line}").expect("a string takes any text");
                }
            }
        }
        paths
    }
}
