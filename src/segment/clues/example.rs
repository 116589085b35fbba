//! The clues from an aligned example.

use super::{core, deviation, from_level, standard};
use crate::network::Clues;
use crate::segment::histogram::Histogram;
use crate::volume::Field;

/// One box around a structure, with the example carried into it.
pub struct Crops {
    pub scan: Field<f32>,
    pub example: Field<f32>,
    /// The example's mask of the structure.
    pub prior: Field<f32>,
    /// The example's masks of every other structure.
    pub others: Field<f32>,
    /// From [`super::likeness`].
    pub likeness: Field<f32>,
}

impl Crops {
    pub fn clues(&self) -> Clues {
        let Self { scan, example, prior, others, likeness } = self;
        let outside = prior.map(|inside| 1.0 - inside);
        let [in_example, around_example, in_scan, around_scan] =
            [(example, prior), (example, &outside), (scan, &core(prior)), (scan, &outside)]
                .map(|(values, weights)| Histogram::of(values, weights));
        let (example_level, scan_level, spread) =
            (in_example.quantile(0.5), in_scan.quantile(0.5), in_example.spread());
        let contrast = (deviation(scan) + deviation(example)) / 2.0 + 0.01;
        let (like_example, like_scan) = (in_example.odds_against(&around_example), in_scan.odds_against(&around_scan));
        let likeness = likeness.resized(scan.shape);
        let voxel = |at: usize| {
            let value = scan.data[at];
            [
                standard(value, example_level, contrast),
                from_level(value, scan_level, spread),
                standard(example.data[at], example_level, contrast),
                2.0 * prior.data[at] - 0.5,
                1.5 * others.data[at],
                like_example.at(value),
                like_scan.at(value),
                likeness.data[at],
                // The last four are for marks.
                0.0,
                0.0,
                0.0,
                0.0,
            ]
        };
        Field { shape: scan.shape, data: (0..scan.data.len()).map(voxel).collect() }
    }
}
