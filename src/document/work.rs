//! All that has been done to one scan, as bytes that outlive the page.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::annotation::{LabelBox, Sparse, Stroke};
use crate::edit::Mask;
use crate::formats::Provenance;
use crate::segment::Appraisal;
use crate::volume::{Grid, LabelInfo, Shape};

const FORMAT: &str = "protovox work 1";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Review {
    #[default]
    Open,
    Accepted,
    ToFix,
}

/// A sheet's state, but for its voxels.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Work {
    /// The file that the mask came from, and a hash of its labels.
    pub mask_source: Option<(String, u64)>,
    pub reference_name: Option<String>,
    /// Why labels may be another subject's, until the user says that they are not.
    pub question: Option<String>,
    pub boxes: Vec<LabelBox>,
    /// The corrections so far, which later ones keep to.
    pub strokes: Vec<Rc<Stroke>>,
    /// Labels whose mask stands as it is. The drawn voxels of any other may be slices or strokes.
    pub settled: BTreeSet<u16>,
    /// Labels that a run has drawn.
    pub computed: BTreeSet<u16>,
    pub sparse: Sparse,
    pub appraisal: Appraisal,
    /// Of the last run, with a hash of all that it depended on.
    pub run: Option<(Provenance, u64)>,
    /// Whether it holds what the user has drawn.
    pub edited: bool,
    pub review: Review,
}

#[derive(Serialize, Deserialize)]
struct Head {
    format: String,
    shape: Shape,
    labels: Vec<LabelInfo>,
    work: Work,
}

pub struct Unpacked {
    pub work: Work,
    pub labels: Vec<LabelInfo>,
    pub mask: Mask,
    pub reference: Option<Mask>,
}

impl Work {
    /// One line of JSON, then the mask and any reference.
    pub fn pack(&self, labels: Vec<LabelInfo>, mask: &Mask, reference: Option<&Mask>) -> Vec<u8> {
        let head = Head { format: FORMAT.into(), shape: mask.grid().shape, labels, work: self.clone() };
        let mut bytes = serde_json::to_vec(&head).expect("the head is plain data");
        bytes.push(b'\n');
        [mask].into_iter().chain(reference).for_each(|mask| mask.pack(&mut bytes));
        bytes
    }

    /// The text of an error follows the words "The stored work on NAME".
    pub fn unpack(bytes: &[u8], grid: Grid) -> Result<Unpacked, &'static str> {
        const DAMAGED: &str = "is damaged.";
        let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
        let (head, mut rest) = parts.next().zip(parts.next()).ok_or(DAMAGED)?;
        if !head.starts_with(format!(r#"{{"format":"{FORMAT}""#).as_bytes()) {
            return Err("comes from a later release, or is damaged.");
        }
        let Head { shape, labels, work, .. } = serde_json::from_slice(head).or(Err(DAMAGED))?;
        let inside = |voxel: &Shape| (0..3).all(|axis| voxel[axis] < grid.shape[axis]);
        let sound_stroke =
            |stroke: &Rc<Stroke>| stroke.voxels.iter().all(inside) && stroke.outlines.is_none_or(|axis| axis < 3);
        if shape != grid.shape
            || !work.strokes.iter().all(sound_stroke)
            || work.boxes.iter().any(|one| one.on(&grid).is_err())
        {
            return Err("is for another scan.");
        }
        let mask = Mask::unpack(grid, &mut rest).ok_or(DAMAGED)?;
        let reference =
            work.reference_name.as_ref().map(|_| Mask::unpack(grid, &mut rest).ok_or(DAMAGED)).transpose()?;
        Ok(Unpacked { work, labels, mask, reference })
    }

    /// The confidence of the worst structure.
    pub fn confidence(&self) -> Option<f32> {
        let unlike = self.appraisal.unlike_examples.then_some(0.0);
        self.appraisal.confidences.iter().map(|one| one.value).chain(unlike).min_by(f32::total_cmp)
    }
}
