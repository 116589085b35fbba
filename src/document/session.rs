//! Everything that is open as a list of contents: in a session file, in a file of examples, or to recover from a failure.

use std::io::Write;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::cohort::{Member, Summary};
use super::sheet::Source;
use super::{Contents, Document, DocumentError, Overlay, Result, Sheet, about};
use crate::formats::{ArchiveWriter, Entry, File, Format, MANIFEST, Planes};
use crate::volume::{LabelInfo, LabelTable, Volume};

const SESSION: &str = "protovox session 1";
const EXAMPLES: &str = "protovox examples 1";

/// A file in a drop, or work on the shelf. In a saved file it is a path beside the list of contents.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    drop: Option<u32>,
    path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    frame: Option<u64>,
}

impl Address {
    pub fn shelf(key: &str) -> Self {
        Self { drop: None, path: key.into(), frame: None }
    }

    pub fn shelf_key(&self) -> Option<&str> {
        self.drop.is_none().then_some(&self.path)
    }

    fn of(source: &Source) -> Self {
        Self { drop: Some(source.drop), path: source.entry.path.clone(), frame: source.frame }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    name: String,
    scan: Address,
    work: Option<Address>,
    overlay: Option<(String, Address)>,
    /// Only of a cohort's members.
    summary: Option<Summary>,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: String,
    labels: Vec<LabelInfo>,
    kept: Vec<Record>,
    example: Option<Record>,
    scan: Option<Record>,
    cohort: Vec<Record>,
    /// The member that is open.
    member: Option<usize>,
}

impl Manifest {
    fn records(&mut self) -> impl Iterator<Item = &mut Record> {
        self.kept.iter_mut().chain(&mut self.example).chain(&mut self.scan).chain(&mut self.cohort)
    }

    fn addresses(&mut self) -> impl Iterator<Item = &mut Address> {
        let each = self.records().map(|Record { scan, work, overlay, .. }| (scan, work, overlay));
        each.flat_map(|(scan, work, overlay)| [Some(scan), work.as_mut(), overlay.as_mut().map(|(_, own)| own)])
            .flatten()
    }

    fn parse(bytes: &[u8]) -> std::result::Result<Self, String> {
        let value: serde_json::Value =
            serde_json::from_slice(bytes).map_err(|error| format!("is damaged ({error})."))?;
        if value["format"] != SESSION && value["format"] != EXAMPLES {
            return Err(format!(
                "is in the format {}, which this release does not read. It may come from a later one.",
                value["format"]
            ));
        }
        serde_json::from_value(value).map_err(|error| format!("is damaged ({error})."))
    }
}

impl Document {
    fn manifest(&self) -> Manifest {
        let record = |(key, sheet): (String, &Sheet)| Record {
            name: sheet.name().into(),
            scan: Address::of(&sheet.scan.source),
            work: Some(Address::shelf(&key)),
            overlay: sheet.overlay.as_ref().map(|overlay| (overlay.source.name.clone(), Address::of(&overlay.source))),
            summary: None,
        };
        let (contents, mut records) = (&self.contents, self.contents.keyed_sheets().into_iter().map(record));
        let kept = records.by_ref().take(contents.kept.len()).collect();
        let (example, mut scan) = (contents.example.as_ref().and_then(|_| records.next()), records.next());
        let listed = |Member { source, work, summary, .. }: Member| Record {
            scan: Address::of(&source),
            name: source.name,
            work,
            overlay: None,
            summary: Some(summary),
        };
        let (mut cohort, member) = (
            Vec::from_iter(contents.members().into_iter().map(listed)),
            contents.scan.as_ref().and_then(|sheet| sheet.member),
        );
        if let Some((number, open)) = member.and_then(|number| Some((number, scan.take()?))) {
            cohort[number] = Record { summary: cohort[number].summary, ..open };
        }
        Manifest {
            format: SESSION.into(),
            labels: contents.table.labels.values().cloned().collect(),
            kept,
            example,
            scan,
            cohort,
            member,
        }
    }

    /// What [`Self::recover`] needs besides the shelf, and the drops that it refers to.
    pub fn snapshot(&self) -> (String, Vec<u32>) {
        let mut manifest = self.manifest();
        let drops = std::collections::BTreeSet::from_iter(manifest.addresses().filter_map(|address| address.drop));
        (serde_json::to_string(&manifest).expect("the manifest is plain data"), drops.into_iter().collect())
    }

    /// Opens again what a snapshot lists, once its drops and its work have been added.
    pub fn recover(&mut self, snapshot: &str) -> Result {
        let manifest = Manifest::parse(snapshot.as_bytes()).map_err(|error| about("What was open", error))?;
        let (mut contents, mut notes) = (Contents::default(), Vec::new());
        self.follow(manifest, &mut contents, &mut |error| {
            notes.push(error.0);
            Ok(())
        })?;
        self.contents = contents;
        self.changed(notes);
        Ok(())
    }

    /// A session takes the place of all that is open, and a set of examples adds to it.
    pub(super) fn open_session(&self, drop: u32, entry: &Entry, contents: &mut Contents) -> Result {
        let (folder, name) = (entry.file.folder(), entry.file.folder().trim_end_matches('/'));
        let bytes = entry.file.bytes().map_err(|error| about(name, error))?;
        let mut manifest = Manifest::parse(&bytes).map_err(|error| about(name, error))?;
        for address in manifest.addresses() {
            (address.drop, address.path) = (Some(drop), format!("{folder}{}", address.path));
        }
        if manifest.format == SESSION {
            *contents = Contents::default();
        }
        self.follow(manifest, contents, &mut Err)
    }

    pub(super) fn stored_file(&self, address: &Address) -> Option<&File> {
        match address.drop {
            Some(drop) => self.drops.get(&drop)?.unrelated.iter().find(|file| *file.path == address.path),
            None => self.shelf.get(&address.path),
        }
    }

    fn source(&self, name: &str, address: &Address) -> Result<Source> {
        let catalogue = address.drop.and_then(|drop| self.drops.get(&drop));
        let entry = catalogue.and_then(|catalogue| catalogue.entries.iter().find(|entry| entry.path == address.path));
        let (entry, drop) = entry.cloned().zip(address.drop).ok_or_else(|| about(name, "is missing or damaged."))?;
        Ok(Source { name: name.into(), drop, entry, frame: address.frame })
    }

    fn sheet_of(&self, Record { name, scan, work, overlay, .. }: &Record, table: &mut LabelTable) -> Result<Sheet> {
        let mut sheet = Sheet::open(self.new_id(), self.source(name, scan)?)?;
        if let Some(address) = work {
            sheet.unpack(self.stored_file(address).ok_or_else(|| about(name, "lacks its stored work."))?, table)?;
        }
        sheet.overlay =
            overlay.as_ref().map(|(name, own)| Overlay::open(self.source(name, own)?).map(Rc::new)).transpose()?;
        Ok(sheet)
    }

    /// `failed` decides whether to go on without a scan that cannot be opened.
    fn follow(
        &self,
        manifest: Manifest,
        contents: &mut Contents,
        failed: &mut dyn FnMut(DocumentError) -> Result,
    ) -> Result {
        for info in manifest.labels.into_iter().filter(|info| info.value != 0) {
            match contents
                .table
                .labels
                .get(&info.value)
                .filter(|own| own.is_named() && info.is_named() && own.name != info.name)
            {
                Some(own) => {
                    return Err(DocumentError(format!(
                        "Label {} is {} here, and {} in that file.",
                        own.value, own.name, info.name
                    )));
                }
                None => contents.table.describe(info),
            }
        }
        let mut open = |record: &Record| {
            self.sheet_of(record, &mut contents.table).map(Some).or_else(|error| failed(error).map(|()| None))
        };
        for record in &manifest.kept {
            contents.kept.extend(open(record)?);
        }
        if manifest.format == SESSION {
            let scan = manifest.member.and_then(|number| manifest.cohort.get(number)).or(manifest.scan.as_ref());
            contents.example = manifest.example.as_ref().map(&mut open).transpose()?.flatten();
            contents.scan = scan.map(open).transpose()?.flatten();
            let mut members = Vec::new();
            for (number, Record { name, scan, work, summary, .. }) in manifest.cohort.into_iter().enumerate() {
                let Some(source) = self.source(&name, &scan).map(Some).or_else(|error| failed(error).map(|()| None))?
                else {
                    continue;
                };
                contents
                    .scan
                    .iter_mut()
                    .filter(|_| manifest.member == Some(number))
                    .for_each(|sheet| sheet.member = Some(members.len()));
                members.push(Member {
                    source,
                    label_files: Default::default(),
                    work,
                    summary: summary.unwrap_or_default(),
                    problem: None,
                });
            }
            contents.cohort = members.into();
        }
        contents.list_labels();
        Ok(())
    }

    /// Writes a session, or only its examples. Scans go in as NIfTI, so nothing about the patient comes along.
    pub(super) fn write_session(&self, only_examples: bool, sink: &mut dyn Write, progress: &dyn Fn(f32)) -> Result {
        let (mut manifest, mut archive) = (self.manifest(), ArchiveWriter::new(sink));
        if only_examples {
            manifest.kept.extend(
                manifest
                    .example
                    .take()
                    .filter(|_| self.contents.example.iter().any(|sheet| !sheet.labels().is_empty())),
            );
            manifest = Manifest { format: EXAMPLES.into(), scan: None, cohort: Vec::new(), member: None, ..manifest };
            super::refuse_if(manifest.kept.is_empty(), "There is no example to save.")?;
        }
        // A scan that cannot be read has nothing to save.
        let unread = |number: usize| {
            self.contents.cohort[number].problem.is_some() && self.contents.cohort[number].work.is_none()
        };
        manifest.member = manifest.member.map(|open| (0..open).filter(|&number| !unread(number)).count());
        manifest.cohort = manifest
            .cohort
            .into_iter()
            .enumerate()
            .filter(|&(number, _)| !unread(number))
            .map(|(_, record)| record)
            .collect();

        let (sheets, count) = (self.contents.keyed_sheets(), manifest.records().count());
        let mut add =
            |address: &mut Address, path: String, contents: &dyn Fn(&mut dyn Write) -> std::io::Result<()>| {
                archive.add(&path, contents).map_err(super::saving::unwritten)?;
                *address = Address::shelf(&path);
                Ok::<_, DocumentError>(())
            };
        let nifti = |volume: &Volume, sink: &mut dyn Write| Format::Nifti.write_values(&Planes::of(volume), sink);
        for (number, Record { name, scan, work, overlay, .. }) in manifest.records().enumerate() {
            progress(number as f32 / count as f32);
            let key = work.as_ref().and_then(Address::shelf_key);
            let open =
                sheets.iter().find(|(own, sheet)| Some(&**own) == key && sheet.name() == name).map(|&(_, sheet)| sheet);
            let read = open.is_none().then(|| self.source(name, scan)?.volume()).transpose()?;
            if let Some(volume) = open.map(|sheet| &sheet.scan.volume).or(read.as_ref()) {
                add(scan, format!("scans/{number}.nii"), &|sink| nifti(volume, sink))?;
            }
            if let Some(address) = work {
                let stored = || self.stored_file(address)?.bytes().ok();
                let bytes = open.map(|sheet| sheet.pack(&self.contents.table)).or_else(stored);
                let bytes = bytes.ok_or_else(|| about(name, "lacks its stored work."))?;
                add(address, format!("work/{number}"), &|sink| sink.write_all(&bytes))?;
            }
            if let Some(((_, address), own)) = overlay.as_mut().zip(open.and_then(|sheet| sheet.overlay.as_ref())) {
                add(address, format!("overlays/{number}.nii"), &|sink| nifti(&own.volume, sink))?;
            }
        }
        archive
            .add(MANIFEST, |sink| Ok(serde_json::to_writer_pretty(sink, &manifest)?))
            .and(archive.finish().map(drop))
            .map_err(super::saving::unwritten)
    }
}
