//! A prompt on the voxels of the refiner's box.

use crate::annotation::Prompt;
use crate::segment::clues::Marks;
use crate::volume::{Field, Grid, Shape, indices, point};

/// Everything beyond `within` is outside, unless it is marked as inside.
pub fn marks(prompt: &Prompt, within: Option<&Grid>, grid: &Grid) -> Marks {
    let mut marks = Marks::none();
    if let Some(within) = within {
        let bounds = within.bounds_in(grid);
        marks.outside = Field::from_fn(grid.shape, |index| f32::from(!bounds.contains(point(index))));
    }
    let mut mark = |index: Shape, inside: bool| marks.set(index, inside);
    for (mask, across) in &prompt.slices {
        let map = grid.map_to(&mask.grid);
        // A slice shows in at least one layer of the box, however thin it is.
        let half = map.matrix3.row(*across).length().max(1.0) / 2.0;
        for index in indices(grid.shape) {
            let mut at = map.transform_point3a(point(index));
            if std::mem::take(&mut at[*across]).abs() <= half {
                mark(index, mask.values.sampler().or_zero(at) > 0.5);
            }
        }
    }
    for (points, inside) in [(&prompt.outside, false), (&prompt.inside, true)] {
        points.iter().copied().filter_map(grid.voxel_finder()).for_each(|index| mark(index, inside));
    }
    marks
}
