use glam::DMat4;
use proptest::prelude::*;
use protovox::formats::{Format, ReadError};
use protovox::random::Random;
use protovox::volume::{Volume, Voxels};

use crate::support::*;

/// A file written from the standard's table of offsets, not by our writer: 2 x 3 x 4 voxels of int16, counting up.
struct ByHand(Vec<u8>);

impl ByHand {
    fn new() -> Self {
        let voxels = (0..24_i16).flat_map(i16::to_le_bytes);
        let file =
            Self(vec![0; 352].into_iter().chain(voxels).collect()).put(0, &348_i32.to_le_bytes()).put(344, b"n+1\0");
        file.shorts(40, &[3, 2, 3, 4]).shorts(70, &[4, 16]).floats(76, &[-1.0, 2.0, 3.0, 4.0]).floats(108, &[352.0])
    }

    fn with_qform() -> Self {
        Self::new().shorts(252, &[1]).floats(256, &[0.1, -0.5, 0.3, 10.0, -20.0, 30.0])
    }

    fn put(mut self, at: usize, bytes: &[u8]) -> Self {
        self.0[at..][..bytes.len()].copy_from_slice(bytes);
        self
    }

    fn shorts(self, at: usize, values: &[i16]) -> Self {
        self.put(at, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
    }

    fn floats(self, at: usize, values: &[f32]) -> Self {
        self.put(at, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
    }

    fn read(&self) -> Result<Volume, ReadError> {
        read_file(&self.0, None)
    }
}

fn rows(volume: &Volume) -> Vec<f32> {
    DMat4::from(volume.grid.to_world).transpose().as_mat4().to_cols_array()[..12].into()
}

#[test]
fn a_qform_gives_the_matrix_that_nibabel_does() {
    let expected =
        [0.64, -1.751_206, 2.984_903, 10.0, 0.767_471, 2.4, 1.844_981, -20.0, 1.732_452, -0.416_265, -1.92, 30.0];
    assert_close(&rows(&ByHand::with_qform().read().unwrap()), &expected, 1e-5);
}

#[test]
fn the_sform_wins_and_an_output_repeats_both_forms() {
    let sform = [0.0, 0.0, 4.0, 1.0, -2.0, 0.0, 0.0, 2.0, 0.0, 3.0, 0.5, 3.0];
    let file = ByHand::with_qform().shorts(254, &[4]).floats(280, &sform).put(148, b"Jane's scan");
    let scan = file.read().unwrap();
    assert_close(&rows(&scan), &sform, 0.0);
    let mask = file_of(&with_voxels(&scan, Voxels::U8(vec![1; 24])), Format::Nifti);
    assert_eq!(mask[252..328], file.0[252..328]);
    assert_eq!(mask[76..92], file.0[76..92]);
    assert!(mask[148..228].iter().all(|&byte| byte == 0), "the description is not copied");
}

#[test]
fn metres_and_microns_become_millimetres() {
    for (unit, first) in [(1, 2000.0), (2 | 8, 2.0), (3, 0.002)] {
        assert_close(&[ByHand::new().put(123, &[unit]).read().unwrap().grid.spacing().x as f32], &[first], 1e-6);
    }
}

#[test]
fn scaling_applies_unless_its_slope_is_zero_or_not_a_number() {
    let value = |slope| ByHand::new().floats(112, &[slope, -1024.0]).read().unwrap().value(5);
    assert_eq!([2.0, 0.0, f32::NAN].map(value), [-1014.0, 5.0, 5.0]);
}

#[test]
fn a_series_needs_a_frame() {
    let series = ByHand::new().shorts(40, &[4, 2, 3, 1, 4]);
    assert!(matches!(series.read(), Err(ReadError::SeveralFrames(4))));
    assert_eq!(read_file(&series.0, Some(2)).unwrap().voxels, Voxels::I16((12..18).collect()));
    assert!(matches!(read_file(&series.0, Some(4)), Err(ReadError::NoSuchFrame { .. })));
    assert!(ByHand::new().shorts(40, &[5, 2, 3, 4, 1, 1]).read().is_ok());
}

#[test]
fn each_fault_is_named() {
    let message = |file: ByHand| file.read().unwrap_err().to_string();
    assert!(message(ByHand::new().shorts(42, &[30_000; 3])).contains("too large"));
    assert!(message(ByHand::new().shorts(42, &[600; 3])).contains("truncated"));
    assert!(message(ByHand::new().shorts(42, &[-2])).contains("dimensions"));
    assert!(message(ByHand::new().shorts(70, &[32])).contains("complex"));
    assert!(message(ByHand::new().shorts(254, &[1])).contains("three dimensions"));
    assert!(message(ByHand::new().put(344, b"ni1")).contains(".img"));
    assert!(message(ByHand(b"a shopping list".into())).contains("not a NIfTI"));
    assert!(message(ByHand(Vec::new())).contains("empty"));
}

#[test]
fn a_wrong_checksum_is_noticed() {
    let mut bytes = file_of(&ByHand::new().read().unwrap(), Format::NiftiGzip);
    let checksum = bytes.len() - 8;
    bytes[checksum] ^= 1;
    assert!(matches!(read_file(&bytes, None), Err(ReadError::Corrupt(_))));
}

#[test]
fn a_pair_opens_plain_or_gzipped_and_analyze_has_no_orientation() {
    let (whole, pair) = (ByHand::with_qform(), ByHand::with_qform().put(344, b"ni1").floats(108, &[0.0]));
    let read = |header: &[u8]| {
        entries_of(&[("a/b.hdr", &header[..348]), ("a/B.IMG", &whole.0[352..])]).unwrap()[0].volume(None).unwrap()
    };
    assert_eq!(read(&pair.0), whole.read().unwrap());
    assert!(!read(&pair.put(344, &[0; 4]).0).oriented);
    assert!(entries_of(&[("b.img", &whole.0[352..])]).is_err_and(|error| error.to_string().contains("b.hdr")));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_volume_comes_back_by_either_form(seed: u64, gzip: bool) {
        let volume = random_volume(&mut Random::new(&[seed]));
        let by_sform = read_file(&file_of(&volume, if gzip { Format::NiftiGzip } else { Format::Nifti }), None).unwrap();
        let by_qform = ByHand(file_of(&volume, Format::Nifti)).shorts(254, &[0]).read().unwrap();
        prop_assert_eq!(&by_sform.voxels, &volume.voxels);
        assert_close(&rows(&by_sform), &rows(&volume), 1e-4);
        assert_close(&rows(&by_qform), &rows(&volume), 5e-3);
    }

    #[test]
    fn a_file_cut_anywhere_is_called_truncated(seed: u64, gzip: bool) {
        let random = &mut Random::new(&[seed]);
        let bytes = file_of(&random_volume(random), if gzip { Format::NiftiGzip } else { Format::Nifti });
        let outcome = read_file(&bytes[..4 + random.below(bytes.len() - 4)], None);
        prop_assert!(matches!(outcome, Err(ReadError::Truncated)), "{:?}", outcome.err());
    }

    #[test]
    fn a_damaged_header_gives_an_error_or_a_sound_volume(damage in prop::collection::vec((0..352_usize, any::<u8>()), 1..30)) {
        let file = damage.into_iter().fold(ByHand::with_qform(), |file, (at, byte)| file.put(at, &[byte]));
        if let Ok(volume) = file.read() {
            prop_assert_eq!(volume.voxels.len(), volume.grid.voxel_count());
            prop_assert!(volume.grid.to_world.inverse().is_finite());
        }
    }
}
