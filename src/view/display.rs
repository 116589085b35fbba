//! A volume's voxels in the order that they are shown.

use glam::{DVec3, Vec3A};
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
    /// The slices across each axis.
    pub planes: [ShownPlane; 3],
    #[serde(skip)]
    axes: [(usize, bool); 3],
    #[serde(skip)]
    stored: Shape,
}

/// How a slice lies on the screen, turned so that the patient is upright and sheared as its voxels are.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct ShownPlane {
    /// The millimetres rightward and downward of a step along the slice's first axis, and then its second.
    pub steps: [f64; 4],
    /// What lies to the left, the right, the top and the bottom: two or three letters each if the slice is oblique.
    pub letters: [String; 4],
}

impl ShownPlane {
    fn new([first, second]: [DVec3; 2], [rightward, downward]: [DVec3; 2]) -> Self {
        let normal = first.cross(second).normalize();
        let down = downward.reject_from_normalized(normal).normalize_or(second.normalize());
        let right = down.cross(normal) * down.cross(normal).dot(rightward).signum();
        let letters = |direction: DVec3| {
            let mut worlds: Vec<usize> = (0..3).filter(|&world| direction[world].abs() > 0.35).collect();
            worlds.sort_by(|&a, &b| direction[b].abs().total_cmp(&direction[a].abs()));
            worlds
                .iter()
                .map(|&world| [['L', 'R'], ['P', 'A'], ['I', 'S']][world][usize::from(direction[world] > 0.0)])
                .collect()
        };
        let steps = [first.dot(right), first.dot(down), second.dot(right), second.dot(down)];
        Self { steps, letters: [-right, right, -down, down].map(letters) }
    }
}

/// The shown axes that run rightward and downward in the slices across each axis.
const IN_PLANE: [[usize; 2]; 3] = [[1, 2], [0, 2], [0, 1]];

impl Display {
    pub fn new(grid: &Grid) -> Self {
        let axes = grid.nearest_axes().map(|(axis, backward)| (axis, !backward));
        let steps = axes.map(|(axis, reversed)| grid.to_world.matrix3.col(axis) * if reversed { -1.0 } else { 1.0 });
        let planes =
            IN_PLANE.map(|own| ShownPlane::new(own.map(|axis| steps[axis]), own.map(|axis| -DVec3::AXES[axis])));
        let (shape, spacing) = (axes.map(|(axis, _)| grid.shape[axis]), steps.map(DVec3::length));
        Self { shape, spacing, planes, axes, stored: grid.shape }
    }

    /// The width and height of the slices across an axis.
    pub fn size(&self, across: usize) -> [usize; 2] {
        IN_PLANE[across].map(|axis| self.shape[axis])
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

    /// The stored indices of the slice across an axis at a place, row by row.
    pub fn slice(&self, across: usize, place: usize) -> impl Iterator<Item = Shape> + Clone {
        let mut plane = self.shape;
        plane[across] = 1;
        indices(plane).map(move |mut shown| {
            shown[across] = place;
            self.stored_index(shown)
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
