use std::fs;
use std::process::Command;

use protovox::document::synthetic_subject;
use protovox::formats::Format;
use protovox::metrics::{draw_boxes, label_slices};
use protovox::network::Model;
use protovox::random::Random;
use protovox::train::{Checkpoint, Network, Plan};
use protovox::volume::{LabelMap, Volume, Voxels};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

const EXAMPLE: &str = "--example images/1.nii.gz labels/1.nii.gz";

/// A data set of three synthetic subjects, each on a grid of its own.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (seed, shape) in [(1, SMALL), (2, [64, 50, 20]), (10, [56, 44, 22])] {
            let (image, labels) = synthetic_subject(seed, shape);
            folder.write(&format!("images/{seed}.nii.gz"), &file_of(&image, Format::NiftiGzip));
            folder.write(&format!("labels/{seed}.nii.gz"), &file_of(&as_volume(&labels), Format::NiftiGzip));
        }
        folder
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    fn volume(&self, name: &str) -> Volume {
        read_file(&self.bytes(name), None).unwrap()
    }

    fn labels(&self, name: &str) -> LabelMap {
        labels_in(&self.volume(name)).unwrap()
    }

    /// Standard output if the command is to succeed, and standard error otherwise.
    #[track_caller]
    fn run(&self, status: i32, arguments: &str) -> String {
        let output = Command::new(env!("CARGO_BIN_EXE_protovox"))
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(status), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(if status == 0 { output.stdout } else { output.stderr }).unwrap()
    }

    #[track_caller]
    fn fails(&self, arguments: &str, words: &[&str]) {
        let message = self.run(1, arguments);
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn segment_writes_a_mask_and_its_uncertainty_on_the_scans_grid_the_same_each_time() {
    let folder = Folder::new();
    folder.run(0, &format!("segment images/2.nii.gz {EXAMPLE} -o mask.nii.gz --uncertainty doubt.nii"));
    assert_dice(&folder.labels("mask.nii.gz"), &folder.labels("labels/2.nii.gz"), 88.0);
    let [scan, mask, doubt] = ["images/2.nii.gz", "mask.nii.gz", "doubt.nii"].map(|name| folder.volume(name));
    assert!(mask.header == scan.header && doubt.header == scan.header);
    assert_eq!((doubt.voxels.type_name(), doubt.range()), ("float32", Some([0.0, 1.0])));
    folder.run(0, &format!("segment images/2.nii.gz {EXAMPLE} -o again.nii.gz"));
    assert!(folder.bytes("again.nii.gz") == folder.bytes("mask.nii.gz"));
}

#[test]
fn boxes_segment_their_own_scan_and_others_however_the_text_is_saved() {
    let folder = Folder::new();
    let boxes =
        serde_json::to_string_pretty(&draw_boxes(&folder.labels("labels/1.nii.gz"), &mut Random::new(&[]))).unwrap();
    folder.write("boxes.json", boxes.as_bytes());
    folder.run(0, "segment images/1.nii.gz images/2.nii.gz --boxes images/1.nii.gz boxes.json -o out");
    for name in ["1", "2"] {
        assert_dice(
            &folder.labels(&format!("out/{name}_mask.nii.gz")),
            &folder.labels(&format!("labels/{name}.nii.gz")),
            80.0,
        );
    }
    let windows = format!("\u{feff}{}", boxes.replace('\n', "\r\n"));
    let floats = boxes.replace("0,", "0.0,").replace("1,", "1.0,");
    assert!(floats != boxes);
    for bytes in [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes(), floats.into()] {
        folder.write("boxes.json", &bytes);
        folder.run(0, "segment images/1.nii.gz --boxes images/1.nii.gz boxes.json -o again.nii.gz");
        assert!(folder.bytes("again.nii.gz") == folder.bytes("out/1_mask.nii.gz"));
    }
    let mistakes = [
        ("[]", "no box"),
        ("{", "not a list of boxes"),
        (r#"[{"label": 1, "min": [0, 0.5, 0], "max": [9, 9, 9]}]"#, "0.5 cannot be"),
        (r#"[{"label": 1, "min": [0, -1, 0], "max": [9, 9, 9]}]"#, "-1 cannot be"),
        (r#"[{"label": 1, "min": [0, 0, 0], "max": [9, 9, 24]}]"#, "beyond the scan"),
    ];
    for (text, cause) in mistakes {
        folder.write("boxes.json", text.as_bytes());
        folder.fails("segment images/2.nii.gz --boxes images/1.nii.gz boxes.json -o mask.nii", &["boxes.json", cause]);
    }
}

#[test]
fn sparse_labels_are_completed_unless_told_otherwise() {
    let folder = Folder::new();
    let slices = label_slices(&folder.labels("labels/1.nii.gz"));
    folder.write("slices.nii", &file_of(&as_volume(&slices), Format::Nifti));
    folder.run(0, "segment images/1.nii.gz --example images/1.nii.gz slices.nii -o whole.nii");
    assert_dice(&folder.labels("whole.nii"), &folder.labels("labels/1.nii.gz"), 85.0);
    folder.run(0, "segment images/1.nii.gz --example images/1.nii.gz slices.nii --sparse no -o same.nii");
    assert!(folder.labels("same.nii").values == slices.values);
}

#[test]
fn evaluate_simulates_each_prompt() {
    let folder = Folder::new();
    for (prompt, trials) in
        [("own-boxes", 3), ("own-click", 3), ("boxes", 6), ("slices", 6), ("clicks", 6), ("mixed --shots 2", 6)]
    {
        let report: Value =
            serde_json::from_str(&folder.run(0, &format!("evaluate . --labels 2 --json --prompt {prompt}"))).unwrap();
        assert!(
            report["pairs"].as_array().unwrap().len() == trials && report["mean_dice"].as_f64().unwrap() > 82.0,
            "{prompt}: {report}"
        );
    }
}

#[test]
fn one_bad_scan_does_not_stop_the_others() {
    let folder = Folder::new();
    folder.write("images/5.nii.gz", &folder.bytes("images/2.nii.gz")[..900]);
    folder.write("images/._2.nii.gz", b"a companion from macOS");
    folder.fails(&format!("segment images {EXAMPLE} -o out --method adnet"), &["5.nii.gz is truncated", "1 of 4"]);
    assert!(["1", "2", "10"].iter().all(|name| folder.has(&format!("out/{name}_mask.nii.gz"))));
}

#[test]
fn a_folder_resumes_and_replaces_only_its_own_open_results() {
    let folder = Folder::new();
    for (name, from) in [("a/t2", "2"), ("b/T2", "10"), ("c/other", "1")] {
        folder.write(&format!("scans/{name}.nii.gz"), &folder.bytes(&format!("images/{from}.nii.gz")));
    }
    folder.write("out/other_mask.nii.gz", b"not ours");
    let names = ["a_t2", "b_T2", "other_2"].map(|name| format!("out/{name}_mask.nii.gz"));
    let written = || names.each_ref().map(|name| fs::metadata(folder.0.path().join(name)).unwrap().modified().unwrap());
    folder.run(0, &format!("segment scans {EXAMPLE} -o out --method adnet"));
    let first = written();
    folder.run(0, &format!("segment scans {EXAMPLE} -o out --method adnet"));
    assert_eq!(written(), first);

    folder.write(&names[0], &folder.bytes("labels/2.nii.gz"));
    let before = written();
    folder.run(0, "convert images/10.nii.gz labels/10.nii.gz -o more.protovox");
    folder.run(0, &format!("segment scans {EXAMPLE} --examples more.protovox -o out --method adnet --accept b_T2"));
    assert!(written()[..2] == before[..2] && written()[2] != before[2]);
    assert_eq!(folder.bytes("out/other_mask.nii.gz"), b"not ours");
    let table = String::from_utf8(folder.bytes("out/measurements.csv")).unwrap();
    for (scan, ending) in [("a_t2,", ",,yes,adnet,"), ("b_T2,", ",accepted,no,adnet,"), ("other_2,", ",10; 1,0.")] {
        assert!(table.lines().any(|line| line.starts_with(scan) && line.contains(ending)), "{table}");
    }
    folder.run(0, &format!("segment scans/c {EXAMPLE} -o out --method adnet --overwrite"));
    assert_eq!(folder.volume("out/other_mask.nii.gz").grid.shape, SMALL);
}

#[test]
fn wrong_labels_are_refused_by_file_and_cause() {
    let folder = Folder::new();
    let image = folder.volume("images/1.nii.gz");
    folder.write("empty.nii", &file_of(&with_voxels(&image, Voxels::U8(vec![0; image.voxels.len()])), Format::Nifti));
    folder.write("cut.nii.gz", &folder.bytes("labels/1.nii.gz")[..400]);
    let causes = [
        ("cut.nii.gz", "truncated"),
        ("labels/2.nii.gz", "another subject"),
        ("empty.nii", "no labelled voxel"),
        ("images/1.nii.gz", "looks like a scan"),
        ("missing.nii", "cannot read"),
    ];
    for (labels, cause) in causes {
        folder.fails(
            &format!("segment images/2.nii.gz --example images/1.nii.gz {labels} -o mask.nii"),
            &[labels, cause],
        );
    }
    folder.fails(&format!("segment empty.nii {EXAMPLE} -o mask.nii"), &["empty.nii is blank"]);
    assert!(!folder.has("mask.nii"));
    folder.run(0, "segment images/2.nii.gz --example images/1.nii.gz labels/2.nii.gz --resample-labels --method adnet -o mask.nii");
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = Folder::new();
    folder.fails(&format!("segment images/2.nii.gz {EXAMPLE} -o images/../labels/1.nii.gz"), &["is an input"]);
    folder.fails(&format!("segment images/2.nii.gz {EXAMPLE} -o a.nii --uncertainty ./a.nii"), &["both"]);
    folder.fails(&format!("segment images {EXAMPLE} -o one.nii"), &["Give a folder"]);
    folder.fails(&format!("segment images/2.nii.gz {EXAMPLE} -o mask.tiff"), &[".nii.gz"]);
    folder.fails("convert images/1.nii.gz -o images/1.nii.gz", &["is an input"]);
}

#[test]
fn wrong_usage_has_status_two() {
    let folder = Folder::new();
    assert!(folder.run(2, "segment images/2.nii.gz -o mask.nii").contains("--example"));
    assert!(folder.run(2, "evaluate . --method magic").contains("adnet++"));
}

#[test]
fn evaluate_scores_every_ordered_pair_in_numeric_order() {
    let report: Value = serde_json::from_str(&Folder::new().run(0, "evaluate . --labels 2 --json")).unwrap();
    let scans: Vec<_> = report["pairs"].as_array().unwrap().iter().map(|pair| pair["scan"].as_str().unwrap()).collect();
    assert_eq!(scans, ["2", "10", "1", "10", "1", "2"]);
    assert_eq!(report["classes"].as_array().unwrap().len(), 1);
    assert!(report["mean_dice"].as_f64().unwrap() > 88.0 && report["mean_hd95"].as_f64().unwrap() < 10.0);
}

#[test]
fn convert_keeps_voxels_and_geometry_and_tells_the_scan_from_its_labels() {
    let folder = Folder::new();
    let turned = restacked(&folder.volume("labels/1.nii.gz"), [1, 2, 0], [true; 3]);
    folder.write("turned.nii", &file_of(&turned, Format::Nifti));
    folder.run(0, "convert turned.nii images/1.nii.gz -o scan.nii --labels-out mask.nii");
    assert!(folder.volume("scan.nii") == folder.volume("images/1.nii.gz"));
    assert!(folder.labels("mask.nii") == folder.labels("labels/1.nii.gz"));
}

#[test]
fn info_describes_a_volume() {
    let folder = Folder::new();
    let described: Value = serde_json::from_str(&folder.run(0, "info labels/1.nii.gz images/1.nii.gz --json")).unwrap();
    assert_eq!(described[0]["shape"], serde_json::json!(SMALL));
    assert_eq!(described[0]["voxel_to_ras"][0], serde_json::json!([5.0, 0.0, 0.0, -147.5]));
    assert_eq!([0, 1].map(|file| described[file]["labels"].as_array().unwrap().len()), [4, 0]);
    assert!(folder.run(0, "info images/1.nii.gz").contains("60 x 46 x 24 voxels of 5.000 x 5.000 x 7.917 mm, RAS"));
}

#[test]
fn train_resumes_its_checkpoint_and_writes_a_model_that_segments() {
    let folder = Folder::new();
    folder.run(0, "train images -o whole.safetensors --steps 2 --seed 3 --device cpu");
    let model = Model { refiner: Model::shipped().refiner, ..Model::random(3) };
    folder.write(
        "resumed.safetensors.checkpoint",
        &Checkpoint::start(model, Plan { network: Network::Encoder, steps: 2, seed: 3, rate: 0.004, adapting: false })
            .to_bytes(),
    );
    folder.fails("train images -o resumed.safetensors", &["--resume"]);
    folder.run(0, "train images -o resumed.safetensors --resume --device cpu");
    assert!(folder.bytes("resumed.safetensors") == folder.bytes("whole.safetensors"));
    assert!(!folder.has("resumed.safetensors.checkpoint"));
    folder.run(0, &format!("segment images/2.nii.gz {EXAMPLE} --model whole.safetensors --method adnet++ -o mask.nii"));
    folder.fails(&format!("segment images/2.nii.gz {EXAMPLE} --model mask.nii -o other.nii"), &["mask.nii is not"]);
}
