//! DICOM from a writer of a few lines, which shares nothing with the product.

use glam::{DQuat, DVec3};
use proptest::prelude::*;
use protovox::formats::{Entry, Format, Kind, Labels};
use protovox::random::Random;
use protovox::volume::{LabelTable, Segments, Volume, indices, point};

use crate::formats::{damaged, open_every_way};
use crate::labels::random_segments;
use crate::support::*;

const TO_RAS: DVec3 = DVec3::new(-1.0, -1.0, 1.0);

/// Implicit little-endian elements, which need no preamble. A sequence's value is its items.
fn elements(all: &[(u32, &[u8])]) -> Vec<u8> {
    let element = |&(tag, value): &(u32, &[u8])| {
        let padding = &b" "[..value.len() % 2];
        [&tag.rotate_left(16).to_le_bytes()[..], &((value.len() + padding.len()) as u32).to_le_bytes(), value, padding]
            .concat()
    };
    all.iter().flat_map(element).collect()
}

fn item(all: &[(u32, &[u8])]) -> Vec<u8> {
    elements(&[(0xfffe_e000, &elements(all))])
}

fn decimals(vectors: &[DVec3]) -> String {
    vectors
        .iter()
        .flat_map(|vector| vector.to_array())
        .map(|number| format!("{number:.6}"))
        .collect::<Vec<_>>()
        .join("\\")
}

/// Slices of 5 columns 0.8 mm apart and 4 rows 1.5 mm apart, whose stored values say where they are.
struct Acquisition {
    series: &'static str,
    axes: [DVec3; 2],
    positions: Vec<DVec3>,
    slopes: Vec<f64>,
}

impl Acquisition {
    fn random(random: &mut Random, tilted: bool, uneven: bool) -> Self {
        let turn = DQuat::from_scaled_axis(random.normal_vector().as_dvec3() * 2.0);
        let (mut at, table) =
            (random.uniform_vector(-200.0, 200.0).as_dvec3(), turn * DVec3::new(0.0, 0.4 * f64::from(tilted), 1.0));
        let mut next = || {
            at += table * if uneven { random.uniform(1.0, 6.0).into() } else { 2.5 };
            at
        };
        let positions: Vec<_> = (0..6).map(|_| next()).collect();
        Self {
            series: "1.2.3",
            axes: [turn * DVec3::X, turn * DVec3::Y],
            slopes: (0..6).map(|_| *random.pick(&[1.0, 1.0, 1.0, 0.5])).collect(),
            positions,
        }
    }

    fn stored([x, y, z]: [usize; 3], time: usize) -> i16 {
        (x + 10 * y + 100 * z + 1000 * time) as i16 - 300
    }

    fn world(&self, [x, y, z]: [f64; 3]) -> DVec3 {
        self.positions[z as usize] + self.axes[0] * 0.8 * x + self.axes[1] * 1.5 * y
    }

    fn slice(&self, z: usize, time: usize) -> Vec<u8> {
        // Twelve bits are stored, and those above hold something else.
        let pixels: Vec<u8> = indices([5, 4, 1])
            .flat_map(|[x, y, _]| (Self::stored([x, y, z], time) & 0x0fff | 0x5000).to_le_bytes())
            .collect();
        elements(&[
            (0x0008_0016, b"1.2.840.10008.5.1.4.1.1.2\0"),
            (0x0008_0018, format!("{}.{z}{time}", self.series).as_bytes()),
            (0x0010_0010, b"Secret^Patient"),
            (0x0020_000e, self.series.as_bytes()),
            (0x0020_0013, (100 * time + 9 - z).to_string().as_bytes()),
            (0x0020_0032, decimals(&[self.positions[z]]).as_bytes()),
            (0x0020_0037, decimals(&self.axes).as_bytes()),
            (0x0028_0010, &[4, 0]),
            (0x0028_0011, &[5, 0]),
            (0x0028_0030, b"1.5\\0.8"),
            (0x0028_0100, &[16, 0]),
            (0x0028_0101, &[12, 0]),
            (0x0028_0103, &[1, 0]),
            (0x0028_1052, b"-7"),
            (0x0028_1053, self.slopes[z].to_string().as_bytes()),
            (0x7fe0_0010, &pixels),
        ])
    }

    fn files(&self, times: usize) -> Vec<Vec<u8>> {
        indices([self.positions.len(), times, 1]).map(|[z, time, _]| self.slice(z, time)).collect()
    }

    /// A ring on slices 1 and 4, and a square on slice 2 that overlaps nothing.
    fn contours(&self) -> Vec<u8> {
        let square = |z: f64, [left, top, right, bottom]: [f64; 4]| {
            let corners =
                [[left, top, z], [right, top, z], [right, bottom, z], [left, bottom, z]].map(|at| self.world(at));
            item(&[(0x3006_0042, b"CLOSED_PLANAR"), (0x3006_0050, decimals(&corners).as_bytes())])
        };
        let ring = |z| [square(z, [0.5, -0.5, 3.5, 2.5]), square(z, [1.6, 0.6, 2.4, 1.4])].concat();
        let listed = [("7", "Ring"), ("2", "Square")]
            .map(|(number, name)| item(&[(0x3006_0022, number.as_bytes()), (0x3006_0026, name.as_bytes())]));
        let drawn = [("2", square(2.0, [-9.0, 2.5, 1.5, 9.0])), ("7", [ring(1.0), ring(4.0)].concat())];
        let drawn = drawn.map(|(number, contours)| item(&[(0x3006_0040, &contours), (0x3006_0084, number.as_bytes())]));
        let reference = item(&[(0x0020_000e, self.series.as_bytes())]);
        elements(&[
            (0x0008_0060, b"RTSTRUCT"),
            (0x0008_1115, &reference),
            (0x3006_0020, &listed.concat()),
            (0x3006_0039, &drawn.concat()),
        ])
    }
}

/// The files under names that are in no useful order.
fn catalogue(files: &[Vec<u8>], random: &mut Random) -> Vec<Entry> {
    let names: Vec<_> = (0..files.len()).map(|number| format!("disc/{}/{number}", random.below(3))).collect();
    entries_of(&Vec::from_iter(names.iter().zip(files).map(|(name, bytes)| (&**name, &bytes[..])))).unwrap()
}

fn place(bytes: &[u8], scan: &Volume, table: &mut LabelTable) -> protovox::formats::Placed {
    Labels::place(&[entries_of(&[("labels", bytes)]).unwrap()[0].labels().unwrap()], scan, "scan", table).unwrap()
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn every_pixel_is_found_at_its_own_place_in_the_patient(seed: u64, tilted: bool, uneven: bool) {
        let random = &mut Random::new(&[seed]);
        let acquired = Acquisition::random(random, tilted, uneven);
        let entries = catalogue(&[acquired.files(2), acquired.files(1), vec![b"a note".into()]].concat(), random);
        prop_assert_eq!((entries.len(), entries[0].frames(), entries[0].name()), (1, 2, "disc"));
        prop_assert!(uneven || (entries[0].notes().is_empty() && entries[0].grid().unwrap().shape == [5, 4, 6]));
        let volume = entries[0].volume(Some(1)).unwrap();
        for index in indices([5, 4, 6]) {
            let voxel = volume.grid.voxel_finder()(acquired.world(point(index).as_dvec3().into()) * TO_RAS).unwrap();
            prop_assert_eq!(volume.value_at(voxel), acquired.slopes[index[2]] * f64::from(Acquisition::stored(index, 1)) - 7.0);
        }
    }

    #[test]
    fn a_seg_comes_back_on_its_series_and_is_doubted_on_another(seed: u64, tilted: bool, uneven: bool, colour: [u8; 3]) {
        let (random, mut table, mut read, mut seg) = (&mut Random::new(&[seed]), LabelTable::default(), LabelTable::default(), Vec::new());
        let acquired = Acquisition::random(random, tilted, uneven);
        let scan = catalogue(&acquired.files(1), random)[0].volume(None).unwrap();
        // Slices that repeat one acquired slice have the same labels.
        let (own, mut segments) = (random_segments(random, scan.grid.resized([5, 4, 6])), Segments::empty(scan.grid));
        for (label, z) in own.labels().flat_map(|label| (0..scan.grid.shape[2]).map(move |z| (label, z))) {
            let runs = own.in_slice(label, scan.series.as_ref().unwrap().slice_at(z));
            runs.iter().for_each(|run| segments.push(label, 20 * z + run.start as usize % 20, run.length as usize));
        }
        (table.add(300).name, table.add(300).colour) = ("Rein côté".into(), colour);
        Format::DicomSeg.write_labels(&scan, &segments, &table, &mut seg).unwrap();
        let placed = place(&seg, &scan, &mut read);
        prop_assert!(placed.doubt.is_none() && placed.segments == segments);
        prop_assert_eq!(&read.labels[&300], &table.labels[&300]);
        let other = catalogue(&Acquisition { series: "4.5.6", ..acquired }.files(1), random)[0].volume(None).unwrap();
        prop_assert!(place(&seg, &other, &mut read).doubt.is_some());

        for format in Format::ALL {
            let mut file = Vec::new();
            format.write_labels(&scan, &segments, &table, &mut file).unwrap();
            prop_assert_eq!(file.windows(6).any(|word| word == b"Secret"), format == Format::DicomSeg);
        }
    }

    #[test]
    fn contours_fill_their_own_slices_and_keep_their_holes(seed: u64, tilted: bool, uneven: bool, order in 0..6_usize) {
        let (random, mut table) = (&mut Random::new(&[seed]), LabelTable::default());
        let acquired = Acquisition::random(random, tilted, uneven);
        let series = catalogue(&acquired.files(1), random)[0].volume(None).unwrap();
        let converted = (!uneven).then(|| restacked(&series, ORDERS[order], [true, false, true]));
        for scan in [series].into_iter().chain(converted) {
            let placed = place(&acquired.contours(), &scan, &mut table);
            prop_assert_eq!(placed.doubt.is_none(), scan.series.is_some());
            let labels = placed.segments.flattened();
            for [x, y, z] in indices([5, 4, 6]) {
                let ring = z % 3 == 1 && (1..4).contains(&x) && y < 3 && (x, y) != (2, 1);
                let voxel = scan.grid.voxel_finder()(acquired.world([x, y, z].map(|at| at as f64)) * TO_RAS).unwrap();
                prop_assert_eq!(labels.values[voxel], if ring { 1 } else { 2 * u16::from(z == 2 && x < 2 && y == 3) });
            }
        }
        prop_assert!(table.labels.values().map(|label| &*label.name).eq(["Ring", "Square"]));
    }
}

#[test]
fn two_series_are_never_merged_and_an_incomplete_one_says_so() {
    let random = &mut Random::new(&[]);
    let first = Acquisition::random(random, false, false);
    let files = [first.files(1), Acquisition { series: "9.9", ..first }.files(2)[1..].to_vec()].concat();
    let entries = catalogue(&files, random);
    assert_eq!(Vec::from_iter(entries.iter().map(Entry::kind)), [Kind::Series, Kind::Aside]);
    assert!(entries[1].volume(None).unwrap_err().to_string().contains("incomplete"));
    let gap = catalogue(&[&files[..2], &files[3..6]].concat(), random);
    assert!(gap[0].notes()[0].contains("2.50 to 5.00 mm") && gap[0].grid() == entries[0].grid());
}

#[test]
fn a_slice_that_is_cut_short_is_named() {
    let random = &mut Random::new(&[]);
    let mut files = Acquisition::random(random, false, false).files(1);
    files[4].pop();
    assert!(catalogue(&files, random)[0].volume(None).unwrap_err().to_string().contains("/4 is truncated"));
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn damage_gives_an_error_or_a_sound_volume(seed: u64) {
        let (random, mut seg) = (&mut Random::new(&[seed]), Vec::new());
        let acquired = Acquisition::random(random, true, false);
        let scan = catalogue(&acquired.files(1), random)[0].volume(None).unwrap();
        Format::DicomSeg.write_labels(&scan, &random_segments(random, scan.grid), &LabelTable::default(), &mut seg).unwrap();
        let file = random.pick(&[acquired.slice(0, 0), acquired.contours(), seg]).clone();
        open_every_way(&damaged(file, random));
    }
}
