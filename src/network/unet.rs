//! A plain 3D U-Net. It changes resolution by moving voxels into channels and back, so it needs
//! nothing but [`convolve`] and [`fold`].

use burn::tensor::{Device, Tensor, TensorData};

use super::{Kernel, convolve, fold, unfold_onto};
use crate::random::Random;
use crate::volume::Shape;

const POINT: Kernel = [1; 3];

pub struct Level {
    /// The voxels of the level above that become one voxel here.
    pub fold: Shape,
    pub channels: usize,
    /// The convolutions on the way down, and those after the levels below are added in.
    pub down: &'static [Kernel],
    pub up: &'static [Kernel],
}

pub struct Architecture {
    pub inputs: usize,
    pub levels: &'static [Level],
    /// Channels for each voxel of the first level.
    pub outputs: usize,
}

impl Architecture {
    /// The rows and columns of each layer's matrix, in the order that they are applied.
    pub fn layer_shapes(&self) -> Vec<[usize; 2]> {
        let count = |shape: Shape| shape.iter().product::<usize>();
        let (mut shapes, mut channels) = (Vec::new(), self.inputs);
        let mut add =
            |kernel: Kernel, inputs: usize, outputs: usize| shapes.push([count(kernel) * inputs + 1, outputs]);
        for level in self.levels {
            channels *= count(level.fold);
            for &kernel in level.down {
                add(kernel, std::mem::replace(&mut channels, level.channels), level.channels);
            }
        }
        for (level, below) in self.levels.iter().zip(&self.levels[1..]).rev() {
            add(POINT, below.channels, level.channels * count(below.fold));
            level.up.iter().for_each(|&kernel| add(kernel, level.channels, level.channels));
        }
        add(POINT, self.levels[0].channels, self.outputs);
        shapes
    }

    /// He's initialisation, with zero biases.
    pub fn random_weights(&self, random: &mut Random) -> Vec<Vec<f32>> {
        let layer = |[rows, columns]: [usize; 2]| {
            let deviation = (1.5 / (rows - 1) as f32).sqrt();
            (0..rows * columns)
                .map(|i| if i / columns + 1 < rows { deviation * random.normal() } else { 0.0 })
                .collect()
        };
        self.layer_shapes().into_iter().map(layer).collect()
    }
}

#[derive(Clone)]
pub struct UNet {
    architecture: &'static Architecture,
    pub layers: Vec<Tensor<2>>,
}

impl UNet {
    pub fn new(architecture: &'static Architecture, weights: &[Vec<f32>], device: &Device) -> Self {
        let upload = |(shape, values): ([usize; 2], &Vec<f32>)| {
            Tensor::from_data(TensorData::new(values.clone(), shape), device)
        };
        Self { architecture, layers: architecture.layer_shapes().into_iter().zip(weights).map(upload).collect() }
    }

    pub fn device(&self) -> Device {
        self.layers[0].device()
    }

    /// Maps `[z, y, x, inputs]` to the outputs at the first level's resolution.
    pub fn forward(&self, x: Tensor<4>) -> Tensor<4> {
        self.forward_with(x, |_, features| features)
    }

    /// Like [`Self::forward`], with each level's features passed through `condition` on the way down.
    pub fn forward_with(
        &self,
        mut x: Tensor<4>,
        mut condition: impl FnMut(usize, Tensor<4>) -> Tensor<4>,
    ) -> Tensor<4> {
        let mut layers = self.layers.iter().cloned();
        let mut apply = |x, kernel, relu| convolve(x, layers.next().expect("one layer a convolution"), kernel, relu);
        let (levels, mut skips) = (self.architecture.levels, Vec::new());
        for (number, level) in levels.iter().enumerate() {
            x = condition(number, level.down.iter().fold(fold(x, level.fold), |x, &kernel| apply(x, kernel, true)));
            skips.push(x.clone());
        }
        for ((level, below), skip) in levels.iter().zip(&levels[1..]).zip(skips).rev() {
            x = unfold_onto(apply(x, POINT, false), skip, below.fold);
            x = level.up.iter().fold(x, |x, &kernel| apply(x, kernel, true));
        }
        apply(x, POINT, false)
    }
}
