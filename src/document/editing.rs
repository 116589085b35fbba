//! Changes that the user makes, other than by a run or a correction.

use glam::Vec3A;
use serde::Deserialize;

use super::{Contents, Document, Result, Review, Sheet, Tool, refuse_if};
use crate::annotation::{LabelBox, Sparse};
use crate::edit::{Cell, Mask, Origin, Region};
use crate::volume::LabelInfo;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Edit {
    Draw {
        tool: Tool,
    },
    /// Adds a box in shown voxels, removes the one with a number, or both.
    Box {
        add: Option<LabelBox>,
        remove: Option<usize>,
    },
    Sparse {
        sparse: Sparse,
    },
    /// Adds a label after the highest.
    AddLabel,
    Label {
        info: LabelInfo,
    },
    /// From every open scan.
    DeleteLabel {
        label: u16,
    },
    /// Says whether labels on another grid belong to the sheet.
    Answer {
        belong: bool,
    },
    Review {
        review: Review,
    },
    /// Adds the sheet to the examples, as it stands, and frees its place for the next file.
    Keep,
    Close,
    CloseOverlay,
    CloseReference,
    CloseCohort,
}

impl Document {
    pub fn edit(&mut self, id: u32, edit: Edit) -> Result {
        self.step(|document, contents, _| {
            match edit {
                Edit::Draw { tool } => contents.use_tool(id, tool)?,
                Edit::Box { add, remove } => contents.change_box(id, add, remove)?,
                Edit::Sparse { sparse } => contents.sheet_mut(id)?.read_again(sparse),
                Edit::AddLabel => {
                    let next =
                        contents.table.labels.keys().next_back().map_or(Some(1), |highest| highest.checked_add(1));
                    contents.table.add(next.ok_or("No label can be higher than 65,535.")?);
                }
                Edit::Label { info } => {
                    refuse_if(
                        info.value == 0 || info.name.trim().is_empty(),
                        "A label needs a name, and a value above 0.",
                    )?;
                    contents.table.describe(info);
                }
                Edit::DeleteLabel { label } => contents.delete_label(label)?,
                Edit::Answer { belong } => contents.answer(id, belong)?,
                Edit::Review { review } => contents.sheet_mut(id)?.work.review = review,
                Edit::Keep => contents.keep(id, document.new_id())?,
                Edit::Close => contents.close(id),
                Edit::CloseOverlay => contents.sheet_mut(id)?.overlay = None,
                Edit::CloseReference => {
                    let sheet = contents.sheet_mut(id)?;
                    (sheet.reference, sheet.work.reference_name) = (None, None);
                }
                Edit::CloseCohort => {
                    contents.scan.take_if(|sheet| sheet.member.is_some());
                    contents.cohort = Default::default();
                }
            }
            Ok(())
        })
    }
}

impl Contents {
    fn change_box(&mut self, id: u32, add: Option<LabelBox>, remove: Option<usize>) -> Result {
        if let Some(LabelBox { label, .. }) = add {
            refuse_if(label == 0, "Choose a label for the box.").and(self.protected(label))?;
            self.list_label(label);
        }
        let sheet = self.sheet_mut(id)?;
        let removed =
            remove.filter(|&number| number < sheet.work.boxes.len()).map(|number| sheet.work.boxes.remove(number));
        let added = add.map(|shown| sheet.scan.display.stored_box(shown));
        sheet.work.boxes.extend(added);
        // The next run draws the label again from its boxes, if any are left.
        for label in added.iter().chain(&removed).map(|one| one.label) {
            if sheet.is_boxed(label) {
                sheet.work.settled.remove(&label);
            }
        }
        sheet.work.edited = true;
        Ok(())
    }

    fn delete_label(&mut self, label: u16) -> Result {
        refuse_if(
            self.table.labels.remove(&label).is_some_and(|info| info.locked),
            "Unlock the label before deleting it.",
        )?;
        for sheet in self.sheets_mut().filter(|sheet| sheet.labels().contains(&label)) {
            sheet.erase(label, Origin::Drawn);
            sheet.work.boxes.retain(|one| one.label != label);
            sheet.work.strokes.retain(|stroke| stroke.label != label);
            [&mut sheet.work.settled, &mut sheet.work.computed]
                .into_iter()
                .for_each(|labels| _ = labels.remove(&label));
        }
        Ok(())
    }

    fn answer(&mut self, id: u32, belong: bool) -> Result {
        let sheet = self.sheet_mut(id)?;
        if sheet.work.question.take().is_some() && !belong {
            (sheet.mask, sheet.work.mask_source) = (Mask::empty(*sheet.mask.grid()).into(), None);
            sheet.settle_whole_labels();
            self.labels.take_if(|_| self.example.as_ref().is_some_and(|example| example.id == id));
            self.list_labels();
        }
        Ok(())
    }

    /// A scan of the cohort stays there, accepted, and a copy under `spare_id` becomes the example.
    fn keep(&mut self, id: u32, spare_id: u32) -> Result {
        let is_scan = self.scan.as_ref().is_some_and(|scan| scan.id == id);
        let sheet = self.sheet_mut(id)?;
        refuse_if(sheet.labels().is_empty(), "An example needs a mask or a box.")?;
        let mut example = Sheet { member: None, reference: None, ..sheet.clone() };
        example.work.reference_name = None;
        if is_scan {
            example.work.settled.extend(&sheet.work.computed);
        }
        match sheet.member {
            Some(_) => (sheet.work.review, example.id) = (Review::Accepted, spare_id),
            None => self.close(id),
        }
        self.kept.push(example);
        Ok(())
    }

    fn close(&mut self, id: u32) {
        self.cohort = self.members().into();
        self.kept.retain(|sheet| sheet.id != id);
        self.scan.take_if(|sheet| sheet.id == id);
        if self.example.take_if(|sheet| sheet.id == id).is_some() {
            self.labels = None;
        }
    }
}

impl Sheet {
    /// Erases a label's voxels up to an origin.
    fn erase(&mut self, label: u16, highest: Origin) {
        let region = self.mask.region(label, Origin::Computed, Vec3A::ZERO);
        let erased = |old: Cell| (old.origin <= highest).then(Cell::default);
        self.write(|pen| region.iter().flat_map(Region::voxels).for_each(|index| pen.put(index, erased)));
    }

    /// Takes back what was computed from the drawn voxels, and reads those another way.
    fn read_again(&mut self, sparse: Sparse) {
        let edited = self.work.edited;
        std::mem::take(&mut self.work.computed).into_iter().for_each(|label| self.erase(label, Origin::Computed));
        (self.work.sparse, self.work.edited) = (sparse, edited);
        self.settle_whole_labels();
    }
}
