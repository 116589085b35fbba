//! Finds what a heap of files holds, from their contents and without reading their voxels.

use std::collections::{HashMap, HashSet};

use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;

use super::entry::Content;
use super::file::{first_bytes, text};
use super::{Entry, File, MOST_FILES, ReadError, Refusal};
use super::{archive, colour_table, dicom, metaimage, nifti, nrrd, numeric_order, stem};

/// The name of the list of contents in a session's archive.
pub const MANIFEST: &str = "protovox.json";

#[derive(Default)]
pub struct Catalogue {
    /// In the order of the numbers in their paths.
    pub entries: Vec<Entry>,
    /// Files that are meant as images but cannot be read.
    pub refused: Vec<Refusal>,
    /// Files of other kinds.
    pub unrelated: Vec<File>,
}

/// The files that a header may name.
pub(super) struct Neighbours<'a> {
    by_path: HashMap<String, &'a File>,
    elsewhere: &'a (dyn Fn(&str) -> Option<File> + Sync),
}

impl Neighbours<'_> {
    /// A header reaches no further than its own folder and those within it, so it cannot bring other files into a result.
    pub fn find(&self, header: &File, name: &str) -> Result<File, ReadError> {
        let parts: Vec<&str> = name.split(['/', '\\']).filter(|part| *part != ".").collect();
        let (within, last) =
            (parts.iter().all(|part| !matches!(*part, "" | "..") && !part.contains(':')), parts.last());
        let names = within.then(|| parts.join("/")).into_iter().chain(last.map(|name| (*name).into()));
        let find = |path: String| {
            let listed = self.by_path.get(&path).or_else(|| self.by_path.get(&path.to_lowercase()));
            listed.map(|&file| file.clone()).or_else(|| (self.elsewhere)(&path))
        };
        names
            .map(|name| format!("{}{name}", header.folder()))
            .find_map(find)
            .ok_or_else(|| ReadError::Missing(name.into()))
    }
}

enum Found {
    Entry(Content),
    Images(dicom::Images),
    Archive(Vec<File>),
}

impl Catalogue {
    /// `elsewhere` may supply a file that a header names and that is not among `files`.
    pub fn new(mut files: Vec<File>, elsewhere: &(dyn Fn(&str) -> Option<File> + Sync)) -> Self {
        let (mut catalogue, mut images) = (Self::default(), Vec::new());
        if files.len() > MOST_FILES {
            catalogue.refused.push(ReadError::TooLarge(format!("{} files", files.len())).about("The folder"));
            return catalogue;
        }
        // macOS leaves a hidden companion beside each file that it copies to a foreign disk or an archive.
        files.retain(|file| !file.name().starts_with("._"));
        files.sort_by_cached_key(|file| numeric_order(&file.path));
        let lowered = files.iter().map(|file| (file.path.to_lowercase(), file));
        let by_path = lowered.chain(files.iter().map(|file| (file.path.to_string(), file))).collect();
        let neighbours = Neighbours { by_path, elsewhere };
        let (found, mut failed): (Vec<_>, _) =
            (files.par_iter().map(|file| identify(file, &neighbours)).collect(), Vec::new());
        for (file, found) in files.iter().zip(found) {
            match found {
                Ok(Found::Entry(content)) => catalogue.entries.push(Entry::of(file, content)),
                Ok(Found::Images(found)) => images.push(found),
                Ok(Found::Archive(members)) => catalogue.extend(Self::new(members, &|_| None)),
                Err(error) => failed.push((file, error)),
            }
        }

        let data = catalogue
            .entries
            .iter()
            .flat_map(|entry| entry.files().into_iter().filter(|file| file.path != entry.file.path));
        let data: HashSet<_> = data.map(|file| file.path.clone()).collect();
        catalogue.entries.retain(|entry| !data.contains(&entry.file.path));
        for (file, error) in failed.into_iter().filter(|(file, _)| !data.contains(&file.path)) {
            let (name, named_as_image) =
                (file.name().to_lowercase(), stem(file.name()) != file.name().trim_end_matches(".gz"));
            match error {
                ReadError::Unknown if name.ends_with(".img") || name.ends_with(".img.gz") => {
                    catalogue.refused.push(ReadError::Missing(format!("{}.hdr", stem(file.name()))).about(&file.path));
                }
                ReadError::Unknown | ReadError::Empty if !named_as_image && files.len() > 1 => {
                    catalogue.unrelated.push(file.clone())
                }
                error => catalogue.refused.push(error.about(&file.path)),
            }
        }
        catalogue.entries.extend(dicom::series(images));
        catalogue.entries.sort_by_cached_key(|entry| numeric_order(&entry.path));
        catalogue
    }

    fn extend(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.refused.extend(other.refused);
        self.unrelated.extend(other.unrelated);
    }

    /// Fails if nothing can be opened, with the first file's reason. `name` is what the files are called together.
    pub fn nonempty(mut self, name: &str) -> Result<Self, Refusal> {
        match (self.entries.is_empty(), self.refused.is_empty()) {
            (false, _) => Ok(self),
            (true, false) => Err(self.refused.swap_remove(0)),
            (true, true) => Err(ReadError::Nothing.about(name)),
        }
    }
}

fn identify(file: &File, neighbours: &Neighbours) -> Result<Found, ReadError> {
    let raster = |raster| Ok(Found::Entry(Content::Raster(Box::new(raster))));
    let head = file.read(|source| Ok(first_bytes(source, 8192)?))?;
    match &head[..] {
        [] => Err(ReadError::Empty),
        _ if dicom::starts_file(&head) => Ok(match dicom::survey(file)? {
            dicom::Surveyed::Images(images) => Found::Images(images),
            dicom::Surveyed::Structures(uids) => Found::Entry(Content::Structures(uids)),
        }),
        [0x1f, 0x8b, ..] | [0x1f] => {
            let start = file.read(|source| Ok(first_bytes(&mut MultiGzDecoder::new(source), 4)?))?;
            if nifti::starts_header(&start) {
                raster(nifti::open(file, true, neighbours)?)
            } else {
                Err(ReadError::Unknown)
            }
        }
        [b'P', b'K', 3, 4, ..] => Ok(Found::Archive(archive::members(file)?)),
        _ if nifti::starts_header(&head) => raster(nifti::open(file, false, neighbours)?),
        _ => match &*text(&head) {
            start if start.starts_with("NRRD000") => raster(nrrd::open(file, neighbours)?),
            start if start.starts_with("version https://git-lfs") => Err(ReadError::LfsPointer),
            start if metaimage::starts_header(start) => raster(metaimage::open(file, neighbours)?),
            start if colour_table::starts_table(start) => {
                Ok(Found::Entry(Content::ColourTable(colour_table::read(file)?)))
            }
            _ if file.name() == MANIFEST => Ok(Found::Entry(Content::Manifest)),
            _ => Err(ReadError::Unknown),
        },
    }
}
