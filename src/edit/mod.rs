//! A mask that is edited by hand, and the tools that choose its voxels.

mod brick;
mod doubtful;
mod mask;
mod region;
mod reshape;

pub use brick::{Cell, Origin};
pub use doubtful::doubtful_place;
pub use mask::Mask;
pub use region::Region;
