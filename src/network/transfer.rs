//! Values on their way to a device and back.

use burn::tensor::{Device, Tensor, TensorData};

use super::DeviceError;
use crate::volume::Shape;

/// Uploads a volume whose `values` hold each voxel's channels in turn.
pub fn volume_tensor([nx, ny, nz]: Shape, values: Vec<f32>, device: &Device) -> Tensor<4> {
    let channels = values.len() / (nx * ny * nz);
    Tensor::from_data(TensorData::new(values, [nz, ny, nx, channels]), device)
}

/// Waits for a tensor's values, and leaves them where they arrive.
pub async fn data_of<const D: usize>(tensor: Tensor<D>) -> Result<TensorData, DeviceError> {
    tensor.into_data_async().await.map_err(|error| DeviceError::Failed(error.to_string()))
}

pub fn floats_of(data: &TensorData) -> &[f32] {
    data.as_slice().expect("every tensor holds floats")
}

pub async fn values_of<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>, DeviceError> {
    Ok(floats_of(&data_of(tensor).await?).into())
}

/// A network's output. A value that is not finite means that the device went wrong, and nothing but zeros
/// means that it never ran.
pub async fn sound_data<const D: usize>(tensor: Tensor<D>) -> Result<TensorData, DeviceError> {
    let data = data_of(tensor).await?;
    // Without its sign, a float's bits sort as it does, with what is not finite last.
    let most = floats_of(&data).iter().fold(0, |most, value| value.abs().to_bits().max(most));
    if (1..f32::INFINITY.to_bits()).contains(&most) { Ok(data) } else { Err(DeviceError::WrongNumbers) }
}

/// The values of [`sound_data`].
pub async fn read_back<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>, DeviceError> {
    Ok(floats_of(&sound_data(tensor).await?).into())
}
