use glam::{DVec2, Vec3A};
use proptest::prelude::*;
use protovox::document::synthetic_subject;
use protovox::edit::{Mask, Origin};
use protovox::random::Random;
use protovox::view::{Camera, Display, Scene, Slice, Window};
use protovox::volume::{LabelTable, Segments, point};

use crate::support::*;

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_slice_keeps_true_distances_however_oblique_or_sheared_it_is(seed: u64, across in 0..3_usize) {
        let mut grid = random_grid(&mut Random::new(&[seed]));
        grid.to_world.matrix3.z_axis += grid.to_world.matrix3.y_axis.normalize() * grid.spacing().z * 0.3;
        let display = Display::new(&grid);
        let ([a, b, c, d], [width, _]) = (display.planes[across].steps, display.size(across));
        let voxels: Vec<_> = display.slice(across, 0).map(|index| grid.world(point(index))).collect();
        for (number, world) in voxels.iter().enumerate() {
            let shown = DVec2::new(a, b) * (number % width) as f64 + DVec2::new(c, d) * (number / width) as f64;
            prop_assert!((shown.length() - world.distance(voxels[0])).abs() < 1e-6);
            // In coronal and sagittal slices, what is higher in the patient is higher on the screen.
            prop_assert!(across == 2 || shown.y * (world.z - voxels[0].z) <= 1e-9);
        }
    }

    #[test]
    fn an_overlay_lies_by_world_position(seed: u64, order in 0..6_usize, reversed: [bool; 3]) {
        let volume = random_volume(&mut Random::new(&[seed]));
        let (slice, window) = (Slice::new(volume.grid, &Display::new(&volume.grid), 1, 1), Window::between([-2.0, 2.0]));
        let [own, turned] = [&volume, &restacked(&volume, ORDERS[order], reversed)].map(|one| slice.fused(one, window).concat());
        prop_assert!(own.iter().zip(turned).all(|(a, b)| a.abs_diff(b) <= 1));
    }
}

#[test]
fn the_patient_faces_the_viewer_and_a_pixel_leads_back_to_its_structure() {
    let ((_, labels), mut table) = (synthetic_subject(1, SMALL), LabelTable::default());
    (1..=4).for_each(|label| _ = table.add(label));
    let (mask, bounds) = (Mask::new(Segments::of(&labels), Origin::Drawn), labels.bounds());
    let camera = Camera { size: [200, 160], turn: 0.0, tilt: 0.0, zoom: 1.0, by_uncertainty: false };
    let shot = Scene::default().shoot(&mask, &table, camera);
    let centre = |label: u16| labels.grid.world(bounds[&label].centre()).as_vec3a();
    let [upper_right, lower_left] = [1, 3].map(|label| shot.projection.transform_point3a(centre(label)));
    assert!(upper_right.x < lower_left.x && upper_right.y < lower_left.y);
    let pixel = [lower_left.x as usize, lower_left.y as usize];
    let ahead: Vec3A = shot.point_at(pixel).unwrap() - centre(3);
    assert!(ahead.y > 15.0 && ahead.y < 30.0 && ahead.x.abs() < 3.0 && ahead.z.abs() < 3.0, "{ahead}");
    let [red, green, ..] = shot.pixels[pixel[0] + 200 * pixel[1]];
    assert!(red < 40 && green > 130 && shot.point_at([0, 0]).is_none());
}
