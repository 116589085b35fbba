use std::collections::BTreeMap;

use super::{Bounds, Field, Grid, Volume, Voxels, indices, point, with_voxels};

/// Each label is segmented in turn, so more than this is a mistake or too slow to be of use.
const MOST_LABELS: usize = 500;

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
    #[error(
        "is not on the same grid as {image} ({difference}), so it may be another subject's labels. \
         Check that the two belong together."
    )]
    OtherGrid { image: String, difference: String },
    #[error("has no labelled voxel inside {image}. Check that the two belong together.")]
    Outside { image: String },
}

/// A whole number for each voxel; 0 is the background.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelMap {
    pub grid: Grid,
    pub values: Field<u16>,
}

impl LabelMap {
    /// Reads a volume as labels, refusing one that is empty or is really a scan.
    pub fn from_volume(volume: &Volume) -> Result<Self, LabelError> {
        // Writers that scale labels into a smaller type leave them a little off their whole values.
        let tolerance = if volume.slope.abs() < 0.1 { 0.001 + volume.slope.abs() } else { 0.001 };
        let label = |stored: f64| {
            let value = volume.slope * stored + volume.intercept;
            let whole = (value + 0.5) as u16;
            // Some tools store the background as NaN.
            let fits = (value - f64::from(whole)).abs() < tolerance || value.is_nan();
            if fits { Ok(whole) } else { Err(LabelError::NotALabel(value as f32)) }
        };
        let mut data = Vec::with_capacity(volume.voxels.len());
        with_voxels!(&volume.voxels, stored => for &value in stored {
            data.push(label(value as f64)?);
        });
        let map = Self { grid: volume.grid, values: Field { shape: volume.grid.shape, data } };
        match map.counts().len() {
            0 => Err(LabelError::Empty),
            count if count > 8 && map.speckle() > 0.3 => Err(LabelError::Speckled(count)),
            count if count > MOST_LABELS => Err(LabelError::TooMany(count)),
            _ => Ok(map),
        }
    }

    /// The labels on the grid of the image called `name`. Their voxels must be the image's, in any order.
    pub fn matched_to(self, grid: &Grid, name: &str) -> Result<Self, LabelError> {
        if !self.grid.coincides_with(grid) {
            return Err(LabelError::OtherGrid { image: name.into(), difference: difference(&self.grid, grid) });
        }
        self.resampled_to(grid, name)
    }

    /// The labels on the grid of the image called `name`, placed by world coordinates.
    pub fn resampled_to(self, grid: &Grid, name: &str) -> Result<Self, LabelError> {
        if self.grid == *grid {
            return Ok(self);
        }
        let map = grid.map_to(&self.grid);
        let values = Field::from_fn(grid.shape, |index| {
            let at = map.transform_point3a(point(index));
            if self.values.contains(at) { self.values.nearest(at) } else { 0 }
        });
        let any = values.data.iter().any(|&label| label != 0);
        if any { Ok(Self { grid: *grid, values }) } else { Err(LabelError::Outside { image: name.into() }) }
    }

    /// Each label that occurs, in ascending order, with its number of voxels.
    pub fn counts(&self) -> Vec<(u16, usize)> {
        let mut counts = vec![0; 1 << 16];
        for &label in self.values.data.iter().filter(|&&label| label != 0) {
            counts[usize::from(label)] += 1;
        }
        (0..=u16::MAX).zip(counts).filter(|&(_, count)| count > 0).collect()
    }

    /// The box around each label's voxels.
    pub fn bounds(&self) -> BTreeMap<u16, Bounds> {
        let ([nx, ny, nz], mut bounds) = (self.values.shape, BTreeMap::new());
        for ([_, y, z], row) in indices([1, ny, nz]).zip(self.values.data.chunks(nx)) {
            let mut x = 0;
            for run in row.chunk_by(u16::eq) {
                if run[0] != 0 {
                    let known: &mut Bounds = bounds.entry(run[0]).or_insert(Bounds::EMPTY);
                    *known = known.including(point([x, y, z])).including(point([x + run.len() - 1, y, z]));
                }
                x += run.len();
            }
        }
        bounds
    }

    /// Sets every label but `kept` to background.
    pub fn retain(&mut self, kept: &[u16]) {
        self.values.data.iter_mut().filter(|label| **label != 0 && !kept.contains(label)).for_each(|label| *label = 0);
    }

    /// The labels in the smallest type that holds them.
    pub fn to_voxels(&self) -> Voxels {
        let data = &self.values.data;
        if data.iter().all(|&label| label <= 255) {
            Voxels::U8(data.iter().map(|&label| label as u8).collect())
        } else {
            Voxels::U16(data.clone())
        }
    }

    /// How often two labelled neighbours differ, along the axis where that is rarest.
    fn speckle(&self) -> f64 {
        let ([nx, ny, _], data) = (self.values.shape, &self.values.data);
        let share = |stride: usize| {
            let labelled = data.iter().zip(&data[stride..]).filter(|&(&a, &b)| a != 0 && b != 0);
            let (pairs, changes) =
                labelled.fold((0_u32, 0_u32), |(n, changes), (a, b)| (n + 1, changes + u32::from(a != b)));
            // A handful of touching pairs is no evidence.
            f64::from(changes) / f64::from(pairs + 100)
        };
        let strides = [1, nx, nx * ny].into_iter().zip(self.values.shape).filter(|&(_, length)| length > 1);
        strides.map(|(stride, _)| share(stride)).fold(1.0, f64::min)
    }
}

fn difference(labels: &Grid, image: &Grid) -> String {
    let sorted = |grid: &Grid| {
        let mut shape = grid.shape;
        shape.sort_unstable();
        shape
    };
    let apart = labels.centre().distance(image.centre());
    if sorted(labels) != sorted(image) {
        let [a, b] = [labels, image].map(|grid| grid.shape.map(|side| side.to_string()).join(" x "));
        format!("{a} voxels against {b}")
    } else if apart > 0.1 * image.spacing().min_element() {
        format!("their centres are {apart:.1} mm apart")
    } else {
        "their spacing or orientation differs".into()
    }
}
