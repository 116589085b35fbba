//! The examples that `segment` is given: label files and boxes, gathered by the scan that they belong to.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use protovox::annotation::{Annotation, Coverage, LabelBox, Sparse};
use protovox::segment::prepare;
use protovox::volume::{Image, Volume};

use crate::files::{self, About};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// A scan and its labels: whole, on a few slices, or in strokes; repeat for more examples
    #[arg(long, required_unless_present = "boxes", num_args = 2, value_names = ["IMAGE", "LABELS"])]
    example: Vec<PathBuf>,
    /// A scan and a box around each of its structures; repeat for more examples
    #[arg(long, num_args = 2, value_names = ["IMAGE", "BOXES.json"])]
    boxes: Vec<PathBuf>,
    /// Whether labels are drawn on a few slices only
    #[arg(long, value_enum, default_value_t)]
    sparse: Sparse,
    /// Place labels that are on another grid than their image by their world coordinates
    #[arg(long)]
    resample_labels: bool,
}

pub struct Annotated {
    pub name: String,
    pub image: Image,
    pub annotation: Annotation,
}

impl Arguments {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.example.iter().chain(&self.boxes)
    }

    pub fn read(&self) -> Result<Vec<Annotated>> {
        let mut all: Vec<Annotated> = Vec::new();
        let labelled = self.example.as_chunks().0.iter().map(|pair| (pair, true));
        for ([path, marks], labelled) in labelled.chain(self.boxes.as_chunks().0.iter().map(|pair| (pair, false))) {
            let volume = files::read_volume(path, None)?;
            let annotation =
                if labelled { self.read_labels(marks, &volume, path)? } else { read_boxes(marks, &volume)? };
            let image = prepare(&volume).about(path)?;
            match all.iter_mut().find(|known| known.image == image) {
                Some(known) => known.annotation.extend(annotation),
                None => all.push(Annotated { name: files::stem(path), image, annotation }),
            }
        }
        Ok(all)
    }

    fn read_labels(&self, path: &Path, volume: &Volume, image_path: &Path) -> Result<Annotation> {
        let labels = files::read_labels(path, volume, image_path, self.resample_labels)?;
        let annotation = Annotation::from_labels(volume, &labels, self.sparse);
        if !annotation.prompts.is_empty() {
            let each: Vec<_> = annotation.prompts.iter().map(|prompt| Coverage::of(prompt).to_string()).collect();
            let hint = if self.sparse == Sparse::Auto { " If these are whole masks, add --sparse no." } else { "" };
            eprintln!("{} is read as sparse: {}.{hint}", path.display(), each.join("; "));
        }
        Ok(annotation)
    }
}

fn read_boxes(path: &Path, volume: &Volume) -> Result<Annotation> {
    let bytes = files::read(path)?;
    // Windows tools start a text file with a byte order mark, which also names its encoding.
    let boxes: Vec<LabelBox> = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| {
            format!(r#"is not a list of boxes like {{"label": 2, "min": [i, j, k], "max": [i, j, k]}}: {error}."#)
        })
        .about(path)?;
    ensure!(!boxes.is_empty(), "{} holds no box.", path.display());
    let mut annotation = Annotation::default();
    for drawn in boxes {
        annotation.prompt(drawn.label).boxes.push(drawn.on(&volume.grid).about(path)?);
    }
    Ok(annotation)
}
