//! Binary STL.

use std::io::{self, Write};

use glam::Vec3A;

use crate::volume::{Segments, Surface};

/// A larger structure is averaged down first, which bounds time and the file's size.
const MOST_VOXELS: usize = 16_000_000;

/// One closed shell for each label, in LPS millimetres, which is how Slicer reads the format.
pub fn write(segments: &Segments, sink: &mut dyn Write) -> io::Result<()> {
    let surfaces: Vec<_> = segments.labels().map(|label| Surface::new(segments, label, MOST_VOXELS)).collect();
    write!(sink, "{:80}", "Protovox surface. SPACE=LPS")?;
    sink.write_all(&(surfaces.iter().map(|surface| surface.triangles.len() as u32).sum::<u32>()).to_le_bytes())?;
    for Surface { points, triangles, .. } in surfaces {
        let facet = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|corner| points[corner as usize] * Vec3A::new(-1.0, -1.0, 1.0));
            let vectors = [(b - a).cross(c - a).normalize_or_zero(), a, b, c];
            vectors.into_iter().flat_map(|vector| vector.to_array()).flat_map(f32::to_le_bytes).chain([0, 0])
        };
        triangles.chunks(4096).try_for_each(|some| sink.write_all(&some.iter().flat_map(facet).collect::<Vec<_>>()))?;
    }
    Ok(())
}
