//! Many scans, of which one is open. The work on the others lies on the shelf, so memory does not grow with their number.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::history::History;
use super::session::Address;
use super::sheet::{Source, unpack};
use super::shelf::lasting_key;
use super::work::Work;
use super::{Contents, Document, Result, Review, Sheet, not_open};
use crate::formats::{Entry, distinct_names};

/// What is known of a member's work without reading it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub confidence: Option<f32>,
    pub review: Review,
    pub edited: bool,
    /// See [`Work::run`].
    pub recipe: Option<u64>,
}

impl Summary {
    fn of(work: &Work) -> Self {
        let recipe = work.run.as_ref().map(|&(_, recipe)| recipe);
        Self { confidence: work.confidence(), review: work.review, edited: work.edited, recipe }
    }
}

#[derive(Clone)]
pub struct Member {
    pub source: Source,
    /// The files of a mask to correct, and of reference labels.
    pub label_files: [Vec<Entry>; 2],
    pub work: Option<Address>,
    pub summary: Summary,
    /// Why it could not be opened.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct MemberOverview {
    pub name: String,
    /// Of its worst structure.
    pub confidence: Option<f32>,
    pub review: Review,
    pub edited: bool,
    pub has_run: bool,
    pub open: bool,
    pub problem: Option<String>,
}

impl Contents {
    /// The members, with what has been done to the open one.
    pub(super) fn members(&self) -> Vec<Member> {
        let mut members = self.cohort.to_vec();
        if let Some((sheet, number)) = self.scan.as_ref().and_then(|sheet| Some((sheet, sheet.member?))) {
            let work = sheet.is_lasting().then(|| Address::shelf(&lasting_key(sheet.scan.fingerprint, false)));
            (members[number].work, members[number].summary) = (work, Summary::of(&sheet.work));
        }
        members
    }

    pub(super) fn cohort_overview(&self) -> Vec<MemberOverview> {
        let overview = |(number, Member { source, summary, problem, .. }): (usize, Member)| MemberOverview {
            name: source.name,
            confidence: summary.confidence,
            review: summary.review,
            edited: summary.edited,
            has_run: summary.recipe.is_some(),
            open: self.scan.as_ref().is_some_and(|sheet| sheet.member == Some(number)),
            problem,
        };
        self.members().into_iter().enumerate().map(overview).collect()
    }
}

impl Document {
    /// One scan takes the place of the open one. Several start a cohort, and any number join one.
    pub(super) fn add_scans(
        &self,
        contents: &mut Contents,
        scans: Vec<(Source, [Vec<Entry>; 2])>,
        notes: &mut Vec<String>,
    ) -> Result {
        if let ([(source, label_files)], true) = (&scans[..], contents.cohort.is_empty()) {
            notes.extend(source.entry.notes().iter().map(|note| format!("{} {note}", source.name)));
            let sheet = contents.scan.insert(Sheet::open(self.new_id(), source.clone())?);
            return sheet.take_label_files(label_files, &mut contents.table, notes);
        }
        let (mut members, mut fresh, mut added) = (contents.members(), Vec::new(), Vec::new());
        for (source, label_files) in scans {
            let files = |source: &Source| Vec::from_iter(source.entry.files().into_iter().map(|file| file.size));
            let same = |own: &Source| {
                (&own.entry.path, own.frame) == (&source.entry.path, source.frame) && files(own) == files(&source)
            };
            // Files of one name and size may still differ, so only their voxels can show that a scan is there already.
            let print = |source: &Source| source.volume().ok().map(|volume| volume.fingerprint());
            match members.iter().position(|member| same(&member.source) && print(&member.source) == print(&source)) {
                Some(known) => added.push(known),
                None => fresh.push((source, label_files)),
            }
        }
        let paths =
            Vec::from_iter(fresh.iter().map(|(source, _)| {
                format!("{}{}", source.entry.path.trim_end_matches(source.entry.name()), source.name)
            }));
        let names = distinct_names(paths.iter().map(String::as_str), members.iter().map(|member| &*member.source.name));
        for ((source, label_files), name) in fresh.into_iter().zip(names) {
            let mut member = Member {
                source: Source { name, ..source },
                label_files,
                work: None,
                summary: Summary::default(),
                problem: None,
            };
            // Reading a scan takes time, and the name shows whether that is likely to find anything.
            if self.shelf.has_work_on(&member.source.name) {
                member.problem = self.find_work(&mut member, contents).err().map(|error| error.0);
            }
            added.push(members.len());
            members.push(member);
        }
        contents.cohort = members.into();
        let mut failures = Vec::new();
        let opened = added
            .iter()
            .any(|&number| self.open_member(contents, number, notes).map_err(|error| failures.push(error)).is_ok());
        failures.into_iter().next().filter(|_| !opened).map_or(Ok(()), Err)
    }

    fn find_work(&self, member: &mut Member, contents: &mut Contents) -> Result {
        let volume = member.source.volume()?;
        let key = lasting_key(volume.fingerprint(), false);
        if let Some(file) = self.shelf.get(&key) {
            member.summary = Summary::of(&unpack(file, &member.source.name, &volume, &mut contents.table)?.work);
            member.work = Some(Address::shelf(&key));
        }
        Ok(())
    }

    /// A scan that cannot be opened is marked with the reason.
    pub(super) fn open_member(&self, contents: &mut Contents, number: usize, notes: &mut Vec<String>) -> Result {
        contents.cohort = contents.members().into();
        let Member { source, label_files, work, .. } = contents.cohort.get(number).ok_or_else(not_open)?.clone();
        notes.extend(source.entry.notes().iter().map(|note| format!("{} {note}", source.name)));
        let opened = Sheet::open(self.new_id(), source).and_then(|mut sheet| {
            let own = work.and_then(|address| self.stored_file(&address));
            if let Some(file) = own.or_else(|| self.shelf.get(&lasting_key(sheet.scan.fingerprint, false))) {
                sheet.unpack(file, &mut contents.table)?;
            }
            let [masks, references] = label_files;
            let masks = if sheet.is_lasting() || sheet.work.run.is_some() { Vec::new() } else { masks };
            // Labels that do not fit are no reason to leave the scan out.
            notes.extend(
                sheet
                    .take_label_files(&[masks, references], &mut contents.table, &mut Vec::new())
                    .err()
                    .map(|error| error.0),
            );
            Ok(Sheet { member: Some(number), ..sheet })
        });
        Rc::make_mut(&mut contents.cohort)[number].problem = opened.as_ref().err().map(ToString::to_string);
        contents.scan = Some(opened?);
        contents.list_labels();
        Ok(())
    }

    /// Opens another scan of the cohort, or notes why it cannot. Undo does not reach back past this.
    pub fn visit(&mut self, number: usize) {
        if self.contents.scan.as_ref().is_some_and(|sheet| sheet.member == Some(number)) {
            return;
        }
        let (mut contents, mut notes) = (self.contents.clone(), Vec::new());
        self.history = History::default();
        let failure = self.open_member(&mut contents, number, &mut notes).err();
        notes.extend(failure.map(|error| error.0));
        (self.contents, self.visited) = (contents, Vec::new());
        self.changed(notes);
    }

    /// The members that a run with these `settings` would change: all that are neither accepted nor done with them.
    pub fn pending(&self, settings: &str) -> Vec<usize> {
        let recipe = Some(self.recipe(settings));
        let due = |(_, member): &(usize, Member)| {
            member.summary.review != Review::Accepted && member.summary.recipe != recipe
        };
        self.contents.members().into_iter().enumerate().filter(due).map(|(number, _)| number).collect()
    }
}
