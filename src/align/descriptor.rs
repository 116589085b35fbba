//! What alignment compares at each voxel.

use glam::Vec3A;

use crate::volume::{Field, Grid, Image, Vector, indices, larger, point, smaller};

/// Six channels of self-similarity, the intensity, and one for what is known from elsewhere.
pub type Descriptor = Vector<8>;

const SIMILARITIES: usize = 6;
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
        let (similarities, count) = (similarities(intensities), intensities.data.len());
        let [a, b, c, d, e, f] = similarities.each_ref();
        let channels = [a, b, c, d, e, f, intensities];
        let [a, b, c, d, e, f, own] = channels.map(|channel| channel.weighted_mean(&coverage));
        let (means, scale) =
            (Vector([a, b, c, d, e, f, own, 1.0]), Vector([0.85, 0.85, 0.85, 0.85, 0.85, 0.85, 2.0, 0.8]));
        let [a, b, c, d, e, f, own] = channels.map(|channel| &channel.data[..count]);
        let voxel = |(at, &inside): (usize, &f32)| {
            let mut descriptor = (Vector([a[at], b[at], c[at], d[at], e[at], f[at], own[at], 1.0]) - means) * inside;
            descriptor.0[KNOWN] = inside - 1.0;
            descriptor * scale
        };
        let data = coverage.data[..count].iter().enumerate().map(voxel).collect();
        Self { descriptors: Field { shape: coverage.shape, data }, coverage }
    }

    /// Adds a mask, which is then aligned to the other volume's.
    pub fn guide_by(&mut self, mask: &Field<f32>) {
        self.descriptors.data.iter_mut().zip(&mask.data).for_each(|(descriptor, share)| descriptor.0[KNOWN] += share);
    }

    /// Each voxel taken from where its shift points.
    pub fn shifted(&self, shifts: &Field<Vec3A>) -> Self {
        let places = Field::from_fn(shifts.shape, |index| point(index) + shifts[index]);
        let (descriptors, coverage) = (self.descriptors.sampler(), self.coverage.sampler());
        Self { descriptors: places.map(|at| descriptors.at(at)), coverage: places.map(|at| coverage.or_zero(at)) }
    }

    /// Pearson's correlation, over all channels together.
    pub fn correlation(&self, other: &Self, weights: &Field<f32>) -> f32 {
        let [own_mean, other_mean] = [self, other].map(|described| described.descriptors.weighted_mean(weights));
        let [mut product, mut own, mut others] = [Descriptor::default(); 3];
        for ((&a, &b), &weight) in self.descriptors.data.iter().zip(&other.descriptors.data).zip(&weights.data) {
            let (a, b) = (a - own_mean, b - other_mean);
            product += a * weight * b;
            own += a * weight * a;
            others += b * weight * b;
        }
        product.sum() / (own.sum() * others.sum()).sqrt().max(1e-9)
    }

    /// Averaged over blocks of `factor` voxels a side.
    pub fn pooled(&self, factor: usize) -> Self {
        let shape = self.coverage.shape.map(|side| side / factor);
        Self { descriptors: self.descriptors.resized(shape), coverage: self.coverage.resized(shape) }
    }
}

/// Self-similarity from 0 to 1 (after MIND-SSC, Heinrich et al. 2013), which ignores contrast.
fn similarities(intensities: &Field<f32>) -> [Field<f32>; SIMILARITIES] {
    let (shape, count, padded) = (intensities.shape, intensities.data.len(), intensities.padded(1));
    let [x, y, z] = [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map(|step| padded.offset(step) as isize);
    // The six neighbours form an octahedron, whose twelve edges run in six directions.
    let mut channels = [[x, y], [x, -y], [y, z], [y, -z], [z, x], [z, -x]].map(|[a, b]| {
        let mut data = Vec::with_capacity(count);
        for [_, y, z] in indices([1, shape[1], shape[2]]) {
            let row = |step| &padded.data[padded.offset([1, y + 1, z + 1]).wrapping_add_signed(step)..][..shape[0]];
            let ends = row(a).iter().zip(row(b)).zip(row(-a).iter().zip(row(-b)));
            data.extend(ends.map(|((a, b), (c, d))| (a - b) * (a - b) + (c - d) * (c - d)));
        }
        Field { shape, data }.blurred(1)
    });
    let typical = channels.iter().map(Field::sum).sum::<f32>() / (SIMILARITIES * count) as f32;
    let [a, b, c, d, e, f] = channels.each_ref().map(|channel| &channel.data[..count]);
    let least =
        Vec::from_iter((0..count).map(|at| [b[at], c[at], d[at], e[at], f[at]].into_iter().fold(a[at], smaller)));
    let mean = |at: usize| (a[at] + b[at] + c[at] + d[at] + e[at] + f[at]) * (SIMILARITIES as f32).recip();
    let scales = Vec::from_iter((0..count).map(|at| 0.125 / (mean(at) - least[at] + 0.1 * typical + 1e-9)));
    for channel in &mut channels {
        for ((square, least), scale) in channel.data.iter_mut().zip(&least).zip(&scales) {
            // (1 - x / 8)^8 is exp(-x) near enough, and much cheaper.
            *square = larger(1.0 - (*square - least) * scale, 0.0).powi(8);
        }
    }
    channels
}
