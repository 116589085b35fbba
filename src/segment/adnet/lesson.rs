//! Each step of ADNet++ as a picture, from the same head that the method uses.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{Head, RANDOM_PROTOTYPES};
use crate::network::{FEATURES, Feature};
use crate::random::Random;
use crate::segment::formulas::{SCORE_SCALE, anomaly_score};
use crate::segment::{Beta, Layer, Prediction};
use crate::supervoxel::Supervoxels;
use crate::view::{Illustration, Pixel, ramp};
use crate::volume::{Field, Image, LabelInfo, Vector};

const DOTS_PER_LABEL: usize = 90;
/// The features of one body lie close together, so colours span only the cosines above this.
const UNLIKE: f32 = 0.75;
const CLEAR: Pixel = [0; 4];

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Topic {
    Features,
    /// To a point in RAS millimetres, of the scan or of the first example.
    Similarity {
        at: [f64; 3],
        in_example: bool,
    },
    Prototypes,
    Scores {
        label: u16,
    },
    Sampled {
        draw: u32,
    },
    Entropy,
    Supervoxels,
    /// Without a beta, it is one minus each voxel's uncertainty.
    Refinement {
        refined: bool,
        beta: Option<f32>,
    },
}

/// A feature in a projection to two dimensions, both from -1 to 1. Label 0 is a feature of the scan.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Dot {
    pub at: [f32; 2],
    pub label: u16,
    pub prototype: bool,
}

pub struct Figure {
    pub scan: Illustration,
    pub example: Option<Illustration>,
    pub dots: Vec<Dot>,
    /// A sentence with what was counted.
    pub caption: String,
}

pub struct Lesson {
    head: Head,
    /// What the sliders have not changed since it was computed.
    uncertainty: Option<Field<f32>>,
    supervoxels: Option<Supervoxels>,
}

impl Lesson {
    pub fn new(head: Head) -> Self {
        Self { head, uncertainty: None, supervoxels: None }
    }

    pub fn threshold(&self) -> f32 {
        self.head.threshold
    }

    pub fn set(&mut self, threshold: f32, supervoxel_share: f64) {
        self.uncertainty.take_if(|_| threshold != self.head.threshold);
        self.supervoxels.take_if(|_| supervoxel_share != self.head.supervoxel_share);
        (self.head.threshold, self.head.supervoxel_share) = (threshold, supervoxel_share);
    }

    pub fn figure(&mut self, topic: Topic, labels: &[LabelInfo]) -> Figure {
        let Self { head, uncertainty, supervoxels } = self;
        let (grid, colour) = (head.encoded.scan.grid, |label| colour_of(labels, label));
        let of_scan =
            |pixels, caption| Figure { scan: Illustration { grid, pixels }, example: None, dots: Vec::new(), caption };
        let painted = |layers: Vec<Layer>| Prediction { layers, ..Prediction::default() }.paint(&grid).labels.values;
        let changed = |own: &Field<u16>| {
            let count = painted(head.adnet().layers).data.iter().zip(&own.data).filter(|(a, b)| a != b).count();
            format!("{:.1} ml have another label than in the first prediction.", grid.millilitres(count))
        };
        match topic {
            Topic::Features => {
                let axes = Projection::<3>::new(&sample(&head.encoded.scan_features.values.data, 3000));
                let tint = |feature| opaque(axes.of(feature).map(|along| (128.0 + 150.0 * along) as u8));
                both(head, tint, format!("The three main directions of {FEATURES} numbers for each place."))
            }
            Topic::Similarity { at, in_example } => {
                let Image { grid, values } =
                    if in_example { &head.encoded.example_features[0] } else { &head.encoded.scan_features };
                let own = values.sample(grid.to_world.inverse().transform_point3(DVec3::from(at)).as_vec3a()).unit();
                both(
                    head,
                    |feature| heat(likeness(feature.dot(own))),
                    format!("From a cosine of {UNLIKE}, clear, to 1, pale yellow."),
                )
            }
            Topic::Prototypes => {
                let prototypes = head.prototypes();
                let nearest = |feature: Feature| {
                    let best = head
                        .labels
                        .iter()
                        .zip(&prototypes)
                        .map(|(&label, &own)| (label, feature.dot(own)))
                        .max_by(|a, b| a.1.total_cmp(&b.1));
                    best.map_or(CLEAR, |(label, cosine)| faded(colour(label), likeness(cosine)))
                };
                Figure {
                    dots: dots(head, &prototypes),
                    ..both(head, nearest, "Each place has the colour of its nearest prototype.".into())
                }
            }
            Topic::Scores { label } => {
                let class = head.labels.iter().position(|&own| own == label).unwrap_or(0);
                let prototype = head.prototypes()[class];
                let scores =
                    head.encoded.scan_features.values.sweep(|feature| anomaly_score(feature.unit(), prototype));
                let below = grid.millilitres(scores.data.iter().filter(|&&score| score < head.threshold).count());
                let pixel = |score: f32| {
                    if score < head.threshold {
                        colour(head.labels[class])
                    } else {
                        faded(heat(likeness(-score / SCORE_SCALE)), 0.6)
                    }
                };
                of_scan(scores.map(pixel), format!("{below:.1} ml score below the threshold."))
            }
            Topic::Sampled { draw } => {
                let own =
                    painted(head.predict(&head.random_prototypes(u64::from(draw) % RANDOM_PROTOTYPES), |_, _| ()));
                of_scan(own.map(colour), changed(&own))
            }
            Topic::Entropy => {
                let entropy = uncertainty.get_or_insert_with(|| head.uncertainty());
                let doubted = grid.millilitres(entropy.data.iter().filter(|&&bits| bits > 0.5).count());
                of_scan(entropy.map(heat), format!("{doubted:.1} ml have more than half a bit."))
            }
            Topic::Supervoxels => {
                let Supervoxels { ids, count } = supervoxels.get_or_insert_with(|| head.supervoxels());
                let tint = |id: u32| {
                    opaque([24, 16, 8].map(|shift| 60 + (id.wrapping_mul(0x9e37_79b1) >> shift) as u8 / 4 * 3))
                };
                of_scan(ids.map(tint), format!("{count} supervoxels."))
            }
            Topic::Refinement { refined: false, .. } => {
                of_scan(painted(head.adnet().layers).map(colour), "The first prediction.".into())
            }
            Topic::Refinement { beta, .. } => {
                let (entropy, beta) = (
                    uncertainty.get_or_insert_with(|| head.uncertainty()).clone(),
                    beta.map_or(Beta::Dynamic, Beta::Fixed),
                );
                let own =
                    painted(head.refined(entropy, supervoxels.get_or_insert_with(|| head.supervoxels()), beta).layers);
                of_scan(own.map(colour), changed(&own))
            }
        }
    }
}

fn opaque([r, g, b]: [u8; 3]) -> Pixel {
    [r, g, b, 255]
}

fn faded([r, g, b, opacity]: Pixel, share: f32) -> Pixel {
    [r, g, b, (f32::from(opacity) * share) as u8]
}

fn likeness(cosine: f32) -> f32 {
    (cosine - UNLIKE) / (1.0 - UNLIKE)
}

fn heat(share: f32) -> Pixel {
    faded(opaque(ramp(share)), 3.0 * share)
}

fn colour_of(labels: &[LabelInfo], label: u16) -> Pixel {
    labels.iter().find(|info| info.value == label).map_or(CLEAR, |info| opaque(info.colour))
}

/// The same colouring of unit features, in the scan and in the first example.
fn both(head: &Head, pixel: impl Fn(Feature) -> Pixel + Sync, caption: String) -> Figure {
    let illustrated = |features: &Image<Feature>| {
        let pixels = features.values.sweep(|feature| pixel(feature.unit()));
        Illustration { grid: features.grid.resized(pixels.shape), pixels }
    };
    let [scan, example] = [&head.encoded.scan_features, &head.encoded.example_features[0]].map(illustrated);
    Figure { scan, example: Some(example), dots: Vec::new(), caption }
}

fn sample(features: &[Feature], count: usize) -> Vec<Feature> {
    let mut random = Random::new(&[]);
    (0..count * usize::from(!features.is_empty())).map(|_| random.pick(features).unit()).collect()
}

fn dots(head: &Head, prototypes: &[Feature]) -> Vec<Dot> {
    let within = |members: &Vec<(Feature, f32)>| {
        sample(&Vec::from_iter(members.iter().map(|&(feature, _)| feature)), DOTS_PER_LABEL)
    };
    let classes: Vec<_> = head.members.iter().map(within).collect();
    let (axes, scan) =
        (Projection::<2>::new(&classes.concat()), sample(&head.encoded.scan_features.values.data, 4 * DOTS_PER_LABEL));
    let dot = |label, prototype, feature| Dot {
        at: axes.of(feature).map(|along| (1.1 * along).clamp(-1.0, 1.0)),
        label,
        prototype,
    };
    let members =
        head.labels.iter().zip(classes).flat_map(|(&label, own)| own.into_iter().map(move |feature| (label, feature)));
    let plain =
        scan.into_iter().map(|feature| (0, feature)).chain(members).map(|(label, feature)| dot(label, false, feature));
    plain.chain(head.labels.iter().zip(prototypes).map(|(&label, &own)| dot(label, true, own))).collect()
}

/// The first principal components of some features.
struct Projection<const N: usize> {
    mean: Feature,
    axes: [Feature; N],
}

impl<const N: usize> Projection<N> {
    /// By power iteration, with each axis kept at right angles to those before it.
    fn new(features: &[Feature]) -> Self {
        let mean =
            features.iter().fold(Feature::default(), |sum, &one| sum + one) * (features.len().max(1) as f32).recip();
        let mut axes = [Vector([1.0; FEATURES]); N];
        for number in (0..N).flat_map(|number| [number; 40]) {
            let pulled = features
                .iter()
                .fold(Feature::default(), |sum, &one| sum + (one - mean) * (one - mean).dot(axes[number]));
            axes[number] =
                axes[..number].iter().fold(pulled, |rest, &earlier| rest - earlier * rest.dot(earlier)).unit();
        }
        Self { mean, axes }
    }

    fn of(&self, feature: Feature) -> [f32; N] {
        self.axes.map(|axis| (feature - self.mean).dot(axis))
    }
}
