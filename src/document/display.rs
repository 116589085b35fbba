//! A volume's voxels in the order that they are shown.

use serde::Serialize;

use crate::volume::{Grid, LabelMap, Shape, indices};

/// A grid's own axes, reordered to run as nearly as they can toward the patient's left, back and feet.
/// Rightward and downward on the screen then follow radiological convention in every plane.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Display {
    pub shape: [usize; 3],
    pub spacing: [f64; 3],
    /// For each axis, the letters at its start and its end: two or three each if it is oblique.
    pub letters: [[String; 2]; 3],
    #[serde(skip)]
    axes: [(usize, bool); 3],
    #[serde(skip)]
    stored: Shape,
}

impl Display {
    pub fn new(grid: &Grid) -> Self {
        let axes = grid.nearest_axes().map(|(axis, backward)| (axis, !backward));
        let letters = axes.map(|(axis, reversed)| {
            let direction = grid.directions().col(axis) * if reversed { -1.0 } else { 1.0 };
            let mut worlds: Vec<usize> = (0..3).filter(|&world| direction[world].abs() > 0.35).collect();
            worlds.sort_by(|&a, &b| direction[b].abs().total_cmp(&direction[a].abs()));
            let letter = |world: usize, sign: f64| {
                [['L', 'R'], ['P', 'A'], ['I', 'S']][world][usize::from(sign * direction[world] > 0.0)]
            };
            [-1.0, 1.0].map(|sign| worlds.iter().map(|&world| letter(world, sign)).collect())
        });
        let (shape, spacing) = (axes.map(|(axis, _)| grid.shape[axis]), axes.map(|(axis, _)| grid.spacing()[axis]));
        Self { shape, spacing, letters, axes, stored: grid.shape }
    }

    /// The stored index of a shown voxel, or of the nearest if it is outside.
    pub fn stored_index(&self, shown: Shape) -> Shape {
        let mut index = [0; 3];
        for ((axis, reversed), place) in self.axes.into_iter().zip(shown) {
            let last = self.stored[axis] - 1;
            index[axis] = if reversed { last.saturating_sub(place) } else { place.min(last) };
        }
        index
    }

    /// The stored offsets of the slice across an axis at a place, row by row.
    pub fn slice(&self, across: usize, place: usize) -> impl Iterator<Item = usize> {
        let mut plane = self.shape;
        plane[across] = 1;
        indices(plane).map(move |mut shown| {
            shown[across] = place;
            let [x, y, z] = self.stored_index(shown);
            x + self.stored[0] * (y + self.stored[1] * z)
        })
    }

    /// For each label, in ascending order, its voxels in each slice across each shown axis.
    pub fn profiles(&self, labels: &LabelMap) -> Vec<(u16, [Vec<u32>; 3])> {
        let mut profiles = std::collections::BTreeMap::new();
        for (index, label) in labels.values.entries().filter(|&(_, label)| label != 0) {
            let counts = profiles.entry(label).or_insert_with(|| self.shape.map(|side| vec![0; side]));
            for (counts, (axis, reversed)) in counts.iter_mut().zip(self.axes) {
                counts[if reversed { self.stored[axis] - 1 - index[axis] } else { index[axis] }] += 1;
            }
        }
        profiles.into_iter().collect()
    }
}
