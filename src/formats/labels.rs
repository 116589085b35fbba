//! Labels as a file has them, and how they come to lie on a scan.

use std::collections::BTreeSet;

use super::slabs::{Contour, Frame, place_contours, place_frames};
use super::{ReadError, Refusal};
use crate::volume::{Grid, LabelError, LabelTable, MOST_LABELS, Names, Naming, Segments, Volume};

#[derive(Clone)]
pub(super) enum Drawing {
    Voxels(Segments),
    /// With a grid that holds them all.
    Frames(Vec<Frame>, Grid),
    Contours(Vec<Contour>),
}

/// The labels of one file.
#[derive(Clone)]
pub struct Labels {
    pub path: String,
    pub(super) drawing: Drawing,
    pub(super) names: Names,
    /// Whether the values only count the structures, so that their names say which is which.
    pub(super) counted: bool,
    /// The DICOM series and frames of reference that it was drawn on.
    pub(super) refers_to: Vec<String>,
}

/// The labels of one or more files, on a scan's grid.
pub struct Placed {
    pub segments: Segments,
    /// Why they may be another subject's, if nothing shows that they belong to the scan.
    pub doubt: Option<Refusal>,
}

impl Placed {
    /// What the user should know if the labels are to be one label map.
    pub fn overlap_note(&self) -> Option<String> {
        let note =
            |voxels| format!("{voxels} voxels lie in more than one structure. Each is left to the last of them.");
        Some(self.segments.overlap()).filter(|&voxels| voxels > 0).map(note)
    }
}

impl Labels {
    pub fn of_voxels(path: &str, segments: Segments, names: Names) -> Self {
        Self { path: path.into(), drawing: Drawing::Voxels(segments), names, counted: false, refers_to: Vec::new() }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Whether they refer to the scan by UID, or have exactly its voxels.
    pub fn surely_belong_to(&self, scan: &Volume) -> bool {
        let whole = !self.refers_to.is_empty() || self.grid().is_some_and(|grid| grid.coincides_with(&scan.grid));
        whole && self.difference(scan, "").is_none()
    }

    /// The grid that the file itself gives, if any.
    pub fn grid(&self) -> Option<Grid> {
        match &self.drawing {
            Drawing::Voxels(segments) => Some(segments.grid),
            Drawing::Frames(_, grid) => Some(*grid),
            Drawing::Contours(_) => None,
        }
    }

    /// Why nothing shows that they were drawn on this scan.
    fn difference(&self, scan: &Volume, name: &str) -> Option<String> {
        if let Some(series) = scan.series.as_ref().filter(|_| !self.refers_to.is_empty()) {
            let known = [&series.uid, &series.frame_of_reference].iter().any(|uid| self.refers_to.contains(uid));
            return (!known).then(|| format!("refers to another series than {name}"));
        }
        let Some(grid) = self.grid() else { return Some(format!("refers to a DICOM series, which {name} is not")) };
        let sorted = |grid: &Grid| BTreeSet::from_iter(grid.shape);
        let apart = grid.centre().distance(scan.grid.centre());
        let difference = if sorted(&grid) != sorted(&scan.grid) {
            let [own, other] = [grid, scan.grid].map(|grid| grid.shape.map(|side| side.to_string()).join(" x "));
            format!("{own} voxels against {other}")
        } else if apart > 0.1 * scan.grid.spacing().min_element() {
            format!("their centres are {apart:.1} mm apart")
        } else {
            "their spacing or orientation differs".into()
        };
        (!grid.is_part_of(&scan.grid)).then(|| format!("is not on the same grid as {name} ({difference})"))
    }

    fn on(&self, scan: &Volume) -> Segments {
        match &self.drawing {
            Drawing::Voxels(segments) if segments.grid == scan.grid => segments.clone(),
            Drawing::Voxels(segments) => segments.resampled_to(&scan.grid),
            Drawing::Frames(frames, _) => place_frames(frames, scan),
            Drawing::Contours(contours) => place_contours(contours, scan),
        }
    }

    fn is_empty(&self) -> bool {
        match &self.drawing {
            Drawing::Voxels(segments) => segments.runs.is_empty(),
            Drawing::Frames(frames, _) => frames.is_empty(),
            Drawing::Contours(contours) => contours.is_empty(),
        }
    }

    /// Refuses files that have no labelled voxel between them.
    pub fn check(files: &[Self]) -> Result<(), Refusal> {
        let blank = files.first().filter(|_| files.iter().all(Self::is_empty));
        blank.map_or(Ok(()), |first| Err(ReadError::from(LabelError::Empty).about(&first.path)))
    }

    /// Puts files of labels on the scan called `name` by world coordinates, and enters them in a table.
    /// Among several files, one with a single unnamed label is a structure with that file's name.
    pub fn place(files: &[Self], scan: &Volume, name: &str, table: &mut LabelTable) -> Result<Placed, Refusal> {
        Self::check(files)?;
        let parts: Vec<_> = files.iter().filter(|file| !file.is_empty()).map(|file| (file, file.on(scan))).collect();
        let values: Vec<u16> = parts.iter().flat_map(|(_, own)| own.labels()).collect();
        let collide = BTreeSet::from_iter(&values).len() < values.len();
        let (mut segments, mut doubt, mut after) = (Segments::empty(scan.grid), None, table.clone());
        for (file, own) in parts {
            doubt = doubt.or_else(|| file.difference(scan, name).map(|why| ReadError::Foreign(why).about(&file.path)));
            let (mut names, mut counted, mut own) = (file.names.clone(), file.counted, own.runs);
            if files.len() > 1 && own.len() == 1 && names.is_empty() {
                let naming = Naming { name: super::stem(file.name()).into(), colour: None };
                let (label, runs) = own.pop_first().unwrap_or_default();
                let label = if collide { 1 } else { label };
                (names, counted, own) = ([(label, naming)].into(), collide || label == 1, [(label, runs)].into());
            }
            let values = if counted { after.values_for(&names) } else { Default::default() };
            for (label, runs) in own {
                let value = values.get(&label).copied().unwrap_or(label);
                after.name(value, names.get(&label));
                segments.unite(value, runs);
            }
        }
        let first = files.first().map_or("", |file| &file.path);
        match segments.runs.len() {
            0 => Err(doubt.unwrap_or_else(|| ReadError::Outside(name.into()).about(first))),
            count if count > MOST_LABELS => Err(ReadError::from(LabelError::TooMany(count)).about(first)),
            _ => {
                *table = after;
                Ok(Placed { segments, doubt })
            }
        }
    }
}
