//! Tells a label that is drawn on a few slices, or in strokes, from one that is whole.

use glam::Vec3A;
use serde::{Deserialize, Serialize};

use super::Prompt;
use crate::metrics::squared_distances;
use crate::volume::{Bounds, Field, Image, Shape, Volume, components, indices, point};

/// A lone outline this many times as wide as its slice is thick is too flat to be a whole structure.
const TOO_FLAT: f32 = 3.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
#[cfg_attr(not(target_family = "wasm"), derive(clap::ValueEnum))]
pub enum Sparse {
    /// Decide for each label from its shape
    #[default]
    Auto,
    /// A slice without a label says nothing about that label
    Yes,
    /// Whatever is not labelled is background
    No,
}

/// How much of a structure a prompt's slices and strokes cover.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Coverage {
    pub label: u16,
    pub slices: usize,
    pub strokes: bool,
}

impl Coverage {
    pub fn of(prompt: &Prompt) -> Self {
        Self { label: prompt.label, slices: prompt.slices.len(), strokes: !prompt.inside.is_empty() }
    }
}

impl std::fmt::Display for Coverage {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let slices = format!("on {} {}", self.slices, if self.slices == 1 { "slice" } else { "slices" });
        let parts = [(self.slices > 0).then_some(slices.as_str()), self.strokes.then_some("in strokes")];
        write!(out, "label {} {}", self.label, parts.into_iter().flatten().collect::<Vec<_>>().join(" and "))
    }
}

/// One slice of one label.
struct Plane {
    across: usize,
    /// Where `mask` starts in the volume.
    start: Shape,
    mask: Field<bool>,
}

/// The prompts of the labels that are sparse. Each label comes as a mask and where that starts in the volume.
pub fn read_sparse(
    volume: &Volume,
    labels: impl Iterator<Item = (u16, Shape, Field<bool>)>,
    sparse: Sparse,
) -> Vec<Prompt> {
    let spacing = volume.grid.spacing().as_vec3a();
    let mut thin = Vec::new();
    for (label, start, mask) in labels.filter(|_| sparse != Sparse::No) {
        let planes = lone_planes(&mask, start, volume.grid.shape)
            .or_else(|| (sparse == Sparse::Yes).then(|| all_planes(&mask, start, spacing)));
        thin.extend(planes.map(|planes| (prompt(volume, label, &planes), is_a_sample(&planes, spacing))));
    }
    // Where one label is clearly sparse, a thin one beside it was most likely drawn the same way.
    let any = sparse == Sparse::Yes || thin.iter().any(|(prompt, sample)| *sample || prompt.slices.is_empty());
    thin.into_iter().filter(|_| any).map(|(prompt, _)| prompt).collect()
}

fn plane(mask: &Field<bool>, start: Shape, across: usize, place: usize) -> Plane {
    let (mut from, mut shape) = ([0; 3], mask.shape);
    (from[across], shape[across]) = (place, 1);
    Plane { across, start: [0, 1, 2].map(|axis| start[axis] + from[axis]), mask: mask.cropped(from, shape) }
}

/// The slices that hold all of a mask, if it is one slice thick nearly everywhere.
fn lone_planes(mask: &Field<bool>, start: Shape, volume: Shape) -> Option<Vec<Plane>> {
    let strides = [1, mask.shape[0], mask.shape[0] * mask.shape[1]];
    // Most masks are whole, which a few of their voxels show.
    let sample = (0..mask.data.len()).step_by((mask.data.len() / 4000) | 1).filter(|&at| mask.data[at]);
    let buried = |&at: &usize| {
        strides
            .iter()
            .all(|&stride| at >= stride && mask.data[at - stride] && mask.data.get(at + stride) == Some(&true))
    };
    if 2 * sample.clone().filter(buried).count() > sample.count() + 20 {
        return None;
    }
    // For each slice along each axis: its voxels, and those with no neighbour on the next slices.
    let mut counts = mask.shape.map(|side| vec![[0_usize; 2]; side]);
    for (at, (index, _)) in mask.entries().enumerate().filter(|(_, (_, inside))| *inside) {
        for axis in 0..3 {
            let before = index[axis] > 0 && mask.data[at - strides[axis]];
            let after = index[axis] + 1 < mask.shape[axis] && mask.data[at + strides[axis]];
            counts[axis][index[axis]][0] += 1;
            counts[axis][index[axis]][1] += usize::from(!before && !after);
        }
    }
    let all =
        (0..3).filter(|&axis| volume[axis] > 2).flat_map(|axis| (0..mask.shape[axis]).map(move |place| (axis, place)));
    let mut lone: Vec<_> = all.filter(|&(axis, place)| 2 * counts[axis][place][1] > counts[axis][place][0]).collect();
    lone.sort_by_key(|&(axis, place)| std::cmp::Reverse(counts[axis][place][0]));
    // The fullest slices first: a line is thin along two axes, and belongs to the slice that it was drawn in.
    let (mut left, mut planes) = (mask.clone(), Vec::new());
    for (axis, place) in lone {
        let fresh = plane(&left, [0; 3], axis, place);
        if 2 * fresh.area() > counts[axis][place][0] {
            indices(fresh.mask.shape)
                .for_each(|index| left[[0, 1, 2].map(|axis| fresh.start[axis] + index[axis])] = false);
            planes.push(plane(mask, start, axis, place));
        }
    }
    let total: usize = counts[0].iter().map(|[voxels, _]| voxels).sum();
    (left.data.iter().filter(|&&inside| inside).count() * 20 < total).then_some(planes)
}

/// Every slice that a mask touches, along the axis where most are skipped or else the mask is thinnest.
fn all_planes(mask: &Field<bool>, start: Shape, spacing: Vec3A) -> Vec<Plane> {
    let along = |axis: usize| -> Vec<Plane> {
        (0..mask.shape[axis]).map(|place| plane(mask, start, axis, place)).filter(|plane| plane.area() > 0).collect()
    };
    let cost = |planes: &Vec<Plane>| {
        planes.first().map_or(0.0, |one| {
            (planes.len().pow(2) as f32 / mask.shape[one.across] as f32) * spacing[one.across].sqrt()
        })
    };
    (0..3).map(along).min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or_default()
}

/// Whether slices look like cuts through one thicker structure, and not like small lesions of one slice each.
fn is_a_sample(planes: &[Plane], spacing: Vec3A) -> bool {
    let flatness = |plane: &Plane| {
        let (numbers, count) = components(&plane.mask);
        let mut areas = vec![0.0_f32; count + 1];
        numbers
            .data
            .iter()
            .for_each(|&number| areas[number as usize] += spacing.element_product() / spacing[plane.across]);
        (areas[1..].iter().copied().fold(0.0, f32::max) / std::f32::consts::FRAC_PI_4).sqrt() / spacing[plane.across]
    };
    let stacked = |a: &Plane, b: &Plane| {
        let shared = || a.mask.data.iter().zip(&b.mask.data).filter(|&(&a, &b)| a && b).count();
        a.across == b.across && a.start != b.start && 2 * shared() > a.area().min(b.area())
    };
    let in_a_stack = planes.iter().filter(|a| a.area() >= 6 && planes.iter().any(|b| stacked(a, b))).count();
    let flattest = planes.iter().map(flatness).fold(0.0, f32::max);
    flattest > TOO_FLAT || (in_a_stack == 2 && flattest > 2.0) || in_a_stack > 2
}

fn prompt(volume: &Volume, label: u16, planes: &[Plane]) -> Prompt {
    let mut prompt = Prompt::new(label);
    for plane in planes {
        let grid = volume.grid.cropped(plane.start, plane.mask.shape);
        if plane.is_a_stroke(volume) {
            prompt
                .inside
                .extend(plane.mask.entries().filter(|&(_, inside)| inside).map(|(index, _)| grid.world(point(index))));
        } else {
            prompt.slices.push((Image::new(grid, plane.mask.map(f32::from)), plane.across));
        }
    }
    prompt
}

impl Plane {
    fn area(&self) -> usize {
        self.mask.data.iter().filter(|&&inside| inside).count()
    }

    /// A stroke has the same tissue on both sides of its border, where an outline follows an edge.
    fn is_a_stroke(&self, volume: &Volume) -> bool {
        let mut margin = Vec3A::splat(4.0);
        margin[self.across] = 0.0;
        let own = self.mask.bounds_where(|inside| inside);
        let first = point(self.start);
        let (start, shape) =
            Bounds::of([own.min + first, own.max + first]).padded(margin).voxels_within(volume.grid.shape);
        let wide = Field::from_fn(shape, |index| {
            let at = point(index) + point(start) - first;
            self.mask.contains(at) && self.mask.nearest(at)
        });
        let values = volume.cropped_values(start, shape).blurred(1);
        let depth = squared_distances(&wide.map(|inside| !inside), Vec3A::ONE).max().sqrt();
        let distances = squared_distances(&wide, Vec3A::ONE);
        let among = |wanted: fn(f32) -> bool| -> Vec<f32> {
            values
                .data
                .iter()
                .zip(&distances.data)
                .filter(|&(_, &square)| wanted(square))
                .map(|(&value, _)| value)
                .collect()
        };
        let (within, around) = (among(|square| square == 0.0), among(|square| (3.0..=10.0).contains(&square)));
        let level = median(within.clone());
        let [own, other] =
            [within, around].map(|values| median(values.iter().map(|value| (value - level).abs()).collect()));
        // How many times as long as wide. A ring or a crescent is long too, but has edges.
        let length = self.area() as f32 / (2.0 * depth - 1.0).powi(2);
        if length > 4.0 {
            // A line of one or two pixels outlines nothing. A wider one can still be far more even than its tissue.
            let sample: Vec<f32> = (0..volume.voxels.len())
                .step_by((volume.voxels.len() / 1000) | 1)
                .map(|at| (volume.value(at) as f32 - level).abs())
                .collect();
            depth < 1.2 || other <= 1.9 * own + 0.05 * median(sample)
        } else {
            other <= 1.3 * own && (length > 2.5 || self.area() < 400)
        }
    }
}

fn median(mut values: Vec<f32>) -> f32 {
    values.sort_unstable_by(f32::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or_default()
}
