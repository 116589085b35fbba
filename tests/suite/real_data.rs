//! Real scans and public files, from the folder that `PROTOVOX_SHARED` names.

use std::fs;
use std::path::Path;

use glam::DVec3;
use protovox::formats::read_nifti;
use protovox::network::Compute;
use protovox::segment::Method;
use protovox::volume::{LabelError, LabelMap, Volume};
use serde_json::Value;

use crate::support::*;

fn read(path: &Path) -> Volume {
    read_nifti(&fs::read(path).unwrap(), Some(0)).unwrap()
}

fn subject(set: &Path, name: &str) -> (Volume, LabelMap) {
    let [image, labels] = ["images", "labels"].map(|kind| read(&set.join(kind).join(format!("{name}.nii.gz"))));
    let labels = LabelMap::from_volume(&labels).unwrap().matched_to(&image.grid, name).unwrap();
    (image, labels)
}

#[test]
fn real_anatomy_is_segmented() {
    let Some(data) = shared("data") else { return };
    let cases = [
        ("chaos-t2", ["1", "2"], Method::Auto, 78.0),
        ("chaos-t2", ["1", "2"], Method::AdnetPlusPlus, 50.0),
        ("chaos-t2", ["1", "2"], Method::AlpnetPlusPlus, 35.0),
        // These two have different nearest anatomical axes.
        ("mscmr-c0", ["1", "10"], Method::Auto, 70.0),
        ("msd-hippocampus", ["hippocampus_001", "hippocampus_003"], Method::Auto, 72.0),
    ];
    for (set, names, method, least) in cases {
        let [example, (scan, truth)] = names.map(|name| subject(&data.join(set), name));
        let dice = dice_by_label(&segment_on(&Compute::cpu(), method, &[&example], &scan).labels, &truth);
        assert!(dice.iter().sum::<f64>() / dice.len() as f64 > least, "{set}, {method:?}: {dice:.1?}");
    }
}

#[test]
fn every_real_scan_is_told_from_every_real_label_map() {
    let Some(data) = shared("data") else { return };
    let sets = fs::read_dir(data).unwrap().map(|set| set.unwrap().path()).filter(|set| set.join("images").is_dir());
    for image in sets.flat_map(|set| fs::read_dir(set.join("images")).unwrap()).map(|entry| entry.unwrap().path()) {
        let refusal = LabelMap::from_volume(&read(&image)).unwrap_err();
        assert!(matches!(refusal, LabelError::Speckled(_) | LabelError::NotALabel(_)), "{}", image.display());
        let labels = image.parent().unwrap().with_file_name("labels").join(image.file_name().unwrap());
        assert!(LabelMap::from_volume(&read(&labels)).is_ok(), "{}", labels.display());
    }
}

#[test]
fn public_nifti_files_hold_the_right_values_at_the_right_places() {
    let Some(folder) = shared("formats") else { return };
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let mut checked = 0;
    for case in cases.iter().filter(|case| case["format"] == "nifti" && case["channels"].is_null()) {
        let path = folder.join(case["open"].as_array().unwrap().last().unwrap().as_str().unwrap());
        if !path.to_string_lossy().contains(".nii") {
            continue;
        }
        let volume = read(&path);
        for probe in case["probes"].as_array().unwrap() {
            let (world, expected): (DVec3, _) =
                (serde_json::from_value(probe["ras_mm"].clone()).unwrap(), probe["value"].as_f64().unwrap());
            let (at, [nx, ny, _]) = (volume.grid.to_world.inverse().transform_point3(world), volume.grid.shape);
            assert!(at.distance(at.round()) < 0.02, "{}", case["case"]);
            let [x, y, z] = at.round().to_array().map(|place| place as usize);
            assert!(
                (volume.value(x + nx * (y + ny * z)) - expected).abs() <= 1e-4 * expected.abs().max(1.0),
                "{}",
                case["case"]
            );
        }
        assert!(case["outcome"] != "labels" || LabelMap::from_volume(&volume).is_ok(), "{}", case["case"]);
        checked += 1;
    }
    assert!(checked >= 8);
}
