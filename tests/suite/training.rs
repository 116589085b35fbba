use burn::tensor::Device;
use protovox::document::synthetic_subject;
use protovox::network::{Model, ModelError, Tensors};
use protovox::segment::Example;
use protovox::train::{Checkpoint, Network, Plan, Trainer, TrainingData};

use crate::support::SMALL;

fn start(network: Network, seed: u64) -> Checkpoint {
    Checkpoint::start(Model::random(0), Plan { network, steps: 1000, seed, rate: 0.004 })
}

fn run(from: &Checkpoint, steps: usize) -> (Checkpoint, Vec<f32>) {
    let (volume, labels) = synthetic_subject(1, SMALL);
    let Example { image, structures } = Example::new(&volume, &labels).unwrap();
    let data = TrainingData { scans: vec![image.clone()], outlined: vec![(image, structures)] };
    let mut trainer = Trainer::new(from, &data, &Device::flex());
    let losses = (0..steps).map(|_| trainer.step().loss).collect();
    (trainer.checkpoint(), losses)
}

#[test]
fn a_resumed_run_ends_exactly_as_an_unbroken_one_and_the_seed_decides_it() {
    for network in [Network::Encoder, Network::Refiner] {
        let (unbroken, _) = run(&start(network, u64::MAX), 3);
        let stored = run(&start(network, u64::MAX), 2).0.to_bytes();
        assert!(run(&Checkpoint::from_bytes(&stored).unwrap(), 1).0 == unbroken);
        assert!(run(&start(network, 5), 3).0.model != unbroken.model);
    }
}

#[test]
fn training_lowers_the_loss_and_changes_one_network_alone() {
    for network in [Network::Encoder, Network::Refiner] {
        let ((Checkpoint { model, .. }, losses), before) = (run(&start(network, 0), 36), Model::random(0));
        let [first, last] = [&losses[..8], &losses[28..]].map(|part| part.iter().sum::<f32>());
        assert!(last < 0.6 * first, "{losses:?}");
        let changed =
            [model.encoder != before.encoder, model.threshold != before.threshold, model.refiner == before.refiner];
        assert_eq!(changed, [network == Network::Encoder; 3]);
    }
}

#[test]
fn the_shipped_model_is_under_two_megabytes_and_comes_back_whole() {
    let bytes = Model::shipped().to_bytes();
    assert!(bytes.len() < 2_000_000);
    assert!(Model::from_bytes(&bytes).unwrap() == Model::shipped());
}

#[test]
fn a_damaged_or_foreign_model_is_refused() {
    let sound = Model::random(0);
    assert!(matches!(Model::from_bytes(&sound.to_bytes()[..5000]), Err(ModelError::Unreadable(_))));
    assert!(matches!(
        Model::from_bytes(&Tensors::default().to_bytes("something else", true)),
        Err(ModelError::OtherFormat(_))
    ));
    assert!(matches!(
        Model::from_bytes(&Model { threshold: f32::NAN, ..sound }.to_bytes()),
        Err(ModelError::Damaged(_))
    ));
}
