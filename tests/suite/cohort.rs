//! Sorting a drop, cohorts, and work that outlives the document.

use std::collections::BTreeMap;

use protovox::document::{Document, Edit, Gesture, Limits, Outcome, Output, Review, Role, Tool};
use protovox::formats::{Catalogue, File, Format};
use protovox::segment::{Appraisal, Confidence, Layer, Prediction};
use protovox::volume::{Field, Image, LabelInfo, Segments};

use crate::document::{drop_files, files, open};
use crate::support::*;

const TINY: [usize; 3] = [30, 24, 12];

/// A document with a shelf that is kept up as the page keeps it.
#[derive(Default)]
struct Page {
    document: Document,
    shelf: BTreeMap<String, (String, File)>,
}

impl Page {
    fn after<T>(&mut self, step: impl FnOnce(&mut Document) -> T) -> T {
        let result = step(&mut self.document);
        for parcel in self.document.parcels() {
            let file = File::from_bytes(&parcel.key, parcel.bytes);
            self.document.stock(&parcel.key, &parcel.name, file.clone());
            self.shelf.insert(parcel.key, (parcel.name, file));
        }
        result
    }

    fn reloaded(&self) -> Self {
        let mut document = Document::default();
        self.shelf.iter().for_each(|(key, (name, file))| document.stock(key, name, file.clone()));
        Self { document, shelf: self.shelf.clone() }
    }

    fn scan(&self) -> u32 {
        self.document.overview().scan.unwrap().image.id
    }

    fn mask(&self) -> Segments {
        self.document.sheet(self.scan()).unwrap().mask.segments(|_| true)
    }

    fn edit(&mut self, edit: Edit) {
        let scan = self.scan();
        self.after(|document| document.edit(scan, edit)).unwrap();
    }

    fn paint(&mut self) {
        let gesture = Gesture { path: vec![[25.0, 20.0, 9.0]], across: 2, radius: 15.0 };
        self.edit(Edit::Draw { tool: Tool::Brush { label: 9, gesture, ball: true, limits: Limits::default() } });
    }

    fn open_example(&mut self, seed: u64) {
        let [image, labels] = files(seed, TINY);
        self.after(|document| drop_files(document, Some(Role::Example), &[("a.nii", &labels), ("b.nii", &image)]))
            .unwrap();
    }

    fn open_cohort(&mut self) {
        let [a, b, c] = [2, 3, 4].map(|seed| files(seed, TINY)[0].clone());
        let files = [
            ("p1/t2.nii", &a[..]),
            ("p2/t2.nii", &b),
            ("p3/bad.nii.gz", &file_of(&read_file(&a, None).unwrap(), Format::NiftiGzip)[..900]),
            ("p4/t2.nii", &c),
        ];
        self.after(|document| drop_files(document, Some(Role::Scan), &files)).unwrap();
    }

    /// Gives each pending scan a block as its mask, with a confidence that rises with its number.
    fn run_pending(&mut self) {
        for number in self.document.pending("") {
            self.after(|document| document.visit(number));
            if self.document.overview().cohort[number].open {
                let grid = self.mask().grid.cropped([2; 3], [4 + number, 5, 5]);
                let layers = vec![Layer { label: 1, probability: Image::new(grid, Field::filled(grid.shape, 0.9)) }];
                let appraisal = Appraisal::new(vec![Confidence::new(1, 0.5 + number as f32 / 8.0)], 1.0);
                let outcome = Outcome {
                    prediction: Prediction { layers, appraisal, ..Prediction::default() },
                    revision: self.document.job().unwrap().revision,
                    ..Outcome::default()
                };
                self.after(|document| document.finish(&outcome, "")).unwrap();
            }
        }
    }

    fn save(&self, output: Output) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.document.save(output, &mut bytes, &|_| ()).unwrap();
        bytes
    }

    /// Each member's name, confidence and review, and the mask of each that opens.
    fn state(&mut self) -> Vec<(String, Option<f32>, Review, usize)> {
        let members = self.document.overview().cohort.into_iter().enumerate().filter(|(_, member)| member.has_run);
        let state = |(number, member): (usize, protovox::document::MemberOverview)| {
            self.after(|document| document.visit(number));
            (member.name, member.confidence, member.review, self.mask().count(1) + 1000 * self.mask().count(9))
        };
        members.map(state).collect()
    }
}

#[test]
fn a_mixed_drop_is_sorted_into_examples_their_labels_and_scans() {
    let ([one, one_labels], [ten, ten_labels], [other, _]) = (files(1, TINY), files(2, TINY), files(3, TINY));
    let files = [
        ("x/case1.nii", &one[..]),
        ("x/case10.nii", &ten),
        ("x/case2.nii", &other),
        ("y/10.nii", &ten_labels),
        ("y/1.nii", &one_labels),
        ("y/names.txt", b"2 second 1 2 3 255"),
    ];
    let mut document = Document::default();
    document.add_drop(0, files_of(&files)).unwrap();
    let survey = document.survey(0, None).unwrap();
    let guesses = Vec::from_iter(survey.items.iter().map(|item| (item.guess.role.unwrap(), item.guess.of)));
    assert_eq!(
        guesses,
        [
            (Role::Example, None),
            (Role::Scan, None),
            (Role::Example, None),
            (Role::Labels, Some(0)),
            (Role::Labels, Some(2))
        ]
    );
    assert!(!survey.certain);

    let mut choices = Vec::from_iter(survey.items.iter().map(|item| item.guess));
    (choices[1].role, choices[2].role) = (None, Some(Role::Scan));
    document.open(0, &choices).unwrap();
    let overview = document.overview();
    assert_eq!(
        (overview.scan.unwrap().reference_name.unwrap(), &*overview.labels[1].name),
        ("10.nii".into(), "second")
    );
}

#[test]
fn drawn_work_comes_back_with_its_scan_under_any_name_and_with_no_other() {
    let (mut page, [scan, _], [other, _]) = (Page::default(), files(2, TINY), files(3, TINY));
    page.after(|document| open(document, Role::Scan, "scan.nii", scan.clone())).unwrap();
    page.paint();
    page.edit(Edit::Label { info: LabelInfo { name: "Mine".into(), ..page.document.table().labels[&9].clone() } });
    let mut later = page.reloaded();
    later.after(|document| open(document, Role::Scan, "scan.nii", other)).unwrap();
    assert!(later.mask().runs.is_empty());
    let converted = file_of(&read_file(&scan, None).unwrap(), Format::Nrrd);
    later.after(|document| open(document, Role::Scan, "renamed.nrrd", converted)).unwrap();
    assert!(later.mask().runs == page.mask().runs && later.document.table().labels[&9].name == "Mine");
    later.after(Document::undo);
    assert!(later.mask().runs.is_empty());
}

#[test]
fn a_cohort_resumes_and_a_new_example_reruns_only_what_is_not_accepted() {
    let mut page = Page::default();
    page.open_example(1);
    page.open_cohort();
    page.run_pending();
    assert!(page.document.overview().cohort[2].problem.as_ref().unwrap().contains("truncated"));
    page.paint();
    page.edit(Edit::Review { review: Review::ToFix });
    page.after(|document| document.visit(0));
    page.edit(Edit::Review { review: Review::Accepted });

    let mut later = page.reloaded();
    later.open_example(1);
    later.open_cohort();
    assert_eq!((later.document.pending(""), later.state().len()), (vec![2], 3));
    assert_eq!(later.state(), page.state());
    let example = later.document.overview().example.unwrap().image.id;
    later.after(|document| document.edit(example, Edit::Keep)).unwrap();
    later.open_example(5);
    assert_eq!(later.document.pending(""), [1, 2, 3]);
    later.run_pending();
    assert_eq!(later.mask().count(9), page.mask().count(9));

    let saved =
        Catalogue::new(files_of(&[("all", &later.save(Output::Cohort { format: Format::MetaImage }))]), &|_| None);
    assert!(saved.entries.iter().map(|entry| entry.name()).eq(["p1_t2_mask.mha", "p2_t2_mask.mha", "p4_t2_mask.mha"]));
    let table = String::from_utf8(saved.unrelated[0].bytes().unwrap()).unwrap();
    assert!(
        table.contains("\np1_t2,1,Label 1,100,") && table.contains(",accepted,no,") && table.contains("truncated"),
        "{table}"
    );
}

#[test]
fn a_session_and_a_snapshot_each_bring_everything_back() {
    let mut page = Page::default();
    page.open_example(1);
    page.open_cohort();
    page.run_pending();
    page.paint();
    page.after(|document| open(document, Role::Overlay, "pet.nii", files(7, [20, 20, 10])[0].clone())).unwrap();
    let (session, mut opened) = (page.save(Output::Session), Page::default());
    let drop = opened.after(|document| drop_files(document, None, &[("day.protovox", &session)])).unwrap();

    let mut recovered = opened.reloaded();
    recovered.document.add_drop(drop, files_of(&[("day.protovox", &session)])).unwrap();
    recovered.document.recover(&opened.document.snapshot().0).unwrap();
    for copy in [&opened, &recovered] {
        let (own, first) = (copy.document.overview(), page.document.overview());
        assert!(
            own.labels == first.labels
                && own.example.unwrap().structures.len() == 4
                && own.scan.unwrap().overlay.is_some()
        );
        assert!(copy.mask().runs == page.mask().runs && copy.document.pending("").is_empty());
    }
    assert!(opened.state() == page.state() && recovered.state() == page.state());

    let (examples, mut other) = (page.save(Output::Examples), Document::default());
    drop_files(&mut other, Some(Role::Example), &[("set.protovox", &examples)]).unwrap();
    assert!(other.overview().scan.is_none() && other.recipe("") == page.document.recipe(""));
    assert!(
        drop_files(&mut other, None, &[("x/protovox.json", br#"{"format": "protovox session 2"}"#)])
            .is_err_and(|error| error.to_string().contains("later"))
    );
}

/// The file is the session of the test above, as the first release saved it. It must never be made again.
#[test]
fn a_session_of_format_1_opens_whole() {
    let mut page = Page::default();
    let session = include_bytes!("released/session-1.protovox");
    page.after(|document| drop_files(document, None, &[("day.protovox", session)])).unwrap();
    let overview = page.document.overview();
    assert!(overview.example.unwrap().structures.len() == 4 && overview.scan.unwrap().overlay.is_some());
    let state = Vec::from_iter(page.state().into_iter().map(|(_, confidence, _, voxels)| (confidence, voxels)));
    assert_eq!(state, [(Some(0.5), 100), (Some(0.625), 125), (None, 9166)]);
}
