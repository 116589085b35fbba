//! What the page shows of the document besides its slices.

use serde::Serialize;

use super::{Document, MemberOverview, Review, Sheet};
use crate::annotation::{Coverage, LabelBox, Sparse};
use crate::segment::Appraisal;
use crate::view::{Display, Window};
use crate::volume::{LabelInfo, Shape};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Overview {
    /// The examples that are set aside, and the one that the next file goes to.
    pub kept: Vec<SheetOverview>,
    pub example: Option<SheetOverview>,
    /// The name of labels that lie on no example, and why if there is one.
    pub waiting_labels: Option<String>,
    pub mismatch: Option<String>,
    pub scan: Option<SheetOverview>,
    pub cohort: Vec<MemberOverview>,
    pub labels: Vec<LabelInfo>,
    /// What the user should know of the last step.
    pub notes: Vec<String>,
    pub can_run: bool,
    pub can_undo: bool,
    pub can_redo: bool,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct ImageOverview {
    /// No two scans that were ever open share it.
    pub id: u32,
    pub name: String,
    pub display: Display,
    /// In the file's own axis order, with the rows of the matrix that takes a voxel to RAS millimetres.
    pub shape: [usize; 3],
    pub affine: [[f64; 4]; 4],
    /// The intensities that leave out the darkest and brightest 0.5%.
    pub window: Window,
    /// False if the file does not say which way its axes point.
    pub oriented: bool,
    /// Whether it came from DICOM, so that a DICOM SEG can refer to it.
    pub dicom: bool,
    /// The start of the keys of the work on it.
    pub fingerprint: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct SheetOverview {
    pub image: ImageOverview,
    pub mask_name: Option<String>,
    /// Why its labels may be another subject's, until the user says that they are not.
    pub question: Option<String>,
    pub reference_name: Option<String>,
    /// The name of the volume that lies over it, and that one's usual window.
    pub overlay: Option<(String, Window)>,
    pub review: Review,
    pub structures: Vec<StructureOverview>,
    /// The shown voxel whose slices show most of the structures.
    pub middle: [usize; 3],
    /// In shown voxels.
    pub boxes: Vec<LabelBox>,
    pub sparse: Sparse,
    pub coverage: Vec<Coverage>,
    pub appraisal: Appraisal,
    pub has_mask: bool,
    pub has_run: bool,
    pub has_uncertainty: bool,
    pub edited: bool,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct StructureOverview {
    pub label: u16,
    pub millilitres: f64,
    /// Without the doubted voxels, and with the doubted background around it.
    pub range: [f64; 2],
    /// The shown voxel whose slices hold most of it.
    pub middle: [usize; 3],
}

impl Document {
    pub fn overview(&self) -> Overview {
        let contents = &self.contents;
        let waiting = contents.labels.as_ref().filter(|labels| contents.example.is_none() || labels.mismatch.is_some());
        Overview {
            kept: contents.kept.iter().map(SheetOverview::new).collect(),
            example: contents.example.as_ref().map(SheetOverview::new),
            waiting_labels: waiting.map(|waiting| waiting.name.clone()),
            mismatch: waiting.and_then(|waiting| waiting.mismatch.clone()),
            scan: contents.scan.as_ref().map(SheetOverview::new),
            cohort: contents.cohort_overview(),
            labels: contents.table.labels.values().cloned().collect(),
            notes: self.notes.clone(),
            can_run: contents.can_run(),
            can_undo: self.history.can_undo(),
            can_redo: self.history.can_redo(),
        }
    }
}

impl SheetOverview {
    fn new(sheet: &Sheet) -> Self {
        let (Sheet { id, scan, mask, work, .. }, ranges) = (sheet, sheet.mask.voxel_ranges());
        let image = ImageOverview {
            id: *id,
            name: sheet.name().into(),
            display: scan.display.clone(),
            shape: scan.volume.grid.shape,
            affine: scan.volume.grid.rows(),
            window: scan.window,
            oriented: scan.volume.oriented,
            dicom: scan.volume.series.is_some(),
            fingerprint: super::shelf::lasting_key(scan.fingerprint, false),
        };
        let profiles: Vec<_> = mask.profiles().collect();
        let best_slices = |profiles: &[(u16, &[Vec<u32>; 3])]| -> Shape {
            image.display.shown_index([0, 1, 2].map(|axis| {
                let mut shown = vec![0.0_f32; mask.grid().shape[axis]];
                for (_, counts) in profiles {
                    let most = counts[axis].iter().copied().max().unwrap_or(1) as f32;
                    shown.iter_mut().zip(&counts[axis]).for_each(|(sum, &count)| *sum += (count as f32 / most).sqrt());
                }
                let best =
                    (0..shown.len()).filter(|&place| shown[place] > 0.0).max_by(|&a, &b| shown[a].total_cmp(&shown[b]));
                best.unwrap_or(shown.len() / 2)
            }))
        };
        let structure = |one: &[(u16, &[Vec<u32>; 3])]| {
            let [millilitres, low, high] = ranges[&one[0].0].map(|voxels| mask.grid().millilitres(voxels));
            StructureOverview { label: one[0].0, millilitres, range: [low, high], middle: best_slices(one) }
        };
        Self {
            mask_name: work.mask_source.as_ref().map(|(name, _)| name.clone()),
            question: work.question.clone(),
            reference_name: work.reference_name.clone(),
            overlay: sheet.overlay.as_ref().map(|overlay| (overlay.source.name.clone(), overlay.window)),
            review: work.review,
            structures: profiles.chunks(1).map(structure).collect(),
            middle: best_slices(&profiles),
            boxes: work.boxes.iter().map(|&stored| image.display.shown_box(stored)).collect(),
            sparse: work.sparse,
            coverage: sheet.coverage.clone(),
            appraisal: work.appraisal.clone(),
            has_mask: work.run.is_some() || !profiles.is_empty(),
            has_run: work.run.is_some(),
            has_uncertainty: work.run.is_some() || ranges.values().any(|[all, sure, _]| sure < all),
            edited: work.edited,
            image,
        }
    }
}
