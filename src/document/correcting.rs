//! Strokes that the refiner follows, and where to make the next one.

use std::rc::Rc;

use super::editing::refuse_if;
use super::{Document, DocumentError, Gesture, Result};
use crate::annotation::{Correction, Stroke};
use crate::edit::{Cell, Origin, Region, doubtful_place};
use crate::segment::formulas::predictive_entropy;
use crate::volume::{Image, Shape};

impl Document {
    /// Starts a stroke, or with `lasso` an outline, that says "this is `label`". Returns what the refiner
    /// should make of it, if the mask does not agree already. Nothing changes until [`Self::finish_stroke`].
    pub fn start_stroke(&mut self, id: u32, label: u16, gesture: &Gesture, lasso: bool) -> Result<Option<Correction>> {
        let (protected, sheet) = (self.contents.clone().protected(label)?, self.sheet(id)?);
        let ((path, across), mut mask) = (gesture.on(sheet)?, sheet.mask.borrow_mut());
        let grid = *mask.grid();
        let region = if lasso {
            Region::polygon(&grid, &path, across, false)
        } else {
            Region::brush(&grid, &path, 0.0, Some(across))
        };
        let voxels: Vec<Shape> =
            region.voxels().filter(|&index| !protected[usize::from(mask.cell(index).label)]).collect();
        refuse_if(
            voxels.is_empty(),
            "That marks no voxel that can change. Draw within the image, and not on a locked or hidden label.",
        )?;
        let stroke = Stroke { label, voxels, outlines: lasso.then_some(across) };
        let strokes: Vec<&Stroke> = sheet.strokes.iter().map(Rc::as_ref).chain([&stroke]).collect();
        mask.labels();
        let correction =
            mask.written_labels().and_then(|labels| Correction::new(labels, &strokes, |label| mask.bounds(label)));
        drop(mask);
        self.stroke = Some((id, stroke, correction.as_ref().map_or(label, |correction| correction.all.label)));
        Ok(correction)
    }

    /// Applies the stroke, and what the refiner has `redrawn` for it.
    pub fn finish_stroke(&mut self, redrawn: Option<&Image>) -> Result {
        let (id, stroke, corrected) =
            self.stroke.take().ok_or(DocumentError("The mask changed meanwhile. Draw again.".into()))?;
        self.step(|contents, patches| {
            let (protected, sheet) = (contents.protected(stroke.label)?, contents.sheet_mut(id)?);
            let changes =
                redrawn.map(|redrawn| Correction::changes(corrected, redrawn, sheet.mask.borrow_mut().labels()));
            let implied = changes.into_iter().flatten().map(|(index, label, share)| {
                let uncertainty = (255.0 * predictive_entropy(&[share, 1.0 - share])) as u8;
                (index, Cell { label, uncertainty, origin: Origin::Implied })
            });
            let drawn = stroke
                .voxels
                .iter()
                .map(|&index| (index, Cell { label: stroke.label, uncertainty: 0, origin: Origin::Drawn }));
            let allowed =
                |new: Cell, old: Cell| (old.origin <= new.origin && !protected[usize::from(old.label)]).then_some(new);
            if corrected != 0 {
                sheet.computed.insert(corrected);
            }
            sheet.write(implied.chain(drawn).map(|(index, new)| (index, move |old| allowed(new, old))), patches);
            sheet.strokes.push(Rc::new(stroke));
            Ok(())
        })
    }

    /// The shown voxel where a correction would gain most, among those not shown yet. After the last it starts again.
    pub fn next_doubtful_place(&mut self, id: u32) -> Result<Option<Shape>> {
        let sheet = self.sheet(id)?.clone();
        let place = doubtful_place(&sheet.mask.borrow(), &self.visited);
        match place {
            Some(place) => self.visited.push(place),
            None => self.visited.clear(),
        }
        Ok(place.map(|place| sheet.scan.overview.display.shown_index(place)))
    }
}
