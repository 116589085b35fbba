//! The exponential and the logarithm as plain arithmetic, which loops turn into SIMD. Both are good to about 1e-6.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::volume::ROUNDER;

#[inline(always)]
pub fn exp(power: f32) -> f32 {
    let power = power.clamp(-87.0, 87.0);
    let rounded = power * LOG2_E + ROUNDER;
    let rest = power - (rounded - ROUNDER) * LN_2;
    let mut series = 1.0 / 720.0;
    for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * rest + term;
    }
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// Finite at zero, so that x log x needs no special case.
#[inline(always)]
pub fn log2(value: f32) -> f32 {
    let whole = (value.to_bits() as i32 - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let near_one = f32::from_bits(value.to_bits().wrapping_sub((whole << 23) as u32));
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let square = ratio * ratio;
    whole as f32 + 2.0 * LOG2_E * ratio * (1.0 + square * (1.0 / 3.0 + square * (0.2 + square / 7.0)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn both_agree_with_the_standard_library() {
        let mut random = Random::new(&[]);
        for _ in 0..10_000 {
            let (power, value) = (random.uniform(-30.0, 30.0), random.scale(1e-9, 4.0));
            assert!((exp(power) / power.exp() - 1.0).abs() < 3e-6, "{power}");
            assert!((log2(value) - value.log2()).abs() < 3e-6, "{value}");
        }
        assert!(exp(f32::MIN) < 1e-37 && exp(f32::MAX) > 1e37 && 0.0 * log2(0.0) == 0.0);
    }
}
