//! A volume on its way into a file, made one slice at a time so that no second copy of it is held.

use std::borrow::Cow;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::volume::{Segments, Volume, Voxels};

pub struct Planes<'a> {
    /// Gives the geometry.
    pub(super) scan: &'a Volume,
    /// No voxels, of the type that is written.
    pub(super) kind: Voxels,
    /// Values for each voxel.
    pub(super) channels: usize,
    pub(super) slope: f64,
    pub(super) intercept: f64,
    pub(super) inverted: bool,
    slice: Box<dyn Fn(usize) -> Cow<'a, [u8]> + 'a>,
}

impl<'a> Planes<'a> {
    fn new(scan: &'a Volume, kind: Voxels, channels: usize, slice: impl Fn(usize) -> Cow<'a, [u8]> + 'a) -> Self {
        Self { scan, kind, channels, slope: 1.0, intercept: 0.0, inverted: false, slice: Box::new(slice) }
    }

    /// A volume as it was stored.
    pub fn of(volume: &'a Volume) -> Self {
        let (bytes, channels) =
            volume.colours.as_ref().map_or((volume.voxels.bytes(), 1), |all| (all.as_flattened(), 3));
        let size = bytes.len() / volume.grid.shape[2];
        let planes = Self::new(volume, volume.voxels.emptied(), channels, move |z| bytes[z * size..][..size].into());
        Self { slope: volume.slope, intercept: volume.intercept, inverted: volume.inverted, ..planes }
    }

    pub fn floats(scan: &'a Volume, slice: impl Fn(usize) -> Vec<f32> + 'a) -> Self {
        Self::new(scan, Voxels::F32(Vec::new()), 1, move |z| bytemuck::pod_collect_to_vec(&slice(z)).into())
    }

    /// Labels in the smallest type that holds them, with a channel for each group of them.
    pub(super) fn layers(scan: &'a Volume, segments: &'a Segments, layers: Vec<Vec<u16>>) -> Self {
        fn interleaved<T: bytemuck::Pod + Default>(
            all: &Segments,
            z: usize,
            layers: &[Vec<u16>],
            cast: fn(u16) -> T,
        ) -> Vec<u8> {
            let slice = |layer: &Vec<u16>| all.slice(z, layer.iter().map(|&label| (label, cast(label))));
            let slices: Vec<Vec<T>> = layers.iter().map(slice).collect();
            match &slices[..] {
                [only] => bytemuck::pod_collect_to_vec(only),
                _ => (0..all.grid.slice_size())
                    .flat_map(|at| slices.iter().flat_map(move |slice| bytemuck::bytes_of(&slice[at])))
                    .copied()
                    .collect(),
            }
        }
        let channels = layers.len();
        if segments.labels().all(|label| label <= 255) {
            let slice = move |z| interleaved(segments, z, &layers, |label| label as u8).into();
            Self::new(scan, Voxels::U8(Vec::new()), channels, slice)
        } else {
            let slice = move |z| interleaved(segments, z, &layers, |label| label).into();
            Self::new(scan, Voxels::U16(Vec::new()), channels, slice)
        }
    }

    /// With the scaling applied, for formats that have none.
    pub(super) fn unscaled(&self) -> Planes<'_> {
        let values = move |z: usize| {
            let mut stored = self.kind.clone();
            stored.extend_from_bytes(&(self.slice)(z));
            (0..stored.len()).map(move |at| self.slope * stored.stored(at) + self.intercept)
        };
        let slices = || 0..self.scan.grid.shape[2];
        if (self.slope, self.intercept) == (1.0, 0.0) {
            Planes::new(self.scan, self.kind.clone(), self.channels, move |z| (self.slice)(z))
        } else if slices().flat_map(values).all(|value| f64::from(value as i16) == value) {
            let slice = move |z| values(z).flat_map(|value| (value as i16).to_le_bytes()).collect();
            Planes::new(self.scan, Voxels::I16(Vec::new()), 1, slice)
        } else {
            Planes::floats(self.scan, move |z| values(z).map(|value| value as f32).collect())
        }
    }

    pub(super) fn write(&self, sink: &mut dyn Write) -> io::Result<()> {
        (0..self.scan.grid.shape[2]).try_for_each(|z| sink.write_all(&(self.slice)(z)))
    }
}

pub fn gzipped(sink: &mut dyn Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut encoder = GzEncoder::new(sink, Compression::new(2));
    write(&mut encoder)?;
    encoder.finish().map(drop)
}
