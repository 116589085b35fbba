//! Chooses the device that runs the networks, and checks that it can be trusted.

use burn::tensor::wgpu::wgpu::{DeviceType, Features, Instance, PowerPreference, RequestAdapterOptions};
use burn::tensor::{Device, Tensor, TensorData};
use serde::{Deserialize, Serialize};

use super::{convolve, read_back, volume_tensor};
use crate::random::Random;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
#[cfg_attr(not(target_family = "wasm"), derive(clap::ValueEnum))]
pub enum DeviceChoice {
    /// A GPU if there is a real one that passes its check, else the CPU
    #[default]
    Auto,
    /// WebGPU, even on a software adapter
    Gpu,
    Cpu,
}

#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    #[error("no WebGPU adapter is available")]
    NoAdapter,
    #[error("the only WebGPU adapter is a software one, which is slower than the CPU")]
    SoftwareAdapter,
    #[error("this browser's WebGPU lacks timestamp queries")]
    NoTimestamps,
    #[error("the device returned wrong numbers")]
    WrongNumbers,
    #[error("the device failed: {0}")]
    Failed(String),
}

/// An open device.
#[derive(Clone)]
pub struct Compute {
    pub device: Device,
    /// Starts with `GPU` or `CPU`.
    pub description: String,
}

impl Compute {
    pub fn cpu() -> Self {
        Self { device: Device::flex(), description: "CPU".into() }
    }

    pub async fn open(choice: DeviceChoice) -> Result<Self, DeviceError> {
        match choice {
            DeviceChoice::Cpu => Ok(Self::cpu()),
            DeviceChoice::Gpu => Self::gpu(true).await,
            DeviceChoice::Auto => {
                let instead = |cause| Self { description: format!("CPU ({cause})"), ..Self::cpu() };
                Ok(Self::gpu(false).await.unwrap_or_else(instead))
            }
        }
    }

    async fn gpu(allow_software: bool) -> Result<Self, DeviceError> {
        if cfg!(target_family = "wasm") {
            // In a browser, Burn's runtime panics on an adapter without them.
            let wanted =
                RequestAdapterOptions { power_preference: PowerPreference::HighPerformance, ..Default::default() };
            let adapter = Instance::default().request_adapter(&wanted).await.map_err(|_| DeviceError::NoAdapter)?;
            if !adapter.features().contains(Features::TIMESTAMP_QUERY) {
                return Err(DeviceError::NoTimestamps);
            }
        }
        let (device, setup) =
            Device::wgpu_options().init_with_setup_async().await.map_err(|_| DeviceError::NoAdapter)?;
        let adapter = setup.adapter.get_info();
        let software = adapter.device_type == DeviceType::Cpu;
        if software && !allow_software {
            return Err(DeviceError::SoftwareAdapter);
        }
        // Drivers have been known to return wrong numbers without any error.
        let (found, expected) = (known_sum(&device).await?, known_sum(&Device::flex()).await?);
        if found.iter().zip(&expected).any(|(a, b)| (a - b).abs() > 1e-3) {
            return Err(DeviceError::WrongNumbers);
        }
        let details = ["WebGPU", &adapter.name, if software { "software adapter" } else { "" }];
        let details: Vec<_> = details.into_iter().filter(|detail| !detail.is_empty()).collect();
        Ok(Self { device, description: format!("GPU ({})", details.join(", ")) })
    }
}

/// A tiny computation that goes through our shader and Burn's own kernels.
async fn known_sum(device: &Device) -> Result<Vec<f32>, DeviceError> {
    let mut random = Random::new(&[]);
    let mut values = |count: usize| (0..count).map(|_| random.uniform(-1.0, 1.0)).collect::<Vec<_>>();
    let input = volume_tensor([5, 3, 2], values(30 * 8), device);
    let layer = Tensor::from_data(TensorData::new(values(217 * 32), [217, 32]), device);
    read_back(convolve(input, layer, [3; 3], true).sum_dim(3)).await
}
