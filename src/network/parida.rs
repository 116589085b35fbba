//! The network of Parida et al. (2019), narrowed: one 2D U-Net whose features another patient's annotation multiplies.

use burn::tensor::{Device, Tensor, TensorData};

use super::folding::unfold_first;
use super::unet::Level;
use super::{Architecture, DeviceError, ModelError, Tensors, UNet, read_back, volume_tensor};
use crate::random::Random;
use crate::volume::{Field, Shape};

const FORMAT: &str = "protovox parida model";
const SLICE: Shape = [3, 3, 1];
const POINT: Shape = [1; 3];
const HALVE: Shape = [2, 2, 1];
const BOTTLENECK: usize = 96;
/// The length of a prototype, and the structures that have a running one in training.
pub const PROTOTYPE: usize = 64;
pub const CLASSES: usize = 32;

/// What Parida's method has learned, on no device yet.
#[derive(Clone, Debug, PartialEq)]
pub struct ParidaModel {
    pub layers: Vec<Vec<f32>>,
    /// The 1 x 1 convolution from the bottleneck to a prototype. Like the running prototypes, only training uses it.
    pub projection: Vec<f32>,
    pub prototypes: Vec<f32>,
}

impl ParidaModel {
    #[cfg(not(target_family = "wasm"))]
    pub fn shipped() -> Self {
        Self::from_bytes(include_bytes!("../../models/parida.safetensors")).expect("the shipped model is sound")
    }

    pub fn random(seed: u64) -> Self {
        let random = &mut Random::new(&[seed]);
        let layers = Parida::ARCHITECTURE.random_weights(random);
        let [projection, prototypes] =
            [BOTTLENECK, CLASSES].map(|rows| (0..rows * PROTOTYPE).map(|_| 0.1 * random.normal()).collect());
        Self { layers, projection, prototypes }
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        Self::take_from(&mut Tensors::from_bytes(bytes, FORMAT)?)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut tensors = Tensors::default();
        self.put_into(&mut tensors);
        tensors.to_bytes(FORMAT, true)
    }

    pub fn take_from(tensors: &mut Tensors) -> Result<Self, ModelError> {
        Ok(Self {
            layers: tensors.take_layers("parida", &Parida::ARCHITECTURE)?,
            projection: tensors.take("projection", &[BOTTLENECK, PROTOTYPE])?,
            prototypes: tensors.take("prototypes", &[CLASSES, PROTOTYPE])?,
        })
    }

    pub fn put_into(&self, tensors: &mut Tensors) {
        tensors.put_layers("parida", &Parida::ARCHITECTURE, &self.layers);
        tensors.put("projection", &[BOTTLENECK, PROTOTYPE], &self.projection);
        tensors.put("prototypes", &[CLASSES, PROTOTYPE], &self.prototypes);
    }
}

#[derive(Clone)]
pub struct Parida {
    pub net: UNet,
    pub projection: Tensor<2>,
}

impl Parida {
    /// No kernel crosses slices, so a volume is a batch of them.
    pub const ARCHITECTURE: Architecture = Architecture {
        inputs: 2,
        levels: &[
            Level { fold: HALVE, channels: 32, down: &[SLICE], up: &[SLICE] },
            Level { fold: HALVE, channels: 48, down: &[POINT, SLICE], up: &[SLICE] },
            Level { fold: HALVE, channels: 64, down: &[POINT, SLICE], up: &[SLICE] },
            Level { fold: HALVE, channels: BOTTLENECK, down: &[POINT, SLICE, SLICE], up: &[] },
        ],
        outputs: 16,
    };

    pub fn new(model: &ParidaModel, device: &Device) -> Self {
        let projection = Tensor::from_data(TensorData::new(model.projection.clone(), [BOTTLENECK, PROTOTYPE]), device);
        Self { net: UNet::new(&Self::ARCHITECTURE, &model.layers, device), projection }
    }

    /// The log-odds of each voxel, and the features at the bottleneck.
    pub fn forward(&self, slices: &Field<f32>, support: &Field<f32>) -> (Tensor<1>, Tensor<4>) {
        let device = self.net.device();
        let channels = slices.zip(
            &slices.resized([slices.shape[0] / 4, slices.shape[1] / 4, slices.shape[2]]).resized(slices.shape),
            |value, around| [4.0 * (value - 0.4), 8.0 * (value - around)],
        );
        let mut bottleneck = None;
        let condition = |level: usize, features: Tensor<4>| {
            let [nz, ny, nx, _] = features.dims();
            // The first stage is left whole, which keeps the edges for the decoder.
            let annotation = || volume_tensor([nx, ny, nz], support.resized([nx, ny, nz]).map(f32::sqrt).data, &device);
            bottleneck.insert(if level == 0 { features } else { features * annotation() }).clone()
        };
        let output =
            self.net.forward_with(volume_tensor(slices.shape, channels.data.into_flattened(), &device), condition);
        (unfold_first(output, HALVE), bottleneck.expect("there is a level"))
    }

    /// The bottleneck, averaged and projected. Apart from the rest, or the page would download Burn's matrix product.
    pub fn prototype(&self, bottleneck: Tensor<4>) -> Tensor<2> {
        bottleneck.reshape([-1, BOTTLENECK as i32]).mean_dim(0).matmul(self.projection.clone())
    }

    pub async fn log_odds(&self, slices: &Field<f32>, support: &Field<f32>) -> Result<Field<f32>, DeviceError> {
        Ok(Field { shape: slices.shape, data: read_back(self.forward(slices, support).0).await? })
    }
}
