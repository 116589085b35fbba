//! Boxes, slices, strokes and clicks: how they are read, and what the shipped weights draw from them.

use glam::Vec3A;
use proptest::prelude::*;
use protovox::annotation::{Annotation, Coverage, LabelBox, Sparse};
use protovox::document::synthetic_subject;
use protovox::edit::Region;
use protovox::metrics::{click, draw_boxes, label_slices};
use protovox::network::{Compute, Model};
use protovox::random::Random;
use protovox::segment::{Segmenter, Settings, prepare};
use protovox::volume::{Field, LabelMap, Segments, Volume, Voxels, point};

use crate::support::*;

fn subject() -> (Volume, LabelMap) {
    synthetic_subject(2, [96, 76, 36])
}

fn complete(volume: &Volume, annotation: &Annotation) -> LabelMap {
    let (segmenter, image) = (Segmenter::new(&Model::shipped(), &Compute::cpu()), prepare(volume).unwrap());
    let prediction = pollster::block_on(segmenter.predict(&[], &image, annotation, Settings::default(), &|_, _| ()));
    prediction.unwrap().paint(&volume.grid).labels
}

fn keeping(labels: &LabelMap, keep: impl Fn([usize; 3], u16) -> bool) -> LabelMap {
    let values =
        Field::from_fn(labels.grid.shape, |at| if keep(at, labels.values[at]) { labels.values[at] } else { 0 });
    LabelMap { grid: labels.grid, values }
}

fn coverage(volume: &Volume, labels: &LabelMap, sparse: Sparse) -> Vec<(u16, usize, bool)> {
    let prompts = Annotation::from_labels(volume, &Segments::of(labels), sparse).prompts;
    prompts.iter().map(Coverage::of).map(|one| (one.label, one.slices, one.strokes)).collect()
}

#[test]
fn boxes_give_their_structures_however_the_scan_is_stored() {
    let (volume, truth) = subject();
    let turned = restacked(&volume, [2, 0, 1], [true, false, true]);
    for volume in [&volume, &turned] {
        let (truth, mut annotation) = (resampled(&truth, &volume.grid), Annotation::default());
        for drawn in draw_boxes(&truth, &mut Random::new(&[1])) {
            annotation.prompt(drawn.label).boxes.push(drawn.on(&volume.grid).unwrap());
        }
        assert_dice(&complete(volume, &annotation), &truth, 85.0);
    }
}

#[test]
fn a_box_closely_around_another_gives_the_wall_around_its_cavity() {
    let (grid, random) = (plain_grid([64, 64, 24], [1.5, 1.5, 4.0]), &mut Random::new(&[1]));
    let radius = |at| (grid.world(point(at)) * glam::DVec3::new(1.0, 1.1, 0.9)).length();
    let values = Field::from_fn(grid.shape, |at| if radius(at) < 22.0 { 1 } else { 2 * u16::from(radius(at) < 31.0) });
    let scan = values.map(|label| [450.0, 800.0, 200.0][usize::from(label)] + 25.0 * random.normal());
    let (volume, truth) = (Volume::new(grid, Voxels::F32(scan.data)), LabelMap { grid, values });
    let mut annotation = Annotation::default();
    for drawn in draw_boxes(&truth, random) {
        annotation.prompt(drawn.label).boxes.push(drawn.on(&grid).unwrap());
    }
    assert_dice(&complete(&volume, &annotation), &truth, 85.0);
}

#[test]
fn one_click_gives_a_whole_structure() {
    let ((volume, truth), mut annotation) = (subject(), Annotation::default());
    for label in 1..=4 {
        let stroke = click(&keeping(&truth, |_, _| false), &truth, label).unwrap();
        annotation.prompt(label).inside.push(truth.grid.world(point(stroke.voxels[0])));
    }
    assert_dice(&complete(&volume, &annotation), &truth, 80.0);
}

/// The subject with a ball in its largest structure, which is brighter than that by `step`.
fn with_ball(radius: f64, step: f64) -> (Volume, LabelMap) {
    let (volume, organs) = subject();
    let centre = organs.grid.world(organs.bounds()[&1].centre());
    let values =
        Field::from_fn(organs.grid.shape, |at| u16::from(organs.grid.world(point(at)).distance(centre) < radius));
    let scan = Field::from_fn(values.shape, |at| volume.value_at(at) + step * f64::from(values[at]));
    (with_voxels(&volume, Voxels::F64(scan.data)), LabelMap { grid: organs.grid, values })
}

#[test]
fn a_click_in_a_small_lesion_does_not_give_the_organ_around_it() {
    for step in [-120.0, 250.0] {
        let ((volume, truth), mut annotation) = (with_ball(9.0, step), Annotation::default());
        annotation.prompt(1).inside.push(truth.grid.world(truth.bounds()[&1].centre()));
        assert_dice(&complete(&volume, &annotation), &truth, 90.0);
    }
}

#[test]
fn a_box_around_something_faint_is_not_left_empty() {
    for radius in [12.0, 20.0] {
        let ((volume, truth), mut annotation) = (with_ball(radius, 5.0), Annotation::default());
        annotation.prompt(1).boxes.extend(draw_boxes(&truth, &mut Random::new(&[1]))[0].on(&volume.grid));
        assert_dice(&complete(&volume, &annotation), &truth, 35.0);
    }
}

#[test]
fn labelled_slices_in_any_plane_are_kept_exactly_and_completed() {
    let (volume, truth) = subject();
    let bounds = truth.bounds();
    // Each structure is drawn in its own slices, and in another plane than its neighbour.
    let drawn = |at: [usize; 3], label: u16| {
        let (axis, own) = (usize::from(label) % 3, bounds[&label]);
        [0.2, 0.5, 0.8].into_iter().any(|share| (own.min[axis] + share * own.size()[axis]).round() == at[axis] as f32)
    };
    let sparse = keeping(&truth, |at, label| label != 0 && drawn(at, label));
    assert_eq!(coverage(&volume, &sparse, Sparse::Auto), [1, 2, 3, 4].map(|label| (label, 3, false)));
    let found = complete(&volume, &Annotation::from_labels(&volume, &Segments::of(&sparse), Sparse::Auto));
    assert_dice(&found, &truth, 85.0);
    assert!(keeping(&found, |at, label| label != 0 && drawn(at, label)) == sparse);
    assert_eq!(coverage(&volume, &sparse, Sparse::No), []);
}

#[test]
fn crossing_slices_and_strokes_are_recognised() {
    let (volume, truth) = subject();
    let middle = |label: u16| truth.bounds()[&label].centre().round();
    let (first, second) = (middle(2), middle(1));
    let stroke = Region::brush(
        &truth.grid,
        &[second + Vec3A::new(6.0, -12.0, 0.0), second + Vec3A::new(8.0, 4.0, 0.0)],
        4.0,
        Some(2),
    );
    let mut labels = keeping(&truth, |[x, _, z], label| label == 2 && (x as f32 == first.x || z as f32 == first.z));
    stroke.voxels().for_each(|at| labels.values[at] = 1);
    assert_eq!(coverage(&volume, &labels, Sparse::Auto), [(1, 0, true), (2, 2, false)]);
    assert_dice(
        &complete(&volume, &Annotation::from_labels(&volume, &Segments::of(&labels), Sparse::Auto)),
        &keeping(&truth, |_, label| label <= 2),
        80.0,
    );
}

#[test]
fn whole_masks_and_small_lesions_are_not_sparse_unless_the_user_says_so() {
    let (volume, truth) = subject();
    assert_eq!(coverage(&volume, &truth, Sparse::Auto), []);
    let lesions = [[30.0, 30.0, 8.0], [60.0, 40.0, 14.0], [40.0, 50.0, 22.0]].map(Vec3A::from);
    for count in [1, 3] {
        // Each is one slice thick, and shows in the scan.
        let inside = |at| {
            lesions[..count].iter().any(|lesion| ((point(at) - *lesion) * Vec3A::new(1.0, 1.0, 9.0)).length() < 2.3)
        };
        let labels =
            LabelMap { grid: truth.grid, values: Field::from_fn(truth.grid.shape, |at| u16::from(inside(at))) };
        let values = Field::from_fn(truth.grid.shape, |at| if inside(at) { 950.0 } else { volume.value_at(at) });
        let volume = with_voxels(&volume, Voxels::F64(values.data));
        assert_eq!(coverage(&volume, &labels, Sparse::Auto), []);
        assert_eq!(coverage(&volume, &labels, Sparse::Yes), [(1, count, false)]);
    }
}

#[test]
fn a_box_that_cannot_be_meant_is_refused() {
    let grid = plain_grid([10, 10, 5], [1.0; 3]);
    let refusal = |label, min, max| LabelBox { label, min, max }.on(&grid).unwrap_err();
    assert!(refusal(0, [0; 3], [1; 3]).contains("background"));
    assert!(refusal(1, [3, 0, 0], [2; 3]).contains("beyond its max"));
    assert!(refusal(1, [0; 3], [9, 9, 5]).contains("[9, 9, 4]"));
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn the_simulated_user_keeps_to_its_rules(seed: u64) {
        let (_, truth) = synthetic_subject(seed, SMALL);
        for (drawn, (_, tight)) in draw_boxes(&truth, &mut Random::new(&[seed])).into_iter().zip(truth.bounds()) {
            let most = 0.1 * (tight.size() + 1.0) + 0.5;
            for margin in [tight.min - point(drawn.min), point(drawn.max) - tight.max] {
                prop_assert!((margin.cmpge(Vec3A::ZERO) & margin.cmple(most)).all());
            }
        }
        let slices = label_slices(&truth);
        for label in 1..=4 {
            let held: std::collections::BTreeSet<_> = slices.values.entries().filter(|&(_, own)| own == label).map(|(at, _)| at[2]).collect();
            prop_assert_eq!(held.len(), 3);
        }
        // The larger of two errors is a missing upper part.
        let tight = truth.bounds()[&1];
        let found = keeping(&truth, |at, label| label != 1 || (at[2] as f32) < tight.centre().z && at[2] as f32 > tight.min.z);
        let stroke = click(&found, &truth, 1).unwrap();
        prop_assert!(stroke.label == 1 && stroke.voxels[0][2] as f32 > tight.centre().z);
        prop_assert_eq!(click(&truth, &truth, 1), None);
    }
}
