//! The boxes, slices, strokes and clicks that a user might make, for the refiner to learn from.

use glam::Vec3A;

use super::pose::Pose;
use crate::network::CROP;
use crate::random::Random;
use crate::segment::clues::Marks;
use crate::volume::{Bounds, Field, Shape, indices, point};

#[derive(Clone, Copy, PartialEq)]
pub enum Marking {
    Box,
    Slices,
    Clicks,
}

impl Marking {
    pub fn random(random: &mut Random) -> Self {
        *random.pick(&[
            Self::Box,
            Self::Box,
            Self::Box,
            Self::Slices,
            Self::Slices,
            Self::Clicks,
            Self::Clicks,
            Self::Clicks,
        ])
    }

    /// The refiner's box, as well as these marks let it be guessed from a structure's true `extent`.
    pub fn crop(self, pose: &Pose, extent: Bounds, random: &mut Random) -> Bounds {
        let mut widened = |least: f32, most: f32| Bounds {
            min: extent.min - extent.size() * random.uniform_vector(least, most),
            max: extent.max + extent.size() * random.uniform_vector(least, most),
        };
        let (snug, loose) = (widened(0.08, 0.24), widened(-0.08, 0.45));
        match self {
            Self::Box => snug,
            Self::Clicks if random.chance(0.5) => {
                let side = (extent.size() * pose.unit()).max_element() * random.scale(0.7, 3.0);
                Bounds::of([extent.centre() + extent.size() * random.uniform_vector(-0.25, 0.25)])
                    .padded(side / 2.0 / pose.unit())
            }
            _ => loose,
        }
    }

    /// `slices` is how many of the scan's cross the box. `None` if the structure does not show in it.
    pub fn marks(self, truth: &Field<f32>, slices: usize, random: &mut Random) -> Option<Marks> {
        let (inside, mut marks) = (truth.map(|share| share > 0.5), Marks::none());
        let own = Some(inside.bounds_where(|inside| inside).padded([0.5; 3])).filter(|bounds| !bounds.is_empty())?;
        match self {
            Self::Box => {
                let (least, most) = if random.chance(0.75) { (0.0, 0.1) } else { (-0.04, 0.2) };
                let [below, above] = [(); 2].map(|()| own.size() * random.uniform_vector(least, most));
                let drawn = Bounds { min: own.min - below, max: own.max + above };
                marks.outside = Field::from_fn(CROP, |index| f32::from(!drawn.contains(point(index))));
            }
            Self::Slices => {
                let (count, usual) = (*random.pick(&[1, 2, 3, 3, 3, 4, 6]), *random.pick(&[2, 2, 2, 2, 0, 1]));
                let crossed = random.chance(0.15);
                for number in 0..count {
                    let axis = if crossed { number % 3 } else { usual };
                    let along = (number as f32 + 0.5 + random.uniform(-0.2, 0.2)) / count as f32;
                    let place = (own.min[axis] + along * own.size()[axis]).round();
                    let half = if axis == 2 { (CROP[2] as f32 / slices as f32 / 2.0).max(0.5) } else { 0.5 };
                    for index in indices(CROP).filter(|index| (index[axis] as f32 - place).abs() <= half) {
                        let mut on_slice = point(index);
                        on_slice[axis] = place;
                        marks.set(index, inside.nearest(on_slice));
                    }
                }
            }
            Self::Clicks => {
                for _ in 0..*random.pick(&[1, 1, 1, 1, 2, 3]) {
                    click(&mut marks, deep_voxel(&inside, random)?, &inside, random);
                }
                for _ in 0..*random.pick(&[0, 0, 0, 1, 2]) {
                    click(&mut marks, CROP.map(|side| random.below(side)), &inside, random);
                }
            }
        }
        Some(marks)
    }
}

/// Adds clicks on the largest errors of a draft, and earlier ones that the draft already obeys.
pub fn corrections(mut marks: Marks, draft: &Field<f32>, truth: &Field<f32>, random: &mut Random) -> Marks {
    // Marks alone are also drawn twice, the second time in a better box.
    if marks.inside.max() + marks.outside.max() > 0.0 && random.chance(0.45) {
        return marks;
    }
    let inside = truth.map(|share| share > 0.5);
    let mut wrong = draft.zip(&inside, |drawn, inside| (drawn > 0.5) != inside);
    for _ in 0..*random.pick(&[1, 1, 1, 2, 3]) {
        let Some(at) = deep_voxel(&wrong, random) else { break };
        click(&mut marks, at, &inside, random);
        wrong = Field::from_fn(CROP, |index| wrong[index] && point(index).distance_squared(point(at)) > 64.0);
    }
    for _ in 0..random.below(4) {
        let at = CROP.map(|side| side / 6 + random.below(2 * side / 3));
        if (draft[at] > 0.5) == inside[at] {
            click(&mut marks, at, &inside, random);
        }
    }
    marks
}

/// A mask with the gross errors that real scans cause: a lobe missed, or a leak into a neighbour.
pub fn spoiled(mask: &Field<bool>, regions: &Field<Option<u16>>, random: &mut Random) -> Field<bool> {
    let own = mask.bounds_where(|inside| inside);
    let mut mask = mask.clone();
    for _ in 0..if own.is_empty() { 0 } else { 1 + random.below(2) } {
        let centre = own.min + own.size() * random.uniform_vector(-0.1, 1.1);
        let radii = own.size().max(Vec3A::splat(8.0)) * random.uniform_vector(0.7, 1.3) * random.uniform(0.2, 0.65);
        let (region, kind, normal) = (regions.nearest(centre), random.below(5), random.normal_vector());
        let straight = Vec3A::AXES[random.below(3)] * normal.x.signum();
        let cut = own.centre() + own.size() * straight * random.uniform(0.0, 0.4);
        mask = Field::from_fn(CROP, |index| {
            let near = ((point(index) - centre) / radii).length_squared() < 1.0;
            match kind {
                0 => mask[index] && (point(index) - cut).dot(straight) < 0.0,
                1 | 2 => mask[index] && !near,
                _ => mask[index] || (near && region.is_some() && regions[index] == region),
            }
        });
    }
    mask
}

/// A voxel well within the mask, if the mask has any.
fn deep_voxel(mask: &Field<bool>, random: &mut Random) -> Option<Shape> {
    let depth = mask.map(f32::from).resized([24; 3]).blurred(3).resized(CROP);
    let care = random.scale(0.02, 0.8);
    let depths = depth
        .entries()
        .filter(|&(index, _)| mask[index])
        .map(|(index, depth)| (index, depth + random.uniform(0.0, care)));
    depths.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
}

/// Marks a voxel as what it is. Now and then the hand moves on, within one slice and one side of the edge.
fn click(marks: &mut Marks, start: Shape, inside: &Field<bool>, random: &mut Random) {
    let (mut at, plane) = (point(start), Vec3A::ONE - Vec3A::AXES[*random.pick(&[2, 2, 0, 1])]);
    let mut heading = random.normal_vector();
    for _ in 0..if random.chance(0.2) { 4 + random.below(30) } else { 1 } {
        if !inside.contains(at + 0.01) || inside.nearest(at) != inside[start] {
            break;
        }
        marks.set((at + 0.5).to_array().map(|place| place as usize), inside[start]);
        heading = ((heading + 0.3 * random.normal_vector()) * plane).normalize_or_zero();
        at += heading;
    }
}
