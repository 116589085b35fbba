//! Work that is put by outside the document, so that it survives a failure, a reload and a change of scan.

use std::collections::{BTreeMap, BTreeSet};

use xxhash_rust::xxh3::xxh3_64;

use super::{Contents, Document, Result, Review, Sheet};
use crate::formats::File;

/// One sheet's work, for the caller to store and to hand back to [`Document::stock`].
pub struct Parcel {
    pub key: String,
    /// Of the scan.
    pub name: String,
    /// Whether it is worth keeping for another day. Any other only serves to recover from a failure.
    pub lasting: bool,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Shelf {
    /// By key, with the name of the scan.
    files: BTreeMap<String, (String, File)>,
    /// Of what was last handed out or read under each key.
    hashes: BTreeMap<String, u64>,
}

impl Shelf {
    pub fn get(&self, key: &str) -> Option<&File> {
        self.files.get(key).map(|(_, file)| file)
    }

    pub fn has_work_on(&self, name: &str) -> bool {
        self.files.values().any(|(own, _)| own == name)
    }
}

/// Lasting work is found again by its scan's contents, whatever the file is called by then.
pub fn lasting_key(fingerprint: u64, example: bool) -> String {
    format!("{fingerprint:016x}{}", if example { "-example" } else { "" })
}

impl Sheet {
    pub(super) fn is_lasting(&self) -> bool {
        let in_cohort = self.member.is_some() && (self.work.run.is_some() || self.work.mask_source.is_some());
        self.work.edited || self.work.review != Review::Open || in_cohort
    }
}

impl Contents {
    /// Each sheet with its key.
    pub(super) fn keyed_sheets(&self) -> Vec<(String, &Sheet)> {
        let (examples, mut taken) = (self.examples().count(), BTreeSet::new());
        let key = |(number, sheet): (usize, &Sheet)| {
            let key = lasting_key(sheet.scan.fingerprint, number < examples);
            if sheet.is_lasting() && taken.insert(key.clone()) { key } else { format!("open-{number}") }
        };
        self.sheets().enumerate().map(key).zip(self.sheets()).collect()
    }
}

impl Document {
    /// The work that has changed since the last call. It is to be called after every step.
    pub fn parcels(&mut self) -> Vec<Parcel> {
        let parcel = |(key, sheet): (String, &Sheet)| {
            let bytes = sheet.pack(&self.contents.table);
            let hash = xxh3_64(&bytes) ^ sheet.scan.fingerprint;
            let known = self.shelf.hashes.insert(key.clone(), hash).or_else(|| {
                Some(
                    xxh3_64(&self.shelf.get(&key).filter(|file| file.size == bytes.len() as u64)?.bytes().ok()?)
                        ^ sheet.scan.fingerprint,
                )
            });
            (known != Some(hash)).then(|| Parcel {
                lasting: !key.starts_with("open-"),
                key,
                name: sheet.name().into(),
                bytes,
            })
        };
        self.contents.keyed_sheets().into_iter().filter_map(parcel).collect()
    }

    /// Says where stored work can be read, from this visit or an earlier one.
    pub fn stock(&mut self, key: &str, name: &str, file: File) {
        self.shelf.files.insert(key.into(), (name.into(), file));
    }

    /// Forgets the work on every scan that is neither open nor in the cohort.
    pub fn clear_shelf(&mut self) -> Vec<String> {
        let open = self.contents.keyed_sheets().into_iter().map(|(key, _)| key);
        let members = self.contents.cohort.iter().filter_map(|member| member.work.as_ref()?.shelf_key());
        let needed: BTreeSet<String> = open.chain(members.map(String::from)).collect();
        self.shelf.files.retain(|key, _| needed.contains(key));
        self.shelf.hashes.retain(|key, _| needed.contains(key));
        needed.into_iter().collect()
    }

    /// Replaces the work on a sheet by a stored version.
    pub fn restore(&mut self, id: u32, file: &File) -> Result {
        self.step(|_, contents, notes| {
            let mut table = contents.table.clone();
            let sheet = contents.sheet_mut(id)?;
            sheet.unpack(file, &mut table)?;
            notes.push(format!("Your earlier work on {} is back. Undo puts it aside.", sheet.name()));
            contents.table = table;
            contents.list_labels();
            Ok(())
        })
    }
}
