use protovox::document::{Document, Role, Subject, synthetic_subject};
use protovox::formats::Compression;
use protovox::segment::Prediction;

use crate::support::*;

fn files(seed: u64, shape: [usize; 3]) -> [Vec<u8>; 2] {
    let (image, labels) = synthetic_subject(seed, shape);
    [image, as_volume(&labels)].map(|volume| file_of(&volume, Compression::Gzip))
}

#[test]
fn labels_may_come_before_their_image() {
    let ([image, labels], mut document) = (files(1, SMALL), Document::default());
    document.open(Role::Labels, "labels.nii.gz", labels).unwrap();
    assert!(document.overview().labels.is_none());
    document.open(Role::Example, "image.nii.gz", image).unwrap();
    assert_eq!(document.overview().labels.as_ref().unwrap().structures.len(), 4);
}

#[test]
fn a_new_example_puts_the_old_labels_out_of_use_until_their_own_image_is_back() {
    let ([image, labels], [other, _], mut document) = (files(1, SMALL), files(2, [40, 40, 20]), Document::default());
    for (role, bytes) in
        [(Role::Example, &image), (Role::Labels, &labels), (Role::Scan, &other), (Role::Example, &other)]
    {
        document.open(role, "file.nii.gz", bytes.clone()).unwrap();
    }
    assert!(document.job().err().unwrap().to_string().contains("another subject"));
    assert!(document.layers(Subject::Example).unwrap().labels.is_none());
    document.open(Role::Example, "file.nii.gz", image).unwrap();
    assert!(document.job().is_ok() && document.overview().mismatch.is_none());
}

#[test]
fn a_result_never_lands_on_another_scan_than_its_own() {
    let (mut document, nothing) = (Document::default(), Prediction::default());
    document.open_demo().unwrap();
    let revision = document.overview().revision;
    document.finish(&nothing, revision).unwrap();
    assert!(document.overview().result.is_some());
    let [scan, _] = files(3, SMALL);
    document.open(Role::Scan, "next.nii.gz", scan).unwrap();
    assert!(document.finish(&nothing, revision).is_err());
    assert!(document.overview().result.is_none() && document.layers(Subject::Scan).unwrap().result.is_none());
}
