//! A stroke on a result: what the refiner needs to follow it, and what then changes.

use glam::Vec3A;
use serde::{Deserialize, Serialize};

use super::Prompt;
use crate::volume::{Bounds, Field, Grid, Image, Placed, Shape, indices, point};

/// A mask is sampled no finer than this for the refiner, whose own box is coarser still.
const FINEST: usize = 96;

/// Voxels that the user says are a label, or with label 0 the background.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stroke {
    pub label: u16,
    pub voxels: Vec<Shape>,
    /// The axis across the slice, if the voxels are all of the structure that lies in it.
    pub outlines: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Correction {
    /// The latest stroke, as a prompt for the label that it changes.
    pub latest: Prompt,
    /// Every stroke, as a prompt for that label.
    pub all: Prompt,
    /// The label's mask, if it has any.
    pub draft: Option<Image>,
    /// The other labels' masks, together.
    pub others: Image,
}

impl Correction {
    /// What the last of `strokes` asks for; `None` if the labels agree with it already. `bounds` gives a label's.
    pub fn new(
        grid: &Grid,
        label_at: impl Fn(Shape) -> u16,
        strokes: &[&Stroke],
        bounds: impl Fn(u16) -> Bounds,
    ) -> Option<Self> {
        let stroke = *strokes.last()?;
        let mut under: Vec<u16> =
            stroke.voxels.iter().map(|&at| label_at(at)).filter(|&label| label != stroke.label).collect();
        under.sort_unstable();
        let commonest = under.chunk_by(u16::eq).max_by_key(|same| same.len())?[0];
        let label = if stroke.label == 0 { commonest } else { stroke.label };

        let as_prompt = |strokes: &[&Stroke]| {
            let mut prompt = Prompt::new(label);
            for (number, stroke) in strokes.iter().enumerate() {
                // A stroke that has since been overruled says nothing.
                let stands = |at: &&Shape| number + 1 == strokes.len() || label_at(**at) == stroke.label;
                let points = stroke.voxels.iter().filter(stands).map(|&at| grid.world(point(at)));
                if stroke.label == label { prompt.inside.extend(points) } else { prompt.outside.extend(points) }
            }
            prompt
        };
        let (mut latest, own) = (as_prompt(&[stroke]), bounds(label));
        let drawn = Bounds::of(stroke.voxels.iter().map(|&at| point(at)));
        if let Some(across) = stroke.outlines.filter(|_| stroke.label == label) {
            let (start, shape) = drawn.voxels_within(grid.shape);
            let mut mask = Field::filled(shape, 0.0);
            stroke.voxels.iter().for_each(|at| mask[[0, 1, 2].map(|axis| at[axis] - start[axis])] = 1.0);
            (latest.slices, latest.inside) = (vec![(Image::new(grid.cropped(start, shape), mask), across)], Vec::new());
        }
        let sampled = |bounds: Bounds, wanted: &dyn Fn(u16) -> bool| {
            let (start, shape) = bounds.voxels_within(grid.shape);
            let coarse = grid.cropped(start, shape).resized(shape.map(|side| side.min(FINEST)));
            let map = coarse.map_to(grid);
            let share = |index| f32::from(wanted(label_at(grid.nearest_voxel(map.transform_point3a(point(index))))));
            Image::new(coarse, Field::from_fn(coarse.shape, share))
        };
        let around = if own.is_empty() {
            Bounds::of([Vec3A::ZERO, point(grid.shape)])
        } else {
            own.union(drawn).with_surroundings()
        };
        Some(Self {
            latest,
            all: as_prompt(strokes),
            draft: (!own.is_empty()).then(|| sampled(own.padded(Vec3A::ONE), &|value| value == label)),
            others: sampled(around, &|value| value != label && value != 0),
        })
    }

    /// Gives `take` each voxel that changes, with its new label and the probability of the
    /// corrected one. `redrawn` is that probability where the stroke implies a change, and negative elsewhere.
    pub fn changes(
        label: u16,
        redrawn: &Image,
        grid: &Grid,
        label_at: impl Fn(Shape) -> u16,
        mut take: impl FnMut(Shape, u16, f32),
    ) {
        let [said, probability] =
            [|share| f32::from(share >= 0.0), |share| if share < 0.0 { -1.0 - share } else { share }]
                .map(|part: fn(f32) -> f32| Image::new(redrawn.grid, redrawn.values.map(part)));
        let [said, probability] = [&said, &probability].map(|image| Placed::new(image, grid));
        let (mut scratch, mut other_scratch, mut shares) =
            (Default::default(), Default::default(), vec![0.0; grid.shape[0]]);
        for [_, y, z] in indices([1, grid.shape[1], grid.shape[2]]) {
            said.row([y, z], &mut scratch, |span, said| {
                shares.fill(0.0);
                probability.row([y, z], &mut other_scratch, |span, values| shares[span].copy_from_slice(values));
                for (x, _) in span.zip(said).filter(|&(_, &said)| said > 0.5) {
                    if (shares[x] > 0.5) != (label_at([x, y, z]) == label) {
                        take([x, y, z], if shares[x] > 0.5 { label } else { 0 }, shares[x]);
                    }
                }
            });
        }
    }
}
