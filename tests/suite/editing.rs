//! The tools' geometry, and the mask that records their changes.

use glam::Vec3A;
use proptest::prelude::*;
use protovox::document::synthetic_subject;
use protovox::edit::{Cell, Mask, Origin, Region, doubtful_place};
use protovox::metrics::dice;
use protovox::random::Random;
use protovox::volume::{Bounds, Field, Grid, Shape, indices, point};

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
    fn a_copy_keeps_its_cells_and_the_profiles_and_packing_follow_any_changes(seed: u64) {
        let random = &mut Random::new(&[seed]);
        let mut mask = Mask::empty(plain_grid([70, 40, 12].map(|side| 1 + random.below(side)), [1.0; 3]));
        let (grid, mut copies) = (*mask.grid(), Vec::new());
        for _ in 0..3 {
            for _ in 0..60 {
                let origin = *random.pick(&[Origin::Computed, Origin::Implied, Origin::Drawn]);
                let cell = Cell { label: *random.pick(&[0, 1, 65_535]), uncertainty: *random.pick(&[0, 200]), origin };
                let at = grid.shape.map(|side| random.below(side));
                mask.set(at, cell);
                prop_assert_eq!(mask.cell(at), cell);
            }
            copies.push((mask.clone(), cells(&mask)));
            let labels = Field::from_fn(grid.shape, |[x, ..]| if random.chance(0.2) { 1 + x as u16 / 40 } else { 0 });
            mask.replace_computed(0, &labels, &labels.map(|label| 100 * label as u8), &[false; 1 << 16]);
            let kept = copies[copies.len() - 1].1.iter().zip(cells(&mask)).zip(&labels.data);
            for ((old, new), &label) in kept {
                prop_assert_eq!(new.label, if old.origin == Origin::Computed { label } else { old.label });
            }
        }
        for (copy, state) in copies {
            let (mut packed, segments) = (Vec::new(), copy.segments(|_| true));
            copy.pack(&mut packed);
            let unpacked = Mask::unpack(grid, &mut &packed[..]).unwrap();
            prop_assert!(cells(&copy) == state && cells(&unpacked) == state);
            prop_assert_eq!(segments.flattened().values.data, Vec::from_iter(state.iter().map(|cell| cell.label)));
            prop_assert_eq!(copy.bounds(1), segments.bounds(1));
            let redrawn = Mask::new(segments, Origin::Drawn);
prop_assert!(copy.profiles().eq(redrawn.profiles()) && copy.profiles().eq(unpacked.profiles()));
            prop_assert!(Mask::unpack(grid, &mut &packed[..random.below(packed.len())]).is_none());
        }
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
            .for_each(|at| _ = mask.set(at, Cell { label: 0, uncertainty: 250, origin }));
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

#[test]
fn a_volumes_range_leaves_out_its_doubted_voxels_and_adds_the_doubted_background() {
    let mut mask = Mask::empty(plain_grid([200, 4, 4], [1.0; 3]));
    let cells =
        [(0..10, 1, 0), (10..13, 1, 200), (13..18, 0, 200), (18..30, 0, 100), (150..160, 2, 130), (160..162, 0, 255)];
    for (places, label, uncertainty) in cells {
        places.for_each(|x| _ = mask.set([x, 1, 1], Cell { label, uncertainty, origin: Origin::Computed }));
    }
    assert_eq!(mask.voxel_ranges(), [(1, [13, 10, 18]), (2, [10, 0, 12])].into());
}
