//! Smooth random fields: deformations and textures.

use glam::{Mat3A, Quat, Vec3A};

use crate::random::Random;
use crate::volume::{Blend, Field, Shape, point};

/// Noise of about unit deviation that varies `cells` times along each side of `shape`.
pub fn smooth<T: Blend>(cells: usize, shape: Shape, mut draw: impl FnMut() -> T) -> Field<T> {
    Field::from_fn([cells; 3], |_| draw() * 1.9).resized([2 * cells; 3]).blurred(1).resized(shape)
}

/// A turn about a random axis, by about `radians`.
pub fn rotation(random: &mut Random, radians: f32) -> Mat3A {
    Mat3A::from_quat(Quat::from_scaled_axis((random.normal_vector() * radians).into()))
}

pub fn mirroring(random: &mut Random) -> Mat3A {
    Mat3A::from_diagonal(random.normal_vector().signum().into())
}

/// Any turn about the slice axis, any mirroring, and a tilt of about `radians`.
pub fn orientation(random: &mut Random, radians: f32) -> Mat3A {
    let mirror = mirroring(random);
    Mat3A::from_rotation_z(random.uniform(0.0, std::f32::consts::TAU)) * rotation(random, radians) * mirror
}

/// A smooth displacement of the cube from -2 to 2.
#[derive(Clone)]
pub struct Bend(Field<Vec3A>);

impl Bend {
    const SIDE: usize = 20;

    /// `broad` and `fine` are the sizes of waves about as long as the cube's half and its quarter.
    pub fn random(random: &mut Random, broad: f32, fine: f32) -> Self {
        let [broad, fine] = [(5, broad), (10, fine)]
            .map(|(cells, size)| smooth(cells, [Self::SIDE; 3], || random.normal_vector() * size));
        Self(broad.zip(&fine, |a, b| a + b))
    }

    /// Pushes the surroundings of a point, as when one patient has a lobe that another lacks.
    pub fn push(&mut self, centre: Vec3A, radius: f32, by: Vec3A) {
        self.0 = Field::from_fn(self.0.shape, |index| {
            let at = (point(index) + 0.5) * (4.0 / Self::SIDE as f32) - 2.0;
            self.0[index] + by * (-at.distance_squared(centre) / (2.0 * radius * radius)).exp()
        });
    }

    pub fn apply(&self, at: Vec3A) -> Vec3A {
        at + self.0.sample((at + 2.0) * (Self::SIDE as f32 / 4.0) - 0.5)
    }
}

/// A smooth function of the cube from -1 to 1 at the voxels of `shape`, whose sides are multiples of 4.
pub fn tabulate(shape: Shape, function: impl Fn(Vec3A) -> Vec3A) -> Field<Vec3A> {
    // One node beyond each end, so that the outer voxels are interpolated like the rest.
    let nodes = shape.map(|side| side / 4 + 2);
    let table = Field::from_fn(nodes, |index| function((point(index) - 0.5) * 8.0 / point(shape) - 1.0));
    table.resized(nodes.map(|side| side * 4)).cropped([4; 3], shape)
}

/// Textures to paint tissue with.
pub struct Textures {
    /// Mottling, of about unit deviation.
    pub mottles: Vec<Field<f32>>,
    /// Vessels and spots: one where they are, zero elsewhere.
    pub inclusions: Vec<Field<f32>>,
}

impl Textures {
    const SIDE: usize = 64;

    pub fn new(random: &mut Random) -> Self {
        let mut noise = |cells| smooth(cells, [Self::SIDE; 3], || random.normal());
        let mottles = [4, 8, 14, 24].map(&mut noise).into();
        let ramp = |excess: f32| excess.clamp(0.0, 1.0);
        // Two smooth fields are both near zero along curves.
        let vessels = [(5, 0.25), (7, 0.3), (10, 0.35)].map(|(cells, width)| {
            let calibre = noise(4).map(|value| width * (0.8 + 0.4 * value).max(0.01));
            noise(cells)
                .zip(&noise(cells), f32::hypot)
                .zip(&calibre, |distance, calibre| ramp(2.0 - 2.0 * distance / calibre))
        });
        let spots = [(8, 1.9), (14, 1.7), (20, 2.1)]
            .map(|(cells, level)| noise(cells).map(|value| ramp(3.0 * (value - level))));
        Self { mottles, inclusions: vessels.into_iter().chain(spots).collect() }
    }

    /// A texture's value anywhere, by mirroring it without end.
    #[inline(always)]
    pub fn at(texture: &Field<f32>, index: Shape, offset: Shape) -> f32 {
        let fold = |i: usize| (i % (2 * Self::SIDE)).min(2 * Self::SIDE - 1 - i % (2 * Self::SIDE));
        texture[[fold(index[0] + offset[0]), fold(index[1] + offset[1]), fold(index[2] + offset[2])]]
    }
}
