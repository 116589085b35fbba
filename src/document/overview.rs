//! What the page shows of the document besides its slices.

use serde::Serialize;

use super::display::Display;
use super::{Document, LabelInfo, Sheet};
use crate::annotation::{Coverage, LabelBox, Sparse};
use crate::segment::Appraisal;
use crate::volume::{Shape, Volume};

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
    pub labels: Vec<LabelInfo>,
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
    /// The intensities that leave out the darkest and brightest 0.5%.
    pub window: [f64; 2],
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct SheetOverview {
    pub image: ImageOverview,
    pub mask_name: Option<String>,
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
    /// The shown voxel whose slices hold most of it.
    pub middle: [usize; 3],
}

impl Document {
    pub fn overview(&self) -> Overview {
        let (contents, waiting) = (&self.contents, self.contents.waiting.as_ref());
        Overview {
            kept: contents.kept.iter().map(SheetOverview::new).collect(),
            example: contents.example.as_ref().map(SheetOverview::new),
            waiting_labels: waiting.map(|waiting| waiting.name.clone()),
            mismatch: waiting.and_then(|waiting| waiting.mismatch.clone()),
            scan: contents.scan.as_ref().map(SheetOverview::new),
            labels: contents.table.0.values().cloned().collect(),
            can_run: contents.can_run(),
            can_undo: self.history.can_undo(),
            can_redo: self.history.can_redo(),
        }
    }
}

impl ImageOverview {
    pub fn new(id: u32, name: &str, volume: &Volume) -> Self {
        let offsets = (0..volume.voxels.len()).step_by((volume.voxels.len() / 100_000) | 1);
        let mut sample: Vec<f64> =
            offsets.map(|offset| volume.value(offset)).filter(|value| value.is_finite()).collect();
        sample.sort_unstable_by(f64::total_cmp);
        let cut = sample.len() / 200;
        let inner = sample.get(cut).zip(sample.iter().nth_back(cut)).filter(|(low, high)| low < high);
        let window = inner.map(|(&low, &high)| [low, high]).or_else(|| volume.range()).unwrap_or([0.0, 1.0]);
        Self { id, name: name.into(), display: Display::new(&volume.grid), window }
    }
}

impl SheetOverview {
    fn new(sheet: &Sheet) -> Self {
        let (mask, image) = (sheet.mask.borrow(), sheet.scan.overview.clone());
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
        let structure = |one: &[(u16, &[Vec<u32>; 3])]| StructureOverview {
            label: one[0].0,
            millilitres: mask.grid().millilitres(one[0].1[0].iter().sum::<u32>() as usize),
            middle: best_slices(one),
        };
        Self {
            mask_name: sheet.mask_name.clone(),
            structures: profiles.chunks(1).map(structure).collect(),
            middle: best_slices(&profiles),
            boxes: sheet.boxes.iter().map(|&stored| image.display.shown_box(stored)).collect(),
            sparse: sheet.sparse,
            coverage: sheet.coverage.clone(),
            appraisal: sheet.appraisal.clone(),
            has_mask: sheet.has_run || !profiles.is_empty(),
            has_run: sheet.has_run,
            has_uncertainty: sheet.has_run || !mask.uncertainty().is_empty(),
            edited: sheet.edited,
            image,
        }
    }
}
