use proptest::prelude::*;
use protovox::document::synthetic_subject;
use protovox::formats::{Format, Labels, Placed, Refusal};
use protovox::random::Random;
use protovox::volume::{Grid, LabelError, LabelMap, LabelTable, Naming, Segments, Volume, Voxels, indices};

use crate::support::*;

fn read(shape: [usize; 3], value: impl Fn([usize; 3]) -> f32) -> Result<LabelMap, LabelError> {
    labels_in(&Volume::new(plain_grid(shape, [1.0; 3]), Voxels::F32(indices(shape).map(value).collect())))
}

#[test]
fn whole_floats_are_labels_and_nan_is_background() {
    let labels = read([4, 1, 1], |[x, ..]| [0.0, 200.000_02, 65_535.0, f32::NAN][x]).unwrap();
    assert_eq!(labels.values.data, [0, 200, 65_535, 0]);
}

#[test]
fn values_that_no_label_has_are_refused() {
    for value in [0.5, -1.0, 65_536.0, f32::INFINITY] {
        assert_eq!(read([2; 3], |_| value), Err(LabelError::NotALabel(value)));
    }
}

#[test]
fn a_scan_of_small_whole_numbers_is_not_taken_for_labels() {
    let (scan, _) = synthetic_subject(1, SMALL);
    for step in [1.0, 4.0, 30.0] {
        let coarse = Voxels::U16((0..scan.voxels.len()).map(|at| (scan.value(at) / step) as u16).collect());
        assert!(matches!(labels_in(&with_voxels(&scan, coarse)), Err(LabelError::Speckled(_))), "step {step}");
    }
}

#[test]
fn many_labels_on_thick_slices_are_not_taken_for_a_scan() {
    let labels = read([30, 30, 4], |[x, y, z]| (1 + x / 6 + 5 * (y / 6) + 25 * z) as f32).unwrap();
    assert_eq!(labels.counts().len(), 100);
}

fn place(files: &[(&str, &Volume)], scan: &Volume, table: &mut LabelTable) -> Result<Placed, Refusal> {
    let read = |&(name, volume): &(&str, &Volume)| {
        entries_of(&[(name, &file_of(volume, Format::Nrrd))]).unwrap()[0].labels().unwrap()
    };
    Labels::place(&Vec::from_iter(files.iter().map(read)), scan, "scan.nii", table)
}

#[test]
fn a_crop_belongs_and_another_grid_is_doubted() {
    let ((scan, labels), table) = (synthetic_subject(1, SMALL), &mut LabelTable::default());
    let (start, shape) = ([1, 2, 1], [58, 42, 22]);
    let mut crop =
        as_volume(&LabelMap { grid: labels.grid.cropped(start, shape), values: labels.values.cropped(start, shape) });
    let placed = place(&[("crop", &restacked(&crop, [2, 0, 1], [true, false, true]))], &scan, table).unwrap();
    assert!(placed.doubt.is_none());
    assert_dice(&placed.segments.flattened(), &labels, 99.0);

    crop.grid.to_world.translation.x += 1.5;
    let message = place(&[("crop", &crop)], &scan, table).unwrap().doubt.unwrap().to_string();
    assert!(message.contains("scan.nii (58 x 42 x 22 voxels against 60 x 46 x 24)"), "{message}");
    crop.grid.to_world.translation.x += 5000.0;
    assert!(place(&[("crop", &crop)], &scan, table).is_err());
}

#[test]
fn a_file_for_each_structure_gives_one_value_to_each_name() {
    let ((scan, labels), table) = (synthetic_subject(1, SMALL), &mut LabelTable::default());
    let [a, b, c, none] = [1, 2, 3, 9]
        .map(|own| as_volume(&LabelMap { values: labels.values.map(|label| 255 * u16::from(label == own)), ..labels }));
    let first = place(&[("big.nii", &a), ("gone.nii", &none), ("right.nii", &b)], &scan, table).unwrap().segments;
    let second = place(&[("Left.nii", &c), ("Right.nii", &b)], &scan, table).unwrap().segments;
    assert!(table.labels.values().map(|label| (label.value, &*label.name)).eq([(1, "big"), (2, "right"), (3, "Left")]));
    assert_eq!(first.runs[&2], second.runs[&2]);
    assert_eq!(second.runs[&3], Segments::of(&labels).runs[&3]);
    assert!(
        place(&[("gone.nii", &none)], &scan, table).is_err_and(|error| error.to_string().contains("no labelled voxel"))
    );
}

#[test]
fn colour_tables_read_alike_however_they_are_saved() {
    let tables = [
        "# ITK-SnAP Label Description File\n    0     0    0    0   0  0  0    \"Clear Label\"\n  300   10  20  30   1  1  1    \"Rein (côté 2)\"\n",
        "# Color table file\n0 Background 0 0 0 0\n\n300\tRein (côté 2)\t10 20 30 255",
        "\"LabelValue\",\"Name\",\"Color_R\",\"Color_G\",\"Color_B\",\"Color_A\"\n300,\"Rein (côté 2)\",10,20,30,255\n",
        "Kidneys;;;;\nLabelValue;Name;Color_R;Color_G;Color_B\n  \n300.0;Rein (côté 2);10;20;3e1\n;;;;\n",
        "Name\tLabelValue\tColor_R\tColor_G\tColor_B\nRein (côté 2)\t300\t10\t20\t30\n",
    ];
    for table in tables {
        let windows = format!("\u{feff}{}", table.replace('\n', "\r\n"));
        for bytes in [
            table.into(),
            table.replace('\n', "\r").into(),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>(),
            windows.into(),
        ] {
            let expected = [(300, Naming { name: "Rein (côté 2)".into(), colour: Some([10, 20, 30]) })].into();
            assert_eq!(entries_of(&[("table", &bytes)]).unwrap()[0].colour_table(), Some(&expected));
        }
    }
    assert!(
        entries_of(&[("table", b"1 one 1 2 3 4\n2 two 300 2 3 4")])
            .is_err_and(|error| error.to_string().contains("line 2"))
    );
}

/// Three labels that overlap at random.
pub fn random_segments(random: &mut Random, grid: Grid) -> Segments {
    let mut segments = Segments::empty(grid);
    for label in [3, 40, 300] {
        (0..grid.voxel_count())
            .filter(|&offset| offset == 0 || random.chance(0.4))
            .for_each(|offset| segments.push(label, offset, 1));
    }
    segments
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn labels_in_any_axis_order_come_back_exactly(seed: u64, order in 0..6_usize, reversed: [bool; 3]) {
        let random = &mut Random::new(&[seed]);
        let grid = random_grid(random);
        let labels = random_segments(random, grid).flattened();
        let turned = labels_in(&restacked(&as_volume(&labels), ORDERS[order], reversed)).unwrap();
        prop_assert!(turned.grid.coincides_with(&grid));
        prop_assert_eq!(resampled(&turned, &grid), labels);
    }

    #[test]
    fn overlaps_are_counted_and_parted_into_layers(seed: u64) {
        let random = &mut Random::new(&[seed]);
        let grid = random_grid(random);
        let segments = random_segments(random, grid);
        let claims = |labels: &[u16], offset: usize| labels.iter().filter(|label| segments.runs[label].iter().any(|run| run.offsets().contains(&offset))).count();
        prop_assert_eq!(segments.overlap(), (0..grid.voxel_count()).filter(|&offset| claims(&[3, 40, 300], offset) > 1).count());
        prop_assert!(segments.layers().iter().all(|layer| (0..grid.voxel_count()).all(|offset| claims(layer, offset) <= 1)));
        prop_assert_eq!(Segments::of(&segments.flattened()), segments.exclusive());
    }
}
