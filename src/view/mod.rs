//! Volumes and masks as pictures.

mod display;
mod picture;
mod scene;

pub use display::{Display, ShownPlane};
pub use picture::{Illustration, Pixel, Slice, Window, ramp};
pub use scene::{Camera, Scene, Shot};
