//! Gradient descent on a smooth displacement field, for the last fraction of a voxel.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use glam::Vec3A;
use rayon::prelude::*;

use super::descriptor::Descriptor;
use crate::volume::{Field, indices, point};

pub struct Descent {
    /// The voxels between control points.
    pub spacing: usize,
    pub steps: usize,
    /// Adam's rate, in voxels.
    pub rate: f32,
    /// The cost of a squared strain.
    pub stiffness: f32,
}

impl Descent {
    /// Improves `shifts`, which take each voxel of `fixed` to its match in `moving`.
    pub fn improve(
        &self,
        fixed: &Field<Descriptor>,
        weights: &Field<f32>,
        moving: &Field<Descriptor>,
        shifts: &Field<Vec3A>,
    ) -> Field<Vec3A> {
        let shape = fixed.shape.map(|side| side.div_ceil(self.spacing));
        let mut controls = Field::filled(shape, Vec3A::ZERO);
        let (mut mean, mut square) = (controls.clone(), controls.clone());
        let moved = |controls: &Field<Vec3A>| {
            controls.blurred(1).resized(fixed.shape).zip(shifts, |added, shift| added + shift)
        };
        for step in 1..=self.steps as i32 {
            let pull =
                match_gradient(fixed, weights, moving, &moved(&controls), step as usize).resized(shape).blurred(1);
            let strain = 2.0 * self.stiffness / self.spacing.pow(2) as f32;
            let gradient = pull.zip(&laplacian(&controls), |pull, curvature| pull - curvature * strain);
            mean = mean.zip(&gradient, |mean, gradient| mean.lerp(gradient, 0.2));
            square = square.zip(&gradient, |square, gradient| square.lerp(gradient * gradient, 0.05));
            let (mean_scale, square_scale) = (1.0 - 0.8_f32.powi(step), 1.0 - 0.95_f32.powi(step));
            let rate = self.rate * (2.0 * (1.0 - (step - 1) as f32 / self.steps as f32)).min(1.0);
            for (control, (mean, square)) in controls.data.iter_mut().zip(mean.data.iter().zip(&square.data)) {
                *control -= *mean / mean_scale / ((*square / square_scale).map(f32::sqrt) + 1e-3) * rate;
            }
        }
        moved(&controls)
    }
}

/// The gradient of each voxel's weighted squared difference with respect to its shift.
///
/// A control point feels many voxels, so each `turn` takes another quarter of them: two opposite corners of each eight.
fn match_gradient(
    fixed: &Field<Descriptor>,
    weights: &Field<f32>,
    moving: &Field<Descriptor>,
    shifts: &Field<Vec3A>,
    turn: usize,
) -> Field<Vec3A> {
    let ([nx, ny, _], level, moving) = (fixed.shape, Level::new(), moving.sampler());
    let mut gradient = Field::filled(fixed.shape, Vec3A::ZERO);
    gradient.data.par_chunks_mut(nx * ny).enumerate().for_each(|(z, slice)| {
        let [first_x, first_y] = [turn, turn / 2].map(|corner| (corner + z) % 2);
        dispatch!(level, simd => for [x, y, _] in indices([(nx + 1 - first_x) / 2, (ny + 1 - first_y) / 2, 1]) {
            let [x, y] = [2 * x + first_x, 2 * y + first_y];
            let at = fixed.offset([x, y, z]);
            if weights.data[at] == 0.0 {
                continue;
            }
            let (c, t) = moving.corners(point([x, y, z]) + shifts.data[at]);
            let (near_low, near_high) = (Edge::new(simd, c[0], c[1], t.x), Edge::new(simd, c[2], c[3], t.x));
            let (far_low, far_high) = (Edge::new(simd, c[4], c[5], t.x), Edge::new(simd, c[6], c[7], t.x));
            let (near, far) = (mix(near_low.value, near_high.value, t.y), mix(far_low.value, far_high.value, t.y));
            let dx = mix(mix(near_low.slope, near_high.slope, t.y), mix(far_low.slope, far_high.slope, t.y), t.z);
            let dy = mix(near_high.value - near_low.value, far_high.value - far_low.value, t.z);
            let error = (mix(near, far, t.z) - fixed.data[at].lanes(simd)) * (4.0 * 2.0 * weights.data[at]);
            slice[x + nx * y] = Vec3A::new((error * dx).reduce_sum(), (error * dy).reduce_sum(), (error * (far - near)).reduce_sum());
        });
    });
    gradient
}

/// The interpolation between two voxels along x.
struct Edge<S: Simd> {
    value: f32x8<S>,
    slope: f32x8<S>,
}

impl<S: Simd> Edge<S> {
    #[inline(always)]
    fn new(simd: S, from: &Descriptor, to: &Descriptor, share: f32) -> Self {
        Self { value: mix(from.lanes(simd), to.lanes(simd), share), slope: to.lanes(simd) - from.lanes(simd) }
    }
}

#[inline(always)]
fn mix<S: Simd>(a: f32x8<S>, b: f32x8<S>, share: f32) -> f32x8<S> {
    a + (b - a) * share
}

fn laplacian(field: &Field<Vec3A>) -> Field<Vec3A> {
    Field::from_fn(field.shape, |index| {
        let around = Vec3A::AXES.map(|axis| field.nearest(point(index) + axis) + field.nearest(point(index) - axis));
        around[0] + around[1] + around[2] - 6.0 * field[index]
    })
}
