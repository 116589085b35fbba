//! Files into the document.

use std::hash::Hash;
use std::rc::Rc;

use xxhash_rust::xxh3::Xxh3;

use super::sheet::Source;
use super::shelf::lasting_key;
use super::work::Work;
use super::{Choice, Contents, Document, Overlay, Result, Role, Sheet, not_open};
use crate::edit::{Mask, Origin};
use crate::formats::{Entry, Kind, Labels};
use crate::volume::LabelTable;

/// The files of the example's labels. They stay when the example changes, since the two may come in either order.
#[derive(Clone)]
pub struct LabelFiles {
    pub name: String,
    files: Rc<[Labels]>,
    /// Whether they have lain on an image, and why they lie on none now.
    used: bool,
    pub mismatch: Option<String>,
}

fn name_of(files: &[Labels]) -> String {
    match files {
        [only] => only.name().into(),
        _ => format!("{} files", files.len()),
    }
}

pub(super) fn read_labels<'a>(entries: impl Iterator<Item = &'a Entry>) -> Result<Vec<Labels>> {
    let files = entries.map(Entry::labels).collect::<std::result::Result<Vec<_>, _>>()?;
    Labels::check(&files)?;
    Ok(files)
}

impl Document {
    /// Opens what a drop holds, each item in the role that was chosen for it.
    pub fn open(&mut self, drop: u32, choices: &[Choice]) -> Result {
        let first_new = self.opened.get() + 1;
        self.step(|document, contents, notes| {
            let entries = document.entries(drop)?;
            for manifest in entries.iter().filter(|entry| entry.kind() == Kind::Manifest) {
                document.open_session(drop, manifest, contents)?;
            }
            entries.iter().filter_map(Entry::colour_table).for_each(|names| contents.table.follow(names.clone()));
            Opening { document, drop, entries, choices, notes }.apply(contents)?;
            contents.list_labels();
            Ok(())
        })?;

        // A step of its own, so that it can be undone alone.
        let restored = self.entries(drop)?.iter().any(|entry| entry.kind() == Kind::Manifest);
        let fresh = self.contents.sheets().filter(|sheet| sheet.id >= first_new && sheet.member.is_none() && !restored);
        let is_example = |sheet: &Sheet| self.contents.examples().any(|example| example.id == sheet.id);
        let stored = |sheet: &Sheet| {
            Some((sheet.id, self.shelf.get(&lasting_key(sheet.scan.fingerprint, is_example(sheet)))?.clone()))
        };
        for (id, file) in Vec::from_iter(fresh.filter_map(stored)) {
            let earlier = std::mem::take(&mut self.notes);
            let failure = self.restore(id, &file).err().map(|error| error.0);
            self.notes.extend(failure.into_iter().chain(earlier));
        }
        Ok(())
    }
}

struct Opening<'a> {
    document: &'a Document,
    drop: u32,
    entries: &'a [Entry],
    choices: &'a [Choice],
    notes: &'a mut Vec<String>,
}

impl Opening<'_> {
    fn apply(&mut self, contents: &mut Contents) -> Result {
        if self.choices.iter().any(|choice| choice.item >= self.entries.len()) {
            return Err(not_open());
        }
        let [examples, scans, overlays] = [Role::Example, Role::Scan, Role::Overlay].map(|role| self.sources(role));
        let several = examples.len() > 1;
        for (item, source) in &examples {
            self.notes.extend(source.entry.notes().iter().map(|note| format!("{} {note}", source.name)));
            let labels = read_labels(self.labels(Some(*item), &[Role::Labels, Role::Mask, Role::Reference]))?;
            contents
                .kept
                .extend(contents.example.take_if(|old| old.work.edited || (several && !old.labels().is_empty())));
            contents.labels.take_if(|_| !labels.is_empty() || several);
            contents.set_example(Sheet::open(self.document.new_id(), source.clone())?, self.notes);
            contents.set_labels(labels, self.notes)?;
        }
        contents.set_labels(read_labels(self.labels(None, &[Role::Labels]))?, self.notes)?;

        let own = |item: usize| {
            [&[Role::Mask][..], &[Role::Reference, Role::Labels]]
                .map(|roles| self.labels(Some(item), roles).cloned().collect())
        };
        let scans: Vec<_> = scans.into_iter().map(|(item, source)| (source, own(item))).collect();
        self.document.add_scans(contents, scans, self.notes)?;
        let loose = [Role::Mask, Role::Reference].map(|role| self.labels(None, &[role]).cloned().collect::<Vec<_>>());
        if loose.iter().any(|entries| !entries.is_empty()) {
            let scan = contents.scan.as_mut().ok_or("Open the scan before its mask.")?;
            scan.take_label_files(&loose, &mut contents.table, self.notes)?;
        }
        if let Some((_, source)) = overlays.into_iter().next() {
            let sheet =
                contents.scan.as_mut().or(contents.example.as_mut()).ok_or("Open a scan to lay it over first.")?;
            let overlay = Overlay::open(source)?;
            if !overlay.volume.grid.bounds_in(&sheet.scan.volume.grid).touches(sheet.scan.volume.grid.shape) {
                return Err(super::about(&overlay.source.name, format!("lies wholly outside {}.", sheet.name())));
            }
            sheet.overlay = Some(overlay.into());
        }
        self.notes.extend(self.document.drops[&self.drop].refused.iter().map(ToString::to_string));
        Ok(())
    }

    fn sources(&self, role: Role) -> Vec<(usize, Source)> {
        let source = |&Choice { item, frame, .. }: &Choice| {
            let entry = self.entries[item].clone();
            let (frame, name) = ((entry.frames() > 1).then_some(frame.into()), entry.name());
            let name =
                frame.map_or_else(|| name.into(), |frame| format!("{} frame {frame}", crate::formats::stem(name)));
            (item, Source { name, drop: self.drop, entry, frame })
        };
        self.choices.iter().filter(|choice| choice.role == Some(role)).map(source).collect()
    }

    /// The label files in some roles that belong to an image of this drop, or with `None` to no such image.
    fn labels(&self, of: Option<usize>, roles: &[Role]) -> impl Iterator<Item = &Entry> + use<'_> {
        let opened = |item: &usize| {
            self.choices.iter().any(|one| one.item == *item && matches!(one.role, Some(Role::Example | Role::Scan)))
        };
        let own =
            |choice: &&Choice| choice.role.is_some_and(|role| roles.contains(&role)) && choice.of.filter(opened) == of;
        Vec::from_iter(self.choices.iter().filter(own).map(|choice| &self.entries[choice.item])).into_iter()
    }
}

impl Sheet {
    /// Opens a mask to correct and reference labels, where there are files for them.
    pub(super) fn take_label_files(
        &mut self,
        [masks, references]: &[Vec<Entry>; 2],
        table: &mut LabelTable,
        notes: &mut Vec<String>,
    ) -> Result {
        if !masks.is_empty() {
            self.take_labels(&read_labels(masks.iter())?, Origin::Computed, table, notes)?;
        }
        if !references.is_empty() {
            let files = read_labels(references.iter())?;
            let placed = Labels::place(&files, &self.scan.volume, self.name(), table)?;
            notes.extend(placed.overlap_note().into_iter().chain(placed.doubt.map(|doubt| doubt.to_string())));
            (self.work.reference_name, self.reference) =
                (Some(name_of(&files)), Some(Mask::new(placed.segments, Origin::Drawn).into()));
        }
        Ok(())
    }

    fn take_labels(
        &mut self,
        files: &[Labels],
        origin: Origin,
        table: &mut LabelTable,
        notes: &mut Vec<String>,
    ) -> Result {
        let (placed, mut hasher) = (Labels::place(files, &self.scan.volume, self.name(), table)?, Xxh3::new());
        placed.segments.runs.hash(&mut hasher);
        let mask_source = Some((name_of(files), hasher.digest()));
        if self.work.edited && self.work.mask_source.as_ref().is_some_and(|(_, hash)| *hash == hasher.digest()) {
            notes.push(format!("Your changes to {} are kept.", name_of(files)));
            return Ok(());
        }
        notes.extend(placed.overlap_note());
        let (question, Work { boxes, reference_name, .. }) =
            (placed.doubt.map(|doubt| doubt.to_string()), std::mem::take(&mut self.work));
        self.work = Work { mask_source, question, boxes, reference_name, ..Work::default() };
        self.mask = Mask::new(placed.segments, origin).into();
        self.settle_whole_labels();
        Ok(())
    }
}

impl Contents {
    /// A new example is always taken, or there would be no way to change subject. Labels that have lain on another
    /// image are out of use unless they surely fit this one.
    fn set_example(&mut self, sheet: Sheet, notes: &mut Vec<String>) {
        let Some(waiting) = self.labels.take() else {
            self.example = Some(sheet);
            return;
        };
        let fits = !waiting.used || waiting.files.iter().all(|file| file.surely_belong_to(&sheet.scan.volume));
        let refusal = format!(
            "{} is not on the same grid as {}, so it may be another subject's labels.",
            waiting.name,
            sheet.name()
        );
        self.example = Some(sheet);
        let outcome = if fits { self.set_labels(waiting.files.to_vec(), notes) } else { Err(refusal.as_str().into()) };
        if let Err(error) = outcome {
            self.labels = Some(LabelFiles { mismatch: Some(error.0), ..waiting });
        }
    }

    fn set_labels(&mut self, files: Vec<Labels>, notes: &mut Vec<String>) -> Result {
        if files.is_empty() {
            return Ok(());
        }
        // The names of the labels that are replaced must not keep their values from the new ones.
        let mut example = self.example.take();
        if example.as_ref().is_some_and(|sheet| !sheet.work.edited) {
            self.list_labels();
        }
        let outcome =
            example.iter_mut().try_for_each(|sheet| sheet.take_labels(&files, Origin::Drawn, &mut self.table, notes));
        self.labels =
            Some(LabelFiles { name: name_of(&files), files: files.into(), used: example.is_some(), mismatch: None });
        self.example = example;
        outcome
    }
}
