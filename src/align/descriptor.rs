//! What alignment compares at each voxel.

use glam::Vec3A;

use crate::volume::{Field, Grid, Image, Vector, point};

/// Six channels of self-similarity, the intensity, and one for what is known from elsewhere.
pub type Descriptor = Vector<8>;

const SIMILARITIES: usize = 6;
const INTENSITY: usize = 6;
const KNOWN: usize = 7;

/// An image as alignment sees it on one grid.
#[derive(Clone)]
pub struct Described {
    /// Zero on average. Beyond the image they are such that leaving it costs as much as a mediocre match.
    pub descriptors: Field<Descriptor>,
    /// One within the image.
    pub coverage: Field<f32>,
}

impl Described {
    pub fn new(image: &Image, grid: &Grid) -> Self {
        Self::of(&image.resampled(grid).values, image.coverage(grid))
    }

    pub fn of(intensities: &Field<f32>, coverage: Field<f32>) -> Self {
        let descriptors = describe(intensities);
        let mean = descriptors.weighted_mean(&coverage);
        let centred = |descriptor: Descriptor, inside: f32| {
            let mut descriptor = (descriptor - mean) * inside;
            descriptor.0[KNOWN] = -0.8 * (1.0 - inside);
            descriptor
        };
        Self { descriptors: descriptors.zip(&coverage, centred), coverage }
    }

    /// Adds a mask, which is then aligned to the other volume's.
    pub fn guide_by(&mut self, mask: &Field<f32>) {
        self.descriptors.data.iter_mut().zip(&mask.data).for_each(|(descriptor, share)| descriptor.0[KNOWN] += share);
    }

    /// Each voxel taken from where its shift points.
    pub fn shifted(&self, shifts: &Field<Vec3A>) -> Self {
        let places = Field::from_fn(shifts.shape, |index| point(index) + shifts[index]);
        Self {
            descriptors: places.map(|at| self.descriptors.sample(at)),
            coverage: places.map(|at| self.coverage.sample_or_zero(at)),
        }
    }

    /// Pearson's correlation, over all channels together.
    pub fn correlation(&self, other: &Self, weights: &Field<f32>) -> f32 {
        let [own_mean, other_mean] = [self, other].map(|described| described.descriptors.weighted_mean(weights));
        let products = self.descriptors.zip(&other.descriptors, |a, b| {
            let (a, b) = (a - own_mean, b - other_mean);
            Vec3A::new(a.dot(b), a.dot(a), b.dot(b))
        });
        let mean = products.weighted_mean(weights);
        mean.x / (mean.y * mean.z).sqrt().max(1e-9)
    }

    /// Averaged over blocks of `factor` voxels a side.
    pub fn pooled(&self, factor: usize) -> Self {
        let shape = self.coverage.shape.map(|side| side / factor);
        Self { descriptors: self.descriptors.resized(shape), coverage: self.coverage.resized(shape) }
    }
}

/// Self-similarity (after MIND-SSC, Heinrich et al. 2013), which ignores contrast, and the intensity itself.
fn describe(intensities: &Field<f32>) -> Field<Descriptor> {
    let padded =
        Field::from_fn(intensities.shape.map(|side| side + 2), |index| intensities.nearest(point(index) - 1.0));
    let strides = [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map(|step| padded.offset(step));
    let differences = Field::from_fn(intensities.shape, |index| {
        let (at, mut squares) = (padded.offset(index.map(|place| place + 1)), Descriptor::default());
        // The six neighbours form an octahedron, whose twelve edges run in six directions.
        for (pair, [a, b]) in [[0, 1], [1, 2], [2, 0]].into_iter().enumerate() {
            let [[a0, a1], [b0, b1]] =
                [a, b].map(|axis| [padded.data[at - strides[axis]], padded.data[at + strides[axis]]]);
            squares.0[2 * pair] = (a0 - b0).powi(2) + (a1 - b1).powi(2);
            squares.0[2 * pair + 1] = (a0 - b1).powi(2) + (a1 - b0).powi(2);
        }
        squares
    })
    .blurred(1);
    let typical = differences.data.iter().map(|squares| squares.sum()).sum::<f32>()
        / (SIMILARITIES * differences.data.len()) as f32;
    differences.zip(intensities, |squares, intensity| {
        let least = squares.0[..SIMILARITIES].iter().copied().fold(f32::MAX, f32::min);
        let scale = (squares.sum() / SIMILARITIES as f32 - least + 0.1 * typical + 1e-9).recip();
        let mut descriptor = Descriptor::default();
        for (similarity, square) in descriptor.0[..SIMILARITIES].iter_mut().zip(squares.0) {
            // (1 - x / 8)^8 is exp(-x) near enough, and much cheaper.
            *similarity = 0.85 * (1.0 - (square - least) * scale / 8.0).max(0.0).powi(8);
        }
        descriptor.0[INTENSITY] = 2.0 * intensity;
        descriptor
    })
}
