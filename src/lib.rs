//! Segments a 3D medical scan from one labelled example. `docs/architecture.md` maps the modules.

pub mod align;
pub mod annotation;
pub mod document;
pub mod edit;
pub mod formats;
pub mod metrics;
#[cfg(feature = "compute")]
pub mod network;
pub mod random;
pub mod segment;
pub mod supervoxel;
#[cfg(feature = "train")]
pub mod train;
pub mod view;
pub mod volume;
#[cfg(target_family = "wasm")]
mod web;
