//! Times the parts of the method natively, for `make bench`. Usage: `native FOLDER [WORK...]`
//!
//! It reads an example, its labels and a scan in the folder, or writes synthetic ones there. It leaves the arrays that
//! the peers need beside them, and prints the median seconds of each work as JSON.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use pollster::block_on;
use protovox::annotation::Annotation;
use protovox::document::synthetic_subject;
use protovox::edit::Mask;
use protovox::formats::{Catalogue, File, Format, Planes};
use protovox::network::{CROP, Compute, DeviceChoice, Model, Refiner};
use protovox::segment::{Beta, Example, Head, Segmenter, Settings, prepare};
use protovox::supervoxel::felzenszwalb;
use protovox::train::{Checkpoint, Network, Plan, Trainer, TrainingData};
use protovox::volume::{Field, LabelTable, Segments, Volume};
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The paper's least supervoxel for abdominal MR.
const LEAST_SUPERVOXEL: usize = 5000;

fn median<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    work();
    let mut times =
        Vec::from_iter((0..runs).map(|_| (Instant::now(), std::hint::black_box(work())).0.elapsed().as_secs_f64()));
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

fn inputs(folder: &Path) -> [Volume; 3] {
    let paths = ["example", "labels", "scan"].map(|name| folder.join(format!("{name}.nii.gz")));
    if !paths[0].exists() {
        let [(example, labels), (scan, _)] = [11, 12].map(|seed| synthetic_subject(seed, [256, 256, 36]));
        let [mut first, mut second, mut third] = paths.each_ref().map(|path| fs::File::create(path).unwrap());
        Format::NiftiGzip.write_values(&Planes::of(&example), &mut first).unwrap();
        Format::NiftiGzip.write_labels(&example, &Segments::of(&labels), &LabelTable::default(), &mut second).unwrap();
        Format::NiftiGzip.write_values(&Planes::of(&scan), &mut third).unwrap();
    }
    paths.map(|path| {
        Catalogue::new(vec![File::from_bytes("", fs::read(path).unwrap())], &|_| None).entries[0].volume(None).unwrap()
    })
}

/// From volumes in memory to a mask on the scan's grid.
fn whole_run(segmenter: &Segmenter, [example, labels, scan]: &[Volume; 3]) -> Mask {
    let (example, image) = rayon::join(
        || Example::new(example, &Segments::from_volume(labels).unwrap()).unwrap(),
        || prepare(scan).unwrap(),
    );
    let (examples, own, mut mask) = ([&example], Annotation::default(), Mask::empty(scan.grid));
    let prediction = block_on(segmenter.predict(&examples, &image, &own, Settings::default(), &|_, _| ())).unwrap();
    prediction.paint_into(&mut mask, &[false; 1 << 16]);
    mask
}

fn main() {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let (folder, chosen) = (PathBuf::from(arguments.next().expect("a folder")), Vec::from_iter(arguments));
    let (volumes, model, mut results) = (inputs(&folder), Model::shipped(), BTreeMap::<&str, Value>::new());
    let wanted = |work: &str| chosen.is_empty() || chosen.iter().any(|own| own == work);
    let dump = |name: &str, values: &[f32]| fs::write(folder.join(name), bytemuck::cast_slice(values)).unwrap();
    let (cpu, scan) = (Segmenter::new(&model, &Compute::cpu()), prepare(&volumes[2]).unwrap());

    if wanted("run") {
        results.insert("run", median(5, || whole_run(&cpu, &volumes)).into());
    }
    if wanted("gpu")
        && let Ok(compute) = block_on(Compute::open(DeviceChoice::Auto))
        && compute.description.starts_with("GPU")
    {
        let (segmenter, refiner) = (Segmenter::new(&model, &compute), Refiner::new(&model, &compute.device));
        let (run, clues) = (median(9, || whole_run(&segmenter, &volumes)), Field::filled(CROP, [0.5; 12]));
        let drawing = median(21, || block_on(refiner.answer(clues.clone(), [false; 3])).unwrap());
        results.insert("gpu", json!({ "adapter": compute.description, "run": run, "drawing": drawing }));
    }
    if wanted("supervoxels") {
        let image = scan.resized([256, 256, 36]);
        dump("slices.f32", &image.values.data);
        let seconds = median(5, || felzenszwalb(&image, LEAST_SUPERVOXEL));
        results.insert(
            "supervoxels",
            json!({ "seconds": seconds, "spacing": image.grid.spacing(), "least": LEAST_SUPERVOXEL }),
        );
    }
    if wanted("head") {
        let example = Example::new(&volumes[0], &Segments::from_volume(&volumes[1]).unwrap()).unwrap();
        let first = block_on(cpu.head(&[&example], &scan, 0.3, &|_, _| ())).unwrap();
        let (encoded, supervoxels) = (&first.encoded, first.supervoxels());
        let features = [&encoded.example_features[0], &encoded.scan_features];
        let [nx, ny, nz] = features[0].grid.shape;
        let fine = features[0].grid.resized([2 * nx, 2 * ny, nz]);
        dump(
            "masks.f32",
            &Vec::from_iter(example.structures.iter().flat_map(|one| one.mask.resampled_or_zero(&fine).values.data)),
        );
        dump("supervoxels.f32", &supervoxels.ids.map(|id| id as f32).data);
        for (name, image) in ["example.f32", "scan.f32"].into_iter().zip(features) {
            dump(name, &Vec::from_iter(image.values.data.iter().flat_map(|feature| feature.0)));
        }
        let mut features_again = Some(encoded.clone());
        let mut predict = || {
            let head = Head::new(features_again.take().unwrap(), &[&example], model.threshold, 0.3);
            let painted = head.refined(head.uncertainty(), &supervoxels, Beta::Dynamic).paint(&encoded.scan.grid);
            features_again = Some(head.encoded);
            painted
        };
        dump("prediction.f32", &predict().labels.values.map(f32::from).data);
        let labels = Vec::from_iter(example.structures.iter().map(|one| one.label));
        let shapes = features.map(|image| image.grid.shape);
        results.insert(
            "head",
            json!({ "seconds": median(15, predict), "shapes": shapes, "labels": labels, "threshold": model.threshold }),
        );
    }
    if wanted("training") {
        let (start, data) = (
            Checkpoint::start(model, Plan::usual(Network::Encoder, true)),
            TrainingData { scans: vec![scan], ..Default::default() },
        );
        let mut trainer = Trainer::new(&start, &data, &Compute::cpu().device);
        // As for the peer, the views are given, and have ten classes.
        let episode = std::iter::repeat_with(|| (trainer.step(), trainer.encoder_episode()).1)
            .find(|one| one.classes.len() == 10);
        let episode = episode.unwrap();
        results.insert("training", median(15, || block_on(trainer.encoder_step(&episode).report()).unwrap()).into());
    }
    println!("{}", json!(results));
}
