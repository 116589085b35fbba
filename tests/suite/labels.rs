use protovox::document::synthetic_subject;
use protovox::volume::{Field, LabelError, LabelMap, Volume, Voxels, indices};

use crate::support::*;

fn read(shape: [usize; 3], value: impl Fn([usize; 3]) -> f32) -> Result<LabelMap, LabelError> {
    LabelMap::from_volume(&Volume::new(plain_grid(shape, [1.0; 3]), Voxels::F32(indices(shape).map(value).collect())))
}

#[test]
fn whole_floats_are_labels_and_nan_is_background() {
    let labels = read([4, 1, 1], |[x, ..]| [0.0, 200.000_02, 65_535.0, f32::NAN][x]).unwrap();
    assert_eq!(labels.values.data, [0, 200, 65_535, 0]);
}

#[test]
fn values_that_no_label_has_are_refused() {
    for value in [0.5, -1.0, 65_536.0, f32::INFINITY] {
        assert_eq!(read([2; 3], |_| value), Err(LabelError::NotALabel(value)));
    }
    assert_eq!(read([2; 3], |_| 0.0), Err(LabelError::Empty));
}

#[test]
fn a_scan_of_small_whole_numbers_is_not_taken_for_labels() {
    let (scan, _) = synthetic_subject(1, SMALL);
    for step in [1.0, 4.0, 30.0] {
        let coarse = Voxels::U16((0..scan.voxels.len()).map(|at| (scan.value(at) / step) as u16).collect());
        assert!(
            matches!(LabelMap::from_volume(&scan.with_voxels(coarse)), Err(LabelError::Speckled(_))),
            "step {step}"
        );
    }
}

#[test]
fn many_labels_on_thick_slices_are_not_taken_for_a_scan() {
    let labels = read([30, 30, 4], |[x, y, z]| (1 + x / 6 + 5 * (y / 6) + 25 * z) as f32).unwrap();
    assert_eq!(labels.counts().len(), 100);
}

#[test]
fn labels_saved_in_another_axis_order_still_fit() {
    let (scan, labels) = synthetic_subject(1, SMALL);
    let turned = LabelMap::from_volume(&restacked(&as_volume(&labels), [2, 0, 1], [true, false, true])).unwrap();
    assert_eq!(turned.matched_to(&scan.grid, "scan"), Ok(labels));
}

#[test]
fn labels_on_another_grid_are_placed_only_when_asked() {
    let (scan, labels) = synthetic_subject(1, SMALL);
    let (start, shape) = ([1, 2, 1], [58, 42, 22]);
    let crop = LabelMap { grid: labels.grid.cropped(start, shape), values: labels.values.cropped(start, shape) };
    let message = crop.clone().matched_to(&scan.grid, "scan.nii").unwrap_err().to_string();
    assert!(message.contains("scan.nii (58 x 42 x 22 voxels against 60 x 46 x 24)"), "{message}");
    assert_dice(&crop.resampled_to(&scan.grid, "scan.nii").unwrap(), &labels, 99.0);

    let far = LabelMap { grid: scan.grid.cropped([500, 0, 0], [2; 3]), values: Field::filled([2; 3], 1) };
    assert!(matches!(far.resampled_to(&scan.grid, "scan.nii"), Err(LabelError::Outside { .. })));
}
