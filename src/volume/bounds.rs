use glam::Vec3A;

use super::{Shape, point};

/// A box in voxel coordinates, grown one point at a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    pub fn of(points: impl IntoIterator<Item = Vec3A>) -> Self {
        points.into_iter().fold(Self::EMPTY, Self::including)
    }

    #[inline]
    pub fn including(self, point: Vec3A) -> Self {
        Self { min: self.min.min(point), max: self.max.max(point) }
    }

    #[inline]
    pub fn contains(&self, point: Vec3A) -> bool {
        (point.cmpge(self.min) & point.cmple(self.max)).all()
    }

    pub fn is_empty(&self) -> bool {
        self.min.cmpgt(self.max).any()
    }

    pub fn centre(&self) -> Vec3A {
        (self.min + self.max) / 2.0
    }

    pub fn size(&self) -> Vec3A {
        self.max - self.min
    }

    pub fn padded(&self, margin: impl Into<Vec3A>) -> Self {
        let margin = margin.into();
        Self { min: self.min - margin, max: self.max + margin }
    }

    pub fn union(&self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The box in which to look for a structure with these bounds.
    pub fn with_surroundings(&self) -> Self {
        // A thin structure can be misplaced by more than its own width.
        self.padded(0.17 * self.size() + 0.08 * self.size().element_sum() / 3.0)
    }

    #[inline]
    pub fn meets(&self, other: Self) -> bool {
        (self.max.cmpge(other.min) & self.min.cmple(other.max)).all()
    }

    /// Whether the box meets the voxels of `shape`.
    pub fn touches(&self, shape: Shape) -> bool {
        self.meets(Self { min: Vec3A::splat(-0.5), max: point(shape) - 0.5 })
    }

    /// The first index and the shape of the voxels of `shape` that the box touches: the nearest ones if none.
    pub fn voxels_within(&self, shape: Shape) -> (Shape, Shape) {
        let clamp = |value: f32, axis: usize| (value.max(0.0) as usize).min(shape[axis] - 1);
        let start = [0, 1, 2].map(|axis| clamp(self.min[axis].floor(), axis));
        (start, [0, 1, 2].map(|axis| clamp(self.max[axis].ceil(), axis).saturating_sub(start[axis]) + 1))
    }
}
