//! Sorts image files into stacks. Two series are never merged, and one is split where its slices do not fit together.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::images::{Images, SeriesKey, Slice};
use super::stack::Stack;
use crate::formats::Entry;
use crate::formats::entry::Content;
use crate::formats::slabs::SAME_PLANE;

/// More orientations than this in one series are projections, not stacks.
const MOST_STACKS: usize = 64;

pub fn series(files: Vec<Images>) -> Vec<Entry> {
    let mut all: BTreeMap<SeriesKey, (String, Vec<Slice>)> = BTreeMap::new();
    for Images { series, description, slices } in files {
        all.entry(series).or_insert((description, Vec::new())).1.extend(slices);
    }
    let mut stacks = Vec::new();
    for (key, (description, mut slices)) in all {
        // A folder often holds the same image twice.
        let mut seen = HashSet::new();
        slices.retain(|Slice { image, plane, order, tile, .. }| {
            let place = plane.origin.map(|origin| origin.to_array().map(f64::to_bits));
            image.instance_uid.is_empty() || seen.insert((image.instance_uid.clone(), place, order.clone(), *tile))
        });
        stacks.extend(split(slices).into_iter().map(|places| Stack::new(&key, &description, places)));
    }

    let mut sharing: HashMap<String, usize> = HashMap::new();
    stacks.iter().for_each(|stack| *sharing.entry(home(stack)).or_default() += 1);
    let mut taken = HashSet::new();
    let entry = |stack: Stack| {
        let (home, number) = (home(&stack), stack.number);
        let base = match (sharing[&home], home.is_empty()) {
            (1, false) => home,
            (_, false) => format!("{} series {number}", crate::formats::stem(&home)),
            (_, true) => format!("series {number}"),
        };
        let mut names = (1..).map(|count| if count == 1 { base.clone() } else { format!("{base} ({count})") });
        let path = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
        Entry { path, file: stack.first().image.file.clone(), content: Content::Series(stack.into()).into() }
    };
    stacks.into_iter().map(entry).collect()
}

/// The folder that holds all of a stack's files, or the one file of a whole volume.
fn home(stack: &Stack) -> String {
    let first = &stack.first().image;
    if stack.files().all(|file| file.path == first.file.path) && (first.frames > 1 || first.file.folder().is_empty()) {
        return first.file.path.to_string();
    }
    let folders = first.file.path.rmatch_indices('/').map(|(slash, _)| &first.file.path[..=slash]);
    let common = folders.into_iter().find(|folder| stack.files().all(|file| file.path.starts_with(folder)));
    common.unwrap_or_default().trim_end_matches('/').into()
}

/// Each stack of a series, as the slices at each of its places. Slices that fit no stack come last, together.
fn split(slices: Vec<Slice>) -> Vec<Vec<Vec<Slice>>> {
    let mut groups: Vec<Vec<Slice>> = Vec::new();
    for slice in slices {
        let kind = |slice: &Slice| (slice.image.size, slice.image.colour, slice.image.localizer);
        let fits = |group: &Vec<Slice>| kind(&group[0]) == kind(&slice) && group[0].plane.is_like(&slice.plane);
        match groups.iter().take(MOST_STACKS).position(fits) {
            Some(group) => groups[group].push(slice),
            None => groups.push(vec![slice]),
        }
    }
    let stacks: Vec<_> = groups.into_iter().flat_map(by_contrast).collect();
    if stacks.len() == 1 {
        return stacks;
    }
    let (mut stacks, strays): (Vec<_>, Vec<_>) = stacks.into_iter().partition(|places| places.len() > 1);
    stacks.extend(Some(strays.concat()).filter(|strays| !strays.is_empty()));
    stacks
}

/// One stack if every place has as many slices, and otherwise one for each contrast.
fn by_contrast(slices: Vec<Slice>) -> Vec<Vec<Vec<Slice>>> {
    let whole = by_place(slices.clone());
    if whole.iter().all(|place| place.len() == whole[0].len()) {
        return vec![whole];
    }
    let mut contrasts: BTreeMap<_, Vec<Slice>> = BTreeMap::new();
    slices.into_iter().for_each(|slice| contrasts.entry(slice.contrast.clone()).or_default().push(slice));
    // Some scanners count an acquisition for every slice.
    if contrasts.len() > whole.len() / 2 { vec![whole] } else { contrasts.into_values().map(by_place).collect() }
}

fn by_place(mut slices: Vec<Slice>) -> Vec<Vec<Slice>> {
    let normal = slices[0].plane.normal();
    let earlier = |a: &Slice, b: &Slice| {
        (&a.contrast.0, a.contrast.1[0], &a.order).cmp(&(&b.contrast.0, b.contrast.1[0], &b.order))
    };
    if slices[0].plane.origin.is_none() {
        slices.sort_by(earlier);
        return slices.into_iter().map(|slice| vec![slice]).collect();
    }
    slices.sort_by(|a, b| a.plane.depth(normal).total_cmp(&b.plane.depth(normal)));
    let same = |a: &Slice, b: &Slice| {
        b.plane.depth(normal) - a.plane.depth(normal) < SAME_PLANE.min(a.plane.steps[0].length() / 10.0)
    };
    let mut places: Vec<Vec<Slice>> = slices.chunk_by(same).map(<[Slice]>::to_vec).collect();
    places.iter_mut().for_each(|place| place.sort_by(earlier));
    places
}
