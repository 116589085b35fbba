//! Sums and extremes of a field. Each keeps several lanes, so that it compiles to SIMD whose order is fixed.

use glam::{DVec3, Vec3A};

use super::{Blend, Field, indices, point};

const LANES: usize = 8;
/// The terms that are added in single precision.
const BLOCK: usize = 2048;

/// Unlike `f32::max`, this is one instruction, as it need not pass over what is not a number.
#[inline(always)]
pub fn larger(a: f32, b: f32) -> f32 {
    if a < b { b } else { a }
}

/// See [`larger`].
#[inline(always)]
pub fn smaller(a: f32, b: f32) -> f32 {
    if b < a { b } else { a }
}

#[inline(always)]
fn fold_lanes<A: Copy, B: Copy, S: Copy>(a: &[A], b: &[B], start: S, add: impl Fn(S, A, B) -> S) -> [S; LANES] {
    let ((a, rest_of_a), (b, rest_of_b), mut lanes) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>(), [start; LANES]);
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            lanes[lane] = add(lanes[lane], a[lane], b[lane]);
        }
    }
    lanes[0] = rest_of_a.iter().zip(rest_of_b).fold(lanes[0], |sum, (&a, &b)| add(sum, a, b));
    lanes
}

impl<T: Blend> Field<T> {
    pub fn weighted_mean(&self, weights: &Field<f32>) -> T {
        let sums = fold_lanes(&self.data, &weights.data, T::default(), |sum, value, weight| sum + value * weight);
        sums.into_iter().fold(T::default(), |a, b| a + b) * weights.sum().max(1e-9).recip()
    }
}

impl Field<f32> {
    /// The sum of a term of each voxel here and in another field.
    #[inline]
    pub fn sum_with(&self, other: &Self, term: impl Fn(f32, f32) -> f32) -> f32 {
        let block = |(a, b)| f64::from(fold_lanes(a, b, 0.0, |sum, a, b| sum + term(a, b)).iter().sum::<f32>());
        self.data.chunks(BLOCK).zip(other.data.chunks(BLOCK)).map(block).sum::<f64>() as f32
    }

    #[inline]
    pub fn sum_of(&self, term: impl Fn(f32) -> f32) -> f32 {
        self.sum_with(self, |value, _| term(value))
    }

    pub fn sum(&self) -> f32 {
        self.sum_of(|value| value)
    }

    pub fn max(&self) -> f32 {
        let lanes = fold_lanes(&self.data, &self.data, f32::MIN, |most, value, _| larger(most, value));
        lanes.into_iter().fold(f32::MIN, larger)
    }

    /// The centre of mass in voxel coordinates; the middle of a field with no mass.
    pub fn centroid(&self) -> Vec3A {
        let places = Vec::from_iter((0..self.shape[0]).map(|x| x as f32));
        let (mut moment, mut mass) = (DVec3::ZERO, 0.0);
        for ([_, y, z], row) in indices([1, self.shape[1], self.shape[2]]).zip(self.data.chunks(self.shape[0])) {
            let own: f32 = fold_lanes(row, row, 0.0, |sum, value, _| sum + value).iter().sum();
            let along: f32 = fold_lanes(row, &places, 0.0, |sum, value, x| sum + value * x).iter().sum();
            moment += (point([0, y, z]) * own + Vec3A::X * along).as_dvec3();
            mass += f64::from(own);
        }
        if mass > 0.0 { (moment / mass).as_vec3a() } else { (point(self.shape) - 1.0) / 2.0 }
    }
}
