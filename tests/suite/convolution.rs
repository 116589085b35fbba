//! Each backend's kernel against the plain formula.

use burn::tensor::{Device, Tensor, TensorData};
use proptest::prelude::*;
use protovox::network::{Kernel, convolve, fold, unfold_onto, volume_tensor};
use protovox::random::Random;
use protovox::volume::{Shape, indices};

use crate::support::{assert_close, gpu, seeded};

fn check(device: &Device, seed: u64) {
    let random = &mut Random::new(&[seed]);
    // A deep volume is convolved a few columns at a time.
    let most = [7, 7, *random.pick(&[7, 7, 7, 110])];
    let (shape, kernel): (Shape, Kernel) =
        (most.map(|most| 1 + random.below(most)), [0; 3].map(|_| *random.pick(&[1, 3, 3])));
    let (inputs, outputs, relu) = (*random.pick(&[16, 32]), *random.pick(&[16, 32, 48, 64]), random.chance(0.5));
    let (voxels, rows) = (shape.iter().product::<usize>(), kernel.iter().product::<usize>() * inputs + 1);
    // Multiples of a quarter add up exactly in any order, so no ReLU flips by rounding.
    let mut values = |count| (0..count).map(|_| random.below(9) as f32 / 4.0 - 1.0).collect::<Vec<_>>();
    let (input, layer, upstream) = (values(voxels * inputs), values(rows * outputs), values(voxels * outputs));

    let (mut output, mut input_slope, mut layer_slope) = (Vec::new(), vec![0.0; input.len()], vec![0.0; layer.len()]);
    for (at, channel) in indices(shape).flat_map(|at| (0..outputs).map(move |channel| (at, channel))) {
        let mut terms = Vec::new();
        for (tap, step) in indices(kernel).enumerate() {
            let [x, y, z] = [0, 1, 2].map(|axis| (at[axis] + step[axis]).wrapping_sub(kernel[axis] / 2));
            if x < shape[0] && y < shape[1] && z < shape[2] {
                let from = (x + shape[0] * (y + shape[1] * z)) * inputs;
                terms.extend((0..inputs).map(|i| (from + i, (tap * inputs + i) * outputs + channel)));
            }
        }
        let bias = (rows - 1) * outputs + channel;
        let sum = layer[bias] + terms.iter().map(|&(i, w)| input[i] * layer[w]).sum::<f32>();
        let slope = if relu && sum <= 0.0 { 0.0 } else { upstream[output.len()] };
        output.push(if relu { sum.max(0.0) } else { sum });
        layer_slope[bias] += slope;
        for (i, w) in terms {
            input_slope[i] += slope * layer[w];
            layer_slope[w] += slope * input[i];
        }
    }

    let device = device.clone().autodiff();
    let input = volume_tensor(shape, input, &device).require_grad();
    let layer = Tensor::<2>::from_data(TensorData::new(layer, [rows, outputs]), &device).require_grad();
    let found = convolve(input.clone(), layer.clone(), kernel, relu);
    let gradients = (found.clone() * volume_tensor(shape, upstream, &device)).sum().backward();
    assert_close(&found.try_into_vec_as().unwrap(), &output, 1e-4);
    assert_close(&input.grad(&gradients).unwrap().try_into_vec_as().unwrap(), &input_slope, 1e-4);
    assert_close(&layer.grad(&gradients).unwrap().try_into_vec_as().unwrap(), &layer_slope, 1e-4);
}

/// Folding and unfolding move the same voxels, so each is the other's gradient.
fn check_folding(device: &Device, seed: u64) {
    let (random, device) = (&mut Random::new(&[seed]), device.clone().autodiff());
    let ([coarse, block], channels) = ([4, 2].map(|most| [0; 3].map(|_| 1 + random.below(most))), 1 + random.below(5));
    let fine: Shape = [0, 1, 2].map(|axis| coarse[axis] * block[axis]);
    let offsets = indices(coarse)
        .flat_map(|at| indices(block).map(move |step| [0, 1, 2].map(|axis| at[axis] * block[axis] + step[axis])));
    let offsets = offsets.map(|[x, y, z]| (x + fine[0] * (y + fine[1] * z)) * channels);
    let folded = Vec::from_iter(offsets.flat_map(|first| first..first + channels).map(|at| at as f32));
    let plain = Vec::from_iter((0..folded.len()).map(|at| at as f32));
    let tensors =
        || [(fine, &plain), (coarse, &folded)].map(|(shape, values)| volume_tensor(shape, values.clone(), &device));
    let values = |tensor: Tensor<4>| tensor.try_into_vec_as::<f32>().unwrap();
    let [plain_weights, folded_weights] = tensors();

    let [input, _] = tensors().map(Tensor::require_grad);
    let output = fold(input.clone(), block);
    assert_eq!(values(input.grad(&(output.clone() * folded_weights).sum().backward()).unwrap()), plain);
    assert_eq!(values(output), folded);

    let [onto, input] = tensors().map(Tensor::require_grad);
    let output = unfold_onto(input.clone(), onto.clone(), block);
    let gradients = (output.clone() * plain_weights).sum().backward();
    assert_eq!(values(output / 2.0), plain);
    assert_eq!([onto, input].map(|own| values(own.grad(&gradients).unwrap())), [plain, folded]);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_cpu_kernel_and_its_gradients_follow_the_formula(seed: u64) {
        check(&Device::flex(), seed);
        check_folding(&Device::flex(), seed);
    }
}

#[test]
fn the_shader_and_its_gradients_follow_the_formula() {
    let Some(gpu) = gpu() else { return };
    (0..5).for_each(|seed| check(&gpu.device, seed));
    (0..3).for_each(|seed| check_folding(&gpu.device, seed));
}
