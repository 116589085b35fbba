use std::collections::BTreeMap;

use super::{Bounds, Field, Grid, MOST_LABELS, Segments, Volume};

/// Why a volume cannot serve as a scan's labels. Each text follows the file's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LabelError {
    #[error("has no labelled voxel: every value is 0. Check that the labels were saved.")]
    Empty,
    #[error(
        "looks like a scan, not a label map: it holds the value {0}, and labels are whole numbers from 0 to 65,535. \
         Check that the image and its labels are not swapped."
    )]
    NotALabel(f32),
    #[error(
        "looks like a scan, not a label map: it holds {0} different values that change from voxel to voxel. \
         Check that the image and its labels are not swapped."
    )]
    Speckled(usize),
    #[error("holds {0} different values, and the limit is {MOST_LABELS} labels. Check that it is not a scan.")]
    TooMany(usize),
}

impl Volume {
    /// The label that a stored value stands for.
    #[inline]
    pub fn label_of(&self, stored: f64) -> Result<u16, LabelError> {
        // Writers that scale labels into a smaller type leave them a little off their whole values.
        let tolerance = if self.slope.abs() < 0.1 { 0.001 + self.slope.abs() } else { 0.001 };
        let value = self.slope * stored + self.intercept;
        let whole = (value + 0.5) as u16;
        // Some tools store the background as NaN.
        let fits = (value - f64::from(whole)).abs() < tolerance || value.is_nan();
        if fits { Ok(whole) } else { Err(LabelError::NotALabel(value as f32)) }
    }
}

/// A whole number for each voxel; 0 is the background.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelMap {
    pub grid: Grid,
    pub values: Field<u16>,
}

impl LabelMap {
    /// Each label that occurs, in ascending order, with its number of voxels.
    pub fn counts(&self) -> Vec<(u16, usize)> {
        let segments = Segments::of(self);
        segments.labels().map(|label| (label, segments.count(label))).collect()
    }

    /// The box around each label's voxels.
    pub fn bounds(&self) -> BTreeMap<u16, Bounds> {
        let segments = Segments::of(self);
        segments.labels().map(|label| (label, segments.bounds(label))).collect()
    }
}
