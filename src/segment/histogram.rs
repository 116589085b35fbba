//! The intensities of a region.

use crate::volume::Field;

const BINS: usize = 64;

/// A value for each of [`BINS`] intensities from 0 to 1.
pub struct Histogram(Field<f32>);

impl Histogram {
    /// The shares of the weight, which add up to one.
    pub fn of(values: &Field<f32>, weights: &Field<f32>) -> Self {
        let mut bins = Field::filled([BINS, 1, 1], 1e-6);
        for (&value, &weight) in values.data.iter().zip(&weights.data) {
            let (bin, beyond) = Self::place(value);
            bins.data[bin] += weight * (1.0 - beyond);
            bins.data[bin + 1] += weight * beyond;
        }
        let total = bins.sum();
        Self(bins.map(|weight| weight / total))
    }

    fn place(value: f32) -> (usize, f32) {
        let at = value.clamp(0.0, 0.9999) * (BINS - 1) as f32;
        (at as usize, at - (at as usize) as f32)
    }

    pub fn at(&self, value: f32) -> f32 {
        let (bin, beyond) = Self::place(value);
        self.0.data[bin] * (1.0 - beyond) + self.0.data[bin + 1] * beyond
    }

    pub fn quantile(&self, mut share: f32) -> f32 {
        for (bin, &weight) in self.0.data.iter().enumerate() {
            if share <= weight {
                return (bin as f32 - 0.5 + share / weight) / (BINS - 1) as f32;
            }
            share -= weight;
        }
        1.0
    }

    /// About the range of intensities around the median that belong to one tissue.
    pub fn spread(&self) -> f32 {
        1.5 * (self.quantile(0.75) - self.quantile(0.25)) + 0.03
    }

    /// From 0 to 1: how much two histograms share (Bhattacharyya), allowing for a scanner's drift.
    pub fn overlap(&self, other: &Self, drift: usize) -> f32 {
        self.0.blurred(drift).zip(&other.0.blurred(drift), |here, there| (here * there).sqrt()).sum()
    }

    /// From -1 to 1 for each intensity: how much commoner it is here than in `other`.
    pub fn odds_against(&self, other: &Self) -> Self {
        Self(self.0.blurred(3).zip(&other.0.blurred(3), |here, there| (here - there - 1e-3) / (here + there + 1e-3)))
    }
}
