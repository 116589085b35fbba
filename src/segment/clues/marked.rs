//! The clues from what a user has marked in the scan itself: a box, slices, strokes or clicks.

use super::{core, deviation, from_level, standard};
use crate::network::{CROP, Clues};
use crate::segment::histogram::Histogram;
use crate::volume::{Field, Shape, indices, point};

/// One where a voxel of the box is known to be inside the structure, or outside it.
#[derive(Clone)]
pub struct Marks {
    pub inside: Field<f32>,
    pub outside: Field<f32>,
}

impl Marks {
    pub fn none() -> Self {
        Self { inside: Field::filled(CROP, 0.0), outside: Field::filled(CROP, 0.0) }
    }

    pub fn set(&mut self, index: Shape, inside: bool) {
        (self.inside[index], self.outside[index]) = (f32::from(inside), f32::from(!inside));
    }
}

/// One box around a structure, with the marks in it.
pub struct MarkedCrops {
    pub scan: Field<f32>,
    pub marks: Marks,
    /// An earlier mask of the structure, which is to be improved.
    pub draft: Option<Field<f32>>,
    /// The masks of other structures.
    pub others: Field<f32>,
}

impl MarkedCrops {
    pub fn clues(&self) -> Clues {
        let Self { scan, marks: Marks { inside, outside }, draft, others } = self;
        let [near_inside, near_outside] =
            [inside, outside].map(|marks| marks.blurred(2).map(|near| (25.0 * near).min(1.0)));
        let marked = near_inside.zip(outside, |near, outside| near * (1.0 - outside));
        let guess =
            draft.clone().unwrap_or_else(|| if inside.max() > 0.0 { marked.clone() } else { middle_of(outside) });
        let (typical, elsewhere) =
            (Histogram::of(scan, &core(&guess)), Histogram::of(scan, &guess.map(|share| 1.0 - share)));
        let (level, spread, contrast) = (typical.quantile(0.5), typical.spread(), deviation(scan) + 0.01);
        let like_guess = typical.odds_against(&elsewhere);
        let like_marks = match (inside.max() > 0.0, outside.max() > 0.0) {
            (true, true) => Histogram::of(scan, &marked).odds_against(&Histogram::of(scan, &near_outside)),
            (true, false) => Histogram::of(scan, &marked).odds_against(&elsewhere),
            (false, true) => typical.odds_against(&Histogram::of(scan, &near_outside)),
            (false, false) => typical.odds_against(&elsewhere),
        };
        let smooth = scan.blurred(1);
        let [from_inside, from_outside] = [inside, outside]
            .map(|marks| barriers(&smooth, marks).map(|barrier| 2.0 / (1.0 + 1.5 * barrier / contrast).powi(2)));
        let voxel = |at: usize| {
            let value = scan.data[at];
            [
                standard(value, level, contrast),
                from_level(value, level, spread),
                0.0,
                2.0 * guess.data[at] - 0.5,
                1.5 * others.data[at],
                like_marks.at(value),
                like_guess.at(value),
                0.0,
                inside.data[at] + near_inside.data[at] - outside.data[at] - near_outside.data[at],
                from_inside.data[at],
                from_outside.data[at],
                if draft.is_some() { 0.7 } else { -0.7 },
            ]
        };
        Field { shape: scan.shape, data: (0..scan.data.len()).map(voxel).collect() }
    }
}

/// A soft ellipsoid in the box that the outside leaves free.
fn middle_of(outside: &Field<f32>) -> Field<f32> {
    let free = outside.bounds_where(|outside| outside < 0.5).padded([0.5; 3]);
    let depth = |index| 1.0 - ((point(index) - free.centre()) / free.size()).length() * 2.0;
    Field::from_fn(outside.shape, |index| if free.is_empty() { 0.0 } else { (3.0 * depth(index)).clamp(0.0, 1.0) })
}

/// For each voxel, the least range of intensities on a path from a seed (Strand et al., 2013), by raster scans.
/// A shallow network could not follow such a path by itself.
fn barriers(intensities: &Field<f32>, seeds: &Field<f32>) -> Field<f32> {
    let mut ranges = intensities.zip(seeds, |value, seed| if seed > 0.5 { [value; 2] } else { [-1e3, 1e3] });
    let [nx, ny, nz] = ranges.shape;
    let extend = |best: &mut [f32; 2], [low, high]: [f32; 2], value: f32| {
        let through = [if value < low { value } else { low }, if value > high { value } else { high }];
        *best = if through[1] - through[0] < best[1] - best[0] { through } else { *best };
    };
    let mut values = intensities.data.clone();
    for _ in 0..if seeds.max() > 0.5 { 4 } else { 0 } {
        for [_, y, z] in indices([1, ny, nz]) {
            let start = nx * (y + ny * z);
            let ((done, rest), values) = (ranges.data.split_at_mut(start), &values[start..][..nx]);
            for stride in [(y > 0).then_some(nx), (z > 0).then_some(nx * ny)].into_iter().flatten() {
                for ((best, &before), &value) in rest.iter_mut().zip(&done[start - stride..]).zip(values) {
                    extend(best, before, value);
                }
            }
            for x in 1..nx {
                let before = rest[x - 1];
                extend(&mut rest[x], before, values[x]);
            }
        }
        // The next scan runs the other way.
        ranges.data.reverse();
        values.reverse();
    }
    ranges.map(|[low, high]| high - low)
}
