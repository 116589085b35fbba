//! The refiner, which draws one structure inside a box around it, from an example or from marks. It knows no anatomy.

use burn::tensor::{Device, Tensor};

use super::folding::unfold_first;
use super::unet::Level;
use super::{Architecture, DeviceError, Model, UNet, read_back, volume_tensor};
use crate::volume::{Field, Shape};

/// The box's voxels, whatever its size in millimetres.
pub const CROP: Shape = [48; 3];
/// What the refiner is told about each voxel of the box.
pub type Clues = Field<[f32; 12]>;

const CUBE: Shape = [3; 3];
const POINT: Shape = [1; 3];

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

    pub fn new(model: &Model, device: &Device) -> Self {
        Self { net: UNet::new(&Self::ARCHITECTURE, &model.refiner, device) }
    }

    /// The log-odds that each voxel is inside the structure.
    pub fn forward(&self, clues: Clues) -> Tensor<1> {
        let output = self.net.forward(volume_tensor(clues.shape, clues.data.into_flattened(), &self.net.device()));
        // The convolution writes at least 16 channels; a block of voxels needs 8.
        unfold_first(output, [2; 3])
    }

    pub async fn log_odds(&self, clues: Clues) -> Result<Field<f32>, DeviceError> {
        Ok(Field { shape: clues.shape, data: read_back(self.forward(clues)).await? })
    }
}
