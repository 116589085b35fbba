//! Real scans, from the folder that `PROTOVOX_SHARED` names.

use std::fs;
use std::path::Path;

use protovox::formats::Entry;
use protovox::network::Compute;
use protovox::segment::Method;
use protovox::volume::{LabelError, LabelMap, Volume};

use crate::support::*;

fn read(path: &Path) -> Volume {
    read_file(&fs::read(path).unwrap(), Some(0)).unwrap()
}

fn subject(set: &Path, name: &str) -> (Volume, LabelMap) {
    let [image, labels] = ["images", "labels"].map(|kind| read(&set.join(kind).join(format!("{name}.nii.gz"))));
    let labels = resampled(&labels_in(&labels).unwrap(), &image.grid);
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
        let refusal = labels_in(&read(&image)).unwrap_err();
        assert!(matches!(refusal, LabelError::Speckled(_) | LabelError::NotALabel(_)), "{}", image.display());
        let labels = image.parent().unwrap().with_file_name("labels").join(image.file_name().unwrap());
        assert!(labels_in(&read(&labels)).is_ok(), "{}", labels.display());
        let [first, second] = [&image, &labels].map(|path| fs::read(path).unwrap());
        let entries = entries_of(&[("1", &first), ("2", &second)]).unwrap();
        assert_eq!(Entry::tell_labels(&Vec::from_iter(&entries)), [false, true], "{}", image.display());
    }
}
