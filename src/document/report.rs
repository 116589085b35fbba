//! Volumes, intensities and scores by structure.

use std::collections::BTreeSet;

use super::Sheet;
use crate::edit::{Mask, Origin};
use crate::formats::Row;
use crate::metrics::{Score, score_masks};
use crate::segment::Appraisal;
use crate::volume::{Field, LabelTable, Segments, Volume, with_voxels};

/// A row for each structure that was found or sought. Each is `shared`, with the structure's own fields filled in.
pub fn measurements(scan: &Volume, mask: &Mask, appraisal: &Appraisal, table: &LabelTable, shared: &Row) -> Vec<Row> {
    let (segments, ranges) = (mask.segments(|_| true), mask.voxel_ranges());
    let labels: BTreeSet<u16> = segments.labels().chain(appraisal.confidences.iter().map(|one| one.label)).collect();
    let row = |info: crate::volume::LabelInfo| {
        let range = ranges.get(&info.value).copied().unwrap_or_default();
        Row {
            label: Some(info.value),
            voxels: range[0],
            millilitres: range.map(|voxels| scan.grid.millilitres(voxels)),
            intensities: intensities(scan, &segments, info.value),
            confidence: appraisal.confidence(info.value).map(|one| one.value),
            name: info.name,
            ..shared.clone()
        }
    };
    let nothing = labels.is_empty().then(|| Row { problem: "No structure was found.".into(), ..shared.clone() });
    table.listing(labels.into_iter()).into_iter().map(row).chain(nothing).collect()
}

/// Mean, standard deviation, least and greatest of the finite values.
fn intensities(scan: &Volume, segments: &Segments, label: u16) -> Option<[f64; 4]> {
    let runs = segments.runs.get(&label)?;
    with_voxels!(&scan.voxels, data => {
        let stored = runs.iter().flat_map(|run| &data[run.offsets()]);
        let values = stored.map(|&value| scan.slope * value as f64 + scan.intercept).filter(|value| value.is_finite());
        let add = |[count, sum, low, high]: [f64; 4], value: f64| [count + 1.0, sum + value, low.min(value), high.max(value)];
        let [count, sum, low, high] = values.clone().fold([0.0, 0.0, f64::MAX, f64::MIN], add);
        let squares: f64 = values.map(|value| (value - sum / count).powi(2)).sum();
        (count > 0.0).then(|| [sum / count, (squares / count).sqrt(), low, high])
    })
}

impl Sheet {
    /// Each structure of the mask or the reference, against the other.
    pub fn scores(&self) -> Vec<Score> {
        let Some(reference) = &self.reference else { return Vec::new() };
        let grid = self.mask.grid();
        let score = |label: u16| {
            let (start, shape) = self.mask.bounds(label).union(reference.bounds(label)).voxels_within(grid.shape);
            let [own, truth]: [Field<bool>; 2] =
                [&self.mask, reference].map(|mask| mask.segment(label, Origin::Computed).within(label, start, shape));
            score_masks(label, &own, &truth, grid.spacing().as_vec3a())
        };
        self.mask.labels().chain(reference.labels()).collect::<BTreeSet<_>>().into_iter().map(score).collect()
    }
}
