//! The encoder, which gives each place in a scan a feature vector.

use burn::tensor::{Device, Tensor};
use glam::Vec3A;

use super::unet::Level;
use super::{Architecture, DeviceError, Model, UNet, floats_of, sound_data, volume_tensor};
use crate::volume::{Field, Image, Shape, Vector, indices, point};

pub const FEATURES: usize = 32;
/// The first channels say how a place looks, and have length one. The rest say where it is,
/// without which one prototype could not tell a left kidney from a right one.
pub const APPEARANCE: usize = 26;
pub type Feature = Vector<FEATURES>;

const SLICE: Shape = [3, 3, 1];
const CUBE: Shape = [3; 3];
const POINT: Shape = [1; 3];

/// Where a volume's voxels lie in the body, in units of the body's size, from its middle.
#[derive(Clone, Copy)]
pub struct Placement {
    /// The middle of the body, in voxel coordinates.
    pub middle: Vec3A,
    /// The size of a voxel.
    pub step: Vec3A,
}

#[derive(Clone)]
pub struct Encoder {
    pub net: UNet,
    /// The length of the position channels, which is learned.
    pub position_weight: Tensor<1>,
}

impl Encoder {
    /// Slices are thicker than pixels, so the first levels work mostly within them.
    pub const ARCHITECTURE: Architecture = Architecture {
        inputs: 2,
        levels: &[
            Level { fold: Self::STRIDE, channels: 32, down: &[CUBE], up: &[SLICE] },
            Level { fold: [2, 2, 1], channels: 48, down: &[POINT, SLICE], up: &[SLICE] },
            Level { fold: [2; 3], channels: 64, down: &[POINT, CUBE], up: &[SLICE] },
            Level { fold: [2; 3], channels: 64, down: &[POINT, CUBE], up: &[] },
        ],
        outputs: FEATURES,
    };
    /// The voxels that share one feature vector.
    pub const STRIDE: Shape = [2, 2, 1];
    /// An input's sides are multiples of these.
    pub const MULTIPLE: Shape = [16, 16, 4];

    pub fn new(model: &Model, device: &Device) -> Self {
        let position_weight = Tensor::from_floats([model.position_weight], device);
        Self { net: UNet::new(&Self::ARCHITECTURE, &model.encoder, device), position_weight }
    }

    pub fn feature_shape(shape: Shape) -> Shape {
        [0, 1, 2].map(|axis| shape[axis] / Self::STRIDE[axis])
    }

    /// The features of intensities in 0..1, as `[voxel, channel]`.
    pub fn forward(&self, intensities: &Field<f32>, placement: Placement) -> Tensor<2> {
        let (device, shape) = (self.net.device(), Self::feature_shape(intensities.shape));
        let voxels = shape.iter().product::<usize>();
        let surroundings = intensities.resized(shape).resized(intensities.shape);
        let channels = intensities.zip(&surroundings, |value, around| [4.0 * (value - 0.4), 12.0 * (value - around)]);
        let output = self.net.forward(volume_tensor(intensities.shape, channels.data.into_flattened(), &device));
        let output = output.reshape([voxels, FEATURES]);
        let length = output.clone().narrow(1, 0, APPEARANCE).square().sum_dim(1).add_scalar(1e-6).sqrt();
        let position =
            volume_tensor(shape, position_code(shape, placement), &device).reshape([voxels, FEATURES - APPEARANCE]);
        (output / length)
            .slice_assign([0..voxels, APPEARANCE..FEATURES], position * self.position_weight.clone().unsqueeze())
    }

    /// The features of an image whose body is about `body_size` millimetres across, in the form that is to be kept.
    pub async fn encode<T: From<Feature>>(&self, image: &Image, body_size: f64) -> Result<Image<T>, DeviceError> {
        let placement =
            Placement { middle: image.values.centroid(), step: (image.grid.spacing() / body_size).as_vec3a() };
        let output = sound_data(self.forward(&image.values, placement)).await?;
        let data = floats_of(&output).as_chunks().0.iter().map(|&feature| Vector(feature).into()).collect();
        let shape = Self::feature_shape(image.grid.shape);
        Ok(Image::new(image.grid.resized(shape), Field { shape, data }))
    }
}

/// A unit vector for each feature voxel: a point on a circle for each axis, so that the cosine
/// between two places falls with their distance.
fn position_code(shape: Shape, Placement { middle, step }: Placement) -> Vec<f32> {
    const TURN_PER_BODY: f32 = 4.5;
    let circles = [0, 1, 2].map(|axis| {
        let angle = |i: usize| {
            ((i as f32 + 0.5) * point(Encoder::STRIDE)[axis] - 0.5 - middle[axis]) * step[axis] * TURN_PER_BODY
        };
        let on_circle = |angle: f32| [angle.cos(), angle.sin()].map(|value| value / 3.0_f32.sqrt());
        (0..shape[axis]).map(|i| on_circle(angle(i).clamp(-3.0, 3.0))).collect::<Vec<_>>()
    });
    let codes: Vec<_> = indices(shape).map(|[x, y, z]| [circles[0][x], circles[1][y], circles[2][z]]).collect();
    codes.into_flattened().into_flattened()
}
