use std::path::PathBuf;
use std::sync::LazyLock;

use glam::{DAffine3, DMat3, DQuat, DVec3};
use proptest::test_runner::{Config, RngSeed};
use protovox::annotation::Annotation;
use protovox::formats::{Catalogue, Entry, File, Format, Planes, ReadError};
use protovox::metrics::score;
use protovox::network::{Compute, DeviceChoice, Model, ParidaModel};
use protovox::random::Random;
use protovox::segment::{Example, Method, Prediction, Segmentation, Segmenter, Settings, prepare};
use protovox::volume::{Field, Grid, LabelError, LabelMap, Segments, Shape, Volume, Voxels, mirrored};

pub const SMALL: Shape = [60, 46, 24];
pub const ORDERS: [Shape; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A path in the folder of real scans and public files, if `PROTOVOX_SHARED` names one.
pub fn shared(path: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("PROTOVOX_SHARED").map(PathBuf::from);
    if folder.is_none() {
        eprintln!("skipped: PROTOVOX_SHARED is not set");
    }
    Some(folder?.join(path))
}

/// The GPU, which may be a software one. CI must have one.
pub fn gpu() -> Option<&'static Compute> {
    static GPU: LazyLock<Option<Compute>> =
        LazyLock::new(|| match pollster::block_on(Compute::open(DeviceChoice::Gpu)) {
            Err(protovox::network::DeviceError::NoAdapter) if std::env::var_os("CI").is_none() => {
                eprintln!("skipped: there is no WebGPU adapter");
                None
            }
            opened => Some(opened.unwrap()),
        });
    GPU.as_ref()
}

#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (at, (a, b)) in found.iter().zip(expected).enumerate() {
        assert!((a - b).abs() <= tolerance, "at {at}: {a} is not {b}");
    }
}

pub fn plain_grid(shape: Shape, spacing: [f64; 3]) -> Grid {
    Grid::centred(DVec3::ZERO, DMat3::IDENTITY, spacing.into(), shape)
}

/// Oblique, mirrored half the time, with any spacing and origin.
pub fn random_grid(random: &mut Random) -> Grid {
    let turn = DMat3::from_quat(DQuat::from_scaled_axis(random.normal_vector().as_dvec3() * 2.0));
    let mirror = DMat3::from_diagonal(random.normal_vector().signum().as_dvec3());
    let (spacing, centre) =
        (random.uniform_vector(0.3, 6.0).as_dvec3(), random.uniform_vector(-300.0, 300.0).as_dvec3());
    Grid::centred(centre, turn * mirror, spacing, [0; 3].map(|_| 2 + random.below(7)))
}

pub fn random_volume(random: &mut Random) -> Volume {
    let grid = random_grid(random);
    Volume::new(grid, Voxels::F32((0..grid.voxel_count()).map(|_| random.normal()).collect()))
}

/// The same voxels at the same places in the world, stored along other axes.
pub fn restacked(volume: &Volume, order: Shape, reversed: [bool; 3]) -> Volume {
    let (old, shape) = (volume.grid.shape, order.map(|axis| volume.grid.shape[axis]));
    let old_index = |index: Shape| {
        let (index, mut old) = (mirrored(index, shape, reversed), [0; 3]);
        (0..3).for_each(|axis| old[order[axis]] = index[axis]);
        old
    };
    let values = Field::from_fn(shape, |index| {
        let [x, y, z] = old_index(index);
        volume.value(x + old[0] * (y + old[1] * z))
    });
    let steps =
        [0, 1, 2].map(|axis| volume.grid.to_world.matrix3.col(order[axis]) * if reversed[axis] { -1.0 } else { 1.0 });
    let origin = volume.grid.world(protovox::volume::point(old_index([0; 3])));
    Volume::new(
        Grid { shape, to_world: DAffine3::from_cols(steps[0], steps[1], steps[2], origin) },
        Voxels::F64(values.data),
    )
}

pub fn as_volume(labels: &LabelMap) -> Volume {
    Volume::new(labels.grid, Voxels::U16(labels.values.data.clone()))
}

/// Other voxels on a volume's grid, with its header geometry.
pub fn with_voxels(volume: &Volume, voxels: Voxels) -> Volume {
    Volume { header: volume.header.clone(), ..Volume::new(volume.grid, voxels) }
}

pub fn labels_in(volume: &Volume) -> Result<LabelMap, LabelError> {
    Segments::from_volume(volume).map(|segments| segments.flattened())
}

pub fn resampled(labels: &LabelMap, grid: &Grid) -> LabelMap {
    Segments::of(labels).resampled_to(grid).flattened()
}

pub fn file_of(volume: &Volume, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    format.write_values(&Planes::of(volume), &mut bytes).unwrap();
    bytes
}

pub fn files_of(files: &[(&str, &[u8])]) -> Vec<File> {
    files.iter().map(|&(name, bytes)| File::from_bytes(name, bytes)).collect()
}

pub fn entries_of(files: &[(&str, &[u8])]) -> Result<Vec<Entry>, ReadError> {
    Ok(Catalogue::new(files_of(files), &|_| None).nonempty("").map_err(|refusal| refusal.error)?.entries)
}

pub fn read_file(bytes: &[u8], frame: Option<u64>) -> Result<Volume, ReadError> {
    entries_of(&[("file", bytes)])?[0].volume(frame).map_err(|refusal| refusal.error)
}

pub fn predict_on(compute: &Compute, method: Method, examples: &[&(Volume, LabelMap)], scan: &Volume) -> Prediction {
    let examples: Vec<_> =
        examples.iter().map(|(image, labels)| Example::new(image, &Segments::of(labels)).unwrap()).collect();
    let (examples, image): (Vec<_>, _) = (examples.iter().collect(), prepare(scan).unwrap());
    let (mut segmenter, settings) =
        (Segmenter::new(&Model::shipped(), compute), Settings { method, ..Settings::default() });
    segmenter.load_parida(&ParidaModel::shipped());
    pollster::block_on(segmenter.predict(&examples, &image, &Annotation::default(), settings, &|_, _| ())).unwrap()
}

pub fn segment_on(compute: &Compute, method: Method, examples: &[&(Volume, LabelMap)], scan: &Volume) -> Segmentation {
    predict_on(compute, method, examples, scan).paint(&scan.grid)
}

pub fn segment(example: &(Volume, LabelMap), scan: &Volume) -> LabelMap {
    segment_on(&Compute::cpu(), Method::Auto, &[example], scan).labels
}

/// The Dice of each label of `truth`, which may be stored in another order.
pub fn dice_by_label(found: &LabelMap, truth: &LabelMap) -> Vec<f64> {
    let found = resampled(found, &truth.grid);
    truth.counts().iter().map(|&(label, _)| score(&found, truth, label).unwrap().dice).collect()
}

#[track_caller]
pub fn assert_dice(found: &LabelMap, truth: &LabelMap, least: f64) {
    let dice = dice_by_label(found, truth);
    assert!(dice.iter().all(|&dice| dice >= least), "Dice {dice:.1?} is under {least}");
}
