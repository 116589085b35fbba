//! A run's whole state, from which it continues exactly as if it had never stopped.

use super::{Network, Plan};
use crate::network::{Model, ModelError, ParidaModel, Tensors};

const FORMAT: &str = "protovox checkpoint";

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub plan: Plan,
    /// The steps that are done.
    pub step: u64,
    pub model: Model,
    /// Present if it is the network in training.
    pub parida: Option<ParidaModel>,
    /// For each layer of the network in training.
    pub momentum: Vec<Vec<f32>>,
}

impl Checkpoint {
    pub fn start(model: Model, plan: Plan) -> Self {
        let momentum = plan
            .network
            .architecture()
            .layer_shapes()
            .iter()
            .map(|[rows, columns]| vec![0.0; rows * columns])
            .collect();
        let parida = (plan.network == Network::Parida).then(|| ParidaModel::random(plan.seed));
        Self { plan, step: 0, model, parida, momentum }
    }

    /// The file of the model that is being trained.
    pub fn model_bytes(&self) -> Vec<u8> {
        self.parida.as_ref().map_or_else(|| self.model.to_bytes(), ParidaModel::to_bytes)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut tensors = self.model.to_tensors();
        self.parida.iter().for_each(|parida| parida.put_into(&mut tensors));
        tensors.put_layers("momentum", self.plan.network.architecture(), &self.momentum);
        // One float a byte keeps every integer exact.
        let counters = [self.plan.network as u64, self.plan.steps, self.plan.seed, self.plan.rate.to_bits(), self.step];
        tensors.put("counters", &[5, 8], counters.map(|count| count.to_le_bytes().map(f32::from)).as_flattened());
        if self.plan.adapting {
            tensors.put("adapting", &[1], &[1.0]);
        }
        tensors.to_bytes(FORMAT, false)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let mut tensors = Tensors::from_bytes(bytes, FORMAT)?;
        let counters = tensors.take("counters", &[5, 8])?;
        let [network, steps, seed, rate, step] =
            std::array::from_fn(|row| u64::from_le_bytes(std::array::from_fn(|byte| counters[8 * row + byte] as u8)));
        let network = [Network::Encoder, Network::Refiner, Network::Parida][(network as usize).min(2)];
        let momentum = tensors.take_layers("momentum", network.architecture())?;
        Ok(Self {
            plan: Plan {
                network,
                steps,
                seed,
                rate: f64::from_bits(rate),
                adapting: tensors.take("adapting", &[1]).is_ok(),
            },
            step,
            model: Model::take_from(&mut tensors)?,
            parida: (network == Network::Parida).then(|| ParidaModel::take_from(&mut tensors)).transpose()?,
            momentum,
        })
    }
}
