//! Reads a list of voxels that another worker has sent.

use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Serde would grow the vector by doubling, which leaves holes in WebAssembly's memory. Fields never come from files.
pub fn all_at_once<'de, D: Deserializer<'de>, T: Deserialize<'de>>(source: D) -> Result<Vec<T>, D::Error> {
    struct Filling<T>(Vec<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Filling<T> {
        type Value = Vec<T>;

        fn expecting(&self, text: &mut fmt::Formatter) -> fmt::Result {
            text.write_str("a list of voxels")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut voxels: A) -> Result<Vec<T>, A::Error> {
            self.0.reserve_exact(voxels.size_hint().unwrap_or(0));
            while let Some(voxel) = voxels.next_element()? {
                self.0.push(voxel);
            }
            Ok(self.0)
        }
    }
    source.deserialize_seq(Filling(Vec::new()))
}
