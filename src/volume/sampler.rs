//! Trilinear interpolation. Beyond the border, the border repeats.

use glam::{Vec3A, Vec4};

use super::{Blend, Field, point};

/// Adding this rounds to a whole number, and leaves that in the lowest bits. WebAssembly's own conversion is slow.
pub const ROUNDER: f32 = 12_582_912.0;

/// The nearest whole number, in the lowest 16 bits.
#[inline(always)]
pub fn rounded(value: f32) -> u32 {
    (value + ROUNDER).to_bits()
}

/// Whether a point lies in one of the voxels up to `last`.
#[inline(always)]
pub(super) fn within(at: Vec3A, last: Vec3A) -> bool {
    (at.cmpge(Vec3A::splat(-0.5)) & at.cmple(last + 0.5)).all()
}

/// A field, with what all its samples have in common.
pub struct Sampler<'a, T> {
    data: &'a [T],
    last: Vec3A,
    /// The last voxel that starts a cell of eight.
    last_cell: Vec3A,
    /// Zero along an axis with one voxel.
    strides: [usize; 3],
}

impl<'a, T> Sampler<'a, T> {
    /// The offset of the first of the eight voxels around a point, and the point's place between them.
    #[inline(always)]
    pub fn cell(&self, at: Vec3A) -> (usize, Vec3A) {
        let at = at.max(Vec3A::ZERO).min(self.last);
        let rounded = (at - 0.5).min(self.last_cell) + ROUNDER;
        let [x, y, z] = rounded.to_array().map(|place| place.to_bits().wrapping_sub(ROUNDER.to_bits()) as usize);
        let [dx, dy, dz] = self.strides;
        // Even a point that is not a number stays within the voxels.
        let first = x.wrapping_add(y.wrapping_mul(dy)).wrapping_add(z.wrapping_mul(dz));
        (first.min(self.data.len() - 1 - dx - dy - dz), at - (rounded - ROUNDER))
    }

    /// From the first voxel of a cell to each of its eight, first axis fastest.
    #[inline(always)]
    pub fn steps(&self) -> [usize; 8] {
        let [dx, dy, dz] = self.strides;
        [0, dx, dy, dy + dx, dz, dz + dx, dz + dy, dz + dy + dx]
    }

    /// The voxels of a point's [`Self::cell`], and its place between them.
    #[inline(always)]
    pub fn corners(&self, at: Vec3A) -> ([&'a T; 8], Vec3A) {
        let ((first, place), [_, b, c, d, e, f, g, h]) = (self.cell(at), self.steps());
        let near = &self.data[first..][..=h];
        ([&near[0], &near[b], &near[c], &near[d], &near[e], &near[f], &near[g], &near[h]], place)
    }
}

/// The share of each of [`Sampler::corners`].
#[inline(always)]
pub fn corner_weights(t: Vec3A) -> [f32; 8] {
    let face = Vec4::new(1.0 - t.x, t.x, 1.0 - t.x, t.x) * Vec4::new(1.0 - t.y, 1.0 - t.y, t.y, t.y);
    bytemuck::cast([(face * (1.0 - t.z)).to_array(), (face * t.z).to_array()])
}

impl<T: Blend> Sampler<'_, T> {
    #[inline(always)]
    pub fn at(&self, at: Vec3A) -> T {
        let (c, t) = self.corners(at);
        let rest = 1.0 - t;
        let along = |at: usize| *c[at] * rest.x + *c[at + 1] * t.x;
        (along(0) * rest.y + along(2) * t.y) * rest.z + (along(4) * rest.y + along(6) * t.y) * t.z
    }

    /// Zero outside the voxels.
    #[inline(always)]
    pub fn or_zero(&self, at: Vec3A) -> T {
        if within(at, self.last) { self.at(at) } else { T::default() }
    }
}

impl<T> Field<T> {
    #[inline(always)]
    pub fn sampler(&self) -> Sampler<'_, T> {
        let ([nx, ny, nz], last) = (self.shape, point(self.shape) - 1.0);
        let strides = [usize::from(nx > 1), usize::from(ny > 1) * nx, usize::from(nz > 1) * nx * ny];
        Sampler { data: &self.data, last, last_cell: (last - 1.0).max(Vec3A::ZERO), strides }
    }
}

impl<T: Blend> Field<T> {
    #[inline(always)]
    pub fn sample(&self, at: Vec3A) -> T {
        self.sampler().at(at)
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
}
