//! ADNet's self-supervised episode: find a region of one view of a body in another view.

use burn::tensor::activation::log_sigmoid;
use burn::tensor::{Tensor, TensorData};
use glam::{Mat3A, Vec3A};

use super::cohort::{Cohort, Mix};
use super::look::{Look, Scanner};
use super::noise::{Bend, orientation, rotation, tabulate};
use crate::network::{Encoder, Placement};
use crate::random::Random;
use crate::segment::formulas::{SCORE_SCALE, SHARPNESS};
use crate::volume::{Field, Shape, point};

const MIX: Mix = Mix { unlabelled: 0.4, outlined: 0.0, shaped: 0.0 };
const VIEW: Shape = [96, 96, 12];
/// The paper takes one supervoxel an episode, but encoding is the cost, so each pass serves many.
const MOST_CLASSES: usize = 10;
const SMALLEST_CLASS: usize = 40;
const BACKGROUND_WEIGHT: f32 = 0.1;

pub struct View {
    intensities: Field<f32>,
    placement: Placement,
    /// The region at each feature voxel.
    regions: Field<u16>,
}

impl View {
    /// Of length one.
    pub fn features(&self, encoder: &Encoder) -> Tensor<2> {
        unit(encoder.forward(&self.intensities, self.placement))
    }
}

pub struct EncoderEpisode {
    /// The support and the query.
    pub views: [View; 2],
    pub classes: Vec<u16>,
}

impl EncoderEpisode {
    pub fn random(cohort: &Cohort, random: &mut Random) -> Self {
        loop {
            if let Some(episode) = Self::attempt(cohort, random) {
                return episode;
            }
        }
    }

    fn attempt(cohort: &Cohort, random: &mut Random) -> Option<Self> {
        let body = cohort.pick(MIX, random);
        let target = body.pick_region(0.7, random)?;
        let middle = (point(body.map.shape) - 1.0) / 2.0;
        let centre = random.pick(&body.regions[target].points).lerp(middle, 0.5);
        let voxel = Vec3A::new(1.0, 1.0, random.uniform(1.0, 3.5));
        let (frame, zoom) = (orientation(random, 0.3), random.scale(0.55, 1.15));
        let (look, scanner) = (Look::random(body, &cohort.textures, random), Scanner::random(random));
        let (step, place) = (voxel / random.uniform(100.0, 140.0), random.uniform_vector(-0.2, 0.2));
        let [support, query] = [(); 2].map(|()| {
            let stretch = Mat3A::from_diagonal((random.normal_vector() * 0.06 + 0.06 * random.normal()).exp().into());
            let (pose, shift) =
                (frame * rotation(random, 0.06) * stretch, random.normal_vector() * Vec3A::new(0.07, 0.07, 0.04));
            let (bend, half) = (Bend::random(random, 0.05, 0.025), VIEW[0] as f32 / 2.0);
            let to_body =
                |at: Vec3A| centre + pose * bend.apply(at * voxel * point(VIEW) / VIEW[0] as f32 + shift) * half * zoom;
            // Two samples a slice, for the partial volume of thick ones.
            let places = tabulate([VIEW[0], VIEW[1], 2 * VIEW[2]], to_body);
            let [ideal, ..] = look.of_a_patient(None, random).render(&places, &vec![[0.0; 2]; body.regions.len()]);
            let ideal = ideal.zip(&places, |value, at| if body.map.contains(at) { value } else { 0.0 }).resized(VIEW);
            let region = |at| if body.map.contains(at) { body.map.nearest(at) } else { 0 };
            let misplacement = random.normal_vector() * Vec3A::new(0.015, 0.015, 0.05);
            View {
                intensities: scanner.acquire(&ideal, random),
                placement: Placement { middle: point(VIEW) / 2.0 + (place + misplacement) / step, step },
                regions: places.resized(Encoder::feature_shape(VIEW)).map(region),
            }
        });

        let mut sizes = vec![[0; 2]; body.regions.len()];
        for (side, view) in [&support, &query].into_iter().enumerate() {
            view.regions.data.iter().for_each(|&id| sizes[usize::from(id)][side] += 1);
        }
        let usable = |&id: &usize| sizes[id][0].min(sizes[id][1]) >= SMALLEST_CLASS && !body.regions[id].seamless;
        let mut draws: Vec<_> = (1..sizes.len())
            .filter(usable)
            .map(|id| (id as u16, random.uniform(0.0, 1.0) * (sizes[id][0] as f32).sqrt()))
            .collect();
        draws.sort_by(|a, b| b.1.total_cmp(&a.1));
        let classes: Vec<u16> = draws.into_iter().take(MOST_CLASSES).map(|(id, _)| id).collect();
        (!classes.is_empty()).then_some(Self { views: [support, query], classes })
    }

    /// The episode's loss, and the Dice of its prediction, from the features of its views.
    pub fn loss(&self, features: [Tensor<2>; 2], threshold: Tensor<1>) -> (Tensor<1>, Tensor<1>) {
        let [support, query] = [0, 1].map(|view| {
            let regions = &self.views[view].regions.data;
            let masks = self.classes.iter().flat_map(|&class| regions.iter().map(move |&id| f32::from(id == class)));
            let masks = TensorData::new(masks.collect::<Vec<_>>(), [self.classes.len(), regions.len()]);
            (features[view].clone(), Tensor::from_data(masks, &features[view].device().inner()))
        });
        adnet_loss(support, query, threshold)
    }
}

/// ADNet's loss and the prediction's Dice, from unit features `[voxel, channel]` and masks `[class, voxel]`.
///
/// It is the weighted cross-entropy on the query, plus T / 20, plus the plain cross-entropy with the
/// roles swapped: the predicted query mask segments the support, unless it is empty.
pub fn adnet_loss(
    support: (Tensor<2>, Tensor<2>),
    query: (Tensor<2>, Tensor<2>),
    threshold: Tensor<1>,
) -> (Tensor<1>, Tensor<1>) {
    let ((support, support_masks), (query, query_masks)) = (support, query);
    let log_odds = |masks: Tensor<2>, example: Tensor<2>, scan: Tensor<2>| {
        let prototypes = unit(masks.matmul(example)).mul_scalar(SCORE_SCALE * SHARPNESS);
        prototypes.matmul(scan.transpose()) + threshold.clone().mul_scalar(SHARPNESS).unsqueeze()
    };

    let forward = log_odds(support_masks.clone(), support.clone(), query.clone());
    let weights = query_masks.clone().mul_scalar(1.0 - BACKGROUND_WEIGHT).add_scalar(BACKGROUND_WEIGHT);
    let weights = weights.clone() / weights.sum_dim(1);
    let segmentation = (cross_entropy(forward.clone(), query_masks.clone()) * weights).sum_dim(1).mean();

    let predicted = forward.detach().greater_elem(0.0).float();
    let swapped = cross_entropy(log_odds(predicted.clone(), query, support), support_masks).mean_dim(1);
    let swapped = (swapped * predicted.clone().sum_dim(1).clamp_max(1.0)).mean();
    (segmentation + threshold.div_scalar(SCORE_SCALE) + swapped, soft_dice(predicted, query_masks))
}

fn unit(rows: Tensor<2>) -> Tensor<2> {
    rows.clone() / rows.square().sum_dim(1).add_scalar(1e-8).sqrt()
}

/// -y log p - (1 - y) log (1 - p), for p = sigmoid(log-odds).
pub fn cross_entropy(log_odds: Tensor<2>, truth: Tensor<2>) -> Tensor<2> {
    log_odds.clone() * truth.neg().add_scalar(1.0) - log_sigmoid(log_odds)
}

/// The mean over rows of (2 sum(p y) + 1) / (sum(p) + sum(y) + 1).
pub fn soft_dice(predicted: Tensor<2>, truth: Tensor<2>) -> Tensor<1> {
    let shared = (predicted.clone() * truth.clone()).sum_dim(1).mul_scalar(2.0).add_scalar(1.0);
    (shared / (predicted + truth).sum_dim(1).add_scalar(1.0)).mean()
}
