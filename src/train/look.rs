//! Random contrast: how a body looks in one kind of scan, and in one patient.

use glam::Vec3A;

use super::body::{Body, Origin};
use super::noise::{Textures, smooth};
use super::shapes::FILLERS;
use crate::random::Random;
use crate::volume::{Bounds, Field, Shape, indices, mirrored, point};

const KNOTS: usize = 7;

/// A texture, its strength, and where in it the region starts.
type Layer = (usize, f32, Shape);

#[derive(Clone, Copy)]
pub struct Paint {
    pub level: f32,
    detail: f32,
    mottle: Layer,
    inclusions: Layer,
}

#[derive(Clone)]
pub struct Look<'a> {
    /// May be replaced by a body with the same regions.
    pub body: &'a Body,
    textures: &'a Textures,
    /// The intensity for each of evenly spaced intensities of the tissue.
    curve: [f32; KNOTS],
    /// The mirroring of the tissue under the regions.
    pub mirrored_tissue: [bool; 3],
    /// `None` lets the tissue show.
    pub paints: Vec<Option<Paint>>,
}

impl<'a> Look<'a> {
    pub fn random(body: &'a Body, textures: &'a Textures, random: &mut Random) -> Self {
        // A few kinds of tissue, so that neighbours often look alike.
        let palette: Vec<f32> = (0..3 + random.below(6)).map(|_| random.uniform(0.05, 0.95)).collect();
        let repaint = body.origin.is_painted() || (body.origin == Origin::Outlined && random.chance(0.45));
        let from = *random.pick(&palette);
        let to = from + (random.uniform(0.0, 1.0) - from) * random.uniform(0.2, 1.0);
        // What lies between real organs is mostly fat, which is plain.
        let curve = match random.below(if body.origin == Origin::Shaped { 7 } else { 3 + usize::from(repaint) }) {
            0 => std::array::from_fn(|knot| knot as f32 / (KNOTS - 1) as f32),
            1 => {
                // A window, as CT is shown.
                let (centre, gain) = (random.uniform(0.35, 0.65), random.uniform(1.0, 2.5));
                std::array::from_fn(|knot| 0.5 + gain * (knot as f32 / (KNOTS - 1) as f32 - centre))
            }
            2 => std::array::from_fn(
                |knot| if knot == 0 { 0.02 } else { *random.pick(&palette) + 0.08 * random.normal() },
            ),
            _ => std::array::from_fn(|knot| from + (to - from) * knot as f32 / (KNOTS - 1) as f32),
        };
        let mut look =
            Self { body, textures, curve, mirrored_tissue: [false; 3], paints: vec![None; body.regions.len()] };
        for (id, region) in body.regions.iter().enumerate().skip(1).filter(|_| repaint) {
            let level = *random.pick(&palette) + 0.05 * random.normal();
            let twin = region.partner.filter(|&partner| region.seamless && partner < id);
            look.paints[id] = twin.map_or_else(|| Some(look.paint(level, random)), |twin| look.paints[twin]);
        }
        if body.origin == Origin::Shaped {
            look.paints[1..=FILLERS].iter_mut().filter(|_| random.chance(0.35)).for_each(|filler| *filler = None);
        }
        look
    }

    /// Leaves one region alone on the tissue, like a lesion.
    pub fn bare_but(&mut self, kept: usize) {
        self.paints.iter_mut().enumerate().filter(|&(id, _)| id != kept).for_each(|(_, paint)| *paint = None);
    }

    fn paint(&self, level: f32, random: &mut Random) -> Paint {
        let mottling = if random.chance(0.15) { random.uniform(0.04, 0.14) } else { random.uniform(0.0, 0.04) };
        let contrast = if random.chance(0.55) { random.uniform(0.0, 1.0) - level } else { 0.0 };
        Paint {
            level,
            detail: if self.body.origin == Origin::Shaped && random.chance(0.65) {
                0.0
            } else {
                random.uniform(-1.0, 1.5)
            },
            mottle: (random.below(self.textures.mottles.len()), mottling, [0; 3]),
            inclusions: (random.below(self.textures.inclusions.len()), contrast, [0; 3]),
        }
    }

    /// The same kind of scan of someone else. Some regions, like a bowel, look quite different; `steady` never does.
    pub fn of_a_patient(&self, steady: Option<usize>, random: &mut Random) -> Self {
        let (mut look, variation) = (self.clone(), random.uniform(0.01, 0.05));
        look.curve.iter_mut().skip(1).for_each(|knot| *knot += 0.5 * variation * random.normal());
        for (id, region) in self.body.regions.iter().enumerate() {
            let Some(mut paint) = self.paints[id] else { continue };
            let kept = steady.is_none_or(|steady| steady == id || region.partner == Some(steady));
            if !kept && random.chance(0.1) {
                paint = self.paint(random.uniform(0.0, 1.0), random);
            }
            // Disease or a contrast agent can change any organ.
            paint.level += if random.chance(0.06) { 0.2 } else { variation } * random.normal();
            for layer in [&mut paint.mottle, &mut paint.inclusions] {
                *layer = (layer.0, layer.1 * random.scale(0.7, 1.4), [0; 3].map(|_| random.below(128)));
            }
            let twin = region.partner.filter(|&partner| region.seamless && partner < id);
            look.paints[id] = twin.map_or(Some(paint), |twin| look.paints[twin]);
        }
        look
    }

    /// At each of `places` in the body: the intensity, and the shares of two sets of regions.
    /// `sets` gives each region's membership of the two, as 0 or 1.
    pub fn render(&self, places: &Field<Vec3A>, sets: &[[f32; 2]]) -> [Field<f32>; 3] {
        let Body { tissue, detail, map, .. } = self.body;
        let (start, shape) = Bounds::of(places.data.iter().copied()).voxels_within(map.shape);
        let painted = Field::from_fn(shape, |index| {
            let index = [start[0] + index[0], start[1] + index[1], start[2] + index[2]];
            let (at, id) = (map.offset(index), usize::from(map[index]));
            let intensity = match &self.paints[id] {
                None => self.tone(tissue[mirrored(index, tissue.shape, self.mirrored_tissue)]),
                Some(Paint { level, detail: gain, mottle, inclusions }) => {
                    level
                        + gain * detail.data[at]
                        + mottle.1 * Textures::at(&self.textures.mottles[mottle.0], index, mottle.2)
                        + inclusions.1 * Textures::at(&self.textures.inclusions[inclusions.0], index, inclusions.2)
                }
            };
            Vec3A::new(intensity, sets[id][0], sets[id][1])
        });
        let seen = places.map(|at| {
            let inside = f32::from(map.contains(at));
            painted.sample(at - point(start)) * Vec3A::new(1.0, inside, inside)
        });
        [seen.map(|voxel| voxel.x), seen.map(|voxel| voxel.y), seen.map(|voxel| voxel.z)]
    }

    #[inline(always)]
    fn tone(&self, tissue: f32) -> f32 {
        let at = tissue.clamp(0.0, 0.9999) * (KNOTS - 1) as f32;
        let knot = at as i32 as usize;
        self.curve[knot] + (self.curve[knot + 1] - self.curve[knot]) * (at - knot as f32)
    }
}

/// The settings of a scanner, which two scans of one kind roughly share.
pub struct Scanner {
    noise: f32,
    shading: f32,
    /// The share of the full range that the tissues span, and the intensity where that starts.
    contrast: (f32, f32),
}

impl Scanner {
    pub fn random(random: &mut Random) -> Self {
        let span = if random.chance(0.35) { random.uniform(0.35, 1.0) } else { random.uniform(0.95, 1.15) };
        let shading = if random.chance(0.6) { random.uniform(0.0, 0.21) } else { 0.0 };
        Self {
            noise: random.scale(0.006, 0.05) * span,
            shading,
            contrast: (span, (1.0 - span).max(0.0) * random.uniform(0.0, 1.0)),
        }
    }

    /// Adds shading, a change of gamma, flicker between slices and noise, and clips to 0..1.
    pub fn acquire(&self, ideal: &Field<f32>, random: &mut Random) -> Field<f32> {
        let shading = smooth(3, ideal.shape, || self.shading * random.normal());
        let (bow, gain, noise) = (0.17 * random.normal(), random.scale(0.9, 1.1), self.noise * random.scale(0.7, 1.4));
        let flicker: Vec<f32> = (0..ideal.shape[2]).map(|_| 0.15 * self.shading * random.normal()).collect();
        let voxel = |(at, [_, _, z]): (usize, Shape)| {
            let value = (ideal.data[at] * self.contrast.0 + self.contrast.1).clamp(0.0, 1.1);
            // A parabola stands in for the power, at a fraction of its cost.
            let value = (value + bow * value * (1.0 - value)) * (gain + shading.data[at] + flicker[z]);
            (value + noise * random.normal()).abs().min(1.0)
        };
        Field { shape: ideal.shape, data: indices(ideal.shape).enumerate().map(voxel).collect() }
    }
}
