//! Aligns an example to a scan, to say where each structure should be.

mod agreement;
mod anywhere;
mod deform;
mod descent;
pub mod descriptor;
mod discrete;
mod local;
mod shift;
mod warp;
mod whole;

pub use anywhere::{Lump, Pattern};
pub use local::{Sought, emphasis};
pub use warp::Warp;
pub use whole::{Alignment, align, matching_axes};
