//! ALPNet++, the paper's 2D variant: local prototypes from one slice of the example, class by class.

use rayon::prelude::*;

use super::{Head, RANDOM_PROTOTYPES};
use crate::network::Feature;
use crate::random::Random;
use crate::segment::formulas::{
    local_score, masked_average, predictive_entropy, randomised_prototype, refine_toward_supervoxel, sigmoid,
};
use crate::segment::prediction::{Layer, Prediction};
use crate::segment::{Beta, Example, Progress, Stage};
use crate::volume::{Field, Image, indices, point};

/// Windows along a slice's longer side.
const WINDOWS: usize = 14;
/// A window has a prototype if more than this share of it is one class.
const PURE: f32 = 0.95;
/// Beyond these log-odds, random halves of the prototypes would not disagree.
const CERTAIN: f32 = 3.5;

/// The features that one prototype is the mean of, with their shares.
type Pool = Vec<(Feature, f32)>;
/// For the background and for the class.
type Pools = [Vec<Pool>; 2];

impl Head {
    pub fn alpnet_plus_plus(&self, examples: &[&Example], beta: Beta, progress: Progress) -> Prediction {
        progress(Stage::Supervoxels, 0.0);
        let supervoxels = self.supervoxels();
        let (means, Image { grid, values: features }) =
            (self.supervoxel_means(&supervoxels), &self.encoded.scan_features);
        let map = grid.map_to(&self.encoded.scan.grid);
        let means = Field::from_fn(grid.shape, |index| {
            means[supervoxels.ids.nearest(map.transform_point3a(point(index))) as usize]
        });
        let mut prediction = Prediction { doubts_alone: true, ..Prediction::default() };
        for (number, &label) in self.labels.iter().enumerate() {
            progress(Stage::Scoring, number as f32 / self.labels.len() as f32);
            let pools = self.pools(examples, label);
            let prototypes = |mean: &mut dyn FnMut(&Pool) -> Feature| {
                pools.each_ref().map(|class| class.iter().map(|pool| mean(pool).unit()).collect::<Vec<_>>())
            };
            let full = prototypes(&mut |pool| masked_average(pool.iter().copied()));
            let random = &mut Random::new(&[u64::from(label)]);
            let draws: Vec<_> = (0..RANDOM_PROTOTYPES)
                .map(|_| prototypes(&mut |pool| randomised_prototype(pool.iter().copied(), random)))
                .collect();
            let log_odds = |feature: Feature, [background, class]: &[Vec<Feature>; 2]| {
                local_score(feature.unit(), class) - local_score(feature.unit(), background)
            };
            let voxel = |(&feature, &mean): (&Feature, &Feature)| {
                let first = log_odds(feature, &full);
                let sampled =
                    || draws.iter().map(|draw| sigmoid(log_odds(feature, draw))).sum::<f32>() / draws.len() as f32;
                let share = if first.abs() < CERTAIN { sampled() } else { sigmoid(first) };
                let doubt = predictive_entropy(&[share, 1.0 - share]);
                let kept = beta.given(doubt);
                let refined =
                    if kept > 0.98 { first } else { log_odds(refine_toward_supervoxel(feature, mean, kept), &full) };
                (sigmoid(refined), doubt)
            };
            let (shares, doubts) = features.data.par_iter().zip(&means.data).map(voxel).unzip();
            let image = |data| Image::new(*grid, Field { shape: grid.shape, data });
            prediction.layers.extend(Layer::trimmed(label, &image(shares)));
            prediction.doubts.push(image(doubts));
        }
        prediction
    }

    /// The class as a whole, and each pure window, in the class's middle slice of every example.
    fn pools(&self, examples: &[&Example], label: u16) -> Pools {
        let mut pools = Pools::default();
        for (example, features) in examples.iter().zip(&self.encoded.example_features) {
            let Some(structure) = example.structures.iter().find(|structure| structure.label == label) else {
                continue;
            };
            let (mask, [nx, ny, _]) = (structure.mask.resampled_or_zero(&features.grid).values, features.grid.shape);
            let peak = mask.max();
            let held: Vec<usize> =
                (0..mask.shape[2]).filter(|&z| mask.cropped([0, 0, z], [nx, ny, 1]).max() > 0.5 * peak).collect();
            let Some(&z) = held.get(held.len() / 2) else { continue };
            let members = |start: [usize; 3], shape| {
                features
                    .values
                    .cropped(start, shape)
                    .data
                    .into_iter()
                    .zip(mask.cropped(start, shape).data)
                    .collect::<Vec<_>>()
            };
            pools[1].push(members([0, 0, z], [nx, ny, 1]).into_iter().filter(|&(_, share)| share > 0.0).collect());
            let side = nx.max(ny).div_ceil(WINDOWS);
            for [x, y, _] in indices([nx.div_ceil(side), ny.div_ceil(side), 1]).map(|index| index.map(|at| at * side)) {
                let window = members([x, y, z], [side.min(nx - x), side.min(ny - y), 1]);
                let share = window.iter().map(|(_, share)| share).sum::<f32>() / window.len() as f32;
                if share.max(1.0 - share) > PURE {
                    pools[usize::from(share > 0.5)]
                        .push(window.into_iter().map(|(feature, _)| (feature, 1.0)).collect());
                }
            }
        }
        pools
    }
}
