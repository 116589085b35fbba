//! The head on features set by hand. The expected values were worked out with NumPy.

use glam::{DMat3, DVec3};

use super::*;
use crate::volume::{Grid, Structure};

const THRESHOLD: f32 = -14.0;
const A: [f32; 3] = [1.0, 0.0, 0.0];
const B: [f32; 3] = [0.0, 1.0, 0.0];
/// Somewhat like A, but under the threshold.
const MIXED: [f32; 3] = [0.6, 0.0, 0.8];

/// A stack of slices of one voxel each.
fn column<T: crate::volume::Blend>(data: Vec<T>) -> Image<T> {
    let shape = [1, 1, data.len()];
    Image::new(Grid::centred(DVec3::ZERO, DMat3::IDENTITY, DVec3::ONE, shape), Field { shape, data })
}

fn features(values: &[[f32; 3]]) -> Image<Feature> {
    let padded =
        |start: &[f32; 3]| crate::volume::Vector(std::array::from_fn(|i| start.get(i).copied().unwrap_or(0.0)));
    column(values.iter().map(padded).collect())
}

fn example(labels: &[u16]) -> Example {
    let structure =
        |label| Structure { label, mask: column(labels.iter().map(|&own| f32::from(own == label)).collect()) };
    let structures = [7, 9].into_iter().filter(|label| labels.contains(label)).map(structure).collect();
    Example::whole(column(vec![0.0; labels.len()]), structures)
}

/// Two supervoxels of four slices, the first with one doubtful slice. A feature covers 2 x 2 voxels of the scan.
fn encoded(example_features: Vec<Image<Feature>>) -> Encoded {
    let scan = column(vec![0.2, 0.2, 0.2, 0.2, 0.9, 0.9, 0.9, 0.9]).resized([2, 2, 8]);
    Encoded { scan, scan_features: features(&[A, A, MIXED, A, B, B, B, B]), example_features }
}

#[track_caller]
fn assert_share(prediction: &Prediction, slice: usize, expected: f32) {
    let found = prediction.layers[0].probability.values[[0, 0, slice]];
    assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
}

#[test]
fn the_baseline_leaves_a_doubtful_slice_out() {
    let encoded = encoded(vec![features(&[A, A, B, MIXED])]);
    let prediction = Head::new(encoded.clone(), &[&example(&[7, 7, 9, 0])], THRESHOLD, 0.3).adnet();
    assert_share(&prediction, 0, 0.952_574);
    assert_share(&prediction, 2, 0.268_941);
    assert_eq!(prediction.paint(&encoded.scan_features.grid).labels.values.data, [7, 7, 0, 7, 9, 9, 9, 9]);
}

#[test]
fn refinement_draws_a_doubtful_slice_toward_its_supervoxel() {
    let encoded = encoded(vec![features(&[A, A, B, MIXED])]);
    let head = Head::new(encoded.clone(), &[&example(&[7, 7, 9, 0])], THRESHOLD, 0.3);
    assert_share(&head.adnet_plus_plus(Beta::Fixed(1.0), &|_, _| ()), 2, 0.268_941);
    assert_share(&head.adnet_plus_plus(Beta::Fixed(0.7), &|_, _| ()), 2, 0.607_854);

    let dynamic = head.adnet_plus_plus(Beta::Dynamic, &|_, _| ());
    assert_share(&dynamic, 2, 0.921_964);
    let painted = dynamic.paint(&encoded.scan_features.grid);
    assert_eq!(painted.labels.values.data, [7, 7, 7, 7, 9, 9, 9, 9]);
    assert_eq!(painted.uncertainty.data[2], (0.849_684_f32 * 255.0).round() as u8);
}

#[test]
fn a_prototype_pools_the_voxels_of_all_examples() {
    let encoded = encoded(vec![features(&[A, A, B]), features(&[MIXED, B])]);
    let prediction = Head::new(encoded.clone(), &[&example(&[7, 7, 0]), &example(&[7, 0])], THRESHOLD, 0.3).adnet();
    assert_share(&prediction, 0, 0.928_095);
}
