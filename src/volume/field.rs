use std::ops::{Add, Index, IndexMut, Mul};

use glam::Vec3A;
use serde::{Deserialize, Serialize};

use super::Bounds;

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
    pub fn from_fn(shape: Shape, value: impl FnMut(Shape) -> T) -> Self {
        Self { shape, data: indices(shape).map(value).collect() }
    }

    #[inline(always)]
    pub fn offset(&self, [x, y, z]: Shape) -> usize {
        x + self.shape[0] * (y + self.shape[1] * z)
    }

    /// Whether a point lies in one of the voxels.
    #[inline(always)]
    pub fn contains(&self, at: Vec3A) -> bool {
        (at.cmpge(Vec3A::splat(-0.5)) & at.cmple(point(self.shape) - 0.5)).all()
    }

    /// The eight voxels around a point, first axis fastest, and the point's place between them.
    /// Beyond the border, the border repeats.
    #[inline(always)]
    pub fn corners(&self, at: Vec3A) -> ([&T; 8], Vec3A) {
        let [nx, ny, nz] = self.shape;
        let at = at.max(Vec3A::ZERO).min(point(self.shape) - 1.0);
        let [x, y, z] = at.to_array().map(|value| value as i32 as usize);
        let [dx, dy, dz] = [usize::from(x + 1 < nx), usize::from(y + 1 < ny) * nx, usize::from(z + 1 < nz) * nx * ny];
        let near = &self.data[self.offset([x, y, z])..];
        let around = [
            &near[0],
            &near[dx],
            &near[dy],
            &near[dy + dx],
            &near[dz],
            &near[dz + dx],
            &near[dz + dy],
            &near[dz + dy + dx],
        ];
        (around, at - point([x, y, z]))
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

    /// The voxels in reverse order along each marked axis.
    pub fn flipped(&self, axes: [bool; 3]) -> Self {
        Self::from_fn(self.shape, |index| self[mirrored(index, self.shape, axes)])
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

impl<T: Blend> Field<T> {
    /// Trilinear interpolation; beyond the border, the border repeats.
    #[inline(always)]
    pub fn sample(&self, at: Vec3A) -> T {
        let (c, t) = self.corners(at);
        let mix = |a: T, b: T, t: f32| a * (1.0 - t) + b * t;
        let near = mix(mix(*c[0], *c[1], t.x), mix(*c[2], *c[3], t.x), t.y);
        let far = mix(mix(*c[4], *c[5], t.x), mix(*c[6], *c[7], t.x), t.y);
        mix(near, far, t.z)
    }

    /// Fills `line` with [`Self::sample`] at each whole place along an axis, from a point at its start.
    #[inline]
    pub fn line_through(&self, at: Vec3A, axis: usize, line: &mut Vec<T>) {
        let (at, strides) =
            (at.clamp(Vec3A::ZERO, point(self.shape) - 1.0), [1, self.shape[0], self.shape[0] * self.shape[1]]);
        let (whole, [a, b]) = (at.to_array().map(|place| place as usize), [(axis + 1) % 3, (axis + 2) % 3]);
        let [(da, ta), (db, tb)] =
            [a, b].map(|other| (usize::from(whole[other] + 1 < self.shape[other]) * strides[other], at[other].fract()));
        let (near, length, stride) = (&self.data[self.offset(whole)..], self.shape[axis], strides[axis]);
        let weights = [(1.0 - ta) * (1.0 - tb), ta * (1.0 - tb), (1.0 - ta) * tb, ta * tb];
        let [p, q, r, s] = [0, da, db, da + db].map(|offset| &near[offset..][..(length - 1) * stride + 1]);
        let mixed = |i: usize| p[i] * weights[0] + q[i] * weights[1] + r[i] * weights[2] + s[i] * weights[3];
        line.clear();
        // Apart, so that neighbours in memory are mixed with SIMD.
        if stride == 1 {
            line.extend((0..p.len()).map(mixed))
        } else {
            line.extend((0..length).map(|i| mixed(i * stride)))
        }
    }

    pub fn weighted_mean(&self, weights: &Field<f32>) -> T {
        let sum = self.data.iter().zip(&weights.data).fold(T::default(), |sum, (&value, &weight)| sum + value * weight);
        sum * weights.sum().max(1e-9).recip()
    }

    /// A 1-2-1 filter along each axis, `passes` times. Each pass adds a variance of half a voxel squared.
    pub fn blurred(&self, passes: usize) -> Self {
        self.blurred_by([passes; 3])
    }

    /// Like [`Self::blurred`], with a number of passes for each axis.
    pub fn blurred_by(&self, passes: Shape) -> Self {
        let mut field = self.clone();
        for axis in (0..3).filter(|&axis| self.shape[axis] > 1).flat_map(|axis| std::iter::repeat_n(axis, passes[axis]))
        {
            let last = self.shape[axis] - 1;
            field = field.filtered(axis, last + 1, |i| vec![(i.max(1) - 1, 0.25), (i, 0.5), ((i + 1).min(last), 0.25)]);
        }
        field
    }

    /// The same extent in another number of voxels: interpolated where finer, averaged by area where coarser.
    pub fn resized(&self, shape: Shape) -> Self {
        let mut field: Option<Self> = None;
        // Shrinking first, and growing last, keeps the steps between small.
        let mut axes = [2, 1, 0];
        axes.sort_by_key(|&axis| if shape[axis] > self.shape[axis] { axis + 1 } else { 0 });
        for axis in axes.into_iter().filter(|&axis| shape[axis] != self.shape[axis]) {
            let taps = |index| resize_taps(self.shape[axis], shape[axis], index);
            field = Some(field.as_ref().unwrap_or(self).filtered(axis, shape[axis], taps));
        }
        field.unwrap_or_else(|| self.clone())
    }

    /// Makes each of `length` places along an axis a weighted sum of the places that `taps` lists for it.
    fn filtered(&self, axis: usize, length: usize, taps: impl Fn(usize) -> Vec<(usize, f32)>) -> Self {
        let taps: Vec<_> = (0..length).map(taps).collect();
        let run: usize = self.shape[..axis].iter().product();
        let mut shape = self.shape;
        shape[axis] = length;
        let mut out = Self::filled(shape, T::default());
        for (source, target) in self.data.chunks(run * self.shape[axis]).zip(out.data.chunks_mut(run * length)) {
            if run == 1 {
                for (sum, taps) in target.iter_mut().zip(&taps) {
                    *sum = taps.iter().fold(T::default(), |sum, &(from, weight)| sum + source[from] * weight);
                }
                continue;
            }
            for (sums, taps) in target.chunks_mut(run).zip(&taps) {
                for &(from, weight) in taps {
                    for (sum, &value) in sums.iter_mut().zip(&source[from * run..]) {
                        *sum = *sum + value * weight;
                    }
                }
            }
        }
        out
    }
}

/// The places among `from` that make up one place among `to`, with their weights.
pub fn resize_taps(from: usize, to: usize, index: usize) -> Vec<(usize, f32)> {
    let ratio = from as f64 / to as f64;
    let (centre, half) = ((index as f64 + 0.5) * ratio, ratio.max(1.0) / 2.0);
    let (low, high) = (centre - half, centre + half);
    let overlap = |cell: f64| (high.min(cell + 1.0) - low.max(cell)) / (2.0 * half);
    (low.floor() as i64..high.ceil() as i64)
        .map(|cell| (cell.clamp(0, from as i64 - 1) as usize, overlap(cell as f64) as f32))
        .collect()
}

impl Field<f32> {
    /// Trilinear interpolation, with zero outside the voxels.
    #[inline(always)]
    pub fn sample_or_zero(&self, at: Vec3A) -> f32 {
        if self.contains(at) { self.sample(at) } else { 0.0 }
    }

    pub fn sum(&self) -> f32 {
        self.data.iter().map(|&value| f64::from(value)).sum::<f64>() as f32
    }

    pub fn max(&self) -> f32 {
        self.data.iter().copied().fold(f32::MIN, f32::max)
    }

    /// The centre of mass in voxel coordinates; the middle of a field with no mass.
    pub fn centroid(&self) -> Vec3A {
        let moment: glam::DVec3 = self.entries().map(|(index, value)| (point(index) * value).as_dvec3()).sum();
        let mass = self.sum();
        if mass > 0.0 { moment.as_vec3a() / mass } else { (point(self.shape) - 1.0) / 2.0 }
    }
}
