use std::ops::{Add, AddAssign, Mul, Sub};

use fearless_simd::f32x8;
use fearless_simd::prelude::*;

/// The channels of one voxel. `N` is a multiple of 8, so the loops compile to SIMD.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(32))]
pub struct Vector<const N: usize>(pub [f32; N]);

impl<const N: usize> Default for Vector<N> {
    #[inline(always)]
    fn default() -> Self {
        Self([0.0; N])
    }
}

impl<const N: usize> Vector<N> {
    #[inline(always)]
    fn combined(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..N {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    /// The channels' sum, added pairwise: the order is fixed, whatever the width of the SIMD.
    #[inline(always)]
    pub fn sum(self) -> f32 {
        let mut lanes = [0.0; 4];
        for chunk in self.0.as_chunks::<8>().0 {
            for lane in 0..4 {
                lanes[lane] += chunk[lane] + chunk[lane + 4];
            }
        }
        (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> f32 {
        (self * other).sum()
    }

    #[inline(always)]
    pub fn length(self) -> f32 {
        self.dot(self).sqrt()
    }

    /// The vector of length one in this direction; zero stays zero.
    #[inline(always)]
    pub fn unit(self) -> Self {
        self * self.length().max(1e-12).recip()
    }
}

// For the hottest loops, which the compiler does not vectorise well by itself.
impl Vector<8> {
    #[inline(always)]
    pub fn lanes<S: Simd>(&self, simd: S) -> f32x8<S> {
        f32x8::load_array_ref(simd, &self.0)
    }
}

impl<const N: usize> Add for Vector<N> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.combined(other, f32::add)
    }
}

impl<const N: usize> AddAssign for Vector<N> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<const N: usize> Sub for Vector<N> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.combined(other, f32::sub)
    }
}

impl<const N: usize> Mul for Vector<N> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.combined(other, f32::mul)
    }
}

impl<const N: usize> Mul<f32> for Vector<N> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        self * Self([factor; N])
    }
}
