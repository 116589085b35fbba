//! Strokes that the refiner follows, and where to make the next one.

use std::rc::Rc;

use super::sheet::Pen;
use super::{Document, Gesture, Result, refuse_if};
use crate::annotation::{Correction, Stroke};
use crate::edit::{Cell, Origin, Region, doubtful_place};
use crate::segment::formulas::predictive_entropy;
use crate::volume::{Image, Shape};

/// The steps of probability whose uncertainty is looked up.
const LEVELS: f32 = 1024.0;

impl Document {
    /// Starts a stroke, or with `lasso` an outline, that says "this is `label`". Returns what the refiner
    /// should make of it, if the mask does not agree already. Nothing changes until [`Self::finish_stroke`].
    pub fn start_stroke(&mut self, id: u32, label: u16, gesture: &Gesture, lasso: bool) -> Result<Option<Correction>> {
        let (protected, sheet) = (self.contents.protected(label)?, self.sheet(id)?);
        let ((path, across), mask) = (gesture.on(sheet)?, &sheet.mask);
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
        let strokes: Vec<&Stroke> = sheet.work.strokes.iter().map(Rc::as_ref).chain([&stroke]).collect();
        let correction = Correction::new(&grid, |index| mask.cell(index).label, &strokes, |label| mask.bounds(label));
        self.stroke = Some((id, stroke, correction.as_ref().map_or(label, |correction| correction.all.label)));
        Ok(correction)
    }

    /// Applies the stroke, and what the refiner has `redrawn` for it.
    pub fn finish_stroke(&mut self, redrawn: Option<&Image>) -> Result {
        let (id, stroke, corrected) = self.stroke.take().ok_or("The mask changed meanwhile. Draw again.")?;
        self.step(|_, contents, _| {
            contents.list_label(stroke.label);
            let (protected, sheet) = (contents.protected(stroke.label)?, contents.sheet_mut(id)?);
            let before = sheet.mask.clone();
            let put = |pen: &mut Pen, index, new: Cell| {
                pen.put(index, |old| (old.origin <= new.origin && !protected[usize::from(old.label)]).then_some(new));
            };
            let entropy = |level: usize| predictive_entropy(&[level as f32 / LEVELS, 1.0 - level as f32 / LEVELS]);
            let uncertainties = Vec::from_iter((0..=LEVELS as usize).map(|level| (255.0 * entropy(level)) as u8));
            if corrected != 0 {
                sheet.work.computed.insert(corrected);
            }
            sheet.write(|pen| {
                if let Some(redrawn) = redrawn {
                    let label_at = |index| before.cell(index).label;
                    Correction::changes(corrected, redrawn, before.grid(), label_at, |index, label, share| {
                        let uncertainty = uncertainties[(share.min(1.0) * LEVELS + 0.5) as usize];
                        put(pen, index, Cell { label, uncertainty, origin: Origin::Implied });
                    });
                }
                let drawn = Cell { label: stroke.label, uncertainty: 0, origin: Origin::Drawn };
                stroke.voxels.iter().for_each(|&index| put(pen, index, drawn));
            });
            sheet.work.strokes.push(Rc::new(stroke));
            Ok(())
        })
    }

    /// The shown voxel where a correction would gain most, among those not shown yet. After the last it starts again.
    pub fn next_doubtful_place(&mut self, id: u32) -> Result<Option<Shape>> {
        let sheet = self.sheet(id)?.clone();
        let place = doubtful_place(&sheet.mask, &self.visited);
        match place {
            Some(place) => self.visited.push(place),
            None => self.visited.clear(),
        }
        Ok(place.map(|place| sheet.scan.display.shown_index(place)))
    }
}
