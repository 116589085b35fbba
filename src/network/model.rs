//! Model files: both networks' weights as safetensors.

use std::collections::{BTreeMap, HashMap};

use half::f16;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::{Architecture, Encoder, Refiner};
use crate::random::Random;

const FORMAT_KEY: &str = "format";
const FORMAT: &str = "protovox model";
/// The refiner takes marks from version 2 on, and gives a verdict from version 3 on.
const VERSION: u32 = 3;

/// Why a file cannot serve as a model. Each text follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("is not a whole safetensors file ({0}).")]
    Unreadable(#[from] safetensors::SafeTensorError),
    #[error(
        "is not in a format that this release reads, `{0} 1` to `{0} {VERSION}`. It may come from a later release."
    )]
    OtherFormat(&'static str),
    #[error("is damaged: its tensor `{0}` is missing, has the wrong shape or holds values that are not numbers.")]
    Damaged(String),
}

/// Named arrays with their shapes, as a file holds them.
#[derive(Default)]
pub struct Tensors(BTreeMap<String, (Vec<usize>, Vec<f32>)>);

impl Tensors {
    pub fn put(&mut self, name: &str, shape: &[usize], values: &[f32]) {
        self.0.insert(name.into(), (shape.into(), values.into()));
    }

    pub fn put_layers(&mut self, name: &str, architecture: &Architecture, layers: &[Vec<f32>]) {
        for (number, (shape, values)) in architecture.layer_shapes().iter().zip(layers).enumerate() {
            self.put(&format!("{name}.{number:02}"), shape, values);
        }
    }

    pub fn take(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>, ModelError> {
        let sound =
            |(found, values): &(Vec<usize>, Vec<f32>)| found == shape && values.iter().all(|value| value.is_finite());
        self.0.remove(name).filter(sound).map(|(_, values)| values).ok_or_else(|| ModelError::Damaged(name.into()))
    }

    pub fn take_layers(&mut self, name: &str, architecture: &Architecture) -> Result<Vec<Vec<f32>>, ModelError> {
        let shapes = architecture.layer_shapes().into_iter().enumerate();
        shapes.map(|(number, shape)| self.take(&format!("{name}.{number:02}"), &shape)).collect()
    }

    pub fn from_bytes(bytes: &[u8], format: &'static str) -> Result<Self, ModelError> {
        let (_, header) = SafeTensors::read_metadata(bytes)?;
        let found = header.metadata().as_ref().and_then(|fields| fields.get(FORMAT_KEY));
        let Some(version) = (1..=VERSION).find(|version| found == Some(&format!("{format} {version}"))) else {
            return Err(ModelError::OtherFormat(format));
        };
        let decode = |(name, view): (String, TensorView)| {
            let values = match view.dtype() {
                Dtype::F16 => view.data().as_chunks().0.iter().map(|&bits| f16::from_le_bytes(bits).to_f32()).collect(),
                Dtype::F32 => bytemuck::pod_collect_to_vec(view.data()),
                _ => return Err(ModelError::Damaged(name)),
            };
            Ok((name, (view.shape().into(), values)))
        };
        let mut tensors =
            Self(SafeTensors::deserialize(bytes)?.tensors().into_iter().map(decode).collect::<Result<_, _>>()?);
        if version == 1 {
            tensors.add_mark_inputs();
        }
        if version < 3 {
            tensors.add_verdict();
        }
        Ok(tensors)
    }

    /// Gives each of the 8 voxels in a refiner's first layer 4 more inputs, of weight zero. A checkpoint's momentum follows.
    fn add_mark_inputs(&mut self) {
        for (_, (shape, values)) in
            self.0.iter_mut().filter(|(name, (shape, _))| name.ends_with(".00") && shape == &[65, 32])
        {
            let (voxels, biases) = values.split_at(64 * 32);
            let widened = voxels.chunks(8 * 32).flat_map(|voxel| voxel.iter().chain(&[0.0; 4 * 32]));
            (*shape, *values) = (vec![97, 32], widened.chain(biases).copied().collect());
        }
    }

    /// The output for it was there, but untrained.
    fn add_verdict(&mut self) {
        let shapes = Refiner::ARCHITECTURE.layer_shapes();
        let last = shapes.len() - 1;
        if let Some((_, layer)) =
            self.0.get_mut(&format!("refiner.{last:02}")).filter(|(shape, _)| *shape == shapes[last])
        {
            Refiner::abstain(layer);
        }
    }

    /// With `halve`, values are stored as `f16`.
    pub fn to_bytes(&self, format: &str, halve: bool) -> Vec<u8> {
        let encode = |values: &[f32]| match halve {
            true => values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect(),
            false => bytemuck::cast_slice(values).to_vec(),
        };
        let encoded: Vec<Vec<u8>> = self.0.values().map(|(_, values)| encode(values)).collect();
        let views = self.0.iter().zip(&encoded).map(|((name, (shape, _)), bytes)| {
            let view = TensorView::new(if halve { Dtype::F16 } else { Dtype::F32 }, shape.clone(), bytes);
            (name, view.expect("the shape matches the values"))
        });
        safetensors::serialize(views, Some(HashMap::from([(FORMAT_KEY.into(), format!("{format} {VERSION}"))])))
            .expect("the views are valid")
    }
}

/// Eight hexadecimal digits that tell one set of weights from another in a report.
pub fn weights_id<'a>(layers: impl Iterator<Item = &'a Vec<f32>>) -> String {
    let hash = layers.fold(0, |seed, layer| xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::cast_slice(layer), seed));
    format!("{:08x}", hash >> 32)
}

/// Everything that is learned, on no device yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub encoder: Vec<Vec<f32>>,
    pub position_weight: f32,
    /// ADNet's threshold T on the anomaly score.
    pub threshold: f32,
    pub refiner: Vec<Vec<f32>>,
}

impl Model {
    /// The weights that come with Protovox. The page fetches the same file, so it is not built in there.
    #[cfg(not(target_family = "wasm"))]
    pub fn shipped() -> Self {
        Self::from_bytes(include_bytes!("../../models/protovox.safetensors")).expect("the shipped model is sound")
    }

    /// The weights that training starts from.
    pub fn random(seed: u64) -> Self {
        let random = &mut Random::new(&[seed]);
        let [encoder, refiner] = [Encoder::ARCHITECTURE, Refiner::ARCHITECTURE].map(|net| net.random_weights(random));
        Self { encoder, position_weight: 0.5, threshold: -10.0, refiner }
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        Self::take_from(&mut Tensors::from_bytes(bytes, FORMAT)?)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.to_tensors().to_bytes(FORMAT, true)
    }

    pub fn take_from(tensors: &mut Tensors) -> Result<Self, ModelError> {
        Ok(Self {
            encoder: tensors.take_layers("encoder", &Encoder::ARCHITECTURE)?,
            position_weight: tensors.take("position_weight", &[1])?[0],
            threshold: tensors.take("threshold", &[1])?[0],
            refiner: tensors.take_layers("refiner", &Refiner::ARCHITECTURE)?,
        })
    }

    pub fn to_tensors(&self) -> Tensors {
        let mut tensors = Tensors::default();
        tensors.put_layers("encoder", &Encoder::ARCHITECTURE, &self.encoder);
        tensors.put("position_weight", &[1], &[self.position_weight]);
        tensors.put("threshold", &[1], &[self.threshold]);
        tensors.put_layers("refiner", &Refiner::ARCHITECTURE, &self.refiner);
        tensors
    }
}
