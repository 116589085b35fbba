use proptest::prelude::*;
use protovox::metrics::{
    Outcome, Reliability, Score, Summary, folds, rank_correlation, score, squared_distances, trials,
};
use protovox::random::Random;
use protovox::volume::{Field, LabelMap, point};

use crate::support::*;

fn mask(inside: impl Fn([i32; 3]) -> bool) -> LabelMap {
    let grid = plain_grid([20, 16, 9], [0.8, 1.3, 3.0]);
    LabelMap { grid, values: Field::from_fn(grid.shape, |index| u16::from(inside(index.map(|place| place as i32)))) }
}

#[test]
fn dice_and_hd95_are_those_of_scipy() {
    let ball = mask(|[x, y, z]| (x - 8).pow(2) + (y - 7).pow(2) + 4 * (z - 4).pow(2) < 36);
    let block = mask(|[x, y, z]| (5..18).contains(&x) && (4..11).contains(&y) && z >= 2);
    for (a, b) in [(&ball, &block), (&block, &ball)] {
        let Score { dice, hd95, .. } = score(a, b, 1).unwrap();
        assert_close(&[dice as f32, hd95.unwrap() as f32], &[54.425_61, 6.462_198], 1e-4);
    }
}

#[test]
fn an_empty_prediction_scores_zero_and_is_counted() {
    let (empty, full) = (mask(|_| false), mask(|[x, ..]| x > 3));
    assert_eq!(score(&empty, &empty, 1), None);
    let scores = [
        score(&empty, &full, 1).unwrap(),
        score(&full, &full, 1).unwrap(),
        Score { label: 2, dice: 80.0, hd95: Some(6.0), confidence: None },
    ];
    let summary = Summary::new(
        scores
            .map(|score| Outcome {
                examples: Vec::new(),
                scan: String::new(),
                scores: vec![score],
                reliability: None,
                uncertainty_auroc: None,
            })
            .into(),
    );
    assert_eq!((summary.classes[0].dice, summary.classes[0].empty), (50.0, 1));
    assert_eq!((summary.mean_dice, summary.mean_hd95), (65.0, Some(3.0)));
}

#[test]
fn subjects_meet_in_folds_of_five_and_never_meet_themselves() {
    assert_eq!(folds(12, 1), [0..5, 5..10, 10..12]);
    assert_eq!(folds(12, 3), [0..5, 5..12]);
    assert_eq!((folds(6, 1).len(), folds(2, 1).len()), (1, 1));
    assert_eq!(trials(5, 1).collect::<std::collections::HashSet<_>>().len(), 20);
    assert!(trials(5, 3).all(|(examples, scan)| examples.len() == 3 && !examples.contains(&scan)));
}

#[test]
fn errors_are_ranked_against_right_voxels_near_the_structures_alone() {
    let row = |data: [u16; 7]| LabelMap {
        grid: plain_grid([7, 1, 1], [6.0; 3]),
        values: Field { shape: [7, 1, 1], data: data.into() },
    };
    let (predicted, truth) = (row([1, 1, 2, 0, 0, 0, 0]), row([1, 1, 1, 1, 0, 0, 0]));
    let uncertainty = Field { shape: [7, 1, 1], data: vec![0, 90, 200, 90, 120, 255, 255] };
    // The wrong 200 beats 0, 90 and 120; the wrong 90 beats one and ties with one.
    let [flawed, perfect] = [&predicted, &truth].map(|found| Reliability::new(found, &uncertainty, &truth).unwrap());
    assert_eq!([flawed.error_ranking(), perfect.error_ranking()], [Some(4.5 / 6.0), None]);
    let curve = Reliability::curve([&flawed].into_iter());
    assert!((curve.iter().map(|band| band.share * band.accuracy).sum::<f64>() - 3.0 / 5.0).abs() < 1e-9);
}

#[test]
fn equal_values_share_their_rank() {
    // The centred ranks are -1.5, 0, 0, 1.5 and -1.5, 0.5, -0.5, 1.5.
    let found = rank_correlation(&[1.0, 2.0, 2.0, 9.0], &[0.1, 0.7, 0.3, 0.8]).unwrap();
    assert!((found - 4.5 / (4.5_f64 * 5.0).sqrt()).abs() < 1e-12);
    assert_eq!(rank_correlation(&[1.0, 1.0], &[0.1, 0.2]), None);
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn distances_are_those_of_brute_force(seed: u64, density in 0.0..0.3_f32) {
        let random = &mut Random::new(&[seed]);
        let (mut mask, spacing) = (Field::from_fn([7, 5, 6], |_| random.chance(density)), random.uniform_vector(0.3, 4.0));
        mask.data[random.below(210)] = true;
        let nearest = |from| mask.entries().filter(|entry| entry.1).map(|(to, _)| ((point(to) - point(from)) * spacing).length_squared()).fold(f32::MAX, f32::min);
        assert_close(&squared_distances(&mask, spacing).data, &Field::from_fn(mask.shape, nearest).data, 1e-3);
    }
}
