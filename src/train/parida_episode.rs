//! Parida's training: a structure in a few slices, with one mask and three boxes of other patients as support.

use burn::tensor::activation::{log_softmax, sigmoid};
use burn::tensor::{Tensor, TensorData};
use glam::Vec3A;

use super::body::Body;
use super::cohort::{Cohort, Mix};
use super::encoder_episode::{cross_entropy, soft_dice};
use super::look::{Look, Scanner};
use super::noise::tabulate;
use super::pose::Pose;
use crate::network::{CLASSES, PROTOTYPE, Parida};
use crate::random::Random;
use crate::volume::{Field, Shape, point};

const MIX: Mix = Mix { unlabelled: 0.15, outlined: 0.2, shaped: 0.35 };
const VIEW: Shape = [80, 80, 8];
const BOXES: usize = 3;
const BACKGROUND_WEIGHT: f32 = 0.6;
/// Cosines lie too close together for a softmax without it.
const COSINE_SCALE: f32 = 10.0;

pub struct ParidaEpisode {
    slices: Field<f32>,
    support: Field<f32>,
    truth: Field<f32>,
}

impl ParidaEpisode {
    pub fn random(cohort: &Cohort, random: &mut Random) -> Self {
        loop {
            let body = cohort.pick(MIX, random);
            if let Some(episode) =
                body.pick_region(0.85, random).and_then(|region| Self::of(cohort, body, region, random))
            {
                return episode;
            }
        }
    }

    /// An episode of one of the structures that have a running prototype, which stand in for the paper's organs.
    pub fn of_class(cohort: &Cohort, class: usize, random: &mut Random) -> Option<Self> {
        let (body, region) = cohort.class(class)?;
        Self::of(cohort, body, region, random)
    }

    fn of(cohort: &Cohort, body: &Body, region: usize, random: &mut Random) -> Option<Self> {
        let pose = Some(Pose::random(body, region, random)).filter(|pose| pose.solidity() > 0.1)?;
        // Pixels are square, and the structure spans from a fifth to four fifths of the slice.
        let width = pose.unit().x.max(pose.unit().y) * random.scale(1.25, 5.0);
        let reach = Vec3A::new(width / pose.unit().x, width / pose.unit().y, 1.3);
        let middle = random.uniform_vector(-0.3, 0.3);
        let at = tabulate(VIEW, |at| middle + at * reach);
        let sets: Vec<_> = (0..body.regions.len()).map(|id| [f32::from(id == region), 0.0]).collect();
        let [ideal, truth, _] =
            Look::random(body, &cohort.textures, random).render(&at.map(|at| pose.place(at)), &sets);

        let mut another_patient = |boxed: bool| {
            let error = pose.misalignment(random.uniform(0.6, 1.8), random);
            let places = tabulate(VIEW, |at| pose.place(error(middle + at * reach)));
            let mask = places.map(|at| body.map.contains(at) && usize::from(body.map.nearest(at)) == region);
            let bounds = mask.bounds_where(|inside| inside);
            let bounds = bounds.padded(0.05 * bounds.size());
            Field::from_fn(VIEW, |index| f32::from(if boxed { bounds.contains(point(index)) } else { mask[index] }))
        };
        let mut sum = another_patient(false);
        let (mask, boxes) = (sum.clone(), [(); BOXES].map(|()| another_patient(true)));
        boxes.iter().for_each(|boxed| sum = sum.zip(boxed, |a, b| a + b));
        // A user may have masks alone, or boxes alone.
        let support = match random.below(5) {
            0 => mask,
            1 => boxes[0].clone(),
            _ => sum.map(|count| count / sum.max().max(1.0)),
        };
        (truth.sum() > 20.0 && support.max() > 0.0).then(|| Self {
            slices: Scanner::random(random).acquire(&ideal, random),
            support,
            truth,
        })
    }

    /// The weighted cross-entropy on the query's mask, and the Dice of the prediction.
    pub fn mask_loss(&self, network: &Parida) -> (Tensor<1>, f32) {
        let log_odds = network.forward(&self.slices, &self.support).0.unsqueeze::<2>();
        let truth =
            Tensor::<2>::from_data(TensorData::new(self.truth.data.clone(), log_odds.dims()), &log_odds.device());
        let weights = truth.clone().mul_scalar(1.0 - BACKGROUND_WEIGHT).add_scalar(BACKGROUND_WEIGHT);
        let dice = soft_dice(sigmoid(log_odds.clone().detach()), truth.clone()).into_scalar();
        // Small structures would otherwise count for next to nothing.
        let size = (self.truth.sum() + self.support.sum()).max(500.0);
        ((cross_entropy(log_odds, truth) * weights).sum().div_scalar(size), dice)
    }

    /// The nearest-neighbour loss, which draws the episode's prototype to its class's running one, and that prototype.
    pub fn prototype_loss(&self, network: &Parida, running: &[f32], class: usize) -> (Tensor<1>, Vec<f32>) {
        let unit = |rows: Tensor<2>| rows.clone() / rows.square().sum_dim(1).add_scalar(1e-8).sqrt();
        let prototype = unit(network.prototype(network.forward(&self.slices, &self.support).1));
        let running =
            unit(Tensor::from_data(TensorData::new(running.to_vec(), [CLASSES, PROTOTYPE]), &prototype.device()));
        let cosines = prototype.clone().matmul(running.transpose()).mul_scalar(COSINE_SCALE);
        let loss = log_softmax(cosines, 1).narrow(1, class, 1).sum().neg();
        (loss, prototype.try_into_vec_as().expect("prototypes are floats"))
    }
}
