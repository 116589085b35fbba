//! The optimisation loop.

use burn::optim::{AdjustLrFn, Muon, MuonConfig, Optimizer};
use burn::tensor::{Device, Gradients, Tensor};
use rayon::prelude::*;

use super::cohort::Cohort;
use super::encoder_episode::EncoderEpisode;
use super::parida_episode::ParidaEpisode;
use super::refiner_episode::RefinerEpisode;
use super::{Checkpoint, Network, Plan, Stream, TrainingData};
use crate::network::{CLASSES, DeviceError, Encoder, Model, PROTOTYPE, Parida, ParidaModel, Refiner, UNet, values_of};

const REFINER_BATCH: u64 = 2;
/// The share of steps that also correct their first episode.
const CORRECTED: f32 = 0.45;
/// Both of Parida's losses feed one momentum, and the second is much the larger.
const PROTOTYPE_WEIGHT: f32 = 0.02;
const MOMENTUM: f32 = 0.93;
const WEIGHT_DECAY: f64 = 0.03;
const WARM_UP_STEPS: f64 = 40.0;
/// The threshold and the position weight follow plain gradient descent, as in the paper: under a
/// normalised update, the loss T / 20 would drive T down at the same pace whatever it cost. This is
/// the sum of the paper's rates, momentum included, which a run of any length spreads over its steps.
const SCALAR_TRAVEL: f32 = 200.0;
const MOST_SCALAR_RATE: f32 = 0.05;

pub struct Report {
    pub loss: f32,
    /// On the step's own episodes, from 0 to 1. Not a number if the step drew no mask.
    pub dice: f32,
}

/// A step's loss and Dice, which the device may still be working on.
pub struct Pending(Tensor<1>, Tensor<1>);

impl Pending {
    fn new(loss: Tensor<1>, dice: f32) -> Self {
        let dice = Tensor::from_floats([dice], &loss.device());
        Self(loss.detach(), dice)
    }

    pub async fn report(self) -> Result<Report, DeviceError> {
        Ok(Report { loss: values_of(self.0).await?[0], dice: values_of(self.1).await?[0] })
    }
}

pub struct Trainer {
    plan: Plan,
    step: u64,
    cohort: Cohort,
    encoder: Encoder,
    threshold: Tensor<1>,
    refiner: Refiner,
    /// With its running prototypes.
    parida: Option<(Parida, Vec<f32>)>,
    momentum: UNet,
    muon: Muon,
}

impl Trainer {
    pub fn new(from: &Checkpoint, data: &TrainingData, device: &Device) -> Self {
        Self {
            plan: from.plan,
            step: from.step,
            cohort: Cohort::new(data, from.plan.seed),
            encoder: Encoder::new(&from.model, device),
            threshold: Tensor::from_floats([from.model.threshold], device),
            refiner: Refiner::new(&from.model, device),
            parida: from.parida.as_ref().map(|model| (Parida::new(model, device), model.prototypes.clone())),
            momentum: UNet::new(from.plan.network.architecture(), &from.momentum, device),
            muon: MuonConfig::new().with_adjust_lr_fn(AdjustLrFn::MatchRmsAdamW).build(),
        }
    }

    pub fn steps_done(&self) -> u64 {
        self.step
    }

    pub fn step(&mut self) -> Pending {
        self.cohort.advance_to(self.step);
        match self.plan.network {
            Network::Encoder => {
                let episode = self.encoder_episode();
                self.encoder_step(&episode)
            }
            Network::Refiner => self.step_by(Self::refiner_gradients),
            Network::Parida => self.step_by(Self::parida_gradients),
        }
    }

    /// The views and masks of the next step, in a plan that trains the encoder.
    pub fn encoder_episode(&mut self) -> EncoderEpisode {
        self.cohort.advance_to(self.step);
        EncoderEpisode::random(&self.cohort, &mut Stream::Episodes.random(self.plan.seed, self.step))
    }

    /// The rest of [`Self::step`] in such a plan. A program that calls only these two links no other network's training.
    pub fn encoder_step(&mut self, episode: &EncoderEpisode) -> Pending {
        self.step_by(|trainer| trainer.encoder_gradients(episode))
    }

    fn step_by(&mut self, gradients: impl FnOnce(&mut Self) -> (Vec<Tensor<2>>, Pending)) -> Pending {
        let (gradients, report) = gradients(self);
        let rate = self.learning_rate();
        let net = match (&mut self.parida, self.plan.network) {
            (Some((parida, _)), _) => &mut parida.net,
            (None, Network::Encoder) => &mut self.encoder.net,
            (None, _) => &mut self.refiner.net,
        };
        let (device, muon) = (net.device(), &self.muon);
        let layers = net.layers.iter_mut().zip(&mut self.momentum.layers).zip(gradients);
        each_on(&device, layers, |((layer, momentum), gradient)| {
            // Burn keeps Muon's own momentum private, and a checkpoint needs it.
            *momentum = momentum.clone().mul_scalar(MOMENTUM) + gradient.clone();
            let ahead = momentum.clone().mul_scalar(MOMENTUM) + gradient;
            *layer = muon.step(rate, layer.clone().mul_scalar(1.0 - rate * WEIGHT_DECAY), ahead, None).0;
        });
        self.step += 1;
        report
    }

    pub async fn checkpoint(&self) -> Result<Checkpoint, DeviceError> {
        let read = async |net: &UNet| {
            let mut layers = Vec::new();
            for layer in &net.layers {
                layers.push(values_of(layer.clone()).await?);
            }
            Ok::<_, DeviceError>(layers)
        };
        let model = Model {
            encoder: read(&self.encoder.net).await?,
            position_weight: values_of(self.encoder.position_weight.clone()).await?[0],
            threshold: values_of(self.threshold.clone()).await?[0],
            refiner: read(&self.refiner.net).await?,
        };
        let mut parida = None;
        if let Some((Parida { net, projection }, prototypes)) = &self.parida {
            let (layers, projection) = (read(net).await?, values_of(projection.clone()).await?);
            parida = Some(ParidaModel { layers, projection, prototypes: prototypes.clone() });
        }
        Ok(Checkpoint { plan: self.plan, step: self.step, model, parida, momentum: read(&self.momentum).await? })
    }

    /// Rises briefly, holds, and falls to nothing over the last 60% of the steps.
    fn learning_rate(&self) -> f64 {
        let left = 1.0 - self.step as f64 / self.plan.steps as f64;
        self.plan.rate * ((self.step + 1) as f64 / WARM_UP_STEPS).min(left / 0.6).min(1.0)
    }

    /// Also updates the two scalars.
    fn encoder_gradients(&mut self, episode: &EncoderEpisode) -> (Vec<Tensor<2>>, Pending) {
        // Burn goes through a graph on one core, so each view gets a graph of its own, and the loss a third.
        let device = self.encoder.net.device();
        let passes = each_on(&device, &episode.views, |view| {
            let encoder = Encoder {
                net: tracked_net(&self.encoder.net),
                position_weight: tracked(&self.encoder.position_weight),
            };
            (view.features(&encoder), encoder)
        });
        let (features, threshold) =
            ([0, 1].map(|view| tracked(&passes[view].0.clone().inner())), tracked(&self.threshold));
        let (loss, dice) = episode.loss(features.clone(), threshold.clone());
        let of_loss = loss.backward();
        let pulls = features.map(|features| gradient_of(&features, &of_loss));
        let of_views = each_on(&device, passes.into_iter().zip(pulls), |((features, encoder), pull)| {
            let gradients = (features * pull.autodiff()).sum().backward();
            let layers = Vec::from_iter(encoder.net.layers.iter().map(|layer| gradient_of(layer, &gradients)));
            (layers, gradient_of(&encoder.position_weight, &gradients))
        });
        let both =
            of_views.into_iter().reduce(|a, b| (a.0.into_iter().zip(b.0).map(|(a, b)| a + b).collect(), a.1 + b.1));
        let (layers, position) = both.expect("there are two views");

        // Left to go on, the position weight would fade, and with it the difference between left and right.
        let rate =
            if self.plan.adapting { 0.0 } else { (SCALAR_TRAVEL / self.plan.steps as f32).min(MOST_SCALAR_RATE) };
        self.threshold = self.threshold.clone() - gradient_of(&threshold, &of_loss).mul_scalar(rate);
        self.encoder.position_weight = self.encoder.position_weight.clone() - position.mul_scalar(rate);
        (layers, Pending(loss.detach(), dice))
    }

    fn refiner_gradients(&mut self) -> (Vec<Tensor<2>>, Pending) {
        let episode = |number| {
            let random = &mut Stream::Episodes.random(self.plan.seed, self.step * REFINER_BATCH + number);
            RefinerEpisode::random(&self.cohort, &self.encoder, random)
        };
        let episodes: Vec<_> = (0..REFINER_BATCH).into_par_iter().map(episode).collect();
        let refiner = Refiner { net: tracked_net(&self.refiner.net) };
        let mut outcomes: Vec<_> = episodes.iter().map(|episode| episode.loss(&refiner)).collect();
        // The first episode is drawn again, so that corrections meet the errors that the refiner really makes.
        let drawn = outcomes[0].2.clone().try_into_vec_as().expect("log-odds are floats");
        let random = &mut Stream::Corrections.random(self.plan.seed, self.step);
        let correction = random.chance(CORRECTED).then(|| episodes[0].corrected(drawn, random)).flatten();
        outcomes.extend(correction.map(|episode| episode.loss(&refiner)));
        let (losses, dice): (Vec<_>, Vec<_>) = outcomes.into_iter().map(|(loss, dice, _)| (loss, dice)).unzip();
        let loss = Tensor::cat(losses, 0).mean();
        let gradients = loss.backward();
        let layers = refiner.net.layers.iter().map(|layer| gradient_of(layer, &gradients));
        (layers.collect(), Pending::new(loss, dice.iter().sum::<f32>() / dice.len() as f32))
    }

    /// Alternates the paper's two losses, and updates the projection and the running prototypes.
    fn parida_gradients(&mut self) -> (Vec<Tensor<2>>, Pending) {
        let (parida, running) = self.parida.as_mut().expect("its weights come with the plan");
        let network = Parida { net: tracked_net(&parida.net), projection: tracked(&parida.projection) };
        let random = &mut Stream::Episodes.random(self.plan.seed, self.step);
        let class = random.below(CLASSES);
        let of_class = (self.step % 2 == 1).then(|| ParidaEpisode::of_class(&self.cohort, class, random)).flatten();
        let (loss, dice) = match of_class {
            None => ParidaEpisode::random(&self.cohort, random).mask_loss(&network),
            Some(episode) => {
                let (loss, prototype) = episode.prototype_loss(&network, running, class);
                running[class * PROTOTYPE..]
                    .iter_mut()
                    .zip(prototype)
                    .for_each(|(mean, now)| *mean += 0.2 * (now - *mean));
                (loss.mul_scalar(PROTOTYPE_WEIGHT), f32::NAN)
            }
        };
        let gradients = loss.backward();
        if let Some(gradient) = network.projection.grad(&gradients) {
            parida.projection = parida.projection.clone() - gradient.mul_scalar(0.05 / PROTOTYPE_WEIGHT);
        }
        // The nearest-neighbour loss does not reach the decoder.
        let gradient =
            |(layer, plain): (&Tensor<2>, &Tensor<2>)| layer.grad(&gradients).unwrap_or_else(|| plain.zeros_like());
        (network.net.layers.iter().zip(&parida.net.layers).map(gradient).collect(), Pending::new(loss, dice))
    }
}

/// On the CPU the items share the cores. A GPU takes its work from one thread.
fn each_on<T: Send, R: Send>(
    device: &Device,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    match *device == Device::flex() {
        true => Vec::from_iter(items).into_par_iter().with_max_len(1).map(&work).collect(),
        false => items.into_iter().map(work).collect(),
    }
}

fn gradient_of<const D: usize>(tensor: &Tensor<D>, gradients: &Gradients) -> Tensor<D> {
    tensor.grad(gradients).expect("the loss depends on it")
}

fn tracked<const D: usize>(tensor: &Tensor<D>) -> Tensor<D> {
    tensor.clone().autodiff().require_grad()
}

fn tracked_net(net: &UNet) -> UNet {
    let mut net = net.clone();
    net.layers = net.layers.iter().map(tracked).collect();
    net
}
