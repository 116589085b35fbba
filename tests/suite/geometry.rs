use glam::{DVec3, Vec3A};
use proptest::prelude::*;
use protovox::random::Random;
use protovox::segment::{Layer, Prediction, prepare};
use protovox::view::Display;
use protovox::volume::{Field, Grid, Image, Volume, Voxels, components, equalise, indices, mirrored, point};

use crate::support::*;

fn ramp(grid: &Grid, slope: DVec3) -> Image {
    Image::new(*grid, Field::from_fn(grid.shape, |index| grid.world(point(index)).dot(slope) as f32))
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn storage_order_does_not_reach_the_method(seed: u64, order in 0..6_usize, reversed: [bool; 3]) {
        let volume = random_volume(&mut Random::new(&[seed]));
        let other = restacked(&volume, ORDERS[order], reversed);
        prop_assert!(volume.grid.coincides_with(&other.grid));
        let [a, b] = [&volume, &other].map(|volume| prepare(volume).unwrap());
        prop_assert_eq!(a.values, b.values);
        prop_assert!(a.grid.to_world.abs_diff_eq(b.grid.to_world, 1e-9));
    }

    #[test]
    fn a_prepared_voxel_stays_where_it_was(seed: u64) {
        let random = &mut Random::new(&[seed]);
        let grid = random_grid(random);
        let marked = grid.shape.map(|side| random.below(side));
        let image = prepare(&Volume::new(grid, Voxels::U8(indices(grid.shape).map(|index| u8::from(index == marked)).collect()))).unwrap();
        prop_assert!(image.grid.world(image.values.centroid()).distance(grid.world(point(marked))) < 1e-3);
    }

    #[test]
    fn resampling_neither_shifts_nor_mirrors(seed: u64) {
        let random = &mut Random::new(&[seed]);
        let source = random_grid(random);
        let source = Grid::centred(source.centre(), source.directions(), random.uniform_vector(1.0, 2.0).as_dvec3(), [44; 3]);
        let target = Grid::centred(source.centre(), random_grid(random).directions(), random.uniform_vector(0.5, 4.0).as_dvec3(), [5; 3]);
        let slope = random.normal_vector().as_dvec3().normalize();
        assert_close(&ramp(&source, slope).resampled(&target).values.data, &ramp(&target, slope).values.data, 0.2);
    }

    #[test]
    fn a_parallel_grid_gets_what_any_other_would(seed: u64) {
        let random = &mut Random::new(&[seed]);
        let grid = random_grid(random);
        let image = Image::new(grid, Field::from_fn(grid.shape, |_| random.uniform(0.0, 1.0)));
        // Finer or coarser, mirrored or not, and partly beyond the image.
        let steps = random.uniform_vector(0.3, 3.0).as_dvec3() * DVec3::from([0; 3].map(|_| *random.pick(&[1.0, 1.0, -1.0])));
        let centre = grid.world(random.uniform_vector(-0.2, 1.2) * point(grid.shape));
        let target = Grid::centred(centre, grid.directions(), grid.spacing() * steps, [0; 3].map(|_| 1 + random.below(9)));
        let (smooth, place) = (image.smoothed_for(&target), |index, grid: &Grid| target.map_to(grid).transform_point3a(point(index)));
        let expected = Field::from_fn(target.shape, |index| smooth.values.sample(place(index, &smooth.grid)));
        let inside = Field::from_fn(target.shape, |index| f32::from(image.values.contains(place(index, &grid))));
        assert_close(&image.resampled(&target).values.data, &expected.data, 1e-3);
        assert_close(&image.resampled_or_zero(&target).values.data, &expected.zip(&inside, |a, b| a * b).data, 1e-3);
        prop_assert_eq!(image.coverage(&target), inside);
    }

    #[test]
    fn a_sample_is_the_mean_of_the_voxels_around_it_by_nearness(seed: u64, shape in [1..4_usize, 1..4_usize, 1..4_usize]) {
        let random = &mut Random::new(&[seed]);
        let field = Field::from_fn(shape, |_| random.uniform(0.0, 1.0));
        let anywhere = random.uniform_vector(-1.0, 4.0);
        for at in [anywhere, anywhere.round(), anywhere.round() + 0.5] {
            let within = at.clamp(Vec3A::ZERO, point(shape) - 1.0);
            let share = |index| (1.0 - (point(index) - within).abs()).max(Vec3A::ZERO).element_product();
            assert_close(&[field.sample(at)], &[field.entries().map(|(index, value)| value * share(index)).sum()], 1e-5);
        }
    }

    #[test]
    fn blurring_padding_and_flipping_follow_their_definitions(shape in [1..6_usize, 1..6_usize, 1..6_usize], axes: [bool; 3]) {
        let random = &mut Random::new(&[]);
        let field = Field::from_fn(shape, |_| random.uniform(0.0, 1.0));
        let near = |index, step| field.nearest(point(index) + point(step) - 1.0) * (0.5 - 0.25 * (point(step) - 1.0).abs()).element_product();
        let blurred = Field::from_fn(shape, |index| indices([3; 3]).map(|step| near(index, step)).sum::<f32>());
        assert_close(&field.blurred(1).data, &blurred.data, 1e-5);
        prop_assert_eq!(field.padded(2), Field::from_fn(shape.map(|side| side + 4), |index| field.nearest(point(index) - 2.0)));
        prop_assert_eq!(field.clone().flipped(axes), Field::from_fn(shape, |index| field[mirrored(index, shape, axes)]));
    }

    #[test]
    fn shrinking_keeps_the_mean(seed: u64, shape in [1..7_usize, 1..7_usize, 1..7_usize]) {
        let random = &mut Random::new(&[seed]);
        let field = Field::from_fn([7, 9, 8], |_| random.uniform(0.0, 1.0));
        let mean = |field: &Field<f32>| field.sum() / field.data.len() as f32;
        assert_close(&[mean(&field.resized(shape))], &[mean(&field)], 1e-5);
    }

    #[test]
    fn a_painted_label_lands_on_its_place_in_the_world(seed: u64) {
        let random = &mut Random::new(&[seed]);
        let grid = random_grid(random);
        let target = grid.shape.map(|side| random.below(side));
        let speck = Grid::centred(grid.world(point(target)), random_grid(random).directions(), DVec3::splat(0.05), [3; 3]);
        let layers = vec![Layer { label: 600, probability: Image::new(speck, Field::filled([3; 3], 0.9)) }];
        let painted = Prediction { layers, ..Prediction::default() }.paint(&grid);
        prop_assert_eq!(painted.labels.values[target], 600);
        prop_assert_eq!(painted.labels.counts(), [(600, 1)]);
        // The entropy of 0.9 and 0.1 is 0.469 bits, and its square is 56 of 255.
        prop_assert_eq!(painted.uncertainty[target], 56);
    }

    #[test]
    fn shown_axes_run_toward_the_left_the_back_and_the_feet(seed: u64) {
        let grid = random_grid(&mut Random::new(&[seed]));
        let display = Display::new(&grid);
        let world = |shown| grid.world(point(display.stored_index(shown)));
        for (axis, step) in [[1, 0, 0], [0, 1, 0], [0, 0, 1]].into_iter().enumerate() {
            let moved = world(step) - world([0; 3]);
            prop_assert!(moved[axis] < 0.0);
            prop_assert!((moved.length() - display.spacing[axis]).abs() < 1e-6);
        }
    }

    #[test]
    fn the_unit_of_intensity_does_not_matter(seed: u64, gain in 0.01..100.0_f32, offset in -10.0..10.0_f32) {
        let random = &mut Random::new(&[seed]);
        let mut plain = Field::from_fn([20; 3], |_| random.normal().powi(3));
        let mut scaled = plain.map(|value| gain * (value + offset));
        prop_assert!(equalise(&mut plain) && equalise(&mut scaled));
        assert_close(&scaled.data, &plain.data, 5e-3);
    }
}

#[test]
fn a_grid_that_is_half_a_voxel_off_or_stretched_is_another_grid() {
    let grid = plain_grid([9, 8, 7], [1.0, 1.0, 3.0]);
    let moved = Grid::centred(DVec3::X / 2.0, grid.directions(), grid.spacing(), grid.shape);
    assert!(!grid.coincides_with(&moved));
    assert!(!grid.coincides_with(&plain_grid([9, 8, 7], [1.0, 1.0, 3.3])));
    assert!(!grid.coincides_with(&plain_grid([9, 8, 5], [1.0, 1.0, 3.0])));
}

#[test]
fn a_scan_that_is_averaged_down_stays_in_place() {
    let grid = plain_grid([301, 300, 233], [0.7, 0.7, 1.0]);
    let inside = |[x, y, z]: [usize; 3]| (200..240).contains(&x) && (31..70).contains(&y) && (100..140).contains(&z);
    let image =
        prepare(&Volume::new(grid, Voxels::U8(indices(grid.shape).map(|index| u8::from(inside(index))).collect())))
            .unwrap();
    assert!(image.grid.voxel_count() < grid.voxel_count());
    assert!(image.grid.world(image.values.centroid()).distance(grid.world(Vec3A::new(219.5, 50.0, 119.5))) < 0.05);
}

#[test]
fn values_that_are_not_numbers_become_the_darkest() {
    let mut field = Field { shape: [5, 1, 1], data: vec![f32::NAN, 1.0, 2.0, f32::INFINITY, f32::NEG_INFINITY] };
    assert!(equalise(&mut field));
    assert_eq!(field.data, [0.0, 0.0, 1.0, 1.0, 0.0]);
}

#[test]
fn pieces_touch_by_their_faces() {
    let mask = Field { shape: [3, 2, 1], data: vec![true, false, true, false, true, true] };
    assert_eq!(components(&mask), (Field { shape: [3, 2, 1], data: vec![1, 0, 2, 0, 2, 2] }, 2));
}
