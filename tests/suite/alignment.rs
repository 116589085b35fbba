use glam::{DAffine3, DMat3, DVec3};
use proptest::prelude::*;
use protovox::align::{align, matching_axes};
use protovox::document::synthetic_subject;
use protovox::random::Random;
use protovox::segment::Example;
use protovox::volume::{Grid, Image, Segments};

use crate::support::*;

proptest! {
    #![proptest_config(seeded(5))]

    #[test]
    fn a_known_motion_is_recovered_wherever_the_origin_is(seed: u64) {
        let random = &mut Random::new(&[seed]);
        let (volume, labels) = synthetic_subject(1, SMALL);
        let example = Example::new(&volume, &Segments::of(&labels)).unwrap();
        // The scan is the example seen through a turned, stretched and shifted window, under an unrelated header.
        let pose = DMat3::from_rotation_z(random.uniform(-0.2, 0.2).into());
        let spacing = random.uniform_vector(0.9, 1.15).as_dvec3() * volume.grid.spacing();
        let window = Grid::centred(random.uniform_vector(-25.0, 25.0).as_dvec3(), pose, spacing, SMALL);
        let header = Grid { to_world: DAffine3::from_translation(DVec3::new(900.0, -400.0, 1500.0)) * volume.grid.to_world, ..volume.grid };
        let scan = Image::new(header, example.image.resampled_or_zero(&window).values);

        let warp = align(&example.image, &example.structures, &scan).warp;
        for structure in &example.structures {
            let (carried, truth) = (warp.carry_masks(&[&structure.mask], &warp.places(&header)), structure.mask.resampled_or_zero(&window).values);
            let [carried, truth] = [carried, truth].map(|mask| mask.map(|share| share > 0.5).data);
            prop_assert!(protovox::metrics::dice(&carried, &truth) > 85.0, "label {}", structure.label);
        }
    }
}

#[test]
fn oblique_stacks_on_either_side_of_45_degrees_are_not_turned_by_90() {
    let tilted = |degrees: f64| {
        Grid::centred(DVec3::ZERO, DMat3::from_rotation_y(degrees.to_radians()), DVec3::new(1.0, 1.0, 8.0), [9; 3])
    };
    let (scan, example) = (tilted(38.0), tilted(52.0));
    assert_ne!(scan.orientation(), example.orientation());
    assert!(matching_axes(&scan, &example).abs_diff_eq(example.directions(), 1e-9));
    assert!(matching_axes(&scan, &tilted(128.0)).abs_diff_eq(scan.directions(), 1e-9));
}
