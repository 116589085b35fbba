//! Seeded random numbers that are the same on every platform.

use glam::Vec3A;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    /// An independent stream for each list of keys, such as a seed, a purpose and a step.
    pub fn new(keys: &[u64]) -> Self {
        let start = Xoshiro256PlusPlus::seed_from_u64(0);
        Self(keys.iter().fold(start, |mut stream, key| Xoshiro256PlusPlus::seed_from_u64(stream.random::<u64>() ^ key)))
    }

    pub fn bits(&mut self) -> u64 {
        self.0.random()
    }

    pub fn uniform(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.0.random::<f32>()
    }

    /// Uniform in the logarithm.
    pub fn scale(&mut self, low: f32, high: f32) -> f32 {
        self.uniform(low.ln(), high.ln()).exp()
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.0.random::<f32>() < probability
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count as u32) as usize
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// One of the items, with a chance in proportion to its weight.
    pub fn pick_by<T>(&mut self, weighted: impl Iterator<Item = (T, f32)>) -> Option<T> {
        let draws = weighted.map(|(item, weight)| (item, self.uniform(1e-9, 1.0).ln() / weight));
        draws.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(item, _)| item)
    }

    pub fn normal(&mut self) -> f32 {
        self.0.sample(StandardNormal)
    }

    pub fn normal_vector(&mut self) -> Vec3A {
        Vec3A::new(self.normal(), self.normal(), self.normal())
    }

    pub fn uniform_vector(&mut self, low: f32, high: f32) -> Vec3A {
        Vec3A::new(self.uniform(low, high), self.uniform(low, high), self.uniform(low, high))
    }
}
