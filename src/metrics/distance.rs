use glam::Vec3A;

use crate::volume::{Field, indices};

/// Each voxel's squared distance to the nearest voxel of a mask; infinite if the mask is empty.
///
/// Exact, in linear time: along each axis in turn, the lower envelope of parabolas (Felzenszwalb and Huttenlocher).
pub fn squared_distances(mask: &Field<bool>, spacing: Vec3A) -> Field<f32> {
    let mut squares = mask.map(|inside| if inside { 0.0 } else { f32::INFINITY });
    // Each parabola's place, its height there, and where it becomes the lowest.
    let mut envelope: Vec<[f64; 3]> = Vec::new();
    for axis in 0..3 {
        let (length, stride, step) =
            (mask.shape[axis], mask.shape[..axis].iter().product::<usize>(), f64::from(spacing[axis]));
        let mut face = mask.shape;
        face[axis] = 1;
        for start in indices(face).map(|index| mask.offset(index)) {
            envelope.clear();
            for i in (0..length).filter(|i| squares.data[start + i * stride].is_finite()) {
                let (place, height) = (i as f64 * step, f64::from(squares.data[start + i * stride]));
                let crossing = |&[other, its_height, _]: &[f64; 3]| {
                    (height - its_height) / (2.0 * (place - other)) + (place + other) / 2.0
                };
                while envelope.pop_if(|last| crossing(last) <= last[2]).is_some() {}
                envelope.push([place, height, envelope.last().map_or(f64::MIN, crossing)]);
            }
            let mut lowest = 0;
            for i in (0..length).filter(|_| !envelope.is_empty()) {
                let here = i as f64 * step;
                while envelope.get(lowest + 1).is_some_and(|next| next[2] <= here) {
                    lowest += 1;
                }
                squares.data[start + i * stride] = ((here - envelope[lowest][0]).powi(2) + envelope[lowest][1]) as f32;
            }
        }
    }
    squares
}
