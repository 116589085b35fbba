//! The page's state, driven as its workers drive it.

use glam::Vec3A;
use protovox::annotation::{LabelBox, Sparse};
use protovox::document::{
    Document, DocumentError, Edit, Gesture, Limits, Outcome, Reshape, Role, Tool, Workbench, synthetic_subject,
};
use protovox::formats::Format;
use protovox::metrics::label_slices;
use protovox::network::{Compute, Model};
use protovox::segment::{Segmenter, Settings};
use protovox::volume::{LabelInfo, LabelMap, Shape, Volume, point};

use crate::support::*;

fn file(volume: &Volume) -> Vec<u8> {
    file_of(volume, Format::Nifti)
}

pub fn files(seed: u64, shape: Shape) -> [Vec<u8>; 2] {
    let (image, labels) = synthetic_subject(seed, shape);
    [file(&image), file(&as_volume(&labels))]
}

/// Drops files on a zone, or on none, and follows the guesses.
pub fn drop_files(document: &mut Document, zone: Option<Role>, files: &[(&str, &[u8])]) -> Result<u32, DocumentError> {
    static DROPS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    let drop = DROPS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    document.add_drop(drop, files_of(files))?;
    let guesses = Vec::from_iter(document.survey(drop, zone)?.items.iter().map(|item| item.guess));
    document.open(drop, &guesses).map(|()| drop)
}

pub fn open(document: &mut Document, role: Role, name: &str, bytes: Vec<u8>) -> Result<u32, DocumentError> {
    drop_files(document, Some(role), &[(name, &bytes)])
}

struct User {
    document: Document,
    workbench: Workbench,
    scan: u32,
    truth: LabelMap,
}

impl User {
    /// With a scan that is stored in another order than it is shown.
    fn new() -> Self {
        let ((volume, truth), mut document) = (synthetic_subject(2, [64, 50, 24]), Document::default());
        let volume = restacked(&volume, [2, 0, 1], [true, false, false]);
        open(&mut document, Role::Scan, "scan.nii", file(&volume)).unwrap();
        let (scan, truth) = (document.overview().scan.unwrap().image.id, resampled(&truth, &volume.grid));
        Self { document, workbench: Workbench::new(Segmenter::new(&Model::shipped(), &Compute::cpu())), scan, truth }
    }

    fn with_result() -> Self {
        let (mut user, [image, labels]) = (Self::new(), files(1, SMALL));
        open(&mut user.document, Role::Example, "example.nii", image).unwrap();
        open(&mut user.document, Role::Labels, "labels.nii", labels).unwrap();
        user.segment();
        user
    }

    fn segment(&mut self) {
        let (job, scan) = (self.document.job().unwrap(), self.document.sheet(self.scan).unwrap().scan.clone());
        self.workbench.set_examples(self.document.examples().unwrap());
        let outcome =
            pollster::block_on(self.workbench.run(job, &scan.image().unwrap(), Settings::default(), &|_, _| ()));
        self.document.finish(&outcome.unwrap(), "").unwrap();
    }

    fn mask(&self) -> LabelMap {
        self.document.sheet(self.scan).unwrap().mask.segments(|_| true).flattened()
    }

    fn count(&self, label: u16) -> usize {
        self.mask().values.data.iter().filter(|&&own| own == label).count()
    }

    fn shown(&self, stored: Vec3A) -> Shape {
        self.document.sheet(self.scan).unwrap().scan.display.shown_index(stored.to_array().map(|place| place as usize))
    }

    /// A touch in the middle of a true structure.
    fn touch(&self, label: u16, radius: f32) -> Gesture {
        Gesture { path: vec![point(self.shown(self.truth.bounds()[&label].centre())).into()], across: 2, radius }
    }

    fn edit(&mut self, edit: Edit) {
        self.document.edit(self.scan, edit).unwrap();
    }

    fn draw(&mut self, tool: Tool) {
        self.edit(Edit::Draw { tool });
    }

    fn brush(&mut self, label: u16, on: u16, limits: Limits) {
        self.draw(Tool::Brush { label, gesture: self.touch(on, 18.0), ball: true, limits });
    }

    fn stroke(&mut self, label: u16, gesture: Gesture, lasso: bool) {
        let (correction, scan) = (
            self.document.start_stroke(self.scan, label, &gesture, lasso).unwrap(),
            self.document.sheet(self.scan).unwrap().scan.clone(),
        );
        let redrawn = correction.map(|correction| {
            pollster::block_on(self.workbench.segmenter.correct(&scan.image().unwrap(), &correction)).unwrap()
        });
        self.document.finish_stroke(redrawn.as_ref()).unwrap();
    }

    fn dice(&self, label: u16) -> f64 {
        dice_by_label(&self.mask(), &self.truth)[usize::from(label) - 1]
    }
}

#[test]
fn labels_may_come_before_their_image() {
    let ([image, labels], mut document) = (files(1, SMALL), Document::default());
    open(&mut document, Role::Labels, "labels.nii.gz", labels).unwrap();
    assert!(document.overview().example.is_none());
    open(&mut document, Role::Example, "image.nii.gz", image).unwrap();
    assert_eq!(document.overview().example.unwrap().structures.len(), 4);
}

#[test]
fn a_new_example_puts_the_old_labels_out_of_use_until_their_own_image_is_back() {
    let ([image, labels], [other, _], mut document) = (files(1, SMALL), files(2, [40, 40, 20]), Document::default());
    for (role, bytes) in
        [(Role::Example, &image), (Role::Labels, &labels), (Role::Scan, &other), (Role::Example, &other)]
    {
        open(&mut document, role, "file.nii.gz", bytes.clone()).unwrap();
    }
    assert!(document.job().err().unwrap().to_string().contains("another subject"));
    assert!(document.overview().example.unwrap().structures.is_empty());
    open(&mut document, Role::Example, "file.nii.gz", image).unwrap();
    assert!(document.job().is_ok() && document.overview().mismatch.is_none());
}

#[test]
fn a_result_never_lands_on_another_scan_than_its_own() {
    let mut document = Document::default();
    for (role, bytes) in [Role::Example, Role::Labels, Role::Scan].into_iter().zip(protovox::document::demo_files()) {
        open(&mut document, role, "demo.nii", bytes).unwrap();
    }
    let stale = Outcome { revision: document.job().unwrap().revision, ..Outcome::default() };
    open(&mut document, Role::Scan, "next.nii.gz", files(3, SMALL)[0].clone()).unwrap();
    assert!(document.finish(&stale, "").is_err() && !document.overview().scan.unwrap().has_mask);
}

#[test]
fn boxes_segment_the_scan_which_then_serves_as_an_example() {
    let mut user = User::new();
    assert!(!user.document.overview().can_run);
    for (label, bounds) in user.truth.bounds() {
        let add = LabelBox::between(label, [bounds.min, bounds.max].map(|corner| user.shown(corner)));
        user.edit(Edit::Box { add: Some(add), remove: None });
        assert_eq!(user.document.overview().scan.unwrap().boxes.last(), Some(&add));
    }
    user.segment();
    assert_dice(&user.mask(), &user.truth, 85.0);

    user.edit(Edit::Keep);
    let (next, truth) = synthetic_subject(3, SMALL);
    open(&mut user.document, Role::Scan, "next.nii", file(&next)).unwrap();
    user.scan = user.document.overview().scan.unwrap().image.id;
    user.segment();
    assert_dice(&user.mask(), &truth, 83.0);
}

#[test]
fn a_click_or_a_lasso_starts_a_structure() {
    let mut user = User::new();
    user.stroke(2, user.touch(2, 0.0), false);
    let centre = Vec3A::from(user.touch(3, 0.0).path[0]);
    let loop_around = (0..12)
        .map(|step| step as f32 * 0.52)
        .map(|angle| (centre + 4.6 * Vec3A::new(angle.cos(), angle.sin(), 0.0)).into());
    user.stroke(3, Gesture { path: loop_around.collect(), across: 2, radius: 0.0 }, true);
    assert!(user.dice(2) > 80.0 && user.dice(3) > 80.0 && user.dice(1) == 0.0, "{} and {}", user.dice(2), user.dice(3));
}

#[test]
fn a_stroke_on_a_mask_from_elsewhere_spreads_and_leaves_the_other_labels_alone() {
    let mut user = User::new();
    let (bounds, mut flawed) = (user.truth.bounds(), user.truth.clone());
    // Label 1 has taken label 2's structure, and lacks the middle of its own.
    for (at, label) in user.truth.values.entries() {
        let missed = label == 1 && (point(at).x - bounds[&1].centre().x).abs() < 3.0;
        flawed.values[at] = if missed {
            0
        } else if label == 2 {
            1
        } else {
            label
        };
    }
    open(&mut user.document, Role::Mask, "mask.nii", file(&as_volume(&flawed))).unwrap();
    let before = user.dice(1);
    user.stroke(0, user.touch(2, 0.0), false);
    user.stroke(1, user.touch(1, 0.0), false);
    assert!(before < 72.0 && user.dice(1) > 90.0, "from {before} to {}", user.dice(1));
    assert_eq!([user.dice(3), user.dice(4)], [100.0; 2]);
}

#[test]
fn a_rerun_keeps_what_was_drawn_or_locked_and_undo_covers_every_step() {
    let mut user = User::with_result();
    let mut masks = vec![user.mask()];
    user.brush(0, 1, Limits::default());
    masks.push(user.mask());
    user.brush(4, 2, Limits::default());
    masks.push(user.mask());
    user.draw(Tool::Reshape { label: 3, how: Reshape::Grow });
    masks.push(user.mask());
    let info = LabelInfo { locked: true, ..user.document.table().labels[&3].clone() };
    user.edit(Edit::Label { info });
    masks.push(user.mask());
    let [image, labels] = files(5, SMALL);
    for (role, bytes) in [(Role::Example, image), (Role::Labels, labels)] {
        open(&mut user.document, role, "other.nii", bytes).unwrap();
        masks.push(user.mask());
    }
    user.segment();
    let (first, edited, rerun) = (&masks[0].values.data, &masks[3].values.data, user.mask());
    for ((&first, &edited), &rerun) in first.iter().zip(edited).zip(&rerun.values.data) {
        assert!(first == edited || rerun == edited);
        assert_eq!(edited == 3, rerun == 3);
    }
    assert!(rerun != masks[3] && masks[0] != masks[1] && masks[1] != masks[2] && masks[2] != masks[3]);

    for mask in masks.iter().rev() {
        user.document.undo();
        assert!(user.mask() == *mask);
    }
    assert!(!user.document.table().labels[&3].locked);
    masks.iter().for_each(|_| user.document.redo());
    assert!(user.mask() == rerun && !user.document.overview().can_redo);
}

#[test]
fn tools_keep_to_their_limits_and_spare_locked_and_hidden_labels() {
    let mut user = User::new();
    user.draw(Tool::Brush {
        label: 2,
        gesture: user.touch(2, 45.0),
        ball: true,
        limits: Limits { intensities: Some([520.0, 2000.0]), over: None },
    });
    assert!(user.dice(2) > 80.0, "{}", user.dice(2));
    let whole = user.count(2);
    user.draw(Tool::Brush {
        label: 7,
        gesture: user.touch(2, 45.0),
        ball: false,
        limits: Limits { over: Some(2), intensities: None },
    });
    assert!(user.count(7) > 0 && user.count(7) + user.count(2) == whole);

    let (kept, info) = (user.count(7), user.document.table().labels[&7].clone());
    for info in [LabelInfo { locked: true, ..info.clone() }, LabelInfo { hidden: true, ..info }] {
        user.edit(Edit::Label { info });
        let refused =
            user.document.edit(user.scan, Edit::Draw { tool: Tool::Reshape { label: 7, how: Reshape::Shrink } });
        assert!(refused.unwrap_err().to_string().starts_with("Label 7 is"));
        user.brush(0, 2, Limits::default());
        assert!(user.count(7) == kept && user.count(2) < whole - kept);
        user.document.undo();
    }
    user.edit(Edit::DeleteLabel { label: 7 });
    assert!(user.count(7) == 0 && !user.document.table().labels.contains_key(&7));
}

#[test]
fn a_sparse_example_is_recognised_completed_and_can_be_read_as_whole_instead() {
    let (mut user, (image, labels)) = (User::new(), synthetic_subject(1, [72, 56, 36]));
    open(&mut user.document, Role::Example, "example.nii", file(&image)).unwrap();
    open(&mut user.document, Role::Labels, "slices.nii", file(&as_volume(&label_slices(&labels)))).unwrap();
    let example = |user: &User| user.document.overview().example.unwrap();
    let drawn = example(&user).structures[0].millilitres;
    assert_eq!(example(&user).coverage.iter().map(|one| one.slices).collect::<Vec<_>>(), [3; 4]);
    user.segment();
    assert_dice(
        &user.document.sheet(example(&user).image.id).unwrap().mask.segments(|_| true).flattened(),
        &labels,
        85.0,
    );
    assert_dice(&user.mask(), &user.truth, 83.0);
    assert!(example(&user).structures[0].millilitres > 3.0 * drawn);
    user.document.edit(example(&user).image.id, Edit::Sparse { sparse: Sparse::No }).unwrap();
    assert!(example(&user).coverage.is_empty() && example(&user).structures[0].millilitres == drawn);
}

#[test]
fn labels_on_another_grid_are_shown_and_wait_for_an_answer() {
    let (mut user, [image, _], [_, finer]) = (User::new(), files(1, SMALL), files(1, [90, 70, 30]));
    open(&mut user.document, Role::Example, "example.nii", image).unwrap();
    for belong in [false, true] {
        open(&mut user.document, Role::Labels, "finer.nii", finer.clone()).unwrap();
        let example = user.document.overview().example.unwrap();
        assert!(
            example.structures.len() == 4
                && example.question.unwrap().contains("another subject")
                && user.document.job().is_err()
        );
        user.document.edit(example.image.id, Edit::Answer { belong }).unwrap();
        assert_eq!(user.document.job().is_ok(), belong);
    }
}

#[test]
fn reference_labels_are_scored_and_never_reach_a_run() {
    let mut user = User::with_result();
    let (before, truth) = (user.mask(), file(&as_volume(&user.truth)));
    open(&mut user.document, Role::Reference, "truth.nii", truth).unwrap();
    user.segment();
    let scores = user.document.sheet(user.scan).unwrap().scores();
    assert!(user.mask() == before && scores.iter().map(|score| score.dice).eq(dice_by_label(&before, &user.truth)));
}
