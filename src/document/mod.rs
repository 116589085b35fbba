//! What the page has open: an example, its labels, a scan and the result. A step that fails changes nothing.

mod demo;
mod display;
mod overview;

pub use demo::synthetic_subject;
pub use display::Display;
pub use overview::{ImageOverview, MaskOverview};
use serde::{Deserialize, Serialize};

use crate::formats::read_nifti;
use crate::segment::{Appraisal, Example, Prediction, Segmentation, prepare};
use crate::volume::{Canonical, Image, LabelMap, Volume};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Role {
    Example,
    Labels,
    Scan,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub enum Subject {
    Example,
    Scan,
}

/// A message for the user, which names the file and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DocumentError(String);

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct Overview {
    pub example: Option<ImageOverview>,
    pub labels_name: Option<String>,
    /// Present once the labels lie on the example.
    pub labels: Option<MaskOverview>,
    /// Why the open labels do not fit the open example.
    pub mismatch: Option<String>,
    pub scan: Option<ImageOverview>,
    pub result: Option<MaskOverview>,
    pub appraisal: Appraisal,
    /// Changes with every input, so that a result cannot land on another scan than its own.
    pub revision: u32,
}

/// Everything that a run needs, to hand to another worker.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub example: Example,
    pub scan: Image,
}

/// A subject's voxels, and whatever lies over them on the same grid.
pub struct Layers<'a> {
    pub volume: &'a Volume,
    pub labels: Option<&'a LabelMap>,
    pub result: Option<&'a Segmentation>,
}

#[derive(Default)]
pub struct Document {
    example: Option<(Volume, Image)>,
    labels: Option<LabelMap>,
    scan: Option<(Volume, Image)>,
    result: Option<Segmentation>,
    overview: Overview,
}

impl Document {
    pub fn overview(&self) -> &Overview {
        &self.overview
    }

    pub fn open(&mut self, role: Role, name: &str, bytes: Vec<u8>) -> Result<(), DocumentError> {
        let volume = read_nifti(&bytes, None).map_err(|error| about(name, error))?;
        drop(bytes);
        match role {
            Role::Example => self.set_example(name, volume),
            Role::Labels => self.set_labels(name, LabelMap::from_volume(&volume).map_err(|error| about(name, error))?),
            Role::Scan => self.set_scan(name, volume),
        }
    }

    pub fn open_demo(&mut self) -> Result<(), DocumentError> {
        let ((example, labels), (scan, _)) = (synthetic_subject(1, [120, 92, 38]), synthetic_subject(2, [128, 98, 34]));
        self.set_example("Synthetic example", example)?;
        self.set_labels("Synthetic labels", labels)?;
        self.set_scan("Synthetic scan", scan)
    }

    /// A new example is always taken, or there would be no way to change subject. Labels that
    /// do not fit it stay open, but out of use.
    fn set_example(&mut self, name: &str, volume: Volume) -> Result<(), DocumentError> {
        let image = prepare(&volume).map_err(|error| about(name, error))?;
        (self.overview.example, self.overview.labels) = (Some(ImageOverview::new(name, &volume)), None);
        self.example = Some((volume, image));
        if let Some((labels, name)) = self.labels.clone().zip(self.overview.labels_name.clone()) {
            self.overview.mismatch = self.set_labels(&name, labels).err().map(|error| error.0);
        }
        self.overview.revision += 1;
        Ok(())
    }

    fn set_labels(&mut self, name: &str, mut labels: LabelMap) -> Result<(), DocumentError> {
        if let Some(((volume, _), example)) = self.example.as_ref().zip(self.overview.example.as_ref()) {
            labels = labels.matched_to(&volume.grid, &example.name).map_err(|error| about(name, error))?;
            self.overview.labels = Some(MaskOverview::new(&labels));
        }
        (self.labels, self.overview.labels_name, self.overview.mismatch) = (Some(labels), Some(name.into()), None);
        self.overview.revision += 1;
        Ok(())
    }

    fn set_scan(&mut self, name: &str, volume: Volume) -> Result<(), DocumentError> {
        let image = prepare(&volume).map_err(|error| about(name, error))?;
        (self.overview.scan, self.overview.result) = (Some(ImageOverview::new(name, &volume)), None);
        (self.scan, self.result, self.overview.appraisal) = (Some((volume, image)), None, Appraisal::default());
        self.overview.revision += 1;
        Ok(())
    }

    pub fn job(&self) -> Result<Job, DocumentError> {
        let (Some((volume, image)), Some(labels), Some((_, scan))) = (&self.example, self.fitting_labels(), &self.scan)
        else {
            return Err(DocumentError(
                self.overview.mismatch.clone().unwrap_or("Open an example, its labels and a scan first.".into()),
            ));
        };
        let example = Example { image: image.clone(), structures: Canonical::new(&volume.grid).structures(labels) };
        Ok(Job { example, scan: scan.clone() })
    }

    /// Paints the prediction for the job that was made at `revision`.
    pub fn finish(&mut self, prediction: &Prediction, revision: u32) -> Result<(), DocumentError> {
        let current = self.scan.as_ref().filter(|_| revision == self.overview.revision);
        let (volume, _) =
            current.ok_or(DocumentError("The files changed during the run. Press Segment again.".into()))?;
        (self.result, self.overview.appraisal) = (None, prediction.appraisal.clone());
        self.overview.result = Some(MaskOverview::new(&self.result.insert(prediction.paint(&volume.grid)).labels));
        Ok(())
    }

    pub fn layers(&self, subject: Subject) -> Option<Layers<'_>> {
        let result = self.result.as_ref();
        Some(match subject {
            Subject::Example => {
                Layers { volume: &self.example.as_ref()?.0, labels: self.fitting_labels(), result: None }
            }
            Subject::Scan => {
                Layers { volume: &self.scan.as_ref()?.0, labels: result.map(|result| &result.labels), result }
            }
        })
    }

    fn fitting_labels(&self) -> Option<&LabelMap> {
        self.labels.as_ref().filter(|_| self.overview.labels.is_some())
    }
}

fn about(name: &str, error: impl std::fmt::Display) -> DocumentError {
    DocumentError(format!("{name} {error}"))
}
