//! A volume's voxels in the order that they are shown.

use glam::Vec3A;
use serde::Serialize;

use crate::annotation::LabelBox;
use crate::volume::{Grid, Shape, indices};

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

    /// The inverse of [`Self::stored_index`].
    pub fn shown_index(&self, stored: Shape) -> Shape {
        self.axes.map(|(axis, reversed)| if reversed { self.stored[axis] - 1 - stored[axis] } else { stored[axis] })
    }

    pub fn stored_axis(&self, shown: usize) -> usize {
        self.axes[shown].0
    }

    /// The stored voxel coordinates of any point.
    pub fn stored_point(&self, shown: Vec3A) -> Vec3A {
        let mut at = Vec3A::ZERO;
        for ((axis, reversed), place) in self.axes.into_iter().zip(shown.to_array()) {
            at[axis] = if reversed { (self.stored[axis] - 1) as f32 - place } else { place };
        }
        at
    }

    pub fn stored_box(&self, shown: LabelBox) -> LabelBox {
        LabelBox::between(shown.label, [shown.min, shown.max].map(|corner| self.stored_index(corner)))
    }

    pub fn shown_box(&self, stored: LabelBox) -> LabelBox {
        LabelBox::between(stored.label, [stored.min, stored.max].map(|corner| self.shown_index(corner)))
    }
}
