//! Every integration test, in one program because linking Burn is slow.

mod alignment;
mod cohort;
mod command_line;
mod convolution;
mod dicom;
mod document;
mod editing;
mod formats;
mod formulas;
mod geometry;
mod labels;
mod metrics;
mod nifti;
mod prompts;
mod real_data;
mod segmenting;
mod supervoxels;
mod support;
mod training;
mod view;
