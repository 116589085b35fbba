//! Bodies of random organs, pressed against each other in a bed of real tissue.

use glam::{Mat3A, Vec3A};

use super::body::{Body, Origin};
use super::noise::{rotation, smooth};
use crate::random::Random;
use crate::volume::{Bounds, Field, Shape, indices, point};

const SHAPE: Shape = [96; 3];

struct Ellipsoid {
    centre: Vec3A,
    /// Takes an offset from the centre into the unit ball.
    to_ball: Mat3A,
    reach: f32,
}

impl Ellipsoid {
    fn new(random: &mut Random, centre: Vec3A, radii: Vec3A) -> Self {
        Self {
            centre,
            to_ball: Mat3A::from_diagonal(radii.recip().into()) * rotation(random, 2.0),
            reach: radii.max_element(),
        }
    }

    fn lumpy(random: &mut Random, centre: Vec3A, radius: f32) -> Self {
        let radii = (random.normal_vector() * 0.28).exp() * radius;
        Self::new(random, centre, radii)
    }

    /// Zero at the centre and one on the surface.
    #[inline(always)]
    fn level(&self, at: Vec3A) -> f32 {
        (self.to_ball * (at - self.centre)).length()
    }
}

enum Division {
    Whole,
    /// A wall of this thickness around a cavity, open beyond this height along the organ's axis.
    Hollow {
        wall: f32,
        opening: f32,
    },
    /// Two parts of the same tissue, on either side of a plane across the axis.
    Halved,
}

struct Organ {
    lobes: Vec<Ellipsoid>,
    /// A hollow in one side, like a kidney's.
    notch: Option<Ellipsoid>,
    radius: f32,
    axis: Vec3A,
    division: Division,
    /// The depth at which the outer layer gives way to the core, and the contrast between them.
    cortex: (f32, f32),
}

impl Organ {
    fn random(random: &mut Random, centre: Vec3A, mut radius: f32) -> Self {
        let direction = |random: &mut Random| random.normal_vector().normalize_or(Vec3A::X);
        let mut lobes = vec![Ellipsoid::lumpy(random, centre, radius)];
        if radius < 12.0 && random.chance(0.25) {
            radius = random.uniform(2.5, 6.0);
            let radii = Vec3A::new(radius, radius * random.uniform(1.0, 1.5), random.uniform(18.0, 50.0));
            lobes = vec![Ellipsoid::new(random, centre, radii)];
        } else {
            for _ in 0..random.below(3) {
                let (at, size) =
                    (centre + direction(random) * radius * random.uniform(0.5, 1.1), random.uniform(0.45, 0.8));
                lobes.push(Ellipsoid::lumpy(random, at, radius * size));
            }
        }
        let division = match random.uniform(0.0, 1.0) {
            draw if draw < 0.16 && radius > 8.0 => Division::Hollow {
                wall: radius * random.uniform(0.15, 0.38),
                opening: radius * random.uniform(0.3, 1.5),
            },
            draw if draw > 0.88 => Division::Halved,
            _ => Division::Whole,
        };
        let notch = (matches!(division, Division::Whole) && random.chance(0.4)).then(|| {
            let (at, size) =
                (centre + direction(random) * radius * random.uniform(0.5, 1.0), random.uniform(0.3, 0.75));
            Ellipsoid::lumpy(random, at, radius * size)
        });
        let cortex =
            (radius * random.uniform(0.1, 0.45), if random.chance(0.3) { random.uniform(-0.25, 0.25) } else { 0.0 });
        Self { lobes, notch, radius, axis: direction(random), division, cortex }
    }

    #[inline(always)]
    fn level(&self, at: Vec3A) -> f32 {
        let level = self.lobes.iter().map(|lobe| lobe.level(at)).fold(f32::MAX, f32::min);
        self.notch.as_ref().map_or(level, |notch| level.max(1.5 - 0.5 * notch.level(at)))
    }

    /// Which of the organ's two parts holds a point at this depth, if either does.
    fn part(&self, at: Vec3A, depth: f32) -> Option<u16> {
        let height = (at - self.lobes[0].centre).dot(self.axis);
        match self.division {
            Division::Whole => Some(0),
            Division::Halved => Some(u16::from(height > 0.0)),
            Division::Hollow { wall, opening } => (height < opening).then_some(u16::from(depth > wall)),
        }
    }
}

/// A new body, whose bed is cut from one of `real` if there is any.
pub fn synthetic_body(real: &[Body], random: &mut Random) -> Body {
    let organs = place_organs(random);
    let (broad, fine) = (random.uniform(1.5, 4.5), random.uniform(0.0, 1.2));
    let bend = smooth(5, SHAPE, || random.normal_vector() * broad)
        .zip(&smooth(12, SHAPE, || random.normal_vector() * fine), |a, b| a + b);

    // Each voxel goes to the organ in which it lies relatively deepest; the runner-up sets the gap.
    let mut claims = Field::filled(SHAPE, [(f32::MAX, 0_usize); 2]);
    for (number, organ) in organs.iter().enumerate() {
        let reach = organ.lobes.iter().flat_map(|lobe| [lobe.centre - lobe.reach, lobe.centre + lobe.reach]);
        let (start, shape) = Bounds::of(reach).padded(Vec3A::splat(2.0 * broad)).voxels_within(SHAPE);
        for index in indices(shape).map(|index| [0, 1, 2].map(|axis| start[axis] + index[axis])) {
            let claim = (organ.level(point(index) + bend[index]), number);
            let [first, second] = &mut claims[index];
            if claim.0 < first.0 {
                *second = std::mem::replace(first, claim);
            } else if claim.0 < second.0 {
                *second = claim;
            }
        }
    }

    let usual_gap = random.uniform(-0.3, 1.3);
    let gaps = smooth(8, SHAPE, || 0.7 * random.normal());
    let (mut map, mut detail) = (Field::filled(SHAPE, 0), Field::filled(SHAPE, 0.0));
    for (index, [(level, number), (next_level, next)]) in claims.entries().filter(|(_, claims)| claims[0].0 < 1.0) {
        let organ = &organs[number];
        let clearance = (next_level - level) / (organ.radius.recip() + organs[next].radius.recip());
        let depth = ((1.0 - level) * organ.radius).min(clearance - (usual_gap + gaps[index]).max(0.0));
        if let Some(part) =
            organ.part(point(index) + bend[index], depth * (1.0 + 0.2 * gaps[index])).filter(|_| depth > 0.0)
        {
            map[index] = 2 * number as u16 + 1 + part;
            detail[index] = organ.cortex.1 * ((depth + 2.0 * gaps[index] - organ.cortex.0).clamp(0.0, 1.0) - 0.5);
        }
    }

    let mut body = Body::new(Origin::Synthetic, bed(real, SHAPE, random), detail, map);
    for (id, organ) in (1..body.regions.len() - 1).step_by(2).zip(&organs) {
        for (part, partner) in [(id, id + 1), (id + 1, id)] {
            body.regions[part].partner = Some(partner);
            body.regions[part].seamless = matches!(organ.division, Division::Halved);
        }
    }
    body
}

fn place_organs(random: &mut Random) -> Vec<Organ> {
    let mut radii: Vec<f32> =
        (0..20 + random.below(45)).map(|_| 5.0 + 23.0 * random.uniform(0.0, 1.0).powi(3)).collect();
    radii.sort_by(|a, b| b.total_cmp(a));
    let mut organs: Vec<Organ> = Vec::new();
    for radius in radii {
        let margin = 4.0 + 0.8 * radius;
        let mut places = (0..20).map(|_| random.uniform_vector(margin, SHAPE[0] as f32 - margin));
        if let Some(centre) = places.find(|&at| organs.iter().all(|organ| organ.level(at) > 0.95)) {
            organs.push(Organ::random(random, centre, radius));
        }
    }
    organs
}

/// The tissue between painted regions.
pub fn bed(real: &[Body], shape: Shape, random: &mut Random) -> Field<f32> {
    if real.is_empty() || random.chance(0.15) {
        let patches = smooth(14, shape, || random.normal());
        return patches.zip(&smooth(30, shape, || random.normal()), |patch, grain| {
            0.45 + 0.25 * (3.0 * patch).tanh() + 0.04 * grain
        });
    }
    let tissue = &random.pick(real).tissue;
    let part = tissue.shape.map(|side| (side as f32 * random.uniform(0.6, 1.0)).ceil() as usize);
    let start = [0, 1, 2].map(|axis| random.below(tissue.shape[axis] - part[axis] + 1));
    tissue.cropped(start, part).resized(shape)
}
