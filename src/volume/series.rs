//! What a volume remembers of the DICOM series that it came from.

/// One acquired slice.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceSlice {
    pub class_uid: String,
    pub instance_uid: String,
    /// Counted from 1, in a file of several frames.
    pub frame: Option<u32>,
    /// Along the volume's third axis. It is not a whole number where uneven gaps were evened out.
    pub place: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    pub uid: String,
    pub frame_of_reference: String,
    /// In ascending order of place.
    pub slices: Vec<SourceSlice>,
    /// The patient's and the study's attributes, by tag. Only a DICOM SEG repeats them.
    pub study: Vec<([u16; 2], String)>,
}

impl Series {
    /// The number of the acquired slice that a slice of the volume holds.
    pub fn slice_at(&self, z: usize) -> usize {
        let midpoint = |after: usize| (self.slices[after - 1].place + self.slices[after].place) / 2.0;
        let after = self.slices.partition_point(|slice| slice.place < z as f64).min(self.slices.len() - 1);
        after - usize::from(after > 0 && z as f64 <= midpoint(after))
    }
}
