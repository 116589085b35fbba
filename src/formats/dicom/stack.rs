//! Slices that lie one behind the other, and the volume that they make.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::dataset;
use super::images::{SeriesKey, Slice};
use super::pixels::PixelFormat;
use crate::formats::{File, MOST_VOXELS, ReadError, Refusal, checked_shape};
use crate::volume::{Grid, Series, SourceSlice, Volume, Voxels, with_voxels};

/// The attributes of the patient and the study that a segmentation must repeat, and its date.
const STUDY: [Tag; 11] = [
    tags::STUDY_DATE,
    tags::STUDY_TIME,
    tags::ACCESSION_NUMBER,
    tags::REFERRING_PHYSICIAN_NAME,
    tags::PATIENT_NAME,
    tags::PATIENT_ID,
    tags::PATIENT_BIRTH_DATE,
    tags::PATIENT_SEX,
    tags::STUDY_INSTANCE_UID,
    tags::STUDY_ID,
    tags::POSITION_REFERENCE_INDICATOR,
];

/// For each frame of a file, the slices of the volume that it fills.
type Wanted<'a> = BTreeMap<usize, Vec<(usize, &'a Slice)>>;

pub struct Stack {
    /// The series, and its frame of reference.
    pub uids: [String; 2],
    pub number: i64,
    /// The same for all series of a study.
    pub study: u64,
    description: String,
    /// In ascending order along the normal; at each place, a slice for each frame.
    places: Vec<Vec<Slice>>,
    /// The volume's grid, and where each place lies along it.
    lattice: Result<(Grid, Vec<f64>), &'static str>,
}

impl Stack {
    pub fn new(key: &SeriesKey, description: &str, places: Vec<Vec<Slice>>) -> Self {
        let uids = [key.uid.clone(), key.frame_of_reference.clone()];
        Self {
            uids,
            number: key.number,
            study: key.owner,
            description: description.into(),
            lattice: lattice(&places),
            places,
        }
    }

    pub fn first(&self) -> &Slice {
        &self.places[0][0]
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.places
            .iter()
            .flatten()
            .filter(|slice| slice.frame == 0 || self.places.len() < slice.image.frames)
            .map(|slice| &slice.image.file)
    }

    pub fn grid(&self) -> Option<Grid> {
        self.lattice.as_ref().ok().map(|&(grid, _)| grid)
    }

    pub fn slices(&self) -> usize {
        self.places.len()
    }

    pub fn frames(&self) -> u64 {
        if self.lattice.is_ok() { self.places[0].len() as u64 } else { 1 }
    }

    pub fn is_aside(&self) -> bool {
        self.first().image.localizer || self.lattice.is_err() || self.places.len() == 1
    }

    pub fn description(&self) -> String {
        let localizer = if self.first().image.localizer { ", localizer" } else { "" };
        let loose = if self.lattice.is_err() {
            format!(", {} images that are no stack", self.places.len())
        } else {
            String::new()
        };
        format!("{}{localizer}{loose}", self.description)
    }

    pub fn notes(&self) -> Vec<String> {
        let Ok((grid, places)) = &self.lattice else { return Vec::new() };
        let step = grid.to_world.matrix3.z_axis.dot(self.first().plane.normal());
        let gaps = places.windows(2).map(|pair| (pair[1] - pair[0]) * step);
        let [least, most] = gaps.fold([f64::MAX, 0.0_f64], |[least, most], gap| [least.min(gap), most.max(gap)]);
        let uneven = format!(
            "has slices from {least:.2} to {most:.2} mm apart, so some may be missing. \
             It is held on even slices of {step:.2} mm, each of which repeats the nearest one."
        );
        Vec::from_iter((grid.shape[2] != places.len() || most > 1.1 * least).then_some(uneven))
    }

    /// One of its slices, even if they make no volume.
    pub fn any_slice(&self) -> Result<Volume, Refusal> {
        let (places, description) = (vec![vec![self.first().clone()]], String::new());
        Self { uids: self.uids.clone(), number: 0, study: 0, description, lattice: lattice(&places), places }.load(
            0,
            |_| 0..1,
            "",
        )
    }

    pub fn load(&self, frame: usize, choose: fn(usize) -> Range<usize>, name: &str) -> Result<Volume, Refusal> {
        let (whole, places) = self.lattice.as_ref().map_err(|&cause| ReadError::NotAStack(cause).about(name))?;
        let slices: Vec<&Slice> = self.places.iter().map(|place| &place[frame]).collect();
        let (first, chosen) = (slices[0], choose(whole.shape[2]));
        let alike = slices.iter().all(|slice| slice.scaling == first.scaling && slice.image.kind == first.image.kind);
        let mut voxels = if alike || first.image.colour { first.image.kind.clone() } else { Voxels::F32(Vec::new()) };
        let channels = if first.image.colour { 3 } else { 1 };
        checked_shape(whole.shape.map(|side| side as u64), channels * voxels.bytes_per_voxel())
            .map_err(|error| error.about(name))?;
        let grid = whole.cropped([0, 0, chosen.start], [whole.shape[0], whole.shape[1], chosen.len()]);

        let source = |(slice, &place): (&&Slice, &f64)| SourceSlice {
            class_uid: slice.image.class_uid.clone(),
            instance_uid: slice.image.instance_uid.clone(),
            frame: (slice.image.frames > 1).then_some(slice.frame as u32 + 1),
            place: place - chosen.start as f64,
        };
        let [uid, frame_of_reference] = self.uids.clone();
        let mut series = Series {
            uid,
            frame_of_reference,
            slices: slices.iter().zip(places).map(source).collect(),
            study: Vec::new(),
        };
        let mut wanted: BTreeMap<&str, Wanted> = BTreeMap::new();
        for (z, slice) in (0..grid.shape[2]).map(|z| (z, slices[series.slice_at(z)])) {
            wanted.entry(&slice.image.file.path).or_default().entry(slice.frame).or_default().push((z, slice));
        }

        let count = channels * grid.voxel_count();
        with_voxels!(&mut voxels, data => data.try_reserve_exact(count))
            .map_err(|_| ReadError::OutOfMemory.about(name))?;
        let voxels = Mutex::new(voxels);
        wanted.par_iter().try_for_each(|(path, frames)| {
            decode_file(frames, |z, slice, bytes| {
                let bytes = if alike || channels > 1 { bytes } else { &rescaled(slice, bytes) };
                let mut voxels = voxels.lock().expect("no copy panics");
                // Memory is touched only once a first slice has proved to be there.
                with_voxels!(&mut *voxels, data => data.resize(count, Default::default()));
                voxels.bytes_mut()[z * bytes.len()..][..bytes.len()].copy_from_slice(bytes);
            })
            .map_err(|error| error.about(path))
        })?;

        let inverted = dataset::read(&first.image.file, |root, _| {
            series.study = STUDY.into_iter().map(|tag| ([tag.0, tag.1], root.text(tag, &root))).collect();
            Ok(root.code(tags::PHOTOMETRIC_INTERPRETATION) == "MONOCHROME1")
        });
        let [slope, intercept] = if alike { first.scaling } else { [1.0, 0.0] };
        let (inverted, oriented) = (inverted.map_err(|error| error.about(name))?, first.plane.oriented);
        let unread = Volume::unread(grid, voxels.into_inner().expect("no copy panics"));
        let mut volume = Volume { slope, intercept, inverted, oriented, series: Some(series), ..unread };
        if channels > 1 {
            volume.set_colours(volume.voxels.bytes().as_chunks().0.into());
        }
        Ok(volume)
    }
}

/// Calls `put` with each wanted slice of one file.
fn decode_file(frames: &Wanted, put: impl Fn(usize, &Slice, &[u8])) -> Result<(), ReadError> {
    let Some(image) = frames.values().flatten().next().map(|(_, slice)| &slice.image) else { return Ok(()) };
    dataset::read(&image.file, |root, pixels| {
        let pixels = pixels.ok_or(ReadError::Truncated)?;
        let format = PixelFormat::new(&root, pixels.tag)?;
        if (format.size.map(|side| side / image.tiles), &format.kind, format.colour)
            != (image.size, &image.kind, image.colour)
        {
            return Err(ReadError::corrupt("it has changed since it was listed"));
        }
        format.decode(pixels, &Vec::from_iter(frames.keys().copied()), |frame, bytes| {
            let (row, [columns, rows]) = (bytes.len() / format.size[1], image.size);
            let width = row / format.size[0] * columns;
            for &(z, slice) in &frames[&frame] {
                if image.tiles == 1 {
                    put(z, slice, &bytes);
                    continue;
                }
                let lines = bytes.chunks(row).skip(slice.tile / image.tiles * rows).take(rows);
                let tile = Vec::from_iter(lines.map(|line| &line[slice.tile % image.tiles * width..][..width]));
                put(z, slice, &tile.concat());
            }
            Ok(())
        })
    })
}

fn rescaled(slice: &Slice, bytes: &[u8]) -> Vec<u8> {
    let (mut stored, [slope, intercept]) = (slice.image.kind.clone(), slice.scaling);
    stored.extend_from_bytes(bytes);
    with_voxels!(stored, data => data.iter().flat_map(|&value| ((slope * value as f64 + intercept) as f32).to_le_bytes()).collect())
}

/// A grid through every slice. Gantry tilt shears it. Uneven gaps make it so fine that each slice has a place of its own.
fn lattice(places: &[Vec<Slice>]) -> Result<(Grid, Vec<f64>), &'static str> {
    let (first, count) = (&places[0][0], places.len());
    if !places.iter().all(|place| {
        place[0].plane.is_like(&first.plane)
            && place[0].image.size == first.image.size
            && place[0].image.colour == first.image.colour
    }) {
        return Err("they differ in direction or size");
    }
    if places.iter().any(|place| place.len() != places[0].len()) {
        return Err("some places have more images than others, so it is incomplete or mixed");
    }
    let (normal, [across, down], origin) =
        (first.plane.normal(), first.plane.steps, first.plane.origin.unwrap_or_default());
    let nominal = normal * first.image.slice_spacing.unwrap_or(1.0);
    let offset = |(number, place): (usize, &Vec<Slice>)| {
        place[0].plane.origin.map_or(nominal * number as f64, |own| own - origin)
    };
    let offsets: Vec<DVec3> = places.iter().enumerate().map(offset).collect();
    let (span, pixel) = (offsets[count - 1], across.length().min(down.length()));
    let shares: Vec<f64> =
        offsets.iter().map(|offset| if count > 1 { offset.dot(normal) / span.dot(normal) } else { 0.0 }).collect();
    let strays = |(place, share): (&Vec<Slice>, &f64)| {
        place
            .iter()
            .filter_map(|slice| slice.plane.origin)
            .any(|own| own.distance(origin + span * *share) > pixel / 2.0)
    };
    if !shares.is_sorted() || places.iter().zip(&shares).any(strays) {
        return Err("they do not lie along one line");
    }

    // Positions are often rounded to a hundredth of a millimetre, or worse.
    let even = |steps: &usize| {
        shares.iter().all(|share| (share * *steps as f64 - (share * *steps as f64).round()).abs() < 0.05)
    };
    let least = shares.windows(2).map(|pair| pair[1] - pair[0]).fold(1.0, f64::min);
    let room = (MOST_VOXELS as usize / (first.image.size[0] * first.image.size[1])).saturating_sub(1);
    let most = room.min(512.max(8 * count)).min(32_766).max(count - 1);
    let fewest = ((least.recip() - 0.05).ceil() as usize).clamp(count - 1, most);
    let regular =
        shares.iter().enumerate().all(|(number, share)| (share * (count - 1) as f64 - number as f64).abs() < 0.1);
    let steps = if regular { count - 1 } else { (fewest..=most.min(2 * fewest)).find(even).unwrap_or(fewest) };
    let step = if count > 1 { span / steps as f64 } else { nominal };
    let shape = [first.image.size[0], first.image.size[1], steps + 1];
    let grid = Grid { shape, to_world: DAffine3::from_cols(across, down, step, origin) };
    let places = shares.iter().map(|share| share * steps as f64).collect();
    if grid.is_sound() { Ok((grid, places)) } else { Err("their positions do not span three dimensions") }
}
