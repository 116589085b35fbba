//! One attempt at a structure: the refiner's mask under one alignment, and the evidence for it.

use super::evidence::{Evidence, Look};
use crate::align::{Pattern, Sought, Warp};
use crate::network::{Answer, CROP, DeviceError, Refiner};
use crate::segment::Step;
use crate::segment::clues::{Appearance, Crops, FEATURE_CROP, likeness};
use crate::segment::formulas::sigmoid;
use crate::segment::masks::{claims, without_strays};
use crate::volume::{Field, Grid, Image, point};

/// Added to the log-odds, since drawings that are blended shrink to what they share.
const BIAS: f32 = 0.35;
/// The merit of having been redrawn, which makes a drawing better than its evidence shows.
const REDRAWN_MERIT: f32 = 0.15;

/// What is needed to draw one piece of one example's structure.
pub struct Draughtsman<'a> {
    pub refiner: &'a Refiner,
    pub sought: Sought<'a>,
    /// The example's masks of its other labels.
    pub others: Vec<&'a Image>,
    pub example_features: &'a Image<Appearance>,
    pub scan_features: &'a Image<Appearance>,
    /// What the piece is like, if it could be a lesion.
    pub lump: Option<Pattern>,
    pub without: Option<Step>,
}

pub struct Drawing {
    pub probability: Image,
    pub evidence: Evidence,
    /// The share of the carried mask that is inside the scan.
    pub in_view: f32,
    /// Only of a structure that is a lump.
    pub look: Option<Look>,
    pub redrawn: bool,
}

impl Drawing {
    pub fn merit(&self) -> f32 {
        self.evidence.merit() + REDRAWN_MERIT * f32::from(self.redrawn)
    }

    /// Fine enough to compare with other drawings.
    pub fn coarse(&self) -> Image {
        self.probability.resized(FEATURE_CROP)
    }

    /// Counts against the drawing whatever it shares with other structures' drawings.
    pub fn contest(&mut self, rivals: &[&Image]) {
        let coarse = self.coarse();
        self.evidence.contested = claims(rivals, &coarse.grid).weighted_mean(&coarse.values);
    }
}

/// The box in which a warp puts a piece, and what the refiner is to see in it.
struct Setting {
    grid: Grid,
    in_scan: Field<f32>,
    in_view: f32,
    crops: Crops,
}

impl Draughtsman<'_> {
    fn setting(&self, warp: &Warp) -> Option<Setting> {
        let Sought { example, mask, scan, .. } = self.sought;
        let bounds = warp.carried_bounds(mask);
        if bounds.is_empty() {
            return None;
        }
        let grid = warp.fixed.spanning(bounds.with_surroundings(), CROP);
        let (places, in_scan) = (warp.places(&grid), scan.coverage(&grid));
        let prior = warp.carry_masks(&[mask], &places);
        // The mask of something thinner than a voxel never reaches one.
        let peak = prior.max().max(1e-6);
        let prior = prior.map(|share| share / peak);
        let in_view = in_scan.weighted_mean(&prior);
        if in_view < 0.02 {
            return None;
        }
        let crops = Crops {
            scan: scan.resampled(&grid).values,
            example: warp.carry(&example.smoothed_for(&warp.moving_box(&places)), &places),
            others: warp.carry_masks(&self.others, &places),
            likeness: match self.without {
                Some(Step::Prototypes) => Field::filled(FEATURE_CROP, 0.0),
                _ => self.likeness(warp, &grid.resized(FEATURE_CROP), &prior),
            },
            prior,
        };
        Some(Setting { grid, in_scan, in_view, crops })
    }

    fn likeness(&self, warp: &Warp, grid: &Grid, prior: &Field<f32>) -> Field<f32> {
        let [scan, example] = [self.scan_features, self.example_features].map(|features| features.values.sampler());
        let (to_scan, to_example) =
            (grid.map_to(&self.scan_features.grid), warp.moving.map_to(&self.example_features.grid));
        let places = warp.places(grid);
        likeness(
            #[inline(always)]
            |index| Appearance::at(&scan, to_scan.transform_point3a(point(index))),
            |index| Appearance::at(&example, to_example.transform_point3a(places[index])),
            prior,
        )
    }

    /// `None` if the warp carries the structure out of the scan.
    pub async fn draw(&self, warp: &Warp, mirroring: [bool; 3]) -> Result<Option<Drawing>, DeviceError> {
        let Some(Setting { grid, in_scan, in_view, crops }) = self.setting(warp) else { return Ok(None) };
        let Answer { log_odds, verdict } = match self.without {
            Some(Step::Refiner) => {
                Answer { log_odds: crops.prior.map(|share| 12.0 * share - 6.0), verdict: Refiner::USUAL_VERDICT }
            }
            _ => self.refiner.answer(crops.clues(), mirroring).await?,
        };
        let probability = Image::new(
            grid,
            without_strays(&log_odds.zip(&in_scan, |odds, inside| sigmoid(odds + BIAS) * inside), &crops.prior),
        );
        let evidence = Evidence::gather(&probability, verdict, &crops, &in_scan, &self.sought);
        let look = self.lump.as_ref().map(|_| Look::new(&probability.values, &crops));
        Ok(Some(Drawing { probability, evidence, in_view, look, redrawn: false }))
    }
}
