//! How a region of a body lies in the refiner's box.

use glam::{Mat3A, Vec3A};

use super::body::{Body, Origin};
use super::noise::{Bend, mirroring, orientation, rotation, tabulate};
use crate::network::CROP;
use crate::random::Random;
use crate::volume::{Bounds, Field, indices, point};

/// Coordinates in which one region spans about -1 to 1.
#[derive(Clone)]
pub struct Pose<'a> {
    pub body: &'a Body,
    pub region: usize,
    frame: Mat3A,
    /// The region's box along the axes of the frame, in the body's voxels.
    own: Bounds,
    bend: Bend,
}

impl<'a> Pose<'a> {
    pub fn random(body: &'a Body, region: usize, random: &mut Random) -> Self {
        let frame = match random.uniform(0.0, 1.0) {
            // Most patients lie straight.
            draw if draw < 0.55 && body.origin != Origin::Synthetic => rotation(random, 0.12) * mirroring(random),
            draw => orientation(random, if draw < 0.75 { 0.12 } else { 2.0 }),
        };
        Self::new(body, region, frame, Bend::random(random, 0.09, 0.03))
    }

    /// Another region, or one of another body, laid on this one box to box.
    pub fn matched(&self, body: &'a Body, region: usize) -> Self {
        Self::new(body, region, self.frame, self.bend.clone())
    }

    fn new(body: &'a Body, region: usize, frame: Mat3A, bend: Bend) -> Self {
        let own = Bounds::of(body.regions[region].points.iter().map(|&at| frame.transpose() * at)).padded(Vec3A::ONE);
        Self { body, region, frame, own, bend }
    }

    /// The body's voxels in one unit along each axis.
    pub fn unit(&self) -> Vec3A {
        self.own.with_surroundings().size() / 3.0
    }

    /// Where a point lies in the body.
    pub fn place(&self, at: Vec3A) -> Vec3A {
        self.frame * (self.own.centre() + self.bend.apply(at) * self.unit())
    }

    /// One for a region that fills its box as a ball does, and less for a thin one.
    pub fn solidity(&self) -> f32 {
        (self.body.regions[self.region].voxels as f32 / self.own.size().element_product() / 0.35).min(1.0)
    }

    /// What an imperfect alignment makes of each point. `severity` is about one for a poor one.
    pub fn misalignment(&self, severity: f32, random: &mut Random) -> impl Fn(Vec3A) -> Vec3A + use<> {
        // A thin structure that is as far off as a solid one would not overlap itself at all.
        let solidity = self.solidity().max(0.3).sqrt();
        let severity = severity * solidity;
        let mut error = Bend::random(random, 0.11 * severity, 0.06 * severity + 0.015);
        for _ in 0..random.below(5) {
            let at = *random.pick(&self.body.regions[self.region].points);
            let at = (self.frame.transpose() * at - self.own.centre()) / self.unit();
            let push = at.normalize_or_zero() * random.uniform(-0.7, 0.8) + 0.15 * random.normal_vector();
            error.push(at * 1.3, random.uniform(0.3, 0.6), push * severity.sqrt() * solidity);
        }
        // Disease can halve or double an organ.
        let size = if random.chance(0.12) { 0.33 * solidity } else { 0.13 * severity } * random.normal();
        let stretch = Mat3A::from_diagonal((0.09 * severity * random.normal_vector() + size).exp().into());
        let (turn, shift) = (rotation(random, 0.1 * severity), random.normal_vector() * 0.13 * severity);
        move |at| error.apply(turn * stretch * at + shift)
    }

    /// The box around the points that `warp` takes into the region, if there are any.
    pub fn extent(&self, warp: impl Fn(Vec3A) -> Vec3A) -> Option<Bounds> {
        let probes = indices([28; 3]).map(|index| (point(index) + 0.5) / 7.0 - 2.0);
        let inside = |&at: &Vec3A| {
            let at = self.place(warp(at));
            self.body.map.contains(at) && usize::from(self.body.map.nearest(at)) == self.region
        };
        Some(Bounds::of(probes.filter(inside)).padded([1.0 / 14.0; 3])).filter(|bounds| !bounds.is_empty())
    }

    /// A box with the margins that it is given when segmenting.
    pub fn with_surroundings(&self, bounds: Bounds) -> Bounds {
        let wide = Bounds::of([bounds.min, bounds.max].map(|at| at * self.unit())).with_surroundings();
        Bounds::of([wide.min, wide.max].map(|at| at / self.unit()))
    }

    /// Where each voxel of a box lies in the body, after `warp`.
    pub fn places(&self, crop: Bounds, warp: impl Fn(Vec3A) -> Vec3A) -> Field<Vec3A> {
        tabulate(CROP, |at| self.place(warp(crop.centre() + at * crop.size() / 2.0)))
    }
}
