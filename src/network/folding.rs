//! Changes of resolution, which move blocks of voxels into channels and back.
//!
//! Burn can say both with a reshape and a permutation, but its CPU backend copies those a number at a time.

use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, Cube, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::tensor::{Tensor, TensorData};
use rayon::prelude::*;

use super::conv_cpu::{floats, into_floats};
use crate::volume::{Shape, indices};

#[backend_extension(Flex, Cube, Autodiff: cfg(feature = "train"))]
pub trait Folding: Backend {
    fn fold(fine: FloatTensor<Self>, block: Shape) -> FloatTensor<Self>;
    fn unfold_onto(coarse: FloatTensor<Self>, fine: FloatTensor<Self>, block: Shape) -> FloatTensor<Self>;
}

/// Moves each block of voxels into the channels of one voxel.
pub fn fold(fine: Tensor<4>, block: Shape) -> Tensor<4> {
    Tensor::from_dispatch(Dispatch::fold(fine.into_dispatch(), block))
}

/// Undoes [`fold`], and adds the result to `fine`.
pub fn unfold_onto(coarse: Tensor<4>, fine: Tensor<4>, block: Shape) -> Tensor<4> {
    Tensor::from_dispatch(Dispatch::unfold_onto(coarse.into_dispatch(), fine.into_dispatch(), block))
}

/// One value for each voxel of the blocks, from the first channels.
pub fn unfold_first(coarse: Tensor<4>, block: Shape) -> Tensor<1> {
    let ([nz, ny, nx, _], [bx, by, bz]) = (coarse.dims(), block);
    let blocks = coarse.narrow(3, 0, bx * by * bz).reshape([nz, ny, nx, bz, by, bx]);
    blocks.permute(TO_FINE).reshape([-1])
}

/// From `[z, y, x]` and a block's `[z, y, x]`, to each axis followed by the block's, and back.
const TO_FINE: [usize; 6] = [0, 3, 1, 4, 2, 5];
const TO_COARSE: [usize; 6] = [0, 2, 4, 1, 3, 5];

/// The folded volume's `[z, y, x]`, and a block's with its channels counted along x.
fn split(fine: &impl TensorMetadata, [bx, by, bz]: Shape) -> [usize; 6] {
    let [nz, ny, nx, channels] = fine.shape().dims();
    [nz / bz, ny / by, nx / bx, bz, by, bx * channels]
}

impl Folding for Cube {
    fn fold(fine: FloatTensor<Self>, block: Shape) -> FloatTensor<Self> {
        use burn::backend::ops::FloatTensorOps;
        let sides @ [nz, ny, nx, bz, by, run] = split(&fine, block);
        let blocks = Self::float_permute(Self::float_reshape(fine, TO_FINE.map(|axis| sides[axis]).into()), &TO_COARSE);
        Self::float_reshape(blocks, [nz, ny, nx, bz * by * run].into())
    }

    fn unfold_onto(coarse: FloatTensor<Self>, fine: FloatTensor<Self>, block: Shape) -> FloatTensor<Self> {
        use burn::backend::ops::FloatTensorOps;
        let blocks = Self::float_permute(Self::float_reshape(coarse, split(&fine, block).into()), &TO_FINE);
        Self::float_add(Self::float_reshape(blocks, fine.shape()), fine)
    }
}

impl Folding for Flex {
    fn fold(fine: FlexTensor, block: Shape) -> FlexTensor {
        let (sides @ [nz, ny, nx, bz, by, run], fine) = (split(&fine, block), fine.to_contiguous());
        let mut coarse = vec![0.0; floats(&fine).len()];
        by_runs(sides, &mut coarse, floats(&fine), |coarse, fine, [to, from]| {
            coarse[to..][..run].copy_from_slice(&fine[from..][..run]);
        });
        FlexTensor::from_data(TensorData::new(coarse, [nz, ny, nx, bz * by * run]))
    }

    fn unfold_onto(coarse: FlexTensor, fine: FlexTensor, block: Shape) -> FlexTensor {
        let (sides @ [.., run], shape) = (split(&fine, block), fine.shape());
        let mut fine = into_floats(fine);
        by_runs(sides, &mut fine, floats(&coarse.to_contiguous()), |fine, coarse, [from, to]| {
            fine[to..][..run].iter_mut().zip(&coarse[from..]).for_each(|(sum, value)| *sum += value);
        });
        FlexTensor::from_data(TensorData::new(fine, shape))
    }
}

/// Gives `take` a slab of each volume, and where a run that is the same in both starts in the coarse and the fine one.
fn by_runs(
    [_, ny, nx, bz, by, run]: [usize; 6],
    target: &mut [f32],
    source: &[f32],
    take: impl Fn(&mut [f32], &[f32], [usize; 2]) + Sync,
) {
    let slab = ny * nx * bz * by * run;
    target.par_chunks_mut(slab).zip(source.par_chunks(slab)).for_each(|(target, source)| {
        for [dy, dz, y] in indices([by, bz, ny]) {
            let (coarse, fine) = (dy + by * (dz + bz * nx * y), nx * (dy + by * (y + ny * dz)));
            (0..nx).for_each(|x| take(target, source, [(coarse + x * bz * by) * run, (fine + x) * run]));
        }
    });
}

#[cfg(feature = "train")]
mod gradients {
    use burn::backend::autodiff::checkpoint::base::Checkpointer;
    use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
    use burn::backend::autodiff::grads::Gradients;
    use burn::backend::autodiff::ops::{Backward, Ops};
    use burn::backend::tensor::FloatTensor;
    use burn::backend::{Autodiff, TensorMetadata};

    use super::{Folding, Shape};

    #[derive(Debug)]
    struct Fold(Shape, burn::tensor::Shape);

    impl<B: Folding> Backward<B, 1> for Fold {
        type State = ();

        fn backward(self, ops: Ops<(), 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
            let (gradient, [fine]) = (gradients.consume::<B>(&ops.node), ops.parents);
            if let Some(fine) = fine {
                let zeros = B::float_zeros(self.1, &gradient.device(), gradient.dtype().into());
                gradients.register::<B>(fine.id, B::unfold_onto(gradient, zeros, self.0));
            }
        }
    }

    #[derive(Debug)]
    struct Unfold(Shape);

    impl<B: Folding> Backward<B, 2> for Unfold {
        type State = ();

        fn backward(self, ops: Ops<(), 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
            let (gradient, [coarse, fine]) = (gradients.consume::<B>(&ops.node), ops.parents);
            if let Some(coarse) = coarse {
                gradients.register::<B>(coarse.id, B::fold(gradient.clone(), self.0));
            }
            if let Some(fine) = fine {
                gradients.register::<B>(fine.id, gradient);
            }
        }
    }

    impl<B: Folding, C: CheckpointStrategy> Folding for Autodiff<B, C> {
        fn fold(fine: FloatTensor<Self>, block: Shape) -> FloatTensor<Self> {
            let (fine, node) = fine.into_parts();
            let step = Backward::<B, 1>::prepare::<C>(Fold(block, fine.shape()), [node]).compute_bound();
            step.stateless(B::fold(fine, block))
        }

        fn unfold_onto(coarse: FloatTensor<Self>, fine: FloatTensor<Self>, block: Shape) -> FloatTensor<Self> {
            let ((coarse, coarse_node), (fine, fine_node)) = (coarse.into_parts(), fine.into_parts());
            let step = Backward::<B, 2>::prepare::<C>(Unfold(block), [coarse_node, fine_node]).compute_bound();
            step.stateless(B::unfold_onto(coarse, fine, block))
        }
    }
}
