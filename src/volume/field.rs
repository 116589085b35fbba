use std::ops::{Add, Index, IndexMut, Mul};

use glam::Vec3A;
use serde::{Deserialize, Serialize};

use super::Bounds;
use super::sampler::within;

/// Voxels along each axis, or one voxel's index. The first axis runs fastest in memory.
pub type Shape = [usize; 3];

/// A value that can be interpolated.
pub trait Blend: Copy + Default + Send + Sync + Add<Output = Self> + Mul<f32, Output = Self> {}
impl<T: Copy + Default + Send + Sync + Add<Output = T> + Mul<f32, Output = T>> Blend for T {}

/// Every index of `shape`, in memory order.
#[inline]
pub fn indices([nx, ny, nz]: Shape) -> impl Iterator<Item = Shape> + Clone {
    let mut next = [0; 3];
    (0..nx * ny * nz).map(move |_| {
        let [x, y, z] = next;
        next = match (x + 1 < nx, y + 1 < ny) {
            (true, _) => [x + 1, y, z],
            (false, true) => [0, y + 1, z],
            (false, false) => [0, 0, z + 1],
        };
        [x, y, z]
    })
}

/// The centre of a voxel, in voxel coordinates.
#[inline(always)]
pub fn point([x, y, z]: Shape) -> Vec3A {
    Vec3A::new(x as i32 as f32, y as i32 as f32, z as i32 as f32)
}

/// An index within a box, as an index of the grid in which the box starts at `start`.
#[inline(always)]
pub fn shifted([x, y, z]: Shape, start: Shape) -> Shape {
    [start[0] + x, start[1] + y, start[2] + z]
}

/// An index counted from the far end of each marked axis.
#[inline(always)]
pub fn mirrored(index: Shape, shape: Shape, axes: [bool; 3]) -> Shape {
    std::array::from_fn(|axis| if axes[axis] { shape[axis] - 1 - index[axis] } else { index[axis] })
}

/// A 3D array with no place in space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field<T> {
    pub shape: Shape,
    #[serde(deserialize_with = "super::transport::all_at_once", bound(deserialize = "T: Deserialize<'de>"))]
    pub data: Vec<T>,
}

impl<T> Index<Shape> for Field<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: Shape) -> &T {
        &self.data[self.offset(index)]
    }
}

impl<T> IndexMut<Shape> for Field<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: Shape) -> &mut T {
        let offset = self.offset(index);
        &mut self.data[offset]
    }
}

impl<T> Field<T> {
    #[inline]
    pub fn from_fn(shape: Shape, mut value: impl FnMut(Shape) -> T) -> Self {
        let mut data = Vec::with_capacity(shape.iter().product());
        for [_, y, z] in indices([1, shape[1], shape[2]]) {
            data.extend((0..shape[0]).map(|x| value([x, y, z])));
        }
        Self { shape, data }
    }

    #[inline(always)]
    pub fn offset(&self, [x, y, z]: Shape) -> usize {
        x + self.shape[0] * (y + self.shape[1] * z)
    }

    /// Whether a point lies in one of the voxels.
    #[inline(always)]
    pub fn contains(&self, at: Vec3A) -> bool {
        within(at, point(self.shape) - 1.0)
    }
}

impl<T: Copy> Field<T> {
    pub fn filled(shape: Shape, value: T) -> Self {
        Self { shape, data: vec![value; shape.iter().product()] }
    }

    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (Shape, T)> + Clone {
        indices(self.shape).zip(self.data.iter().copied())
    }

    #[inline]
    pub fn map<U>(&self, convert: impl FnMut(T) -> U) -> Field<U> {
        Field { shape: self.shape, data: self.data.iter().copied().map(convert).collect() }
    }

    #[inline]
    pub fn zip<U: Copy, V>(&self, other: &Field<U>, mut combine: impl FnMut(T, U) -> V) -> Field<V> {
        assert_eq!(self.shape, other.shape);
        Field { shape: self.shape, data: self.data.iter().zip(&other.data).map(|(&a, &b)| combine(a, b)).collect() }
    }

    #[inline(always)]
    pub fn nearest(&self, at: Vec3A) -> T {
        let at = (at + 0.5).max(Vec3A::ZERO).min(point(self.shape) - 1.0);
        self[at.to_array().map(|value| value as i32 as usize)]
    }

    pub fn cropped(&self, start: Shape, shape: Shape) -> Self {
        let mut data = Vec::with_capacity(shape.iter().product());
        for [_, y, z] in indices([1, shape[1], shape[2]]) {
            data.extend_from_slice(&self.data[self.offset([start[0], start[1] + y, start[2] + z])..][..shape[0]]);
        }
        Self { shape, data }
    }

    /// With more voxels on every side, which repeat the border.
    pub fn padded(&self, margin: usize) -> Self {
        let ([nx, ny, nz], shape) = (self.shape, self.shape.map(|side| side + 2 * margin));
        let mut data = Vec::with_capacity(shape.iter().product());
        for [_, y, z] in indices([1, shape[1], shape[2]]) {
            let [y, z] = [(y, ny), (z, nz)].map(|(place, side)| place.saturating_sub(margin).min(side - 1));
            let row = &self.data[self.offset([0, y, z])..][..nx];
            data.extend(std::iter::repeat_n(row[0], margin));
            data.extend_from_slice(row);
            data.extend(std::iter::repeat_n(row[nx - 1], margin));
        }
        Self { shape, data }
    }

    /// The voxels in reverse order along each marked axis.
    pub fn flipped(mut self, axes: [bool; 3]) -> Self {
        for axis in (0..3).filter(|&axis| axes[axis]) {
            let run: usize = self.shape[..axis].iter().product();
            for line in self.data.chunks_exact_mut(run * self.shape[axis]) {
                let (first, rest) = line.split_at_mut(self.shape[axis] / 2 * run);
                match run {
                    1 => first.iter_mut().zip(rest.iter_mut().rev()).for_each(|(a, b)| std::mem::swap(a, b)),
                    _ => first.chunks_mut(run).zip(rest.rchunks_mut(run)).for_each(|(a, b)| a.swap_with_slice(b)),
                }
            }
        }
        self
    }

    /// The box around the centres of the voxels that pass a test.
    pub fn bounds_where(&self, test: impl Fn(T) -> bool) -> Bounds {
        let rows = indices([1, self.shape[1], self.shape[2]]).zip(self.data.chunks(self.shape[0]));
        let ends = rows.filter_map(|([_, y, z], row)| {
            let ends = [row.iter().position(|&value| test(value))?, row.iter().rposition(|&value| test(value))?];
            Some(ends.map(|x| point([x, y, z])))
        });
        Bounds::of(ends.flatten())
    }
}
