//! The first drawing of a structure whose extent is not known yet.

use glam::Vec3A;

use super::{Drawn, Marked, Piece};
use crate::annotation::Prompt;
use crate::network::{DeviceError, Refiner};
use crate::segment::formulas::expected_dice;
use crate::segment::together::together;
use crate::volume::{Bounds, Image, indices, point};

/// A click is read as a point in a small box, and as balls in larger ones, which reach past a vessel that the click
/// may have hit. Each is the box's side and the ball's radius, as shares of the scan's side.
const READINGS: [(f32, f32); 3] = [(0.2, 0.0), (0.3, 0.02), (0.5, 0.04)];
/// The merit that a reading gains by being e times as large, and by each unit of the refiner's verdict.
const SIZE_MERIT: f32 = 0.01;
const VERDICT_MERIT: f32 = 0.05;
/// How often a click's box is fitted to what was drawn in it.
const REFITS: usize = 2;

impl Marked<'_> {
    /// A first drawing, in a box that is guessed from the marks.
    pub(super) async fn find(&self, piece: Piece<'_>, others: &[&Image]) -> Result<Image, DeviceError> {
        let (known, spacing) = (self.known_bounds(piece), self.scan.grid.spacing().as_vec3a());
        if piece.within.is_some() {
            return Ok(self.draw(piece, known.padded(0.11 * known.size() + 0.5), None, others, 0).await?.probability);
        }
        if piece.prompt.slices.is_empty() {
            return self.grow(piece.prompt, known, others).await;
        }
        let mut guess = known;
        for axis in 0..3 {
            let normal = |(mask, across): &&(Image, usize)| {
                mask.grid.map_to(&self.scan.grid).matrix3.col(*across)[axis].abs() > 1e-3
            };
            let count = piece.prompt.slices.iter().filter(normal).count();
            let width =
                ((known.size() * spacing).element_product() / (known.size() * spacing)[axis]).sqrt() / spacing[axis];
            // The structure goes on beyond the outer slices, by about half of a gap.
            let beyond = match count {
                _ if count < piece.prompt.slices.len() => 0.0,
                1 => 0.55 * width,
                _ => f32::max(known.size()[axis] / (count - 1) as f32 / 2.0, (0.5 * width - known.size()[axis]) / 2.0),
            };
            guess = guess.padded(Vec3A::AXES[axis] * beyond);
        }
        Ok(self.draw(piece, guess.with_surroundings(), None, others, 0).await?.probability)
    }

    /// A click says nothing of size, so it is looked at from near and from far.
    async fn grow(&self, prompt: &Prompt, known: Bounds, others: &[&Image]) -> Result<Image, DeviceError> {
        let spacing = self.scan.grid.spacing().as_vec3a();
        let body = self.scan.grid.extent().element_product().cbrt() as f32;
        let read = async |(side, ball): (f32, f32)| {
            let steps = indices([3; 3])
                .map(|index| (point(index) - 1.0).normalize_or_zero().as_dvec3() * f64::from(ball * body));
            let inside = prompt.inside.iter().flat_map(|&at| steps.clone().map(move |step| at + step)).collect();
            let wide = Prompt { inside, ..prompt.clone() };
            let piece = Piece { prompt: &wide, within: None };
            let mut drawn = self.draw(piece, known.padded(side * body / 2.0 / spacing), None, others, 0).await?;
            for turn in 1..=REFITS {
                let Some(bounds) = self.room_for(&drawn.probability, known) else { break };
                drawn = self.draw(piece, bounds, None, others, turn).await?;
            }
            let Drawn { probability, verdict } = drawn;
            let merit = expected_dice(&probability.values)
                + VERDICT_MERIT * verdict.min(Refiner::USUAL_VERDICT)
                + SIZE_MERIT * (probability.mass() as f32 + 1.0).ln();
            Ok((merit, probability))
        };
        let readings = together(READINGS, read).await?;
        Ok(readings.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are readings").1)
    }
}
