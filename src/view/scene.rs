//! The structures in 3D. They are drawn here, without a GPU, so that the view works in every browser.

use std::collections::BTreeMap;
use std::hash::Hash;

use glam::{Affine3A, Mat3A, Vec2, Vec3A};
use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3;

use super::{Pixel, ramp};
use crate::edit::{Mask, Origin};
use crate::volume::{Bounds, LabelTable, Surface};

/// Finer surfaces would have triangles smaller than a pixel.
const MOST_VOXELS: usize = 500_000;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Camera {
    pub size: [usize; 2],
    /// In radians. With both at 0 the patient is upright and faces the viewer.
    pub turn: f32,
    pub tilt: f32,
    pub zoom: f32,
    pub by_uncertainty: bool,
}

pub struct Shot {
    pub pixels: Vec<Pixel>,
    /// Takes RAS millimetres to pixels, and a depth that grows toward the viewer.
    pub projection: Affine3A,
    pub size: [usize; 2],
    depths: Vec<f32>,
}

/// The surfaces of the last mask that was drawn, each with a hash of its label's voxels.
#[derive(Default)]
pub struct Scene(BTreeMap<u16, (u64, Surface)>);

impl Scene {
    fn update(&mut self, mask: &Mask) {
        let mut old = std::mem::take(&mut self.0);
        let most = MOST_VOXELS / mask.labels().count().div_ceil(8).max(1);
        for (label, profiles) in mask.profiles() {
            let mut hasher = Xxh3::new();
            (profiles, mask.grid().to_world.to_cols_array().map(f64::to_bits)).hash(&mut hasher);
            let kept = old.remove(&label).filter(|(hash, _)| *hash == hasher.digest());
            self.0.insert(
                label,
                kept.unwrap_or_else(|| {
                    (hasher.digest(), Surface::new(&mask.segment(label, Origin::Computed), label, most))
                }),
            );
        }
    }

    pub fn shoot(&mut self, mask: &Mask, table: &LabelTable, camera: Camera) -> Shot {
        self.update(mask);
        let bounds = Bounds::of(self.0.values().flat_map(|(_, surface)| surface.points.iter().copied()));
        let points = self.0.values().flat_map(|(_, surface)| &surface.points);
        let radius = points.map(|at| at.distance(bounds.centre())).fold(1e-3, f32::max);
        let size = camera.size.map(|side| side.clamp(1, 2048));
        let facing = Mat3A::from_cols(Vec3A::NEG_X, Vec3A::Z, Vec3A::NEG_Y);
        let turn = Mat3A::from_rotation_x(-camera.tilt) * Mat3A::from_rotation_y(camera.turn) * facing;
        let scale = 0.47 * camera.zoom * size[0].min(size[1]) as f32 / radius;
        let middle = Vec3A::new(size[0] as f32, size[1] as f32, 0.0) / 2.0;
        let centre = if bounds.is_empty() { Vec3A::ZERO } else { bounds.centre() };
        let projection = Affine3A { matrix3: turn * scale, translation: middle - turn * centre * scale };
        let count = size[0] * size[1];
        let mut shot = Shot { pixels: vec![[0, 0, 0, 255]; count], depths: vec![f32::MIN; count], size, projection };

        let (to_voxels, reach) =
            (mask.grid().to_world.inverse().as_affine3a(), 1.2 * mask.grid().voxel_volume().cbrt() as f32);
        let doubt = |at: Vec3A| mask.cell(mask.grid().nearest_voxel(to_voxels.transform_point3a(at))).doubt();
        for (info, (_, surface)) in
            self.0.iter().filter_map(|(label, own)| Some((table.labels.get(label).filter(|info| !info.hidden)?, own)))
        {
            let corner = |(&at, &normal): (&Vec3A, &Vec3A)| {
                // Every border is a toss-up. What differs is how far the doubt reaches to either side.
                let spread = || (doubt(at - normal * reach) + doubt(at + normal * reach)) / 2.0;
                let colour = if camera.by_uncertainty { ramp(0.12 + spread()) } else { info.colour };
                let light = (turn * normal).dot(Vec3A::new(-0.25, -0.35, 0.9)).max(0.0);
                (
                    projection.transform_point3a(at),
                    Vec3A::from(colour.map(f32::from)) * (0.3 + 0.7 * light) + 30.0 * light.powi(24),
                )
            };
            let corners: Vec<_> = surface.points.iter().zip(&surface.normals).map(corner).collect();
            surface.triangles.iter().for_each(|triangle| shot.draw(triangle.map(|number| corners[number as usize])));
        }
        shot
    }
}

impl Shot {
    /// A triangle from each corner's place and colour.
    fn draw(&mut self, [(a, tint_a), (b, tint_b), (c, tint_c)]: [(Vec3A, Vec3A); 3]) {
        let area = |from: Vec3A, to: Vec3A, at: Vec2| (from.truncate() - at).perp_dot(to.truncate() - at);
        let whole = area(a, b, c.truncate());
        // The screen's second axis points down, so a triangle that faces the viewer has a negative area.
        if whole >= 0.0 {
            return;
        }
        let (low, high) = (a.min(b).min(c).ceil(), a.max(b).max(c).floor() + 1.0);
        for y in low.y as usize..(high.y as usize).min(self.size[1]) {
            for x in low.x as usize..(high.x as usize).min(self.size[0]) {
                let (at, pixel) = (Vec2::new(x as f32, y as f32), x + self.size[0] * y);
                let shares = Vec3A::new(area(b, c, at), area(c, a, at), area(a, b, at)) / whole;
                let depth = shares.dot(Vec3A::new(a.z, b.z, c.z));
                if shares.min_element() >= -1e-4 && depth > self.depths[pixel] {
                    let tint = tint_a * shares.x + tint_b * shares.y + tint_c * shares.z;
                    (self.depths[pixel], self.pixels[pixel]) =
                        (depth, tint.extend(255.0).to_array().map(|channel| channel as u8));
                }
            }
        }
    }

    /// The point of a surface that a pixel shows, in RAS millimetres.
    pub fn point_at(&self, [x, y]: [usize; 2]) -> Option<Vec3A> {
        let depth = *self.depths.get(x + self.size[0] * y).filter(|&&depth| depth > f32::MIN && x < self.size[0])?;
        Some(self.projection.inverse().transform_point3a(Vec3A::new(x as f32, y as f32, depth)))
    }
}
