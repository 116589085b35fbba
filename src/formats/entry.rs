//! One thing that can be opened: a file, a header with its data, or a DICOM series.

use std::sync::Arc;

use serde::Serialize;

use super::raster::Raster;
use super::{File, Labels, ReadError, Refusal, dicom};
use crate::volume::{Grid, Names, Segments, Volume, Voxels};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Kind {
    /// Voxels that may be a scan or its labels.
    Volume,
    /// DICOM images that lie in one stack of two slices or more, or are a file of their own.
    Series,
    /// A localizer, or other DICOM images that are seldom wanted.
    Aside,
    Labels,
    ColourTable,
    /// The list of contents of a session or a set of examples.
    Manifest,
}

pub(super) enum Content {
    Raster(Box<Raster>),
    Series(Box<dicom::Stack>),
    /// DICOM SEG or RTSTRUCT, with the UIDs that it refers to.
    Structures(Vec<String>),
    ColourTable(Names),
    Manifest,
}

#[derive(Clone)]
pub struct Entry {
    /// The file's path, or for a series its folder's, with its number if the folder holds more. No two are alike.
    pub path: String,
    /// Its first file.
    pub file: File,
    pub(super) content: Arc<Content>,
}

impl Entry {
    pub(super) fn of(file: &File, content: Content) -> Self {
        Self { path: file.path.to_string(), file: file.clone(), content: content.into() }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn kind(&self) -> Kind {
        match &*self.content {
            Content::Raster(raster) if raster.segments.is_empty() => Kind::Volume,
            Content::Series(stack) if stack.is_aside() => Kind::Aside,
            Content::Series(_) => Kind::Series,
            Content::Raster(_) | Content::Structures(_) => Kind::Labels,
            Content::ColourTable(_) => Kind::ColourTable,
            Content::Manifest => Kind::Manifest,
        }
    }

    /// Every file that it is made of.
    pub fn files(&self) -> Vec<&File> {
        match &*self.content {
            Content::Raster(raster) => raster.storage.files.iter().chain([&self.file]).collect(),
            Content::Series(stack) => stack.files().collect(),
            _ => vec![&self.file],
        }
    }

    pub fn grid(&self) -> Option<Grid> {
        match &*self.content {
            Content::Raster(raster) => Some(raster.unread.grid),
            Content::Series(stack) => stack.grid(),
            _ => None,
        }
    }

    /// As they were acquired.
    pub fn slices(&self) -> usize {
        match &*self.content {
            Content::Series(stack) => stack.slices(),
            _ => self.grid().map_or(0, |grid| grid.shape[2]),
        }
    }

    /// The number of volumes to choose from.
    pub fn frames(&self) -> u64 {
        match &*self.content {
            Content::Raster(raster) if raster.segments.is_empty() => raster.frames(),
            Content::Series(stack) => stack.frames(),
            _ => 1,
        }
    }

    /// A series' own UID and its frame of reference, or those that labels refer to.
    pub fn uids(&self) -> &[String] {
        match &*self.content {
            Content::Series(stack) => &stack.uids,
            Content::Structures(uids) => uids,
            _ => &[],
        }
    }

    /// The same for all series of a DICOM study.
    pub fn study(&self) -> Option<u64> {
        if let Content::Series(stack) = &*self.content { Some(stack.study) } else { None }
    }

    /// A line that tells it from others, with nothing about the patient.
    pub fn description(&self) -> String {
        let size = self.grid().map(|grid| grid.shape.map(|side| side.to_string()).join(" x "));
        let frames = (self.frames() > 1).then(|| format!("{} frames", self.frames()));
        let kind = match &*self.content {
            Content::Series(stack) => Some(stack.description()),
            Content::Structures(_) => Some("DICOM structures".into()),
            Content::ColourTable(names) => Some(format!("names for {} labels", names.len())),
            _ => None,
        };
        [kind, size, frames].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// What the user should know about how it was read.
    pub fn notes(&self) -> Vec<String> {
        if let Content::Series(stack) = &*self.content { stack.notes() } else { Vec::new() }
    }

    /// Which of some entries are labels, guessed from their first voxels. If all look so, their names decide.
    pub fn tell_labels(entries: &[&Self]) -> Vec<bool> {
        let looks = |entry: &&Self| {
            entry.kind() == Kind::Labels
                || matches!(&*entry.content, Content::Raster(raster) if raster.resembles_labels())
        };
        let named = |entry: &&Self| {
            entry.kind() == Kind::Labels
                || ["label", "mask", "seg"].iter().any(|word| entry.path.to_lowercase().contains(word))
        };
        let [looks, named]: [Vec<bool>; 2] = [entries.iter().map(looks).collect(), entries.iter().map(named).collect()];
        if looks.contains(&false) || !named.contains(&false) || !named.contains(&true) { looks } else { named }
    }

    /// An entry of several volumes needs a `frame`, counted from 0.
    pub fn volume(&self, frame: Option<u64>) -> Result<Volume, Refusal> {
        self.load(frame, |count| 0..count)
    }

    /// The middle slice alone.
    pub fn preview(&self, frame: u64) -> Result<Volume, Refusal> {
        match &*self.content {
            Content::Series(stack) if stack.grid().is_none() => stack.any_slice(),
            _ => self.load(Some(frame), |count| count / 2..count / 2 + 1),
        }
    }

    fn load(&self, frame: Option<u64>, choose: fn(usize) -> std::ops::Range<usize>) -> Result<Volume, Refusal> {
        let about = |error: ReadError| error.about(&self.path);
        let frame = match (frame.filter(|_| self.frames() > 1 || frame == Some(0)), self.frames()) {
            (None, 1) => 0,
            (None, frames) => return Err(about(ReadError::SeveralFrames(frames))),
            (Some(wanted), frames) if wanted >= frames => return Err(about(ReadError::NoSuchFrame { wanted, frames })),
            (Some(wanted), _) => wanted,
        };
        match &*self.content {
            Content::Raster(raster) if raster.segments.is_empty() => {
                raster.load(frame, choose(raster.unread.grid.shape[2])).map_err(about)
            }
            Content::Series(stack) => stack.load(frame as usize, choose, &self.path),
            Content::Raster(_) | Content::Structures(_) => match self.labels()?.grid() {
                None => Err(about(ReadError::ContoursOnly)),
                Some(_) => Err(about(ReadError::OtherKind("a segmentation", "a scan"))),
            },
            _ => Err(about(ReadError::OtherKind(self.other_kind(), "a scan"))),
        }
    }

    fn other_kind(&self) -> &'static str {
        if self.kind() == Kind::Manifest { "a saved session" } else { "a colour table" }
    }

    pub fn labels(&self) -> Result<Labels, Refusal> {
        let about = |error: ReadError| error.about(&self.path);
        let of_voxels = |segments, names, counted| Labels {
            counted,
            refers_to: self.uids().into(),
            ..Labels::of_voxels(&self.path, segments, names)
        };
        let segments = |volume: Volume| Segments::from_volume(&volume).map_err(|error| about(error.into()));
        match &*self.content {
            Content::Raster(raster) if self.frames() == 1 && !raster.segments.is_empty() => {
                let mut all = Segments::empty(raster.unread.grid);
                for layer in std::collections::BTreeSet::from_iter(raster.segments.iter().map(|one| one.layer)) {
                    let stored = segments(raster.load(layer, 0..all.grid.shape[2]).map_err(about)?)?;
                    for one in raster.segments.iter().filter(|one| one.layer == layer) {
                        all.unite(one.label, stored.runs.get(&one.stored).cloned().unwrap_or_default());
                    }
                }
                Ok(of_voxels(all, raster.names.clone(), raster.counted))
            }
            Content::Raster(raster) => Ok(of_voxels(segments(self.volume(None)?)?, raster.names.clone(), false)),
            Content::Series(_) => Ok(of_voxels(segments(self.volume(None)?)?, Names::new(), false)),
            Content::Structures(_) => dicom::read_structures(&self.file).map_err(about),
            _ => Err(about(ReadError::OtherKind(self.other_kind(), "a label map"))),
        }
    }

    /// A blank scan on the labels' own grid, for labels that come without one.
    pub fn blank_scan(&self, labels: &Labels) -> Result<Volume, Refusal> {
        let grid = labels.grid().ok_or_else(|| ReadError::ContoursOnly.about(&self.path))?;
        Ok(match &*self.content {
            Content::Raster(raster) => raster.unread.clone(),
            _ => Volume::unread(grid, Voxels::U8(Vec::new())),
        })
    }

    pub fn colour_table(&self) -> Option<&Names> {
        if let Content::ColourTable(names) = &*self.content { Some(names) } else { None }
    }
}
