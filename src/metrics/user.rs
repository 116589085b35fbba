//! A simulated user. It reads the truth, and passes on nothing but its prompts.

use glam::Vec3A;

use super::squared_distances;
use crate::annotation::{LabelBox, Stroke};
use crate::random::Random;
use crate::volume::{Bounds, Canonical, Field, LabelMap, components, point};

/// The most that each side of a box is moved outward, as a share of the structure's size.
const LOOSENESS: f32 = 0.1;

/// A box around each structure, a little loose.
pub fn draw_boxes(truth: &LabelMap, random: &mut Random) -> Vec<LabelBox> {
    let loosened = |(label, bounds): (u16, Bounds)| {
        let [below, above] = [(); 2].map(|()| (bounds.size() + 1.0) * random.uniform_vector(0.0, LOOSENESS));
        let voxel = |at: Vec3A| {
            at.round().clamp(Vec3A::ZERO, point(truth.grid.shape) - 1.0).to_array().map(|place| place as usize)
        };
        LabelBox { label, min: voxel(bounds.min - below), max: voxel(bounds.max + above) }
    };
    truth.bounds().into_iter().map(loosened).collect()
}

/// Each structure on the slices at 1/6, 1/2 and 5/6 of its extent.
pub fn label_slices(truth: &LabelMap) -> LabelMap {
    let steps = Canonical::new(&truth.grid).grid.map_to(&truth.grid).matrix3.z_axis.abs();
    let (across, bounds) = (steps.max_position(), truth.bounds());
    let chosen = |label: u16, place: usize| {
        let (first, count) = (bounds[&label].min[across], bounds[&label].size()[across] + 1.0);
        [1.0, 3.0, 5.0].into_iter().any(|sixths: f32| (first + sixths / 6.0 * count) as usize == place)
    };
    let data =
        truth.values.entries().map(|(index, label)| if label != 0 && chosen(label, index[across]) { label } else { 0 });
    LabelMap { grid: truth.grid, values: Field { shape: truth.grid.shape, data: data.collect() } }
}

/// One voxel at the deepest point of a structure's largest error, with what is really there.
pub fn click(found: &LabelMap, truth: &LabelMap, label: u16) -> Option<Stroke> {
    let [own, other] = [found, truth].map(|map| map.values.bounds_where(|value| value == label));
    let (start, shape) = Some(own.union(other)).filter(|either| !either.is_empty())?.voxels_within(truth.grid.shape);
    let [drawn, meant] = [found, truth].map(|map| map.values.cropped(start, shape).map(|value| value == label));
    let largest = |errors: Field<bool>| {
        let (numbers, count) = components(&errors);
        let mut sizes = vec![0_usize; count + 1];
        numbers.data.iter().for_each(|&number| sizes[number as usize] += 1);
        (1..=count)
            .max_by_key(|&number| sizes[number])
            .map(|number| (sizes[number], numbers.map(|own| own as usize == number)))
    };
    let errors = [drawn.zip(&meant, |drawn, meant| meant && !drawn), drawn.zip(&meant, |drawn, meant| drawn && !meant)];
    let (_, error) = errors.into_iter().filter_map(largest).max_by_key(|(size, _)| *size)?;
    // With a margin, so that the sides of the error's box are outside it.
    let (from, size) = error.bounds_where(|wrong| wrong).voxels_within(shape);
    let outside = Field::from_fn(size.map(|side| side + 2), |index| {
        let at = point(index) + point(from) - 1.0;
        !(error.contains(at) && error.nearest(at))
    });
    let (deepest, _) =
        squared_distances(&outside, truth.grid.spacing().as_vec3a()).entries().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let voxel = [0, 1, 2].map(|axis| start[axis] + from[axis] + deepest[axis] - 1);
    Some(Stroke { label: truth.values[voxel], voxels: vec![voxel], outlines: None })
}
