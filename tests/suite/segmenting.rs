//! Whole runs with the shipped weights, on synthetic subjects.

use glam::{DAffine3, DVec3};
use protovox::document::synthetic_subject;
use protovox::network::Compute;
use protovox::random::Random;
use protovox::segment::Method;
use protovox::volume::{Field, Grid, LabelMap, Shape, Volume, Voxels, point};

use crate::support::*;

const METHODS: [Method; 5] =
    [Method::Auto, Method::AdnetPlusPlus, Method::Adnet, Method::AlpnetPlusPlus, Method::Parida];

fn pair() -> [(Volume, LabelMap); 2] {
    [synthetic_subject(1, SMALL), synthetic_subject(2, [64, 50, 20])]
}

fn relabelled((image, labels): &(Volume, LabelMap), label: impl Fn(u16) -> u16) -> (Volume, LabelMap) {
    (image.clone(), LabelMap { grid: labels.grid, values: labels.values.map(label) })
}

fn transformed((image, labels): &(Volume, LabelMap), by: DAffine3) -> (Volume, LabelMap) {
    let grid = Grid { to_world: by * image.grid.to_world, ..image.grid };
    (Volume::new(grid, image.voxels.clone()), LabelMap { grid, values: labels.values.clone() })
}

#[test]
fn the_structures_are_found_under_their_own_values_and_errors_are_doubted() {
    let [example, (scan, truth)] =
        pair().map(|subject| relabelled(&subject, |label| [0, 500, 7, 65_535, 200][usize::from(label)]));
    let result = segment_on(&Compute::cpu(), Method::Auto, &[&example], &scan);
    assert_eq!(result.labels.grid, scan.grid);
    assert_dice(&result.labels, &truth, 88.0);
    let doubt = result.uncertainty.map(|doubt| f32::from(doubt) / 255.0);
    let [where_wrong, where_right] = [true, false].map(|wrong| {
        doubt.weighted_mean(&result.labels.values.zip(&truth.values, |a, b| f32::from((a != b) == wrong)))
    });
    assert!(where_wrong > 0.5 && where_right < 0.1, "{where_wrong} and {where_right}");
}

#[test]
fn no_method_depends_on_how_the_files_are_stored() {
    let [example, (scan, _)] = pair();
    let turn = |volume: &Volume| restacked(volume, [2, 0, 1], [false, true, true]);
    let turned = (turn(&example.0), labels_in(&turn(&as_volume(&example.1))).unwrap());
    let turned_scan = restacked(&scan, [1, 2, 0], [true, true, false]);
    for method in METHODS {
        let plain = segment_on(&Compute::cpu(), method, &[&example], &scan).labels;
        assert_dice(&segment_on(&Compute::cpu(), method, &[&turned], &turned_scan).labels, &plain, 99.5);
    }
}

#[test]
fn no_length_is_a_constant_in_millimetres_and_origins_play_no_part() {
    let [example, scan] = pair();
    let shrunk = |subject, origin| {
        transformed(subject, DAffine3::from_translation(origin) * DAffine3::from_scale(DVec3::splat(1.0 / 64.0)))
    };
    let tiny = segment(&shrunk(&example, DVec3::X * 700.0), &shrunk(&scan, DVec3::Z * -1200.0).0);
    assert_dice(&LabelMap { grid: scan.0.grid, ..tiny }, &segment(&example, &scan.0), 98.5);
}

#[test]
fn a_scan_at_another_resolution_and_angle_is_segmented_as_well() {
    let (scan, truth) = transformed(&synthetic_subject(2, [110, 70, 61]), DAffine3::from_rotation_x(0.5));
    assert_dice(&segment(&pair()[0], &scan), &truth, 88.0);
}

#[test]
fn examples_may_each_label_different_structures() {
    let [first, (scan, truth)] = pair();
    let first = relabelled(&first, |label| if label <= 2 { label } else { 0 });
    let second = relabelled(&synthetic_subject(3, SMALL), |label| if label >= 2 { label } else { 0 });
    assert_dice(&segment_on(&Compute::cpu(), Method::Auto, &[&first, &second], &scan).labels, &truth, 88.0);
}

#[test]
fn a_label_in_two_pieces_is_found_in_both() {
    let [example, (scan, truth)] =
        pair().map(|subject| relabelled(&subject, |label| u16::from(label == 2 || label == 3)));
    assert_dice(&segment(&example, &scan), &truth, 88.0);
}

#[test]
fn a_lesion_is_found_wherever_it_lies_and_none_is_made_up() {
    let with_lesion = |(volume, _): &(Volume, LabelMap), centre: [f64; 3], radius: f64| {
        let inside = |at| volume.grid.world(point(at)).distance(centre.into()) < radius;
        let (values, random) = (Field::from_fn(volume.grid.shape, |at| u16::from(inside(at))), &mut Random::new(&[1]));
        let scan = Field::from_fn(values.shape, |at| {
            if inside(at) { 1000.0 + 18.0 * f64::from(random.normal()) } else { volume.value_at(at) }
        });
        (with_voxels(volume, Voxels::F64(scan.data)), LabelMap { grid: volume.grid, values })
    };
    let [example, scan] = [1, 2].map(|seed| synthetic_subject(seed, [96, 76, 48]));
    let example = with_lesion(&example, [65.0, 10.0, 25.0], 15.0);
    let (moved, truth) = with_lesion(&scan, [-20.0, 45.0, -70.0], 18.0);
    assert_dice(&segment(&example, &moved), &truth, 80.0);
    assert_eq!(segment(&example, &scan.0).counts(), []);
}

#[test]
fn paridas_method_finds_the_structures() {
    let [example, (scan, truth)] = pair();
    assert_dice(&segment_on(&Compute::cpu(), Method::Parida, &[&example], &scan).labels, &truth, 60.0);
}

#[test]
fn a_good_result_is_trusted_and_an_unrelated_scan_is_flagged() {
    let ([example, (scan, _)], random) = (pair(), &mut Random::new(&[1]));
    let good = predict_on(&Compute::cpu(), Method::Auto, &[&example], &scan).appraisal;
    assert!(
        !good.unlike_examples && good.confidences.len() == 4 && good.confidences.iter().all(|one| one.value > 0.8),
        "{good:?}"
    );

    let clouds = Field::from_fn([20; 3], |_| random.normal()).resized(scan.grid.shape);
    let bad =
        predict_on(&Compute::cpu(), Method::Auto, &[&example], &with_voxels(&scan, Voxels::F32(clouds.data))).appraisal;
    assert!(bad.unlike_examples && bad.confidences.iter().any(|one| one.doubtful), "{bad:?}");
}

#[test]
fn a_structure_beyond_the_scan_is_left_out_or_doubted() {
    let [example, (scan, truth)] = pair();
    let from = truth.values.bounds_where(|label| label == 3 || label == 4).max.x as usize + 1;
    let (start, shape) = ([from, 0, 0], [scan.grid.shape[0] - from, 50, 20]);
    let values = Field { shape: scan.grid.shape, data: (0..scan.voxels.len()).map(|at| scan.value(at)).collect() };
    let half = Volume::new(scan.grid.cropped(start, shape), Voxels::F64(values.cropped(start, shape).data));
    let appraisal = predict_on(&Compute::cpu(), Method::Auto, &[&example], &half).appraisal;
    let trusted = appraisal.confidences.iter().filter(|one| !one.doubtful).map(|one| one.label);
    assert_eq!(trusted.collect::<Vec<_>>(), [1, 2], "{appraisal:?}");
}

#[test]
fn a_removed_structure_does_not_take_a_labelled_neighbour_like_it() {
    let (example, random) = (synthetic_subject(1, SMALL), &mut Random::new(&[1]));
    for (seed, removed) in [(3, 3), (4, 4), (5, 3)] {
        let whole @ (scan, truth) = &synthetic_subject(seed, SMALL);
        let hole = truth.values.map(|label| f32::from(label == removed)).blurred(1);
        let value = |(at, near): (Shape, f32)| match near > 0.0 && [0, removed].contains(&truth.values[at]) {
            true => 210.0 + 18.0 * f64::from(random.normal()),
            false => scan.value_at(at),
        };
        let found = segment(&example, &with_voxels(scan, Voxels::F64(hole.entries().map(value).collect())));
        assert!(!found.values.data.contains(&removed), "subject {seed}");
        assert_dice(&found, &relabelled(whole, |label| if label == removed { 0 } else { label }).1, 88.0);
    }
}

#[test]
fn degenerate_volumes_give_a_result_on_the_scans_grid() {
    let random = &mut Random::new(&[1]);
    let mut noise = |shape, spacing| {
        let grid = plain_grid(shape, spacing);
        let values = Field::from_fn(shape, |index| u16::from(index == shape.map(|side| side / 2)));
        (
            Volume::new(grid, Voxels::F32((0..grid.voxel_count()).map(|_| random.normal()).collect())),
            LabelMap { grid, values },
        )
    };
    let subjects = [
        noise([2, 1, 1], [1.0; 3]),
        noise([40, 30, 1], [0.05, 0.05, 10.0]),
        noise([3, 200, 2], [10.0, 0.3, 1.0]),
        noise([9; 3], [1.0; 3]),
    ];
    for (example, (scan, _)) in subjects.iter().flat_map(|example| subjects.iter().map(move |scan| (example, scan))) {
        for method in [Method::Auto, Method::AdnetPlusPlus, Method::AlpnetPlusPlus, Method::Parida] {
            let result = segment_on(&Compute::cpu(), method, &[example], scan);
            assert!(result.labels.grid == scan.grid && result.labels.values.data.iter().all(|&label| label <= 1));
        }
    }
}

#[test]
fn the_gpu_and_the_cpu_agree() {
    let Some(gpu) = gpu() else { return };
    let [example, (scan, _)] = pair();
    let example = relabelled(&example, |label| if label % 2 == 0 { label } else { 0 });
    for method in METHODS {
        let [on_gpu, on_cpu] =
            [gpu, &Compute::cpu()].map(|compute| segment_on(compute, method, &[&example], &scan).labels);
        assert_dice(&on_gpu, &on_cpu, 99.5);
    }
}
