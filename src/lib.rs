//! Segments a 3D medical scan from one labelled example. `docs/architecture.md` maps the modules.

pub mod formats;
#[cfg(feature = "compute")]
pub mod network;
pub mod random;
#[cfg(feature = "compute")]
pub mod segment;
pub mod supervoxel;
#[cfg(feature = "train")]
pub mod train;
pub mod volume;
