//! Launches `shaders/convolve.wgsl` on Burn's own buffers.

use burn::backend::wgpu::{CubeDim, CubeTensor, KernelSource, SourceKernel, SourceTemplate, into_contiguous};
use burn::backend::{Cube, TensorMetadata};
use burn::cubecl::CubeCount;
use burn::cubecl::prelude::KernelId;
use burn::cubecl::server::{KernelArguments, MetadataBindingInfo};

use super::conv::{Convolution, Kernel};

const WORKGROUP: usize = 64;
/// WebGPU's limit on workgroups along one axis.
const MOST_GROUPS: usize = 65_535;

/// What is compiled into the shader. The volume's size is not, so a new scan compiles nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Shader {
    kernel: Kernel,
    inputs: usize,
    outputs: usize,
    relu: bool,
}

impl KernelSource for Shader {
    fn source(&self) -> SourceTemplate {
        SourceTemplate::new(include_str!("../../shaders/convolve.wgsl"))
            .register("kernel", self.kernel.map(|taps| taps.to_string()).join(", "))
            .register("inputs", self.inputs.to_string())
            .register("outputs", self.outputs.to_string())
            .register("relu", self.relu.to_string())
    }

    fn id(&self) -> KernelId {
        KernelId::new::<Self>().info(*self)
    }

    fn lang(&self) -> &'static str {
        "wgsl"
    }
}

impl Convolution for Cube {
    fn convolve(input: CubeTensor, layer: CubeTensor, kernel: Kernel, relu: bool) -> CubeTensor {
        let ([nz, ny, nx, inputs], [_, outputs]) = (input.shape().dims(), layer.shape().dims());
        let (input, layer, voxels) = (into_contiguous(input), into_contiguous(layer), nx * ny * nz);
        let client = input.client.clone();
        let output = client.empty(voxels * outputs * size_of::<f32>());
        // As a buffer of its own, the size would cost a submission for each layer.
        let size =
            MetadataBindingInfo::custom([(nx, ny), (nz, voxels)].map(|(a, b)| a as u64 | (b as u64) << 32).into());
        let groups = (voxels.div_ceil(4) * outputs / 8).div_ceil(WORKGROUP);
        let rows = groups.div_ceil(MOST_GROUPS);
        let buffers = [input.handle, layer.handle, output.clone()].map(|handle| handle.binding());
        client.launch(
            Box::new(SourceKernel::new(Shader { kernel, inputs, outputs, relu }, CubeDim::new_1d(WORKGROUP as u32))),
            CubeCount::Static(groups.div_ceil(rows) as u32, rows as u32, 1),
            KernelArguments::new().with_buffers(buffers.into()).with_info(size),
        );
        CubeTensor::new_contiguous(client, input.device, [nz, ny, nx, outputs].into(), output, input.dtype)
    }
}
