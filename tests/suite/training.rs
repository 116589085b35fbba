use burn::tensor::Device;
use protovox::document::synthetic_subject;
use protovox::network::{Model, ModelError, ParidaModel, Refiner, Tensors};
use protovox::random::Random;
use protovox::segment::Example;
use protovox::train::{Checkpoint, Network, Plan, Trainer, TrainingData};
use protovox::volume::{Field, Segments};
use safetensors::SafeTensors;
use safetensors::tensor::TensorView;

use crate::support::SMALL;

fn start(network: Network, seed: u64) -> Checkpoint {
    Checkpoint::start(Model::random(0), Plan { network, steps: 1000, seed, rate: 0.004, adapting: false })
}

fn run(from: &Checkpoint, steps: usize) -> (Checkpoint, Vec<f32>) {
    let (volume, labels) = synthetic_subject(1, SMALL);
    let Example { image, structures, .. } = Example::new(&volume, &Segments::of(&labels)).unwrap();
    let data = TrainingData {
        scans: vec![(*image).clone()],
        shapes: vec![(image.grid, structures.clone())],
        outlined: vec![((*image).clone(), structures)],
    };
    let mut trainer = Trainer::new(from, &data, &Device::flex());
    let losses = (0..steps).map(|_| pollster::block_on(trainer.step().report()).unwrap().loss).collect();
    (pollster::block_on(trainer.checkpoint()).unwrap(), losses)
}

#[test]
fn a_resumed_run_ends_exactly_as_an_unbroken_one_and_the_seed_decides_it() {
    for network in [Network::Encoder, Network::Refiner, Network::Parida] {
        let (unbroken, _) = run(&start(network, u64::MAX), 3);
        let stored = run(&start(network, u64::MAX), 2).0.to_bytes();
        assert!(run(&Checkpoint::from_bytes(&stored).unwrap(), 1).0 == unbroken);
        assert!(run(&start(network, 5), 3).0.model_bytes() != unbroken.model_bytes());
    }
}

#[test]
fn training_lowers_the_loss_and_changes_one_network_alone() {
    for network in [Network::Encoder, Network::Refiner] {
        let ((Checkpoint { model, .. }, losses), before) = (run(&start(network, 0), 36), Model::random(0));
        let [first, last] = [&losses[..8], &losses[28..]].map(|part| part.iter().sum::<f32>());
        assert!(last < 0.75 * first, "{losses:?}");
        let changed =
            [model.encoder != before.encoder, model.threshold != before.threshold, model.refiner == before.refiner];
        assert_eq!(changed, [network == Network::Encoder; 3]);
    }
}

#[test]
fn adapting_keeps_the_threshold_and_the_position_weight_across_a_checkpoint() {
    let from = Checkpoint::start(Model::shipped(), Plan { adapting: true, ..start(Network::Encoder, 0).plan });
    let (adapted, shipped) = (run(&Checkpoint::from_bytes(&from.to_bytes()).unwrap(), 2).0.model, from.model);
    assert!(adapted.encoder != shipped.encoder);
    assert_eq!([adapted.threshold, adapted.position_weight], [shipped.threshold, shipped.position_weight]);
}

#[test]
fn the_shipped_model_is_under_two_megabytes_and_comes_back_whole() {
    let bytes = Model::shipped().to_bytes();
    assert!(bytes.len() < 2_000_000);
    assert!(Model::from_bytes(&bytes).unwrap() == Model::shipped());
    let bytes = ParidaModel::shipped().to_bytes();
    assert!(bytes.len() < 2_000_000 && ParidaModel::from_bytes(&bytes).unwrap() == ParidaModel::shipped());
}

/// A file as an earlier format stored it. The first one's refiner had 8 of today's 12 inputs for each voxel.
fn in_format(bytes: &[u8], kind: &str, version: u32) -> Vec<u8> {
    let tensors = SafeTensors::deserialize(bytes).unwrap().tensors();
    let narrowed = |(name, view): &(String, TensorView)| {
        let (row, narrow) = (view.data().len() / 97, version == 1 && view.shape() == [97, 32]);
        let kept = view.data().iter().enumerate().filter(|(at, _)| !narrow || at / row % 12 < 8);
        let shape = if narrow { vec![65, 32] } else { view.shape().to_vec() };
        (name.clone(), view.dtype(), shape, kept.map(|(_, &byte)| byte).collect())
    };
    let stored: Vec<(_, _, _, Vec<u8>)> = tensors.iter().map(narrowed).collect();
    let views =
        stored.iter().map(|(name, kind, shape, data)| (name, TensorView::new(*kind, shape.clone(), data).unwrap()));
    safetensors::serialize(views, Some([("format".into(), format!("protovox {kind} {version}"))].into())).unwrap()
}

#[test]
fn a_model_or_checkpoint_of_an_earlier_format_draws_as_it_did_and_gives_the_usual_verdict() {
    let (mut model, random) = (Model::shipped(), &mut Random::new(&[1]));
    let of_marks = model.refiner[0].chunks_mut(32).enumerate().filter(|(row, _)| row % 12 >= 8);
    of_marks.for_each(|(_, weights)| weights.fill(0.0));
    let clues = Field::from_fn([16; 3], |_| [0; 12].map(|_| random.normal()));
    let answer = |model: &Model| {
        pollster::block_on(Refiner::new(model, &Device::flex()).answer(clues.clone(), [false; 3])).unwrap()
    };
    assert!((answer(&model).verdict - Refiner::USUAL_VERDICT).abs() > 0.1);
    for version in [1, 2] {
        let opened = Model::from_bytes(&in_format(&model.to_bytes(), "model", version)).unwrap();
        assert!(answer(&opened).log_odds == answer(&model).log_odds);
        assert_eq!(answer(&opened).verdict, Refiner::USUAL_VERDICT);
        assert!(Model { refiner: model.refiner.clone(), ..opened.clone() } == model);
        for network in [Network::Encoder, Network::Refiner] {
            let stored = Checkpoint { model: model.clone(), ..start(network, 1) };
            let checkpoint = Checkpoint::from_bytes(&in_format(&stored.to_bytes(), "checkpoint", version)).unwrap();
            assert!(checkpoint == Checkpoint { model: opened.clone(), ..stored });
        }
    }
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
