//! Files into the document.

use std::rc::Rc;

use serde::Deserialize;

use super::sheet::Scan;
use super::{Contents, Document, DocumentError, ImageOverview, Result, Sheet, about, synthetic_subject};
use crate::annotation::Coverage;
use crate::edit::{Mask, Origin};
use crate::formats::read_nifti;
use crate::segment::prepare;
use crate::volume::{LabelMap, Volume};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Role {
    Example,
    Labels,
    Scan,
    /// A mask of the scan that was made elsewhere, to be corrected.
    Mask,
}

/// Labels that came before their image, or that do not fit the open one.
#[derive(Clone)]
pub struct WaitingLabels {
    pub name: String,
    labels: Rc<LabelMap>,
    pub mismatch: Option<String>,
}

impl Document {
    pub fn open(&mut self, role: Role, name: &str, bytes: Vec<u8>) -> Result {
        let volume = read_nifti(&bytes, None).map_err(|error| about(name, error))?;
        drop(bytes);
        let id = self.revision;
        self.step(|contents, _| {
            let labels = |volume: Volume| LabelMap::from_volume(&volume).map_err(|error| about(name, error));
            match role {
                Role::Example => contents.set_example(new_sheet(id, name, volume)?),
                Role::Labels => contents.set_labels(name, labels(volume)?)?,
                Role::Scan => contents.scan = Some(new_sheet(id, name, volume)?),
                Role::Mask => contents.set_mask(name, labels(volume)?)?,
            }
            contents.list_labels();
            Ok(())
        })
    }

    pub fn open_demo(&mut self) -> Result {
        let ((example, labels), (scan, _)) = (synthetic_subject(1, [120, 92, 38]), synthetic_subject(2, [128, 98, 34]));
        // Two sheets need two numbers.
        self.revision += 1;
        let id = self.revision;
        self.step(|contents, _| {
            contents.set_example(new_sheet(id - 1, "Synthetic example", example)?);
            contents.set_labels("Synthetic labels", labels)?;
            contents.scan = Some(new_sheet(id, "Synthetic scan", scan)?);
            contents.list_labels();
            Ok(())
        })
    }
}

fn new_sheet(id: u32, name: &str, volume: Volume) -> Result<Sheet> {
    let image = prepare(&volume).map_err(|error| about(name, error))?;
    Ok(Sheet::new(Scan { overview: ImageOverview::new(id, name, &volume), volume, image }))
}

impl Sheet {
    fn with_labels(&self, name: &str, labels: LabelMap, origin: Origin) -> Result<Self> {
        let labels =
            labels.matched_to(&self.scan.volume.grid, &self.scan.overview.name).map_err(|error| about(name, error))?;
        let mut sheet = Self {
            boxes: self.boxes.clone(),
            ..Self::with_mask(Mask::new(labels, origin), self.scan.clone(), Some(name.into()))
        };
        sheet.settle_whole_labels();
        Ok(sheet)
    }

    /// Settles every label but the sparse ones, and notes how much of those is drawn.
    pub(super) fn settle_whole_labels(&mut self) {
        self.settled.clear();
        self.coverage = self.sparse_prompts().iter().map(Coverage::of).collect();
        let whole = |label: &u16| self.coverage.iter().all(|sparse| sparse.label != *label) && !self.is_boxed(*label);
        self.settled = self.labels().into_iter().filter(whole).collect();
    }
}

impl Contents {
    /// A new example is always taken, or there would be no way to change subject. One that holds the
    /// user's work is set aside. Otherwise its labels stay open, and are out of use if they do not fit.
    fn set_example(&mut self, sheet: Sheet) {
        match self.example.replace(sheet) {
            Some(old) if old.edited => self.kept.push(old),
            Some(Sheet { mask_name: Some(name), mask, .. }) => {
                let labels = Rc::new(mask.borrow().drawn_labels());
                self.waiting = Some(WaitingLabels { name, labels, mismatch: None });
            }
            _ => {}
        }
        if let Some(waiting) = self.waiting.take()
            && let Err(error) = self.set_labels(&waiting.name, (*waiting.labels).clone())
        {
            self.waiting = Some(WaitingLabels { mismatch: Some(error.0), ..waiting });
        }
    }

    fn set_labels(&mut self, name: &str, labels: LabelMap) -> Result {
        match &mut self.example {
            Some(sheet) => (*sheet, self.waiting) = (sheet.with_labels(name, labels, Origin::Drawn)?, None),
            None => self.waiting = Some(WaitingLabels { name: name.into(), labels: Rc::new(labels), mismatch: None }),
        }
        Ok(())
    }

    fn set_mask(&mut self, name: &str, labels: LabelMap) -> Result {
        let scan = self.scan.as_mut().ok_or(DocumentError("Open the scan before its mask.".into()))?;
        *scan = scan.with_labels(name, labels, Origin::Computed)?;
        Ok(())
    }

    fn list_labels(&mut self) {
        let in_use: std::collections::BTreeSet<u16> = self.sheets().flat_map(Sheet::labels).collect();
        self.table.prune(|label| in_use.contains(&label));
        in_use.into_iter().for_each(|label| _ = self.table.add(label));
    }
}
