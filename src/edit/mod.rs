//! A mask that is edited by hand, and the tools that choose its voxels.

mod doubtful;
mod mask;
mod region;
mod reshape;

pub use doubtful::doubtful_place;
pub use mask::{Cell, Mask, Origin, Patch};
pub use region::Region;
