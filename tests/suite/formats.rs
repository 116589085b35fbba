//! NRRD, MetaImage, zip, STL and CSV. `tests/peers` holds the same formats against other programs.

use std::collections::HashMap;
use std::io::Write;

use glam::{DVec3, Vec3};
use proptest::prelude::*;
use protovox::formats::{ArchiveWriter, Catalogue, Format, Labels, Row, distinct_names, write_report};
use protovox::random::Random;
use protovox::volume::{Field, LabelMap, LabelTable, Segments, Volume, Voxels, point};

use crate::labels::random_segments;
use crate::support::*;

const NRRD: &str = "NRRD0005\ntype: short\ndimension: 3\nspace: RAS\nsizes: 2 3 2\n\
    space directions: (0,2,0) (-1,0,0) (0,0.5,3)\nspace origin: (1,2,3)\n";
const META: &str = "NDims = 3\nDimSize = 2 3 2\nElementType = MET_SHORT\n";

fn counting(big_endian: bool) -> Vec<u8> {
    (0..12_i16)
        .flat_map(|value| if big_endian { (value - 3).to_be_bytes() } else { (value - 3).to_le_bytes() })
        .collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn with_data(header: &str, data: &[u8]) -> Vec<u8> {
    [header.as_bytes(), data].concat()
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ArchiveWriter::new(Vec::new());
    files.iter().for_each(|(name, bytes)| archive.add(name, |sink| sink.write_all(bytes)).unwrap());
    archive.finish().unwrap()
}

#[track_caller]
fn assert_counts(files: &[(&str, &[u8])]) -> Volume {
    let entries = entries_of(files).unwrap();
    let volume = entries[0].volume(None).unwrap();
    assert_eq!((entries.len(), &volume.voxels), (1, &Voxels::I16((-3..9).collect())));
    volume
}

#[test]
fn nrrd_reads_in_every_encoding_and_arrangement_of_files() {
    let hex: String = counting(true).iter().map(|byte| format!("{byte:02X}")).collect();
    let attached = [
        ("encoding: raw\nendian: big", counting(true)),
        ("encoding: gz\nendian: little\nbyte skip: 2", gzip(&with_data("..", &counting(false)))),
        ("encoding: hex\nendian: big", format!("{}\n {}", &hex[..7], &hex[7..]).into()),
        ("encoding: ASCII\nline skip: 1", b"skipped\n-3 -2 -1,0\r\n1 2 3 4 5 6 7 8e0".into()),
        ("encoding: raw\nbyte skip: -1", with_data("another header", &counting(false))),
    ];
    for (fields, data) in attached {
        for line_end in ["\n", "\r\n"] {
            let volume =
                assert_counts(&[("a", &with_data(&format!("{NRRD}{fields}\n\n").replace('\n', line_end), &data))]);
            assert_eq!(volume.grid.world(point([1, 2, 1])), DVec3::new(-1.0, 4.5, 6.0));
        }
    }
    let data = counting(false);
    for field in ["LIST\n./d/s09.raw\nd/s10.raw", "d/s%02d.raw 9 10 1"] {
        let header = format!("{NRRD}encoding: raw\ndata file: {field}\n");
        assert_counts(&[("x/a.nhdr", header.as_bytes()), ("x/d/s09.raw", &data[..12]), ("x/d/s10.raw", &data[12..])]);
    }
    let header = format!("{NRRD}encoding: gzip\nbyte skip: -1\ndatafile: C:\\old place\\a b.gz");
    assert_counts(&[("a.nhdr", header.as_bytes()), ("a b.gz", &gzip(&with_data("header", &data)))]);
}

#[test]
fn a_header_cannot_name_a_file_outside_its_folder() {
    for name in ["../other/data", "/other/data"] {
        let header = format!("{META}ElementDataFile = {name}");
        let everywhere =
            |path: &str| path.contains("other").then(|| protovox::formats::File::from_bytes(path, counting(false)));
        let catalogue = Catalogue::new(files_of(&[("own/a.mhd", header.as_bytes())]), &everywhere);
        assert!(catalogue.entries.is_empty() && catalogue.refused[0].to_string().contains("is missing"));
    }
}

#[test]
fn a_frame_may_be_any_axis_of_a_nrrd() {
    for (sizes, directions, second) in
        [("2 3 2", "none (1,0,0) (0,1,0)", [-2, 0, 2, 4, 6, 8]), ("3 2 2", "(1,0,0) none (0,1,0)", [0, 1, 2, 6, 7, 8])]
    {
        let header = format!(
            "NRRD0004\ntype: int16\ndimension: 3\nsizes: {sizes}\nspace directions: {directions}\nencoding: raw\n\n"
        );
        assert_eq!(
            read_file(&with_data(&header, &counting(false)), Some(1)).unwrap().voxels,
            Voxels::I16(second.into())
        );
    }
}

#[test]
fn metaimage_reads_its_synonyms_and_refuses_a_decimal_comma() {
    let fields =
        "Position = 1 2 3\nOrientation = 0 1 0 -1 0 0 0 0 1\nElementSize = 2 3 4\nElementByteOrderMSB = True\n";
    let volume =
        assert_counts(&[("a", &with_data(&format!("{META}{fields}ElementDataFile = LOCAL\n"), &counting(true)))]);
    assert_eq!(volume.grid.world(point([1, 1, 1])), DVec3::new(2.0, -4.0, 7.0));
    let header = format!("\u{feff}{META}HeaderSize = -1\r\nElementDataFile = a.raw\r\n");
    assert_counts(&[("a.mhd", header.as_bytes()), ("a.raw", &with_data("junk", &counting(false)))]);
    let commas = with_data(&format!("{META}ElementSpacing = 0,5 0,5 2\nElementDataFile = LOCAL\n"), &counting(false));
    assert!(read_file(&commas, None).unwrap_err().to_string().contains("0,5"));
}

#[test]
fn a_header_whose_lines_end_in_cr_alone_is_told_so() {
    for header in [format!("{NRRD}encoding: raw\ndata file: a.raw\n"), format!("{META}ElementDataFile = a.raw\n")] {
        let (header, data) = (header.replace("\r\n", "\n").replace('\n', "\r"), counting(false));
        let found = entries_of(&[("a.nhdr", header.as_bytes()), ("a.raw", &data)]);
        assert!(found.is_err_and(|error| error.to_string().contains("CR alone")), "{header:?}");
    }
}

#[test]
fn what_claims_too_much_is_refused_from_its_header() {
    let huge = [
        NRRD.replace("2 3 2", "2000 2000 2000") + "encoding: gzip\n\n",
        META.replace("2 3 2", "2000 2000 2000") + "ElementDataFile = LOCAL\n",
    ];
    let mut archive = zip(&[("a.nii", b"small")]);
    let directory = archive.windows(4).position(|start| start == b"PK\x01\x02").unwrap();
    archive[directory + 24..][..4].copy_from_slice(&4_000_000_000_u32.to_le_bytes());
    for bytes in huge.map(String::into_bytes).into_iter().chain([archive]) {
        assert!(entries_of(&[("a", &bytes)]).is_err_and(|error| error.to_string().contains("too large")));
    }
}

#[test]
fn an_archive_holds_files_like_a_folder() {
    let header = format!("{META}ElementDataFile = a.raw");
    let files = [
        ("d/a.mhd", header.as_bytes()),
        ("d/a.raw", &counting(false)),
        ("notes.txt", b"hello"),
        ("__MACOSX/d/._a.mhd", b"junk"),
    ];
    assert_counts(&[("all.zip", &zip(&files))]);
}

#[test]
fn text_stays_text_in_a_table() {
    let row = |name: &str| Row {
        scan: "@scan".into(),
        label: Some(1),
        name: name.into(),
        intensities: Some([-5.5; 4]),
        ..Row::default()
    };
    let mut table = Vec::new();
    write_report(&["=1+1", " -2", "a,\"b\"\nc"].map(row), &mut table).unwrap();
    let records: Vec<_> = csv::Reader::from_reader(&table[..]).into_records().map(Result::unwrap).collect();
    assert!(records.iter().map(|record| &record[2]).eq(["'=1+1", "' -2", "a,\"b\"\nc"]));
    assert_eq!((&records[0][0], &records[0][7]), ("'@scan", "-5.5"));
}

#[test]
fn names_take_on_folders_until_they_differ() {
    let paths = ["all/p1/mr/T2.nii.gz", "all/p2/mr/t2.nrrd", "all/p2/ct.nii", "all/p2/ct.mha", "../a:b.dcm", "old.nii"];
    assert_eq!(
        distinct_names(paths.into_iter(), ["OLD"].into_iter()),
        ["p1_T2", "p2_t2", "ct", "ct_2", "a_b", "old_2"]
    );
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_scaled_volume_comes_back_from_every_format(seed: u64, format in prop::sample::select(&[Format::Nifti, Format::Nrrd, Format::MetaImage][..])) {
        let random = &mut Random::new(&[seed]);
        let mut grid = random_grid(random);
        grid.to_world.matrix3.z_axis += grid.to_world.matrix3.y_axis.normalize() * 0.1;
        let voxels = Voxels::U16((0..grid.voxel_count()).map(|_| random.below(4096) as u16).collect());
        let volume = Volume { slope: *random.pick(&[1.0, 0.25]), intercept: *random.pick(&[0.0, -1024.0]), ..Volume::new(grid, voxels) };
        let back = read_file(&file_of(&volume, format), None).unwrap();
        prop_assert!(back.grid.to_world.abs_diff_eq(grid.to_world, 1e-4));
        prop_assert!((0..grid.voxel_count()).all(|offset| back.value(offset) == volume.value(offset)));
    }

    #[test]
    fn a_slicer_file_keeps_overlaps_values_names_and_colours(seed: u64, name in "[a-z][ -~é]{0,12}[a-z]", colour: [u8; 3]) {
        let (random, mut table, mut bytes) = (&mut Random::new(&[seed]), LabelTable::default(), Vec::new());
        let scan = random_volume(random);
        let segments = random_segments(random, scan.grid);
        (table.add(40).name, table.add(40).colour) = (name, colour);
        Format::SlicerSegmentation.write_labels(&scan, &segments, &table, &mut bytes).unwrap();
        let (labels, mut read) = (entries_of(&[("a", &bytes)]).unwrap()[0].labels().unwrap(), LabelTable::default());
        prop_assert_eq!(Labels::place(&[labels], &scan, "", &mut read).unwrap().segments, segments);
        prop_assert_eq!(&read.labels[&40], &table.labels[&40]);
    }

    #[test]
    fn a_surface_is_closed_faces_outward_and_lies_on_its_voxels(seed: u64) {
        let (random, mut bytes) = (&mut Random::new(&[seed]), Vec::new());
        let grid = random_grid(random).resized([20, 18, 16]);
        let centre = random.uniform_vector(7.0, 11.0);
        let ball = LabelMap { grid, values: Field::from_fn(grid.shape, |at| u16::from(point(at).distance(centre) < 6.0)) };
        Format::Stl.write_labels(&as_volume(&ball), &Segments::of(&ball), &LabelTable::default(), &mut bytes).unwrap();
        let centre = ball.values.map(f32::from).centroid();
        let (mut edges, mut volume, mut moment) = (HashMap::new(), 0.0, DVec3::ZERO);
        for facet in bytes[84..].chunks(50) {
            let corners: [[f32; 3]; 3] = bytemuck::pod_read_unaligned(&facet[12..48]);
            let [a, b, c] = corners.map(|lps| (Vec3::from(lps) * Vec3::new(-1.0, -1.0, 1.0)).as_dvec3() - grid.world(centre));
            (volume, moment) = (volume + a.dot(b.cross(c)) / 6.0, moment + (a + b + c) * a.dot(b.cross(c)) / 24.0);
            for [from, to] in [[0, 1], [1, 2], [2, 0]].map(|ends| ends.map(|end| corners[end].map(f32::to_bits))) {
                *edges.entry([from.min(to), from.max(to)]).or_insert(0) += if from < to { 1 } else { -1 };
            }
        }
        prop_assert!(edges.values().all(|&balance| balance == 0));
        prop_assert!((volume / grid.voxel_volume() / ball.counts()[0].1 as f64 - 1.0).abs() < 0.05);
        prop_assert!(grid.to_world.matrix3.inverse().mul_vec3(moment / volume).length() < 0.2);
    }
}

/// Opens all that some bytes hold in every way. Nothing may panic, and what opens must be sound.
pub fn open_every_way(bytes: &[u8]) {
    for entry in entries_of(&[("a", bytes)]).unwrap_or_default() {
        if let Ok(volume) = entry.volume(Some(0)) {
            assert!(volume.voxels.len() == volume.grid.voxel_count() && volume.grid.is_sound());
        }
        if let Ok(labels) = entry.labels() {
            let scan = Volume::new(plain_grid([6; 3], [2.0; 3]), Voxels::U8(vec![0; 216]));
            let runs =
                Labels::place(&[labels], &scan, "", &mut LabelTable::default()).map(|placed| placed.segments.runs);
            assert!(runs.unwrap_or_default().values().flatten().all(|run| run.offsets().end <= 216));
        }
    }
}

pub fn damaged(mut bytes: Vec<u8>, random: &mut Random) -> Vec<u8> {
    for _ in 0..1 + random.below(4) {
        let (at, any) = (random.below(bytes.len()), random.below(256) as u8);
        bytes[at] = *random.pick(&[0, 255, b'9', b'-', b' ', b'\n', any, any]);
    }
    bytes.truncate(if random.chance(0.2) { random.below(bytes.len()) } else { usize::MAX });
    bytes
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn damage_gives_an_error_or_a_sound_volume(seed: u64) {
        let (random, mut layered) = (&mut Random::new(&[seed]), Vec::new());
        let volume = random_volume(random);
        Format::SlicerSegmentation.write_labels(&volume, &random_segments(random, volume.grid), &LabelTable::default(), &mut layered).unwrap();
        let (nrrd, meta) = (with_data(&format!("{NRRD}encoding: raw\n\n"), &counting(false)), file_of(&volume, Format::MetaImage));
        let file = random.pick(&[zip(&[("a", &nrrd)]), nrrd, meta, layered]).clone();
        open_every_way(&damaged(file, random));
    }
}
