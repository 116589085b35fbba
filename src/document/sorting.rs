//! Guesses what each of some dropped files is for.

use serde::{Deserialize, Serialize};

use super::sheet::usual_window;
use super::{Document, Result, not_open};
use crate::formats::{Catalogue, Entry, File, Kind, numeric_order, stem};
use crate::view::{Display, Pixel, Slice};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Role {
    Example,
    Scan,
    /// Lies over the scan, or over the example if there is none.
    Overlay,
    /// Of an example.
    Labels,
    /// A mask of the scan that was made elsewhere, to be corrected.
    Mask,
    /// True labels of the scan, to compare its mask with.
    Reference,
}

impl Role {
    pub fn is_labels(self) -> bool {
        matches!(self, Self::Labels | Self::Mask | Self::Reference)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Choice {
    /// Its number in the drop.
    pub item: usize,
    /// `None` leaves it out.
    pub role: Option<Role>,
    pub frame: u32,
    /// For labels, the item that they belong to. Otherwise they go to what is open.
    pub of: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Item {
    pub name: String,
    pub description: String,
    pub frames: u32,
    pub only_labels: bool,
    pub guess: Choice,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Survey {
    /// The images and labels. Colour tables and sessions need no role.
    pub items: Vec<Item>,
    /// Whether the guesses can be followed without asking.
    pub certain: bool,
}

impl Document {
    /// Lists some files under a number, without opening any.
    pub fn add_drop(&mut self, drop: u32, files: Vec<File>) -> Result {
        let name = match &files[..] {
            [only] => only.path.to_string(),
            _ => "The drop".into(),
        };
        self.drops.insert(drop, Catalogue::new(files, &|_| None).nonempty(&name)?);
        Ok(())
    }

    pub(super) fn entries(&self, drop: u32) -> Result<&[Entry]> {
        Ok(&self.drops.get(&drop).ok_or_else(not_open)?.entries)
    }

    /// `zone` is where the files were dropped, if on any.
    pub fn survey(&self, drop: u32, zone: Option<Role>) -> Result<Survey> {
        let all = self.entries(drop)?;
        let sessions: Vec<_> =
            all.iter().filter(|entry| entry.kind() == Kind::Manifest).map(|entry| entry.file.folder()).collect();
        let needs_role = |(_, entry): &(usize, &Entry)| {
            entry.kind() != Kind::ColourTable && !sessions.iter().any(|folder| entry.path.starts_with(folder))
        };
        let entries: Vec<(usize, &Entry)> = all.iter().enumerate().filter(needs_role).collect();
        let (labels, images): (Vec<_>, Vec<_>) =
            entries.iter().zip(labels_among(&entries, zone)).partition(|&(_, labels)| labels);
        let [labels, mut images] =
            [labels, images].map(|some| Vec::from_iter(some.into_iter().map(|(&entry, _)| entry)));
        if zone.is_some_and(Role::is_labels) {
            images.clear();
        } else if images.iter().any(|(_, entry)| entry.kind() != Kind::Aside) {
            images.retain(|(_, entry)| entry.kind() != Kind::Aside);
        }

        let owners: Vec<Option<usize>> = labels
            .iter()
            .map(|(_, own)| images.iter().rev().max_by_key(|(_, image)| kinship(own, image)).map(|&(item, _)| item))
            .collect();
        let rank = |&(item, entry): &(usize, &Entry)| (owners.contains(&Some(item)), entry.slices(), usize::MAX - item);
        // Of a study's series, one is chosen at first.
        let outranked = |own: &(usize, &Entry)| {
            let single = matches!(zone, Some(Role::Example | Role::Overlay));
            let rival =
                |other: &&(usize, &Entry)| single || (own.1.study().is_some() && own.1.study() == other.1.study());
            !owners.contains(&Some(own.0)) && images.iter().filter(rival).any(|other| rank(other) > rank(own))
        };
        let guess = |own: &(usize, &Entry)| {
            let (item, owner) =
                (own.0, labels.iter().position(|labels| labels.0 == own.0).map(|number| owners[number]));
            let role = match (owner, zone) {
                (Some(_), Some(zone)) if zone.is_labels() => Some(zone),
                (Some(_), Some(Role::Scan)) => Some(Role::Reference),
                (Some(None), None) if self.contents.labels.is_some() && self.contents.scan.is_some() => {
                    Some(Role::Reference)
                }
                (Some(_), _) => Some(Role::Labels),
                _ if images.iter().all(|image| image.0 != item) || outranked(own) => None,
                (None, Some(zone)) => Some(zone),
                (None, None) => Some(if owners.contains(&Some(item)) { Role::Example } else { Role::Scan }),
            };
            let (entry, guess) = (own.1, Choice { item, role, frame: 0, of: owner.flatten() });
            let (frames, only_labels) = (entry.frames() as u32, entry.kind() == Kind::Labels);
            Item { name: entry.path.clone(), description: entry.description(), frames, only_labels, guess }
        };
        let items: Vec<Item> = entries.iter().map(guess).collect();
        let plain = match zone {
            None => entries.is_empty(),
            Some(Role::Scan) => !images.iter().any(outranked) && (labels.is_empty() || images.is_empty()),
            Some(Role::Example) => images.len() <= 1,
            Some(_) => images.len() <= 1 && (images.is_empty() || labels.is_empty()),
        };
        Ok(Survey { certain: plain && items.iter().all(|item| item.frames == 1 || item.guess.role.is_none()), items })
    }

    /// An item's middle slice: its width and height in pixels, the same in millimetres, and the pixels.
    pub fn thumbnail(&self, drop: u32, item: usize, frame: u32) -> Result<([usize; 2], [f64; 2], Vec<Pixel>)> {
        let volume = self.entries(drop)?.get(item).ok_or_else(not_open)?.preview(frame.into())?;
        let display = Display::new(&volume.grid);
        let across = (0..3).find(|&axis| display.stored_axis(axis) == 2).unwrap_or(2);
        let (slice, [a, b, c, d]) = (Slice::new(volume.grid, &display, across, 0), display.planes[across].steps);
        let extent = [a.hypot(b) * slice.size[0] as f64, c.hypot(d) * slice.size[1] as f64];
        Ok((slice.size, extent, slice.greys(&volume, usual_window(&volume))))
    }
}

/// Which entries are labels. A zone settles that for a single file, and for one that takes labels.
fn labels_among(entries: &[(usize, &Entry)], zone: Option<Role>) -> Vec<bool> {
    let each = |test: &dyn Fn(&Entry) -> bool| Vec::from_iter(entries.iter().map(|(_, entry)| test(entry)));
    match (zone, entries.len()) {
        (Some(zone), 1) => vec![zone.is_labels()],
        (Some(zone), _) if zone.is_labels() => each(&|entry| matches!(entry.kind(), Kind::Volume | Kind::Labels)),
        _ => Entry::tell_labels(&Vec::from_iter(entries.iter().map(|&(_, entry)| entry))),
    }
}

/// How likely labels are an image's: by UID, by grid, by the numbers in their names, and by how their paths begin.
fn kinship(labels: &Entry, image: &Entry) -> impl Ord + use<> {
    let numbers = |entry: &Entry| {
        Vec::from_iter(numeric_order(stem(&entry.path)).into_iter().filter(|(word, _)| word.is_empty()))
    };
    let shared = |a: &str, b: &str| a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    (
        image.uids().iter().filter(|uid| labels.uids().contains(uid)).count(),
        labels.grid().zip(image.grid()).is_some_and(|(own, other)| own.is_part_of(&other)),
        numbers(labels) == numbers(image),
        shared(labels.file.folder(), image.file.folder()),
        shared(labels.name(), image.name()),
    )
}
