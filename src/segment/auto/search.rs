//! The search for one piece of one example's structure.

use super::drawing::{Draughtsman, Drawing};
use crate::align::Warp;
use crate::network::DeviceError;
use crate::segment::Step;
use crate::segment::together::together;
use crate::volume::Image;

/// The places that are tried besides those from the whole alignment, and the drawings that are then redrawn.
const OTHER_PLACES: usize = 2;
const REDRAWN: usize = 3;
/// Each drawing of a piece is mirrored another way, so that their errors differ.
pub const MIRRORINGS: [[bool; 3]; 5] =
    [[false; 3], [true, false, false], [false, true, false], [false, false, true], [true; 3]];

/// A piece's drawings in the scan, best first.
#[derive(Default)]
pub struct Search {
    pub label: u16,
    pub drawings: Vec<Drawing>,
    /// Earlier drawings, which still show where doubt is due.
    pub passed_over: Vec<Image>,
    /// If the drawings are lesions from anywhere in the scan, and not attempts at one structure, the best one's score.
    pub scattered: Option<f32>,
}

impl Search {
    /// Draws the piece where the whole alignment puts it, and at the places nearby that resemble it.
    pub async fn locate(&mut self, draughtsman: &Draughtsman<'_>) -> Result<(), DeviceError> {
        let sought = &draughtsman.sought;
        let Some(expected) = draughtsman.draw(sought.whole, MIRRORINGS[0]).await? else { return Ok(()) };
        // If the piece lies mostly beyond the scan, whatever resembles it within is something else.
        let wanted = expected.in_view > 0.5 && draughtsman.without != Some(Step::Places);
        // The smooth field can squeeze a structure onto a neighbour, which the affine map alone does not.
        let unbent = || [Warp::affine(sought.whole.fixed, sought.whole.moving)];
        let places = wanted.then(|| sought.resembling_places(OTHER_PLACES).into_iter().chain(unbent()));
        let attempts = places.into_iter().flatten().zip(&MIRRORINGS[1..]);
        let others = together(attempts, async |(warp, &mirroring)| draughtsman.draw(&warp, mirroring).await).await?;
        self.drawings.extend([expected].into_iter().chain(others.into_iter().flatten()));
        self.rank(&[]);
        Ok(())
    }

    /// Aligns the piece to each of its best drawings and draws it again, which lets a partial find grow whole.
    pub async fn redraw(&mut self, draughtsman: &Draughtsman<'_>, rivals: &[&Image]) -> Result<(), DeviceError> {
        self.rank(rivals);
        self.passed_over = self.drawings.iter().map(Drawing::coarse).collect();
        self.drawings.truncate(REDRAWN);
        let wanted = draughtsman.without != Some(Step::Redrawing);
        let attempts = self.drawings.iter_mut().zip(MIRRORINGS.iter().rev()).filter(|_| wanted);
        together(attempts, async |(drawing, &mirroring): (&mut Drawing, _)| {
            if let Some(warp) = draughtsman.sought.laid_on(&drawing.probability)
                && let Some(redrawn) = draughtsman.draw(&warp, mirroring).await?
            {
                *drawing = redrawn;
            }
            Ok(())
        })
        .await?;
        self.rank(rivals);
        if draughtsman.without == Some(Step::Blending) {
            self.drawings.truncate(1);
        }
        Ok(())
    }

    fn rank(&mut self, rivals: &[&Image]) {
        self.drawings.iter_mut().for_each(|drawing| drawing.contest(rivals));
        self.drawings.sort_by(|a, b| b.merit().total_cmp(&a.merit()));
    }
}
