//! The refiner's episodes: one structure in a box, with another patient aligned to it or with a user's marks.

use burn::tensor::activation::sigmoid;
use burn::tensor::{Tensor, TensorData};
use glam::Vec3A;

use super::body::{Body, Origin};
use super::cohort::{Cohort, Mix};
use super::encoder_episode::{cross_entropy, soft_dice};
use super::look::{Look, Scanner};
use super::marking::{Marking, corrections, spoiled};
use super::pose::Pose;
use super::removal::without_organ;
use crate::network::{CROP, Clues, Encoder, Feature, Placement, Refiner};
use crate::random::Random;
use crate::segment::clues::{Crops, FEATURE_CROP, MarkedCrops, Marks, likeness};
use crate::volume::{Field, Shape, Vector};

const MIX: Mix = Mix { unlabelled: 0.05, outlined: 0.27, shaped: 0.4 };
const WITH_EXAMPLE: f32 = 0.75;
/// The share of episodes with an example in which the scan lacks the structure.
const REMOVED: f32 = 0.16;
const VERDICT_WEIGHT: f32 = 0.4;

pub struct RefinerEpisode {
    clues: Clues,
    /// What a user would have to go on.
    marked: MarkedCrops,
    truth: Field<f32>,
    /// The region at each voxel; `None` where the box sticks out of the scan.
    regions: Field<Option<u16>>,
    /// Whether the structure was taken out. Only the verdict learns from that, so that the refiner still draws what
    /// is hard to see.
    removed: bool,
}

/// One patient's box, as a scanner shows it.
struct Seen {
    intensities: Field<f32>,
    mask: Field<f32>,
    others: Field<f32>,
    slices: usize,
}

/// What two patients in one kind of scan have in common.
struct Study<'a> {
    look: Look<'a>,
    scanner: Scanner,
    voxels: [f32; 3],
    /// For each region, whether it is the target and whether it is another labelled structure.
    sets: Vec<[f32; 2]>,
}

impl<'a> Study<'a> {
    fn random(cohort: &'a Cohort, body: &'a Body, target: usize, random: &mut Random) -> Self {
        let share = if random.chance(0.3) { 0.0 } else { random.uniform(0.05, 0.5) };
        let chance = |id: usize| if body.regions[target].partner == Some(id) { 0.8 } else { share };
        let other = |id: usize| id != target && body.regions[id].voxels > 0;
        let sets =
            (0..body.regions.len()).map(|id| [id == target, other(id) && random.chance(chance(id))].map(f32::from));
        let (sets, pixels) = (sets.collect(), random.uniform(22.0, 75.0));
        let voxels = [pixels, pixels, random.scale(9.0, 70.0)];
        Self { look: Look::random(body, &cohort.textures, random), scanner: Scanner::random(random), voxels, sets }
    }

    fn see(&self, look: &Look, places: &Field<Vec3A>, random: &mut Random) -> Seen {
        self.scanned(look.render(places, &self.sets), random)
    }

    fn scanned(&self, [ideal, mask, others]: [Field<f32>; 3], random: &mut Random) -> Seen {
        let shape: Shape = self.voxels.map(|count| ((count * random.scale(0.9, 1.1)) as usize).min(CROP[0]));
        let through_slices = |mask: &Field<f32>| mask.resized([CROP[0], CROP[1], shape[2]]).resized(CROP);
        Seen {
            intensities: self.scanner.acquire(&ideal.resized(shape), random).resized(CROP),
            mask: through_slices(&mask),
            others: through_slices(&others),
            slices: shape[2],
        }
    }
}

impl RefinerEpisode {
    pub fn random(cohort: &Cohort, encoder: &Encoder, random: &mut Random) -> Self {
        let with_example = random.chance(WITH_EXAMPLE);
        loop {
            let body = cohort.pick(MIX, random);
            let Some(target) = body.pick_region(0.85, random) else { continue };
            let pose = Pose::random(body, target, random);
            // A skeleton or a whole gut is too fine for one box.
            if pose.solidity() < 0.1 {
                continue;
            }
            let study = Study::random(cohort, body, target, random);
            let episode = match with_example {
                true => Self::with_example(cohort, encoder, &pose, study, random),
                false => Self::with_marks(&pose, &study, random),
            };
            if let Some(episode) = episode {
                return episode;
            }
        }
    }

    fn with_example(
        cohort: &Cohort,
        encoder: &Encoder,
        pose: &Pose,
        mut study: Study,
        random: &mut Random,
    ) -> Option<Self> {
        let Pose { body, region: target, .. } = *pose;
        let (painted, relative) = (body.origin.is_painted(), cohort.relative(body, target, random));
        let relative = relative.filter(|_| random.chance(0.6));
        let example_pose = pose.matched(relative.unwrap_or(body), target);
        let removed = body.origin != Origin::Supervoxels && !body.regions[target].seamless && random.chance(REMOVED);
        // Alignment often lays a structure on a neighbour, which must then be told from it.
        let misplaced = body.origin != Origin::Supervoxels && random.chance(if removed { 0.35 } else { 0.13 });
        let neighbour = body.neighbour(target, random).filter(|_| misplaced);
        let pose = neighbour.map_or_else(|| pose.clone(), |neighbour| pose.matched(body, neighbour));
        let apart = if relative.is_some() || neighbour.is_some() { 0.55 } else { 1.0 };
        let error = example_pose.misalignment(random.uniform(0.25, 1.3) * apart, random);
        // As when segmenting, the box is set by the carried mask and not by the truth.
        let crop = pose.with_surroundings(example_pose.extent(&error)?);
        let crop = crop.padded(crop.size() * random.uniform(-0.025, 0.075));

        let lesion = body.origin == Origin::Synthetic
            && !body.regions[target].seamless
            && neighbour.is_none()
            && random.chance(0.15);
        if lesion {
            study.look.bare_but(target);
        }
        let [mut scan_look, mut example_look] = [(); 2].map(|()| study.look.of_a_patient(Some(target), random));
        example_look.body = example_pose.body;
        if lesion || (painted && random.chance(0.5)) {
            // Real patients agree in their organs, not in what lies between them.
            scan_look.mirrored_tissue = [true, random.chance(0.5), random.chance(0.5)];
        }
        let example = study.see(&example_look, &example_pose.places(crop, &error), random);
        if example.mask.max() < 0.6 {
            return None;
        }
        if painted && !body.regions[target].seamless && random.chance(if lesion { 0.2 } else { 0.02 }) {
            (scan_look.paints[target], study.sets[target]) = (None, [0.0; 2]);
        }
        let places = pose.places(crop, |at| at);
        let scan = if !removed {
            study.see(&scan_look, &places, random)
        } else if painted && random.chance(0.45) {
            (scan_look.paints[target], study.sets[target]) = (None, [0.0; 2]);
            study.see(&scan_look, &places, random)
        } else {
            let render = |shift| {
                let [ideal, mask, _] = scan_look.render(&pose.places(crop, |at| at + shift), &study.sets);
                [ideal, mask]
            };
            let nothing = Field::filled(CROP, 0.0);
            study.scanned([without_organ(render, random), nothing.clone(), nothing], random)
        };
        // Sometimes withheld, so that the refiner does not lean on an encoder that may be adapted later.
        let likeness = match random.chance(0.5) {
            true => {
                let [own, other] = [&scan, &example].map(|seen| features(encoder, &seen.intensities));
                likeness(|at| own[at], |at| other[at], &example.mask)
            }
            false => Field::filled(FEATURE_CROP, 0.0),
        };
        let Seen { intensities: example, mask: prior, others, .. } = example;
        let clues = Crops { scan: scan.intensities.clone(), example, prior, others, likeness }.clues();
        let marked = MarkedCrops { scan: scan.intensities, marks: Marks::none(), draft: None, others: scan.others };
        Some(Self { clues, marked, truth: sharpened(&scan.mask), regions: regions(body, &places), removed })
    }

    fn with_marks(pose: &Pose, study: &Study, random: &mut Random) -> Option<Self> {
        let marking = Marking::random(random);
        // Nothing in the scan says where one half of a tissue ends.
        if marking == Marking::Clicks
            && (pose.body.regions[pose.region].seamless || pose.body.origin == Origin::Supervoxels)
        {
            return None;
        }
        let places = pose.places(marking.crop(pose, pose.extent(|at| at)?, random), |at| at);
        let Seen { intensities, mask, others, slices } = study.see(&study.look, &places, random);
        let (truth, regions) = (sharpened(&mask), regions(pose.body, &places));
        let others = if random.chance(0.5) { others } else { Field::filled(CROP, 0.0) };
        let marked =
            MarkedCrops { scan: intensities, marks: marking.marks(&truth, slices, random)?, draft: None, others };
        Some(Self { clues: marked.clues(), marked, truth, regions, removed: false })
    }

    /// The same box once more, with the refiner's own mask as a draft and a user's corrections of it.
    pub fn corrected(&self, log_odds: Vec<f32>, random: &mut Random) -> Option<Self> {
        let drawn =
            Field { shape: CROP, data: log_odds }.zip(&self.regions, |odds, region| odds > 0.0 && region.is_some());
        let draft = if random.chance(0.55) { spoiled(&drawn, &self.regions, random) } else { drawn }.map(f32::from);
        if draft.sum() < 30.0 || self.truth.sum() < 30.0 {
            return None;
        }
        let MarkedCrops { scan, marks, others, .. } = &self.marked;
        let marks = corrections(marks.clone(), &draft, &self.truth, random);
        let marked = MarkedCrops { scan: scan.clone(), marks, draft: Some(draft.blurred(1)), others: others.clone() };
        let (truth, regions) = (self.truth.clone(), self.regions.clone());
        Some(Self { clues: marked.clues(), marked, truth, regions, removed: false })
    }

    /// The loss on the mask and on the verdict, the mask's Dice, and its log-odds.
    pub fn loss(&self, refiner: &Refiner) -> (Tensor<1>, f32, Tensor<2>) {
        let row = |field: &Field<f32>| {
            Tensor::<2>::from_data(TensorData::new(field.data.clone(), [1, field.data.len()]), &refiner.net.device())
        };
        let [log_odds, verdict] = Refiner::read(refiner.forward(self.clues.clone()));
        let seen = row(&self.regions.map(|region| f32::from(region.is_some())));
        let truth = row(&self.truth) * seen.clone();
        let dice = soft_dice(sigmoid(log_odds.clone()) * seen.clone(), truth.clone());
        let of_mask = (cross_entropy(log_odds.clone(), truth) * seen).mean().mul_scalar(4.0) - dice.clone();
        let dice: f32 = dice.into_scalar();
        let hit = if self.truth.max() > 0.5 { (2.5 * dice - 0.25).clamp(0.0, 1.0) } else { 0.0 };
        let of_verdict = cross_entropy(verdict.clone(), verdict.full_like(hit)).mean().mul_scalar(VERDICT_WEIGHT);
        let loss = if self.removed { of_verdict } else { of_verdict + of_mask.add_scalar(1.0) };
        (loss, dice, log_odds.detach())
    }
}

/// A mask without the steps of the body's voxels.
fn sharpened(mask: &Field<f32>) -> Field<f32> {
    mask.blurred(1).map(|share| (3.0 * share - 1.0).clamp(0.0, 1.0))
}

fn regions(body: &Body, places: &Field<Vec3A>) -> Field<Option<u16>> {
    places.map(|at| body.map.contains(at).then(|| body.map.nearest(at)))
}

fn features(encoder: &Encoder, crop: &Field<f32>) -> Field<Feature> {
    let slices = crop.resized([0, 1, 2].map(|axis| FEATURE_CROP[axis] * Encoder::STRIDE[axis]));
    let output = encoder.forward(&slices, Placement { middle: Vec3A::ZERO, step: Vec3A::ZERO });
    let values: Vec<f32> = output.try_into_vec_as().expect("features are floats");
    Field { shape: FEATURE_CROP, data: values.as_chunks().0.iter().copied().map(Vector).collect() }
}
