//! A run's whole state, from which it continues exactly as if it had never stopped.

use super::{Network, Plan};
use crate::network::{Model, ModelError, Tensors};

const FORMAT: &str = "protovox checkpoint 1";

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub plan: Plan,
    /// The steps that are done.
    pub step: u64,
    pub model: Model,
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
        Self { plan, step: 0, model, momentum }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut tensors = self.model.to_tensors();
        tensors.put_layers("momentum", self.plan.network.architecture(), &self.momentum);
        // One float a byte keeps every integer exact.
        let counters = [self.plan.network as u64, self.plan.steps, self.plan.seed, self.plan.rate.to_bits(), self.step];
        tensors.put("counters", &[5, 8], counters.map(|count| count.to_le_bytes().map(f32::from)).as_flattened());
        tensors.to_bytes(FORMAT, false)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let mut tensors = Tensors::from_bytes(bytes, FORMAT)?;
        let counters = tensors.take("counters", &[5, 8])?;
        let [network, steps, seed, rate, step] =
            std::array::from_fn(|row| u64::from_le_bytes(std::array::from_fn(|byte| counters[8 * row + byte] as u8)));
        let network = if network == Network::Encoder as u64 { Network::Encoder } else { Network::Refiner };
        let momentum = tensors.take_layers("momentum", network.architecture())?;
        Ok(Self {
            plan: Plan { network, steps, seed, rate: f64::from_bits(rate) },
            step,
            model: Model::take_from(&mut tensors)?,
            momentum,
        })
    }
}
