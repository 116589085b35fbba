//! The refiner's episode: a structure in one patient, and another patient aligned to it with errors.

use burn::tensor::activation::sigmoid;
use burn::tensor::{Tensor, TensorData};
use glam::{Mat3A, Vec3A};

use super::body::{Body, Origin};
use super::cohort::Cohort;
use super::encoder_episode::{cross_entropy, soft_dice};
use super::look::{Look, Scanner};
use super::noise::{Bend, orientation, rotation, tabulate};
use crate::network::{CROP, Encoder, Feature, Placement, Refiner};
use crate::random::Random;
use crate::segment::clues::{Crops, FEATURE_CROP, clues, likeness};
use crate::volume::{Bounds, Field, Vector, indices, point};

pub struct RefinerEpisode {
    crops: Crops,
    truth: Field<f32>,
    /// Zero where the box sticks out of the scan.
    seen: Field<f32>,
}

impl RefinerEpisode {
    pub fn random(cohort: &Cohort, encoder: &Encoder, random: &mut Random) -> Self {
        loop {
            if let Some(episode) = Self::attempt(cohort, encoder, random) {
                return episode;
            }
        }
    }

    fn attempt(cohort: &Cohort, encoder: &Encoder, random: &mut Random) -> Option<Self> {
        let body = cohort.pick(0.08, 0.37, random);
        let target = body.pick_region(random)?;
        let [scan_places, example_places] = misaligned_places(body, target, random)?;

        let look = Look::random(body, &cohort.textures, random);
        let [mut scan_look, example_look] = [(); 2].map(|()| look.of_a_patient(Some(target), random));
        if body.origin == Origin::Synthetic && random.chance(0.5) {
            // Real patients agree in their organs, not in what lies between them.
            scan_look.mirrored_tissue = [true, random.chance(0.5), random.chance(0.5)];
        }
        let mut sets = labelled_regions(body, target, random);
        let [example, prior, others] = example_look.render(&example_places, &sets);
        if body.origin == Origin::Synthetic && !body.regions[target].seamless && random.chance(0.025) {
            (scan_look.paints[target], sets[target]) = (None, [0.0; 2]);
        }
        let [scan, truth, _] = scan_look.render(&scan_places, &sets);

        let scanner = Scanner::random(random);
        let (pixels, slices) = (random.uniform(22.0, 75.0), random.scale(9.0, 70.0));
        let mut acquire = |ideal: &Field<f32>| {
            let shape = [pixels, pixels, slices].map(|count| ((count * random.scale(0.9, 1.1)) as usize).min(CROP[0]));
            let through_slices = move |mask: &Field<f32>| mask.resized([CROP[0], CROP[1], shape[2]]).resized(CROP);
            (scanner.acquire(&ideal.resized(shape), random).resized(CROP), through_slices)
        };
        let ((scan, as_scan), (example, as_example)) = (acquire(&scan), acquire(&example));
        let (prior, others) = (as_example(&prior), as_example(&others));
        let truth = as_scan(&truth.blurred(1)).map(|share| (3.0 * share - 1.0).clamp(0.0, 1.0));
        if prior.max() < 0.6 {
            return None;
        }
        // Sometimes withheld, so that the refiner does not lean on an encoder that may be adapted later.
        let likeness = match random.chance(0.6) {
            true => likeness(&features(encoder, &scan), &features(encoder, &example), &prior),
            false => Field::filled(FEATURE_CROP, 0.0),
        };
        let seen = scan_places.map(|at| f32::from(body.map.contains(at)));
        Some(Self { crops: Crops { scan, example, prior, others, likeness }, truth, seen })
    }

    /// Cross-entropy plus the Dice loss, and the Dice of the prediction.
    pub fn loss(&self, refiner: &Refiner) -> (Tensor<1>, f32) {
        let row = |field: &Field<f32>| {
            Tensor::<2>::from_data(TensorData::new(field.data.clone(), [1, field.data.len()]), &refiner.net.device())
        };
        let (log_odds, seen) = (refiner.forward(&clues(&self.crops)).unsqueeze::<2>(), row(&self.seen));
        let truth = row(&self.truth) * seen.clone();
        let dice = soft_dice(sigmoid(log_odds.clone()) * seen.clone(), truth.clone());
        let loss = (cross_entropy(log_odds, truth) * seen).mean().mul_scalar(4.0) - dice.clone();
        (loss.add_scalar(1.0), dice.into_scalar())
    }
}

/// Where each voxel of the box lies in the body: for the scan, and for the imperfectly aligned example.
fn misaligned_places(body: &Body, target: usize, random: &mut Random) -> Option<[Field<Vec3A>; 2]> {
    let region = &body.regions[target];
    let tilt = if random.chance(0.6) { 0.12 } else { 2.0 };
    let frame = orientation(random, tilt);
    let own = Bounds::of(region.points.iter().map(|&at| frame.transpose() * at)).padded(Vec3A::ONE);
    // In these units the structure spans about -1 to 1.
    let unit = own.with_surroundings().size() / 3.0;
    let shape = Bend::random(random, 0.09, 0.03);
    let in_scan = |at: Vec3A| frame * (own.centre() + shape.apply(at) * unit);

    // A thin structure that is as far off as a solid one would not overlap itself at all.
    let solidity = (region.voxels as f32 / own.size().element_product() / 0.35).clamp(0.3, 1.0).sqrt();
    let severity = random.uniform(0.25, 1.3) * solidity;
    let mut error = Bend::random(random, 0.11 * severity, 0.06 * severity + 0.015);
    for _ in 0..random.below(5) {
        let at = (frame.transpose() * *random.pick(&region.points) - own.centre()) / unit;
        let push =
            (at.normalize_or_zero() * random.uniform(-0.7, 0.8) + 0.15 * random.normal_vector()) * severity.sqrt();
        error.push(at * 1.3, random.uniform(0.3, 0.6), push * solidity);
    }
    let stretch = ((0.09 * random.normal_vector() + 0.13 * random.normal()) * severity).exp();
    let (pose, shift) = (
        rotation(random, 0.1 * severity) * Mat3A::from_diagonal(stretch.into()),
        random.normal_vector() * 0.13 * severity,
    );
    let in_example = |at: Vec3A| in_scan(error.apply(pose * at + shift));

    // As when segmenting, the box is set by the carried mask and not by the truth.
    let probes = indices([28; 3]).map(|index| (point(index) + 0.5) / 7.0 - 2.0);
    let inside = |&at: &Vec3A| {
        Some(in_example(at)).is_some_and(|at| body.map.contains(at) && usize::from(body.map.nearest(at)) == target)
    };
    let carried = Bounds::of(probes.filter(inside).map(|at| at * unit));
    if carried.is_empty() {
        return None;
    }
    let crop = carried.padded(unit / 14.0).with_surroundings();
    let half = crop.size() / 2.0 * random.scale(0.95, 1.15);
    let in_box = |at: Vec3A| (crop.centre() + at * half) / unit;
    Some([tabulate(CROP, |at| in_scan(in_box(at))), tabulate(CROP, |at| in_example(in_box(at)))])
}

/// For each region, whether it is the target and whether it is another structure that the example labels.
fn labelled_regions(body: &Body, target: usize, random: &mut Random) -> Vec<[f32; 2]> {
    let share = if random.chance(0.3) { 0.0 } else { random.uniform(0.05, 0.5) };
    let chance = |id: usize| if body.regions[target].partner == Some(id) { 0.8 } else { share };
    (0..body.regions.len())
        .map(|id| [id == target, id != target && id != 0 && random.chance(chance(id))].map(f32::from))
        .collect()
}

fn features(encoder: &Encoder, crop: &Field<f32>) -> Field<Feature> {
    let slices = crop.resized([0, 1, 2].map(|axis| FEATURE_CROP[axis] * Encoder::STRIDE[axis]));
    let output = encoder.forward(&slices, Placement { middle: Vec3A::ZERO, step: Vec3A::ZERO });
    let values: Vec<f32> = output.try_into_vec_as().expect("features are floats");
    Field { shape: FEATURE_CROP, data: values.as_chunks().0.iter().copied().map(Vector).collect() }
}
