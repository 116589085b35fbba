"""Public files, against the answers that come with them."""

import json
import os
import re
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pytest
from support import read, run

FOLDER = Path(os.environ.get("PROTOVOX_SHARED", "")) / "formats"
CASES = json.loads((FOLDER / "expected.json").read_text()) if "PROTOVOX_SHARED" in os.environ else []


def cases(outcome):
    chosen = [case for case in CASES if case["outcome"] == outcome]
    return pytest.mark.parametrize("case", chosen, ids=[case["case"] for case in chosen])


def inputs(case):
    return [FOLDER / path for path in case["open"]]


def values_at(path, expected, probes):
    voxels, affine = read(path)
    if expected.get("orientation_known", True):
        places = nibabel.affines.apply_affine(np.linalg.inv(affine), [probe["ras_mm"] for probe in probes])
    else:
        places = np.array([probe["ijk"] for probe in probes])
    assert np.abs(places - places.round())[:, : 2 if "slice_gaps_mm" in expected else 3].max() < 0.02
    assert places.round().min() >= 0
    return voxels[tuple(places.round().astype(int).T)]


def check_volume(path, expected, value="value"):
    probes = expected["probes"]
    np.testing.assert_allclose(values_at(path, expected, probes), [probe[value] for probe in probes], rtol=1e-4)
    voxels = read(path)[0]
    assert "slice_gaps_mm" in expected or list(voxels.shape[:3]) == expected["shape"]
    if value == "value":
        ends = [expected.get(f"first_frame_{end}", expected[end]) for end in ("min", "max")]
        np.testing.assert_allclose([np.nanmin(voxels), np.nanmax(voxels)], ends, rtol=1e-4)


@cases("volume")
def test_a_volume(case, tmp_path):
    for name in ("out.nii", "out.nrrd", "out.mha"):
        run("convert", *inputs(case), "-o", tmp_path / name)
        check_volume(tmp_path / name, case)
    if "frames" in case:
        run("convert", *inputs(case), "-o", tmp_path / "last.nii", "--frame", case["frames"] - 1)
        check_volume(tmp_path / "last.nii", case, "last_frame_value")


@cases("labels")
def test_labels(case, tmp_path):
    scan, mask, layers = (tmp_path / name for name in ("scan.nii", "mask.nii", "mask.seg.nrrd"))
    run("convert", *inputs(case), "-o", scan, "--labels-out", mask)
    check_volume(scan, case["image"])
    (labels, affine), (_, scan_affine) = read(mask), read(scan)
    np.testing.assert_array_equal(affine, scan_affine)
    same_grid = case["shape"] == case["image"]["shape"]
    if same_grid:
        for probes in (case["probes"], case.get("outside_probes") or case["probes"]):
            assert list(values_at(mask, case, probes)) == [probe.get("value", 0) for probe in probes]

    run("convert", *inputs(case), "-o", layers)
    stored, header = nrrd.read(str(layers))
    stored = stored.reshape(-1, *labels.shape)
    for number, segment in enumerate(case["segments"]):
        own = {key.split("_")[1]: value for key, value in header.items() if key.startswith(f"Segment{number}_")}
        voxels = np.argwhere(stored[int(own["Layer"])] == segment["value"])
        assert own["Name"] == segment.get("name", own["Name"])
        assert len(voxels) == segment["voxels"] or not same_grid
        assert len(voxels) * abs(np.linalg.det(affine)) / 1000 == pytest.approx(segment["volume_ml"], 0.02, 1e-3)
        centre = nibabel.affines.apply_affine(affine, voxels.mean(0))
        np.testing.assert_allclose(centre, segment["centroid_ras_mm"], atol=0.01 if same_grid else 1)


@cases("choose")
def test_several_series(case, tmp_path):
    stacks, out = [series for series in case["series"] if series["is_stack"]], tmp_path / "out.nii"
    message = run("convert", *inputs(case), "-o", out, status=int(len(stacks) > 1))
    assert len(stacks) == 1 or len(re.findall(r"^ +\d+: ", message, re.MULTILINE)) == len(case["series"])
    for number, series in enumerate(stacks, 1):
        for choice in (number, series["series_uid"]):
            run("convert", *inputs(case), "-o", out, "--series", choice)
            check_volume(out, series)


@cases("refuse")
def test_a_refusal_names_its_cause(case, tmp_path):
    message = run("convert", *inputs(case), "-o", tmp_path / "out.nii", status=1)
    words = re.findall(r"\w+\.(?:img|raw)|missing|LFS pointer|cut short|contours only", case["cause"])
    assert all(word in message for word in words)
    assert not list(tmp_path.iterdir())
