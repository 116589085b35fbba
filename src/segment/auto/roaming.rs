//! Decides whether a structure is where the alignment puts it, or is a lesion that may be anywhere.
//!
//! Each choice gets a score, in log-odds. The weights are fitted to synthetic lesions and real organs.

use super::drawing::{Draughtsman, Drawing};
use super::search::{MIRRORINGS, Search};
use crate::align::{Lump, Pattern};
use crate::network::DeviceError;

/// The lumps that are drawn.
const DRAWN: usize = 5;
/// No lump beats a drawing that scores this much where it is expected, so none is sought.
const SETTLED: f32 = 1.0;
/// A lump that scores this much is kept beside the best, unless the example has much the same there.
const SURE: f32 = 2.0;
/// A lump that scores less is not kept, even if there is no other.
const UNLIKELY: f32 = -3.5;
/// A lump whose intensities share less than this with the example's is something else.
const LEAST_TONE: f32 = 0.1;
/// A structure this clear is taken to be absent if no lump is found and its drawing in place scores less than this.
const LESION_LIKE: f32 = 0.55;
const ABSENT: f32 = -1.5;

impl Search {
    pub async fn roam(&mut self, draughtsman: &Draughtsman<'_>) -> Result<(), DeviceError> {
        let Some(pattern) = &draughtsman.lump else { return Ok(()) };
        let in_place = self.drawings.first().map_or(f32::MIN, |drawing| {
            let (look, evidence) = (drawing.look.unwrap_or_default(), drawing.evidence);
            // A round organ, such as an eye, is a clear lump too, but it comes with its surroundings.
            let anchored = 20.0 * (evidence.context - 0.65).max(0.0) * look.tone;
            anchored + 4.8 * evidence.context + 4.4 * evidence.sureness + 0.5 * look.tone + 5.0 * look.edge
                - 5.7 * pattern.clarity
                - 4.0
        });
        if in_place > SETTLED {
            return Ok(());
        }
        let mut found: Vec<(f32, bool, Drawing)> = Vec::new();
        // Twice the radius, which is as far as the search goes.
        let most = 8.0 * draughtsman.sought.mask.mass();
        // A clear lump that the example has at the same place is normal anatomy.
        let is_new = |lump: &Lump| lump.usual < f32::max(0.45, 0.8 * lump.clarity);
        for lump in draughtsman.sought.lumps(pattern, DRAWN).into_iter().filter(is_new) {
            let drawing = draughtsman.draw(&lump.warp, MIRRORINGS[0]).await?;
            let drawing = drawing.filter(has_its_tone).filter(|drawing| drawing.probability.mass() < most);
            found.extend(
                drawing.map(|drawing| (score(&lump, pattern, &drawing), lump.usual < 0.5 * lump.clarity, drawing)),
            );
        }
        // The less the example's structure is like a lesion, the more it takes to leave its place.
        let least = in_place.max(4.0 - 10.0 * pattern.clarity).max(UNLIKELY);
        found.retain(|(score, ..)| *score > least);
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some(&(best, ..)) = found.first() else {
            let stands = |drawing: &Drawing| has_its_tone(drawing) && in_place - 2.0 * drawing.evidence.size > ABSENT;
            if pattern.clarity > LESION_LIKE && !self.drawings.first().is_some_and(stands) {
                self.drawings.clear();
            }
            return Ok(());
        };
        let (kept, rest): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|&(score, new, _)| score == best || (new && score > SURE));
        self.passed_over = rest.iter().map(|(.., drawing)| drawing.coarse()).collect();
        (self.drawings, self.scattered) = (kept.into_iter().map(|(.., drawing)| drawing).collect(), Some(best));
        Ok(())
    }
}

fn has_its_tone(drawing: &Drawing) -> bool {
    drawing.look.is_some_and(|look| look.tone > LEAST_TONE)
}

fn score(lump: &Lump, pattern: &Pattern, drawing: &Drawing) -> f32 {
    let (look, evidence) = (drawing.look.unwrap_or_default(), drawing.evidence);
    let drawn =
        0.9 * evidence.sureness + 8.4 * evidence.context + 3.2 * look.tone + 2.8 * look.edge - 7.9 * look.texture;
    // A lump that is much clearer than the example's structure is no more likely to be it.
    let clarity = lump.clarity.min(1.3 * pattern.clarity);
    18.4 * clarity - 3.8 * pattern.clarity - 5.2 * lump.usual - 20.0 * (lump.usual - 0.4).max(0.0) + drawn - 10.8
}
