//! Changes to the shape of a whole region. Its box must have room for them.

use glam::Vec3A;

use super::Region;
use crate::metrics::squared_distances;
use crate::volume::{Field, Shape, components, indices, point};

impl Region {
    /// With every voxel within `distance` of it, in the unit of `spacing`.
    pub fn grown(&self, distance: f32, spacing: Vec3A) -> Self {
        let mask = squared_distances(&self.mask, spacing).map(|square| square <= 1.001 * distance * distance);
        Self { mask, ..*self }
    }

    /// Without every voxel within `distance` of its outside. The sides of the scan are no outside.
    pub fn shrunk(&self, distance: f32, spacing: Vec3A) -> Self {
        let inverse = |region: &Self| Self { mask: region.mask.map(|inside| !inside), ..*self };
        inverse(&inverse(self).grown(distance, spacing))
    }

    /// Each voxel as most of its neighbours are. Slices much thicker than the pixels are smoothed one by one.
    pub fn smoothed(&self, spacing: Vec3A) -> Self {
        let passes = (spacing.min_element() / spacing).to_array().map(|ratio| (2.0 * ratio * ratio).round() as usize);
        Self { mask: self.mask.map(f32::from).blurred_by(passes).map(|share| share > 0.5), ..*self }
    }

    /// The connected piece that holds a voxel of the region.
    pub fn island(&self, voxel: Shape) -> Self {
        let (numbers, _) = components(&self.mask);
        let own = numbers[[0, 1, 2].map(|axis| voxel[axis] - self.start[axis])];
        Self { mask: numbers.map(|number| number == own), ..*self }
    }

    /// With the empty slices between its own filled in, along the axis where most are. `None` if there are none.
    pub fn filled_between(&self, spacing: Vec3A) -> Option<Self> {
        let mut held = self.mask.shape.map(|side| vec![false; side]);
        self.mask
            .entries()
            .filter(|&(_, inside)| inside)
            .for_each(|(index, _)| (0..3).for_each(|axis| held[axis][index[axis]] = true));
        let places = held.map(|held| (0..held.len()).filter(|&place| held[place]).collect::<Vec<_>>());
        let gaps = |axis: usize| places[axis].windows(2).filter(|pair| pair[1] > pair[0] + 1);
        let across = (0..3)
            .filter(|&axis| gaps(axis).count() > 0)
            .max_by_key(|&axis| (gaps(axis).count(), usize::MAX - places[axis].len()))?;

        let mut plane = self.mask.shape;
        plane[across] = 1;
        let depths = |place: usize| {
            let slice = self.mask.cropped([0, 1, 2].map(|axis| if axis == across { place } else { 0 }), plane);
            let [to_outside, to_inside] =
                [&slice.map(|inside| !inside), &slice].map(|from| squared_distances(from, spacing));
            (
                to_outside.zip(&to_inside, |out, within| out.min(1e9).sqrt() - within.sqrt()),
                slice.map(f32::from).centroid(),
            )
        };
        let mut filled = self.clone();
        for pair in gaps(across) {
            let [(first, from), (second, to)]: [(Field<f32>, Vec3A); 2] = [depths(pair[0]), depths(pair[1])];
            for place in pair[0] + 1..pair[1] {
                let share = (place - pair[0]) as f32 / (pair[1] - pair[0]) as f32;
                for mut index in indices(plane) {
                    // The outlines are carried along with their centres, or a slanted structure would thin out.
                    let at = point(index);
                    let depth = (1.0 - share) * first.sample(at - share * (to - from))
                        + share * second.sample(at + (1.0 - share) * (to - from));
                    index[across] = place;
                    filled.mask[index] = depth > 0.0;
                }
            }
        }
        Some(filled)
    }
}
