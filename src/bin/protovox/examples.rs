//! The examples that `segment` is given: label files and boxes, gathered by the scan that they belong to.

use std::hash::Hash;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use protovox::annotation::{Annotation, Coverage, LabelBox, Sparse};
use protovox::document::{Annotated, Document};
use protovox::formats::stem;
use protovox::segment::prepare;
use protovox::volume::{LabelTable, Segments, Volume};
use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3;

use crate::files::{self, About};
use crate::inputs::{self, Pick};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// A scan and its labels: whole, on a few slices, or in strokes; repeat for more examples
    #[arg(long, required_unless_present_any = ["boxes", "examples"], num_args = 2, value_names = ["IMAGE", "LABELS"])]
    example: Vec<PathBuf>,
    /// A scan and a box around each of its structures; repeat for more examples
    #[arg(long, num_args = 2, value_names = ["IMAGE", "BOXES.json"])]
    boxes: Vec<PathBuf>,
    /// A set of examples, or a session, as the page saves them
    #[arg(long, value_name = "FILE")]
    examples: Vec<PathBuf>,
    /// Names and colours of the labels, as ITK-SNAP or 3D Slicer save them
    #[arg(long, value_name = "FILE")]
    colours: Option<PathBuf>,
    /// Whether labels are drawn on a few slices only
    #[arg(long, value_enum, default_value_t)]
    sparse: Sparse,
    /// Place labels that are on another grid than their image by their world coordinates
    #[arg(long)]
    resample_labels: bool,
}

#[derive(Default)]
pub struct Examples {
    pub all: Vec<Annotated>,
    pub table: LabelTable,
    /// Of all that they are made of.
    pub hasher: Xxh3,
    pub files: Vec<PathBuf>,
}

impl Arguments {
    pub fn read(&self) -> Result<Examples> {
        let (mut document, mut examples) = (Document::default(), Examples::default());
        for (drop, path) in (0..).zip(self.examples.iter().chain(&self.colours)) {
            document.add_drop(drop, inputs::files_in(path)?)?;
            ensure!(
                document.survey(drop, None)?.items.is_empty(),
                "{} is neither a set of examples nor a colour table.",
                path.display()
            );
            document.open(drop, &[])?;
        }
        (examples.all, examples.table) = (document.examples()?, document.table().clone());
        document.recipe("").hash(&mut examples.hasher);
        examples.files.extend(self.examples.iter().chain(&self.colours).chain(&self.boxes).cloned());

        let labelled = self.example.as_chunks().0.iter().map(|pair| (pair, true));
        for ([path, marks], labelled) in labelled.chain(self.boxes.as_chunks().0.iter().map(|pair| (pair, false))) {
            let labels = if labelled { inputs::label_entries(marks)? } else { Vec::new() };
            let entry = inputs::scan_at(path, &labels)?;
            let volume = inputs::read(&entry, &Pick::default())?;
            let annotation = if labelled {
                let segments = inputs::place(&labels, &volume, &entry, &mut examples.table, self.resample_labels)?;
                (&segments.runs, self.sparse as u8).hash(&mut examples.hasher);
                self.annotate(marks, &volume, &segments)
            } else {
                read_boxes(marks, &volume, &mut examples.hasher)?
            };
            volume.fingerprint().hash(&mut examples.hasher);
            examples.files.extend(inputs::paths(labels.iter().chain([&entry])));
            let image = prepare(&volume).about(path)?;
            match examples.all.iter_mut().find(|known| *known.image == image) {
                Some(known) => known.annotation.extend(annotation),
                None => {
                    examples.all.push(Annotated { name: stem(entry.name()).into(), image: image.into(), annotation })
                }
            }
        }
        ensure!(!examples.all.is_empty(), "none of the files given holds an example.");
        Ok(examples)
    }

    fn annotate(&self, path: &Path, volume: &Volume, labels: &Segments) -> Annotation {
        let annotation = Annotation::from_labels(volume, labels, self.sparse);
        if !annotation.prompts.is_empty() {
            let each: Vec<_> = annotation.prompts.iter().map(|prompt| Coverage::of(prompt).to_string()).collect();
            let hint = if self.sparse == Sparse::Auto { " If these are whole masks, add --sparse no." } else { "" };
            eprintln!("{} is read as sparse: {}.{hint}", path.display(), each.join("; "));
        }
        annotation
    }
}

#[derive(Deserialize)]
struct WrittenBox {
    label: Whole<u16>,
    min: [Whole<usize>; 3],
    max: [Whole<usize>; 3],
}

/// Programs that compute boxes often write 8 as 8.0.
#[derive(Deserialize)]
#[serde(try_from = "f64", bound = "T: TryFrom<i64>")]
struct Whole<T>(T);

impl<T: TryFrom<i64>> TryFrom<f64> for Whole<T> {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let whole = T::try_from(number as i64).ok().filter(|_| number.fract() == 0.0);
        whole.map(Self).ok_or_else(|| format!("{number} cannot be a label or a voxel's index"))
    }
}

fn read_boxes(path: &Path, volume: &Volume, hasher: &mut Xxh3) -> Result<Annotation> {
    let bytes = files::read(path)?;
    // Windows tools start a text file with a byte order mark, which also names its encoding.
    let boxes: Vec<WrittenBox> = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| {
            format!(r#"is not a list of boxes like {{"label": 2, "min": [i, j, k], "max": [i, j, k]}}: {error}."#)
        })
        .about(path)?;
    ensure!(!boxes.is_empty(), "{} holds no box.", path.display());
    let mut annotation = Annotation::default();
    for WrittenBox { label, min, max } in boxes {
        let drawn = LabelBox { label: label.0, min: min.map(|one| one.0), max: max.map(|one| one.0) };
        (drawn.label, drawn.min, drawn.max).hash(hasher);
        annotation.prompt(drawn.label).boxes.push(drawn.on(&volume.grid).about(path)?);
    }
    Ok(annotation)
}
