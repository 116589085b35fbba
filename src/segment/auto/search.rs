//! The search for one piece of one example's structure.

use super::drawing::{Draughtsman, Drawing};
use crate::align::Warp;
use crate::network::DeviceError;
use crate::segment::Step;
use crate::segment::together::together;
use crate::volume::Image;

/// The places that are tried besides those from the whole alignment, and the most drawings that are then redrawn.
const OTHER_PLACES: usize = 2;
const REDRAWN: usize = 3;
/// A drawing that trails the best by this much merit is given up.
const BEHIND: f32 = 0.35;
/// Each drawing of a piece is mirrored another way, so that their errors differ.
pub const MIRRORINGS: [[bool; 3]; 5] =
    [[false; 3], [true, false, false], [false, true, false], [false, false, true], [true; 3]];

/// A piece's drawings in the scan, best first.
#[derive(Default)]
pub struct Search {
    pub label: u16,
    pub drawings: Vec<Drawing>,
    /// The first drawings, good and bad, which show where doubt is due.
    pub passed_over: Vec<Image>,
    /// If the drawings are lesions from anywhere in the scan, and not attempts at one structure, the best one's score.
    pub scattered: Option<f32>,
}

impl Search {
    /// Draws the piece where the whole alignment puts it.
    pub async fn expect(&mut self, draughtsman: &Draughtsman<'_>) -> Result<(), DeviceError> {
        self.drawings.extend(draughtsman.draw(draughtsman.sought.whole, MIRRORINGS[0]).await?);
        Ok(())
    }

    /// Unless that drawing is sure, draws the piece at the places nearby that resemble it.
    pub async fn look_around(&mut self, draughtsman: &Draughtsman<'_>, rivals: &[&Image]) -> Result<(), DeviceError> {
        self.rank(rivals);
        // If the piece lies mostly beyond the scan, whatever resembles it within is something else.
        let open = |expected: &Drawing| expected.in_view > 0.5 && !expected.evidence.is_sure();
        if draughtsman.without == Some(Step::Places) || !self.drawings.first().is_some_and(open) {
            return Ok(());
        }
        let sought = &draughtsman.sought;
        // The smooth field can squeeze a structure onto a neighbour, which the affine map alone does not.
        let unbent = Warp::affine(sought.whole.fixed, sought.whole.moving);
        let attempts = sought.resembling_places(OTHER_PLACES).into_iter().chain([unbent]).zip(&MIRRORINGS[1..]);
        let others = together(attempts, async |(warp, &mirroring)| draughtsman.draw(&warp, mirroring).await).await?;
        self.drawings.extend(others.into_iter().flatten());
        self.rank(&[]);
        Ok(())
    }

    /// Aligns the piece to each of its best drawings and draws it again, which lets a partial find grow whole.
    pub async fn redraw(&mut self, draughtsman: &Draughtsman<'_>, rivals: &[&Image]) -> Result<(), DeviceError> {
        self.rank(rivals);
        self.passed_over = self.drawings.iter().map(Drawing::coarse).collect();
        self.keep_the_best();
        let wanted = if draughtsman.without == Some(Step::Redrawing) { 0 } else { REDRAWN };
        let attempts = self.drawings.iter().zip(MIRRORINGS.iter().rev()).take(wanted);
        let redraw = async |(drawing, &mirroring): (&Drawing, _)| match draughtsman.sought.laid_on(&drawing.probability)
        {
            Some(warp) => draughtsman.draw(&warp, mirroring).await,
            None => Ok(None),
        };
        let redrawn = together(attempts, redraw).await?;
        self.drawings.extend(redrawn.into_iter().flatten().map(|drawing| Drawing { redrawn: true, ..drawing }));
        self.rank(rivals);
        self.keep_the_best();
        if draughtsman.without == Some(Step::Blending) {
            self.drawings.truncate(1);
        }
        Ok(())
    }

    fn keep_the_best(&mut self) {
        let best = self.drawings.first().map_or(0.0, Drawing::merit);
        self.drawings.retain(|drawing| drawing.merit() > best - BEHIND);
    }

    fn rank(&mut self, rivals: &[&Image]) {
        self.drawings.iter_mut().for_each(|drawing| drawing.contest(rivals));
        self.drawings.sort_by(|a, b| b.merit().total_cmp(&a.merit()));
    }
}
