"""Files that other programs write, and what they make of ours."""

import csv
import io
import zipfile

import highdicom
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image
from pydicom import uid
from support import LPS, assert_same, of_itk, read, run

SHAPE = (45, 38, 9)
TURN = np.reshape(sitk.VersorTransform((0.3, -0.5, 0.8), 0.9).GetMatrix(), (3, 3))
AFFINE = nibabel.affines.from_matvec(TURN * (0.7, 1.1, 3.0), (12.5, -80.0, 310.0))
PLACES = np.moveaxis(np.indices(SHAPE), 0, -1)
BALLS = [np.linalg.norm((PLACES - centre) / (8, 7, 2.5), axis=-1) < 1 for centre in ((13, 12, 3), (31, 25, 5))]
LABELS = (BALLS[0] * 2 + BALLS[1] * 300).astype(np.uint16)
SCAN = (np.random.default_rng(1).integers(-900, -800, SHAPE) + BALLS[0] * 1500 + BALLS[1] * 900).astype(np.int16)
PATIENT = ("Secret^Patient", "ID4711", "19510304")


def itk_image(voxels):
    image = sitk.GetImageFromArray(voxels.swapaxes(0, 2))
    image.SetSpacing((0.7, 1.1, 3.0))
    image.SetDirection((LPS[:3, :3] @ TURN).ravel())
    image.SetOrigin((LPS @ AFFINE)[:3, 3])
    return image


def write_series(folder, voxels=SCAN, change=lambda _: None):
    """CT slices under names without an extension."""
    folder.mkdir()
    study, series, frame = (uid.generate_uid() for _ in range(3))
    for z in range(SHAPE[2]):
        image = pydicom.Dataset()
        image.PatientName, image.PatientID, image.PatientBirthDate = PATIENT
        image.PatientSex = image.AccessionNumber = image.StudyID = image.ReferringPhysicianName = ""
        image.StudyDate, image.StudyTime, image.Modality = "20200101", "120000", "CT"
        image.StudyInstanceUID, image.SeriesInstanceUID, image.FrameOfReferenceUID = study, series, frame
        image.SOPClassUID, image.InstanceNumber, image.SliceThickness = uid.CTImageStorage, 20 - z, 3
        image.ImagePositionPatient = [round(at, 6) for at in (LPS @ AFFINE @ (0, 0, z, 1))[:3]]
        image.ImageOrientationPatient = [round(at, 8) for at in (LPS[:3, :3] @ TURN).T.ravel()[:6]]
        image.PixelSpacing = [1.1, 0.7]
        pixels = np.ascontiguousarray(voxels[:, :, z].swapaxes(0, 1))
        image.set_pixel_data(pixels, "RGB" if pixels.ndim == 3 else "MONOCHROME2", 8 * voxels.itemsize)
        change(image)
        image.save_as(folder / f"IM{(z * 4) % 9}", enforce_file_format=True)
    return [pydicom.dcmread(folder / f"IM{(z * 4) % 9}") for z in range(SHAPE[2])]


def converted(tmp_path, *inputs):
    run("convert", *inputs, "-o", tmp_path / "out.nii.gz")
    return read(tmp_path / "out.nii.gz")


def placed(tmp_path, *inputs):
    run("convert", *inputs, "-o", tmp_path / "out.nii", "--labels-out", tmp_path / "labels.nii")
    return read(tmp_path / "labels.nii")


@pytest.mark.parametrize("name", ["a.mha", "a.mhd", "a.nrrd", "a.nhdr", "a.hdr", "a.img.gz", "a.nii"])
@pytest.mark.parametrize("compressed", [False, True])
def test_oblique_files_from_itk(tmp_path, name, compressed):
    sitk.WriteImage(itk_image(SCAN), tmp_path / name, compressed)
    assert_same(converted(tmp_path, tmp_path / name), (SCAN, AFFINE))


@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
def test_big_endian_nrrd(tmp_path, encoding):
    fields = {"space": "RAS", "space directions": AFFINE[:3, :3].T, "space origin": AFFINE[:3, 3]}
    nrrd.write(str(tmp_path / "a.nrrd"), SCAN.astype(">f4"), fields | {"encoding": encoding})
    assert_same(converted(tmp_path, tmp_path / "a.nrrd"), (SCAN, AFFINE))


def test_a_mask_follows_its_scan_in_each_reader_where_qform_and_sform_differ(tmp_path):
    scan = nibabel.Nifti1Image(SCAN, AFFINE)
    scan.set_qform(np.diag([0.7, 1.1, 3, 1]), 1)
    scan.to_filename(tmp_path / "scan.nii")
    sitk.WriteImage(itk_image(LABELS), tmp_path / "labels.mha")
    assert_same(placed(tmp_path, tmp_path / "scan.nii", tmp_path / "labels.mha"), (LABELS, AFFINE))
    by_itk = [of_itk(sitk.ReadImage(tmp_path / name))[1] for name in ("scan.nii", "labels.nii")]
    np.testing.assert_array_equal(*by_itk)


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless])
@pytest.mark.parametrize("voxels", [SCAN, (SCAN + 1000).astype(np.uint16), (SCAN // 16 + 60).astype(np.uint8)])
def test_compressed_dicom_in_a_zip(tmp_path, syntax, voxels):
    write_series(tmp_path / "ct", voxels, lambda image: image.compress(syntax))
    with zipfile.ZipFile(tmp_path / "ct.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README", "Not an image")
        for path in (tmp_path / "ct").iterdir():
            archive.write(path, f"a/b/{path.name}")
    assert_same(converted(tmp_path, tmp_path / "ct.zip"), (voxels, AFFINE))


@pytest.mark.parametrize("colour", [False, True])
def test_baseline_jpeg_in_several_fragments(tmp_path, colour):
    def compress(image):
        stream = io.BytesIO()
        Image.fromarray(image.pixel_array).save(stream, "JPEG", quality=98)
        image.PixelData = pydicom.encaps.encapsulate([stream.getvalue()], fragments_per_frame=3)
        image["PixelData"].is_undefined_length = True
        image.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        image.PhotometricInterpretation = "YBR_FULL_422" if colour else "MONOCHROME2"

    ramps = (PLACES * (4, 5, 20)).astype(np.uint8)
    voxels = ramps if colour else ramps[..., 0] + ramps[..., 2] // 4
    write_series(tmp_path / "ct", voxels, compress)
    assert_same(converted(tmp_path, tmp_path / "ct"), (voxels, AFFINE), 8)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_seg_from_highdicom(tmp_path, kind):
    code = pydicom.sr.codedict.codes.SCT.Tissue
    segments = [highdicom.seg.SegmentDescription(n, f"Part {n}", code, code, "MANUAL") for n in (1, 2)]
    pixels = np.stack(BALLS, -1).swapaxes(0, 2) * (0.8 if kind == "FRACTIONAL" else np.uint8(1))
    identity = (uid.generate_uid(), 2, uid.generate_uid(), 1, "Test", "Test", "1", "1")
    seg = highdicom.seg.Segmentation(write_series(tmp_path / "ct"), pixels, kind, segments, *identity)
    seg.save_as(tmp_path / "ct/seg")
    assert_same(placed(tmp_path, tmp_path / "ct"), (BALLS[0] + 2 * BALLS[1], AFFINE))


def test_rtstruct_with_several_structures(tmp_path):
    first, structures = write_series(tmp_path / "ct")[0], pydicom.Dataset()
    structures.SOPClassUID, structures.SOPInstanceUID = uid.RTStructureSetStorage, uid.generate_uid()
    structures.FrameOfReferenceUID = first.FrameOfReferenceUID
    structures.StructureSetROISequence, structures.ROIContourSequence, expected = [], [], np.zeros(SHAPE)
    for number, (x, y, radius, slices) in enumerate([(12, 11, 6.3, (1, 2, 3)), (30, 25, 9.4, (3, 6))], 1):
        listed, drawn = pydicom.Dataset(), pydicom.Dataset()
        listed.ROINumber, listed.ROIName, drawn.ReferencedROINumber = number, f"Part {number}", number
        drawn.ContourSequence = [pydicom.Dataset() for _ in slices]
        for z, contour in zip(slices, drawn.ContourSequence, strict=True):
            points = [(x + radius * np.cos(a), y + radius * np.sin(a), z) for a in np.linspace(0, 2 * np.pi, 200)]
            contour.ContourData = [round(at, 4) for at in nibabel.affines.apply_affine(LPS @ AFFINE, points).ravel()]
            contour.ContourGeometricType = "CLOSED_PLANAR"
            expected[:, :, z][np.hypot(PLACES[:, :, 0, 0] - x, PLACES[:, :, 0, 1] - y) < radius] = number
        structures.StructureSetROISequence.append(listed)
        structures.ROIContourSequence.append(drawn)
    structures.save_as(tmp_path / "rs.dcm", implicit_vr=True, enforce_file_format=True)
    assert_same(placed(tmp_path, tmp_path / "rs.dcm", tmp_path / "ct"), (expected, AFFINE))


@pytest.fixture
def labelled(tmp_path):
    """A series, its labels and their names, as arguments."""
    write_series(tmp_path / "ct")
    sitk.WriteImage(itk_image(LABELS), tmp_path / "given.nrrd")
    (tmp_path / "names.txt").write_text('2 200 100 50 1 1 1 "=1+1"\n300 0 255 0 1 1 1 "Rein côté"\n', "utf-8")
    return [tmp_path / name for name in ("ct", "given.nrrd", "names.txt")]


@pytest.mark.parametrize("ending", ["nii", "nii.gz", "nrrd", "seg.nrrd", "mha"])
def test_masks_are_read_back(tmp_path, labelled, ending):
    scan, mask = tmp_path / f"scan.{ending.removeprefix('seg.')}", tmp_path / f"mask.{ending}"
    run("convert", *labelled, "-o", scan, "--labels-out", mask)
    for path, voxels in ((scan, SCAN), (mask, LABELS)):
        assert_same(read(path), (voxels, AFFINE))
        assert_same(of_itk(sitk.ReadImage(path)), (voxels, AFFINE))
        assert not any(detail.encode() in path.read_bytes() for detail in PATIENT)


def test_highdicom_reads_a_seg_by_place_and_by_source(tmp_path, labelled):
    run("convert", *labelled, "-o", tmp_path / "seg.dcm")
    seg = highdicom.seg.segread(tmp_path / "seg.dcm")
    images = sorted(map(pydicom.dcmread, labelled[0].iterdir()), key=lambda image: -image.InstanceNumber)
    sources = [image.SOPInstanceUID for image in images]
    by_source = seg.get_pixels_by_source_instance(sources, assert_missing_frames_are_empty=True)
    np.testing.assert_array_equal(by_source.swapaxes(0, 2), np.stack(BALLS, -1))
    volume = seg.get_volume(combine_segments=True)
    for number, ball in enumerate(BALLS, 1):
        found = nibabel.affines.apply_affine(
            np.linalg.inv(AFFINE) @ LPS @ volume.affine, np.argwhere(volume.array == number)
        )
        assert np.abs(found - found.round()).max() < 0.01
        assert sorted(map(tuple, found.round())) == sorted(map(tuple, np.argwhere(ball)))
    assert [seg.get_segment_description(n).segment_label for n in (1, 2)] == ["=1+1", "Rein côté"]
    assert (seg.PatientID, seg.ReferencedSeriesSequence[0].SeriesInstanceUID) == (
        PATIENT[1],
        images[0].SeriesInstanceUID,
    )


def test_segment_writes_uncertainty_surfaces_and_measurements(tmp_path, labelled):
    scan, table, doubt, surface = tmp_path / "scan.mha", tmp_path / "m.csv", tmp_path / "u.nrrd", tmp_path / "m.stl"
    sitk.WriteImage(itk_image(SCAN + np.random.default_rng(2).integers(0, 50, SHAPE, np.int16)), scan)
    example = ("--example", *labelled[:2], "--colours", labelled[2])
    run("segment", scan, *example, "-o", tmp_path / "m.mha", "--uncertainty", doubt, "--measurements", table)
    (mask, affine), (doubts, doubt_affine), values = read(tmp_path / "m.mha"), read(doubt), read(scan)[0]
    np.testing.assert_allclose([affine, doubt_affine], [AFFINE] * 2, atol=1e-6)
    assert (doubts.dtype, doubts.min(), doubts.max() > 0.5) == (np.float32, 0, True)
    assert (mask != LABELS).sum() < 0.2 * (LABELS > 0).sum()
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [(row["name"], row["examples"], row["edited"]) for row in rows] == [
        ("'=1+1", "ct", "no"),
        ("Rein côté", "ct", "no"),
    ]
    for row in rows:
        own = values[mask == int(row["label"])]
        expected = [own.size * 0.7 * 1.1 * 3 / 1000, own.mean(), own.std(), own.min(), own.max()]
        np.testing.assert_allclose(
            [float(row[key]) for key in ("volume_ml", "mean", "sd", "min", "max")], expected, 1e-5
        )

    run("convert", tmp_path / "m.mha", "--labels", 300, "-o", surface)
    facets = np.frombuffer(surface.read_bytes()[84:], [("vectors", "<f4", (4, 3)), ("spare", "<u2")])["vectors"]
    corners = nibabel.affines.apply_affine(np.linalg.inv(AFFINE) @ LPS, facets[:, 1:].reshape(-1, 3))
    inside = np.argwhere(mask == 300)
    np.testing.assert_allclose([corners.min(0), corners.max(0)], [inside.min(0) - 0.5, inside.max(0) + 0.5], atol=0.5)
