//! Draws all the prompts of an annotation, each with the others in view.

use super::{Marked, Piece};
use crate::annotation::{Annotation, Prompt};
use crate::network::{CROP, DeviceError};
use crate::segment::doubt::suspicion;
use crate::segment::formulas::expected_dice;
use crate::segment::{Appraisal, Confidence, Layer, Prediction, Progress, Stage};
use crate::volume::Image;

impl Marked<'_> {
    /// Draws every prompt. Small structures go first, so that one which lies in another's box is not taken for it.
    pub async fn complete(&self, annotation: &Annotation, progress: Progress<'_>) -> Result<Prediction, DeviceError> {
        let prompts: Vec<Prompt> = annotation.prompts.iter().map(|prompt| with_rivals(prompt, annotation)).collect();
        let mut pieces: Vec<Piece> = Vec::new();
        for prompt in &prompts {
            pieces.extend(prompt.boxes.iter().map(|within| Piece { prompt, within: Some(within) }));
            pieces.extend(prompt.boxes.is_empty().then_some(Piece { prompt, within: None }));
        }
        pieces.sort_by_cached_key(|&piece| self.known_bounds(piece).size().element_product() as u64);

        let mut drawings: Vec<Option<Image>> = vec![None; pieces.len()];
        for (step, number) in (0..pieces.len()).chain(0..pieces.len()).enumerate() {
            progress(Stage::Completing, step as f32 / (2 * pieces.len()) as f32);
            let (piece, label) = (pieces[number], pieces[number].prompt.label);
            let drawn = pieces
                .iter()
                .zip(&drawings)
                .filter(|(other, _)| other.prompt.label != label)
                .flat_map(|(_, mask)| mask);
            let others: Vec<&Image> = annotation.structures.iter().map(|whole| &whole.mask).chain(drawn).collect();
            let wall =
                || pieces.iter().zip(&drawings).find_map(|(&inner, mask)| self.wall(piece, inner, mask.as_ref()?));
            drawings[number] = Some(match &drawings[number].clone().or_else(wall) {
                None => self.find(piece, &others).await?,
                Some(first) => self.redraw(piece, first, &others).await?,
            });
        }

        let mut prediction = Prediction { obeyed: annotation.prompts.clone(), ..Prediction::default() };
        let mut confidences = Vec::new();
        for prompt in &prompts {
            let own = pieces.iter().zip(&drawings).filter(|(piece, _)| piece.prompt.label == prompt.label);
            let own: Vec<&Image> = own.flat_map(|(_, mask)| mask).collect();
            let sureness = own.iter().map(|mask| expected_dice(&mask.values)).sum::<f32>() / own.len() as f32;
            let confidence = sureness.powf(1.5);
            prediction.layers.extend(own.iter().filter_map(|mask| Layer::trimmed(prompt.label, mask)));
            prediction.doubts.extend(own.iter().filter_map(|mask| suspicion(self.scan, &[mask], &[], confidence)));
            confidences.push(Confidence::new(prompt.label, confidence));
        }
        Ok(Prediction { appraisal: Appraisal { confidences, unlike_examples: false }, ..prediction })
    }

    /// If one box lies closely around another, its structure is a wall around the other's, which gives a first drawing.
    fn wall(&self, outer: Piece, inner: Piece, cavity: &Image) -> Option<Image> {
        let [around, within] = [outer.within?, inner.within?].map(|one| one.bounds_in(&self.scan.grid));
        let room = around.padded(0.1 * around.size() + 0.5);
        let nested = room.contains(within.min) && room.contains(within.max) && outer.prompt.label != inner.prompt.label;
        (nested && (within.size() / around.size()).element_product() > 0.25).then(|| {
            let grid = self.scan.grid.spanning(around.padded(0.11 * around.size() + 0.5), CROP);
            let whole =
                cavity.resampled_or_zero(&self.scan.grid.spanning(within.padded(0.11 * within.size() + 0.5), CROP));
            Image::new(
                grid,
                whole.values.zip(&cavity.resampled_or_zero(&grid).values, |whole, cavity| whole * (1.0 - cavity)),
            )
        })
    }
}

/// A prompt with the strokes of every other structure as its outside.
fn with_rivals(prompt: &Prompt, annotation: &Annotation) -> Prompt {
    let rivals = annotation.prompts.iter().filter(|other| other.label != prompt.label).flat_map(|other| &other.inside);
    Prompt { outside: prompt.outside.iter().chain(rivals).copied().collect(), ..prompt.clone() }
}
