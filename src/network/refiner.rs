//! The refiner, which draws one structure inside a box around it, from an example or from marks. It knows no anatomy.

use burn::tensor::{Device, Tensor};

use super::folding::unfold_first;
use super::unet::Level;
use super::{Architecture, DeviceError, Model, UNet, sound_data, volume_tensor};
use crate::volume::{Field, Shape};

/// The box's voxels, whatever its size in millimetres.
pub const CROP: Shape = [48; 3];
/// What the refiner is told about each voxel of the box.
pub type Clues = Field<[f32; 12]>;

const CUBE: Shape = [3; 3];
const POINT: Shape = [1; 3];

pub struct Answer {
    /// That each voxel is inside the structure.
    pub log_odds: Field<f32>,
    /// The log-odds that those voxels are the structure at all, and not something in its place.
    pub verdict: f32,
}

#[derive(Clone)]
pub struct Refiner {
    pub net: UNet,
}

impl Refiner {
    pub const ARCHITECTURE: Architecture = Architecture {
        inputs: 12,
        levels: &[
            Level { fold: [2; 3], channels: 32, down: &[POINT, CUBE], up: &[CUBE, CUBE] },
            Level { fold: [2; 3], channels: 48, down: &[POINT, CUBE], up: &[CUBE] },
            Level { fold: [2; 3], channels: 64, down: &[POINT, CUBE, CUBE], up: &[] },
        ],
        outputs: 16,
    };
    /// The output channel that votes on the verdict.
    const VERDICT: usize = 8;
    /// The verdict is the mean vote times this.
    const VOTE_GAIN: f32 = 4.0;
    /// What a good drawing gets, and so what stands in where there is no verdict.
    pub const USUAL_VERDICT: f32 = 8.0;

    pub fn new(model: &Model, device: &Device) -> Self {
        Self { net: UNet::new(&Self::ARCHITECTURE, &model.refiner, device) }
    }

    /// Makes a last layer give the usual verdict, whatever it sees.
    pub(super) fn abstain(layer: &mut [f32]) {
        let outputs = Self::ARCHITECTURE.outputs;
        layer.chunks_mut(outputs).for_each(|row| row[Self::VERDICT] = 0.0);
        layer[layer.len() - outputs + Self::VERDICT] = Self::USUAL_VERDICT / Self::VOTE_GAIN;
    }

    /// For [`Self::read`].
    pub fn forward(&self, clues: Clues) -> Tensor<4> {
        self.net.forward(volume_tensor(clues.shape, clues.data.into_flattened(), &self.net.device()))
    }

    /// The two parts of an [`Answer`]. Each block of 8 voxels has a channel for each, and then a vote on the verdict.
    pub fn read(output: Tensor<4>) -> [Tensor<2>; 2] {
        let votes = output.clone().narrow(3, Self::VERDICT, 1).reshape([1, -1]);
        let share = Self::VOTE_GAIN / votes.dims()[1] as f32;
        [unfold_first(output, [2; 3]).unsqueeze(), votes.sum_dim(1).mul_scalar(share)]
    }

    /// The box is mirrored on its way in, and back on its way out.
    pub async fn answer(&self, clues: Clues, mirroring: [bool; 3]) -> Result<Answer, DeviceError> {
        let (shape, output) = (clues.shape, sound_data(self.forward(clues.flipped(mirroring))).await?);
        // On a GPU, these small steps would cost more to launch than to do.
        let [data, verdict] = Self::read(Tensor::from_data(output, &Device::flex()))
            .map(|part| part.try_into_vec_as::<f32>().expect("the CPU has them at hand"));
        Ok(Answer { log_odds: Field { shape, data }.flipped(mirroring), verdict: verdict[0] })
    }
}
