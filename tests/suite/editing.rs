//! The tools' geometry, and the mask that records their changes.

use glam::Vec3A;
use proptest::prelude::*;
use protovox::document::synthetic_subject;
use protovox::edit::{Cell, Mask, Origin, Patch, Region, doubtful_place};
use protovox::metrics::dice;
use protovox::random::Random;
use protovox::volume::{Bounds, Grid, Shape, indices, point};

use crate::support::*;

fn everywhere(grid: &Grid, test: impl Fn(Shape) -> bool) -> Region {
    Region::within(Bounds::of([Vec3A::ZERO, point(grid.shape)]), grid, test)
}

fn ball(grid: &Grid, centre: [f32; 3], radius: f32) -> Region {
    everywhere(grid, |at| ((point(at) - Vec3A::from(centre)) * grid.spacing().as_vec3a()).length() <= radius)
}

fn cells(mask: &Mask) -> Vec<Cell> {
    indices(mask.grid().shape).map(|at| mask.cell(at)).collect()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_changes_are_undone_and_redone_exactly_and_the_profiles_follow(seed: u64) {
        let random = &mut Random::new(&[seed]);
        let mut mask = Mask::empty(random_grid(random));
        let (mut states, mut patches) = (vec![cells(&mask)], Vec::new());
        for _ in 0..3 {
            let mut patch = Patch::default();
            for _ in 0..60 {
                let origin = *random.pick(&[Origin::Computed, Origin::Implied, Origin::Drawn]);
                let cell = Cell { label: *random.pick(&[0, 1, 65_535]), uncertainty: *random.pick(&[0, 200]), origin };
                let at = mask.grid().shape.map(|side| random.below(side));
                mask.set(at, cell, &mut patch);
                prop_assert_eq!(mask.cell(at), cell);
            }
            states.push(cells(&mask));
            patches.push(patch);
        }
        let mut forward = Vec::new();
        for (patch, state) in patches.into_iter().zip(&states).rev() {
            forward.push(mask.revert(patch));
            prop_assert_eq!(&cells(&mask), state);
            let labels = mask.labels().clone();
            prop_assert_eq!(mask.bounds(1), labels.bounds().get(&1).copied().unwrap_or(Bounds::EMPTY));
            prop_assert!(mask.profiles().eq(Mask::new(labels, Origin::Drawn).profiles()));
        }
        forward.into_iter().rev().for_each(|patch| _ = mask.revert(patch));
        prop_assert_eq!(&cells(&mask), &states[3]);
    }

    #[test]
    fn a_brush_covers_its_path_and_nothing_beyond_its_radius(seed: u64) {
        let random = &mut Random::new(&[seed]);
        let grid = plain_grid([14, 12, 9], random.uniform_vector(0.5, 3.0).as_dvec3().into());
        let (across, radius, spacing) = (random.below(3), random.uniform(0.0, 6.0), grid.spacing().as_vec3a());
        let mut path = [(); 2].map(|()| random.uniform_vector(0.0, 8.0));
        path.iter_mut().for_each(|at| at[across] = 4.0);
        let distance = |at: Shape| (0..=200).map(|step| ((point(at) - path[0].lerp(path[1], step as f32 / 200.0)) * spacing).length()).fold(f32::MAX, f32::min);
        for flat in [false, true] {
            let painted: Vec<Shape> = Region::brush(&grid, &path, radius, flat.then_some(across)).voxels().collect();
            prop_assert!(path.iter().all(|at| painted.contains(&at.round().to_array().map(|place| place as usize))));
            for at in indices(grid.shape) {
                let allowed = !flat || at[across] == 4;
                prop_assert!(!painted.contains(&at) || (allowed && distance(at) <= radius.max(spacing.length() / 2.0) + 0.1));
                prop_assert!(painted.contains(&at) || !allowed || distance(at) > radius - 0.01);
            }
        }
    }
}

#[test]
fn a_polygon_holds_its_inside_even_if_it_winds_twice_or_leaves_the_image() {
    let grid = plain_grid([10, 6, 10], [1.0; 3]);
    let square = [[1.5, 2.0, 2.5], [20.0, 2.0, 2.5], [20.0, 2.0, 5.5], [1.5, 2.0, 5.5]].map(Vec3A::from);
    let inside = |[x, _, z]: Shape| x >= 2 && (3..=5).contains(&z);
    for path in [square.to_vec(), [square, square].concat()] {
        assert!(
            Region::polygon(&grid, &path, 1, false)
                .voxels()
                .eq(indices(grid.shape).filter(|&at| inside(at) && at[1] == 2))
        );
        assert!(Region::polygon(&grid, &path, 1, true).voxels().eq(indices(grid.shape).filter(|&at| inside(at))));
    }
}

#[test]
fn growing_and_shrinking_follow_millimetres() {
    let grid = plain_grid([30, 30, 12], [1.0, 1.0, 3.0]);
    let (round, spacing) = (|radius| ball(&grid, [15.0, 15.0, 6.0], radius), grid.spacing().as_vec3a());
    assert!(dice(&round(9.0).grown(3.0, spacing).mask.data, &round(12.0).mask.data) > 94.0);
    assert!(dice(&round(12.0).shrunk(3.0, spacing).mask.data, &round(9.0).mask.data) > 94.0);
}

#[test]
fn smoothing_takes_specks_and_holes_and_an_island_is_one_piece() {
    let grid = plain_grid([24; 3], [1.0; 3]);
    let mut rough = ball(&grid, [11.0; 3], 8.0);
    (rough.mask[[11; 3]], rough.mask[[22; 3]]) = (false, true);
    let smooth = rough.smoothed(Vec3A::ONE);
    assert!(smooth.mask[[11; 3]] && !smooth.mask[[22; 3]] && dice(&smooth.mask.data, &rough.mask.data) > 93.0);
    assert!(rough.island([22; 3]).voxels().eq([[22; 3]]));
    assert_eq!(rough.island([11, 11, 12]).voxels().count(), rough.voxels().count() - 1);
}

#[test]
fn filling_between_slices_follows_a_slanted_cone_in_any_plane() {
    let grid = plain_grid([30; 3], [1.0; 3]);
    for axis in 0..3 {
        let cone = |at: Shape| {
            let [along, a, b] = [0, 1, 2].map(|step| at[(axis + step) % 3] as f32);
            (3.0..=23.0).contains(&along) && (a - 6.0 - 0.6 * along).hypot(b - 15.0) < 3.0 + 0.2 * along
        };
        let slices = everywhere(&grid, |at| cone(at) && [3, 13, 23].contains(&at[axis]));
        let filled = slices.filled_between(Vec3A::ONE).unwrap();
        assert!(dice(&filled.mask.data, &everywhere(&grid, cone).mask.data) > 94.0);
        assert_eq!(filled.filled_between(Vec3A::ONE), None);
    }
}

#[test]
fn a_supervoxel_keeps_to_its_tissue() {
    let (volume, truth) = synthetic_subject(1, [96, 76, 36]);
    let region = Region::supervoxel(&volume, truth.bounds()[&2].centre().round(), 10.0);
    let within = region.voxels().filter(|&at| truth.values[at] == 2).count();
    assert!(within > 60 && 10 * within > 9 * region.voxels().count(), "{within}");
}

#[test]
fn doubtful_places_come_largest_first_and_skip_what_the_user_drew() {
    let grid = plain_grid([64; 3], [1.0; 3]);
    let mut mask = Mask::empty(grid);
    let places = [
        ([15.0; 3], 3.0, Origin::Computed),
        ([45.0; 3], 5.0, Origin::Computed),
        ([15.0, 45.0, 30.0], 8.0, Origin::Drawn),
    ];
    for (centre, radius, origin) in places {
        ball(&grid, centre, radius)
            .voxels()
            .for_each(|at| mask.set(at, Cell { label: 0, uncertainty: 250, origin }, &mut Patch::default()));
    }
    let mut visited = Vec::new();
    while let Some(place) = doubtful_place(&mask, &visited) {
        visited.push(place);
    }
    assert!(
        point(visited[0]).distance(Vec3A::splat(45.0)) < 5.0 && point(visited[1]).distance(Vec3A::splat(15.0)) < 3.0,
        "{visited:?}"
    );
    assert!(visited.iter().all(|&at| mask.cell(at).origin == Origin::Computed && mask.cell(at).uncertainty > 0));
}
