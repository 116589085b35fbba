//! The expected values were worked out with NumPy, SciPy and PyTorch.

use burn::tensor::{Device, Tensor};
use protovox::random::Random;
use protovox::segment::formulas::*;
use protovox::train::adnet_loss;
use protovox::volume::Vector;

use crate::support::assert_close;

fn vector(x: f32, y: f32, z: f32) -> Vector<8> {
    Vector([x, 0.0, 0.0, y, 0.0, 0.0, 0.0, z])
}

#[test]
fn a_prototype_is_the_mean_under_its_mask() {
    let members = [(vector(1.0, 2.0, 3.0), 1.0), (vector(4.0, -1.0, 0.0), 0.5), (vector(9.0, 9.0, 9.0), 0.0)];
    assert_close(&masked_average(members).0, &vector(2.0, 1.0, 2.0).0, 1e-6);
    assert_eq!(masked_average::<8>([]), Vector::default());
}

#[test]
fn a_random_prototype_keeps_each_voxel_half_the_time() {
    // Each channel belongs to one member, so a prototype shows which were kept.
    let members = (0..8).map(|own| (Vector::<8>(std::array::from_fn(|channel| f32::from(channel == own))), 1.0));
    let (mut random, mut kept) = (Random::new(&[1]), [0.0; 8]);
    for _ in 0..4000 {
        let prototype = randomised_prototype(members.clone(), &mut random);
        assert_close(&[prototype.sum()], &[1.0], 1e-5);
        kept.iter_mut().zip(prototype.0).for_each(|(kept, share)| *kept += f32::from(share > 0.0) / 4000.0);
    }
    assert_close(&kept, &[0.5; 8], 0.03);
}

#[test]
fn a_random_prototype_of_one_voxel_is_that_voxel() {
    let (only, mut random) = (vector(1.0, 2.0, 3.0), Random::new(&[1]));
    (0..20).for_each(|_| assert_eq!(randomised_prototype([(only, 1.0)].into_iter(), &mut random), only));
}

#[test]
fn the_anomaly_score_is_a_scaled_cosine() {
    assert_close(&[anomaly_score(vector(1.0, 2.0, 2.0).unit(), vector(3.0, 0.0, 4.0).unit())], &[-14.666_667], 1e-5);
}

#[test]
fn foreground_is_a_soft_threshold_on_the_score() {
    let shares = [-14.666_667, -10.0, -4.0].map(|score| foreground(score, -10.0));
    assert_close(&shares, &[0.911_600_3, 0.5, 0.047_425_87], 1e-6);
}

#[test]
fn one_step_adds_the_background_and_normalises() {
    let mut classes = [f32::NAN, 0.8, 0.3, 0.1];
    one_step_prediction::<1>(classes.as_chunks_mut().0);
    assert_close(&classes, &[0.142_857_14, 0.571_428_6, 0.214_285_7, 0.071_428_57], 1e-6);
}

#[test]
fn entropy_is_in_bits_up_to_one_and_ignores_absent_classes() {
    let predictions: [&[f32]; 5] = [&[0.9, 0.07, 0.03], &[0.9, 0.07, 0.0, 0.03], &[1.0, 0.0], &[0.5, 0.5], &[0.25; 4]];
    assert_close(&predictions.map(predictive_entropy), &[0.557_124_7, 0.557_124_7, 0.0, 1.0, 1.0], 1e-6);
}

#[test]
fn refinement_blends_a_feature_with_its_supervoxels_mean() {
    let refined = refine_toward_supervoxel(vector(1.0, 0.0, 2.0), vector(0.0, 10.0, 2.0), 0.3);
    assert_close(&refined.0, &vector(0.3, 7.0, 2.0).0, 1e-6);
}

#[test]
fn the_training_loss_is_adnets() {
    // The second class is predicted nowhere, so its swapped term is skipped.
    let device = Device::flex().autodiff();
    let side = |features: [[f32; 3]; 4], masks: [[f32; 4]; 2]| {
        let units = features.map(|feature| glam::Vec3::from(feature).normalize().to_array());
        (Tensor::from_floats(units, &device), Tensor::from_floats(masks, &device))
    };
    let support = side(
        [[1.0, 0.0, 0.5], [0.8, 0.3, 0.1], [-0.2, 1.0, 0.4], [0.1, -0.5, 1.0]],
        [[1.0, 1.0, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0]],
    );
    let query = side(
        [[0.9, 0.1, 0.3], [0.0, 0.8, 0.6], [0.4, 0.4, 0.4], [-1.0, 0.2, 0.0]],
        [[1.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 0.0]],
    );
    let threshold = Tensor::<1>::from_floats([-15.0], &device).require_grad();
    let (loss, _) = adnet_loss(support, query, threshold.clone());
    let slope = threshold.grad(&loss.backward()).unwrap();
    assert_close(&[loss.into_scalar(), slope.into_scalar()], &[1.609_204, -0.2048], 1e-4);
}

#[test]
fn a_local_score_is_the_softmax_weighted_mean_of_the_cosines() {
    let unit = |x: f32| Vector([x, (1.0 - x * x).sqrt(), 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    // Scores of 16 and 18, with weights of 0.1192 and 0.8808, and one too low to count.
    assert_close(&[local_score(unit(1.0), &[unit(0.8), unit(0.9), unit(0.0)])], &[17.7616], 1e-3);
}
