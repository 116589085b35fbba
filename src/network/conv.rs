//! Convolution with its bias and ReLU as one Burn operation.
//!
//! Training speed limits accuracy here, so each backend has a kernel of its own for one layout:
//! volumes are `[z, y, x, channel]`, and a layer is a single matrix with a row for each tap and
//! input channel, in that order, and a last row of biases.

use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, Dispatch, backend_extension};
use burn::tensor::Tensor;

/// Taps along x, y and z: each 1 or 3.
pub type Kernel = [usize; 3];

#[backend_extension(Flex, Cube, Autodiff: cfg(feature = "train"))]
pub trait Convolution: Backend {
    fn convolve(input: FloatTensor<Self>, layer: FloatTensor<Self>, kernel: Kernel, relu: bool) -> FloatTensor<Self>;
}

/// Convolves with stride 1 and zero padding. Channels in are a multiple of 8, and channels out of 16.
pub fn convolve(input: Tensor<4>, layer: Tensor<2>, kernel: Kernel, relu: bool) -> Tensor<4> {
    let ([.., inputs], [rows, outputs]) = (input.dims(), layer.dims());
    assert!(inputs % 8 == 0 && outputs % 16 == 0 && rows == kernel.iter().product::<usize>() * inputs + 1);
    Tensor::from_dispatch(Dispatch::convolve(input.into_dispatch(), layer.into_dispatch(), kernel, relu))
}
