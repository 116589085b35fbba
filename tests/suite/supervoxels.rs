use proptest::prelude::*;
use protovox::random::Random;
use protovox::supervoxel::felzenszwalb;
use protovox::volume::{Field, Image, indices, point};

use crate::support::*;

fn ids(shape: [usize; 3], thickness: f64, data: &[f32], least_size: usize) -> Vec<u32> {
    felzenszwalb(&Image::new(plain_grid(shape, [1.0, 1.0, thickness]), Field { shape, data: data.into() }), least_size)
        .ids
        .data
}

#[test]
fn small_regions_join_across_their_cheapest_edge() {
    let row = [0.0, 0.1, 0.15, 0.6, 0.62, 0.9, 1.0];
    assert_eq!(ids([7, 1, 1], 1.0, &row, 1), [0, 1, 2, 3, 4, 5, 6]);
    assert_eq!(ids([7, 1, 1], 1.0, &row, 2), [0, 0, 0, 1, 1, 2, 2]);
    assert_eq!(ids([7, 1, 1], 1.0, &row, 3), [0, 0, 0, 1, 1, 1, 1]);
}

#[test]
fn thick_slices_are_dearer_to_cross() {
    let slices = [0.0, 0.5, 0.2, 0.7];
    assert_eq!(ids([2, 1, 2], 1.0, &slices, 2), [0, 1, 0, 1]);
    assert_eq!(ids([2, 1, 2], 4.0, &slices, 2), [0, 0, 1, 1]);
}

proptest! {
    #![proptest_config(seeded(60))]

    /// The published algorithm at scale zero, written as plainly as can be.
    #[test]
    fn the_regions_are_those_of_the_plain_algorithm(seed: u64, least_size in 1..20_usize) {
        let (random, shape) = (&mut Random::new(&[seed]), [5, 4, 3]);
        let values = Field::from_fn(shape, |_| random.below(128) as f32 / 128.0);
        let places: Vec<_> = indices(shape).collect();
        let mut edges = Vec::new();
        for (a, b) in (0..60).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let step = point(places[b]) - point(places[a]);
            if step.abs().max_element() == 1.0 {
                // Edges of equal cost go by row, direction and column.
                let order = (a / 5, (step.x + 3.0 * step.y + 9.0 * step.z) as i32, a);
                edges.push(((128.0 * (values.data[a] - values.data[b]).abs() * (1.0 + step.z)) as u32, order, a, b));
            }
        }
        edges.sort_unstable();
        let mut regions: Vec<usize> = (0..60).collect();
        for (cost, _, a, b) in edges {
            let [a, b] = [regions[a], regions[b]];
            if cost == 0 || [a, b].iter().any(|own| regions.iter().filter(|&region| region == own).count() < least_size) {
                regions.iter_mut().filter(|region| **region == b).for_each(|region| *region = a);
            }
        }
        let found = ids(shape, 2.0, &values.data, least_size);
        for (a, b) in (0..60).flat_map(|b| (0..b).map(move |a| (a, b))) {
            prop_assert_eq!(found[a] == found[b], regions[a] == regions[b]);
        }
    }
}
