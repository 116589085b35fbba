//! The Burn networks, the convolution they are made of, their weight files and their device.

mod conv;
#[cfg(feature = "train")]
mod conv_backward;
mod conv_cpu;
mod conv_gpu;
mod device;
mod encoder;
mod folding;
mod model;
mod parida;
mod product;
mod refiner;
mod transfer;
mod unet;
mod winograd;

pub use conv::{Kernel, convolve};
pub use device::{Compute, DeviceChoice, DeviceError};
pub use encoder::{APPEARANCE, Encoder, FEATURES, Feature, Placement};
pub use folding::{fold, unfold_onto};
pub use model::{Model, ModelError, Tensors, weights_id};
pub use parida::{CLASSES, PROTOTYPE, Parida, ParidaModel};
pub use refiner::{Answer, CROP, Clues, Refiner};
pub use transfer::{data_of, floats_of, read_back, sound_data, values_of, volume_tensor};
pub use unet::{Architecture, UNet};
