//! The convolution's gradients, for Burn's automatic differentiation.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::ops::FloatTensorOps;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Cube, TensorMetadata};
use burn::tensor::Slice;
use burn::tensor::ops::PadMode;

use super::conv::{Convolution, Kernel};
use crate::volume::indices;

pub trait LayerGradient: Convolution {
    /// The gradient of a layer's matrix, from its input and the gradient of its output.
    fn layer_gradient(input: FloatTensor<Self>, gradient: FloatTensor<Self>, kernel: Kernel) -> FloatTensor<Self>;
}

impl LayerGradient for Cube {
    fn layer_gradient(input: FloatTensor<Self>, gradient: FloatTensor<Self>, kernel: Kernel) -> FloatTensor<Self> {
        let ([nz, ny, nx, inputs], [.., outputs]) = (input.shape().dims(), gradient.shape().dims::<4>());
        let padding = [kernel[2] / 2, kernel[1] / 2, kernel[0] / 2, 0].map(|pad| (pad, pad));
        let padded = Self::float_pad(input, &padding, PadMode::Constant(0.0));
        let gradient = Self::float_reshape(gradient, [nx * ny * nz, outputs].into());
        let tap = |[x, y, z]: [usize; 3]| {
            let moved =
                Self::float_slice(padded.clone(), &[z..z + nz, y..y + ny, x..x + nx, 0..inputs].map(Slice::from));
            let moved = Self::float_reshape(moved, [nx * ny * nz, inputs].into());
            Self::float_matmul(Self::float_transpose(moved), gradient.clone())
        };
        Self::float_cat(indices(kernel).map(tap).chain([Self::float_sum_dim(gradient.clone(), 0)]).collect(), 0)
    }
}

/// The layer whose convolution carries gradients back: taps reversed, channels swapped, no bias.
fn adjoint<B: Convolution>(layer: FloatTensor<B>, kernel: Kernel) -> FloatTensor<B> {
    let ([rows, outputs], taps) = (layer.shape().dims(), kernel.iter().product::<usize>());
    let inputs = (rows - 1) / taps;
    let weights = B::float_slice(layer, &[0..rows - 1, 0..outputs].map(Slice::from));
    let weights = B::float_reshape(weights, [taps, inputs, outputs].into());
    let weights = B::float_flip(B::float_swap_dims(weights, 1, 2), &[0]);
    B::float_pad(B::float_reshape(weights, [taps * outputs, inputs].into()), &[(0, 1), (0, 0)], PadMode::Constant(0.0))
}

#[derive(Debug)]
struct ConvolveBackward(Kernel);

impl<B: LayerGradient> Backward<B, 2> for ConvolveBackward {
    /// The input, the layer, and the output if it went through a ReLU.
    type State = (FloatTensor<B>, FloatTensor<B>, Option<FloatTensor<B>>);

    fn backward(self, ops: Ops<Self::State, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let ((input, layer, rectified), [input_node, layer_node]) = (ops.state, ops.parents);
        let mut gradient = gradients.consume::<B>(&ops.node);
        if let Some(output) = rectified {
            gradient = B::relu_backward(output, gradient);
        }
        if let Some(node) = input_node {
            gradients.register::<B>(node.id, B::convolve(gradient.clone(), adjoint::<B>(layer, self.0), self.0, false));
        }
        if let Some(node) = layer_node {
            gradients.register::<B>(node.id, B::layer_gradient(input, gradient, self.0));
        }
    }
}

impl<B: LayerGradient, C: CheckpointStrategy> Convolution for Autodiff<B, C> {
    fn convolve(input: FloatTensor<Self>, layer: FloatTensor<Self>, kernel: Kernel, relu: bool) -> FloatTensor<Self> {
        let ((input, input_node), (layer, layer_node)) = (input.into_parts(), layer.into_parts());
        let output = B::convolve(input.clone(), layer.clone(), kernel, relu);
        match Backward::<B, 2>::prepare::<C>(ConvolveBackward(kernel), [input_node, layer_node])
            .compute_bound()
            .stateful()
        {
            OpsKind::Tracked(step) => step.finish((input, layer, relu.then(|| output.clone())), output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}
