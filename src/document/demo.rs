//! Synthetic subjects for the page's demo and for tests. They are ellipsoids, and no one's anatomy.

use glam::{DMat3, DVec3, Vec3A};

use crate::formats::{Format, Planes};
use crate::random::Random;
use crate::volume::{Field, Grid, LabelMap, LabelTable, Segments, Shape, Volume, Voxels, point};

const EXTENT: DVec3 = DVec3::new(300.0, 230.0, 190.0);

/// Centre and radii as shares of the half extent, intensity, and label. Later ones lie on earlier ones.
const PARTS: [([f32; 3], [f32; 3], f32, u16); 11] = [
    ([0.0, 0.0, 0.0], [0.92, 0.86, 9.0], 520.0, 0),
    ([0.0, 0.0, 0.0], [0.84, 0.76, 9.0], 210.0, 0),
    ([0.0, -0.5, 0.0], [0.13, 0.18, 9.0], 90.0, 0),
    ([-0.05, -0.18, 0.0], [0.06, 0.08, 9.0], 700.0, 0),
    ([-0.3, 0.35, -0.45], [0.2, 0.22, 0.3], 640.0, 0),
    ([-0.28, 0.33, 0.45], [0.18, 0.25, 0.3], 40.0, 0),
    ([0.42, 0.12, 0.25], [0.33, 0.48, 0.55], 380.0, 1),
    ([0.1, 0.38, 0.4], [0.27, 0.24, 0.3], 380.0, 1),
    ([0.38, -0.36, -0.42], [0.16, 0.19, 0.4], 800.0, 2),
    ([-0.36, -0.36, -0.36], [0.16, 0.19, 0.4], 800.0, 3),
    ([-0.56, -0.1, 0.36], [0.16, 0.33, 0.36], 610.0, 4),
];

/// A scan with four labelled structures, whose sizes, places and contrast differ with the seed.
pub fn synthetic_subject(seed: u64, shape: Shape) -> (Volume, LabelMap) {
    let random = &mut Random::new(&[seed]);
    let bend = Field::from_fn([4; 3], |_| random.normal_vector() * 0.09).resized([8; 3]).blurred(1).resized(shape);
    let (shift, gain) = (random.uniform_vector(-0.03, 0.03) * Vec3A::new(1.0, 1.0, 4.0), random.uniform(0.8, 1.25));
    let parts = PARTS.map(|(centre, radii, intensity, label)| {
        let freedom = f32::from(label != 0);
        let centre = Vec3A::from(centre) + shift + random.uniform_vector(-0.03, 0.03) * freedom;
        (centre, Vec3A::from(radii) * (1.0 + random.uniform_vector(-0.14, 0.14) * freedom), intensity, label)
    });
    let tissue = Field::from_fn(shape, |index| {
        let at = (point(index) + 0.5) / point(shape) * 2.0 - 1.0 + bend[index];
        let top = parts.iter().rfind(|(centre, radii, ..)| ((at - *centre) / *radii).length_squared() < 1.0);
        top.map_or((0.0, 0), |&(_, _, intensity, label)| (intensity, label))
    });
    let sharp = tissue.map(|(intensity, _)| intensity);
    let voxels =
        sharp.zip(&sharp.blurred(1), |sharp, soft| (gain * (sharp + soft) / 2.0 + 18.0 * random.normal()).abs() as i16);
    let grid = Grid::centred(DVec3::ZERO, DMat3::IDENTITY, EXTENT / point(shape).as_dvec3(), shape);
    (Volume::new(grid, Voxels::I16(voxels.data)), LabelMap { grid, values: tissue.map(|(_, label)| label) })
}

/// The demo's example, its labels and a scan, as NIfTI files.
pub fn demo_files() -> [Vec<u8>; 3] {
    let ((example, labels), (scan, _)) = (synthetic_subject(1, [120, 92, 38]), synthetic_subject(2, [128, 98, 34]));
    let [mut first, mut second, mut third] = [const { Vec::new() }; 3];
    let written = [
        Format::Nifti.write_values(&Planes::of(&example), &mut first),
        Format::Nifti.write_labels(&example, &Segments::of(&labels), &LabelTable::default(), &mut second),
        Format::Nifti.write_values(&Planes::of(&scan), &mut third),
    ];
    assert!(written.iter().all(Result::is_ok), "memory takes any bytes");
    [first, second, third]
}
