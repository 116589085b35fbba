"""Makes the set of synthetic lesions, for `protovox evaluate`. Usage: lesions.py DATA OUT [SEED]"""

import sys
from pathlib import Path

import nibabel
import numpy as np
from scipy import ndimage

DATA, OUT = Path(sys.argv[1]), Path(sys.argv[2])
RANDOM = np.random.default_rng(int(sys.argv[3]) if len(sys.argv) > 3 else 0)
# A fold of five scans for each: the lesion's intensity and its mottling, as shares of the scan's range.
# A lesion that is `added` lies over the tissue, where the others take its place.
KINDS = {
    "chaos-t2": [(0.8, 0.03, "opaque"), (0.6, 0.12, "opaque"), (0.2, 0.02, "added")],
    "btcv-ct": [(0.28, 0.03, "opaque"), (0.8, 0.03, "opaque")],
}


def noise(shape: tuple[int, ...], width: np.ndarray) -> np.ndarray:
    smooth = ndimage.gaussian_filter(RANDOM.normal(size=shape), width)
    return smooth / smooth.std()


def lumpy_ellipsoid(spacing: np.ndarray) -> np.ndarray:
    """For each voxel of a box, its distance from the middle, in radii."""
    radii = RANDOM.uniform(10, 22) * RANDOM.uniform(0.8, 1.2, 3)
    steps = [np.arange(-reach, reach + 1) for reach in np.ceil(1.7 * radii / spacing)]
    distance = np.linalg.norm(np.stack(np.meshgrid(*steps, indexing="ij"), -1) * spacing / radii, axis=-1)
    return distance * (1 + 0.1 * noise(distance.shape, 7 / spacing))


def add_lesion(values: np.ndarray, spacing: np.ndarray, level: float, mottling: float, mode: str) -> np.ndarray:
    """Paints it into `values`, which run from 0 to 1, and returns its mask."""
    body = np.stack([ndimage.binary_fill_holes(plane > 0.06) for plane in values.T]).T
    while True:
        distance = lumpy_ellipsoid(spacing)
        start = RANDOM.integers(0, np.subtract(values.shape, distance.shape).clip(1))
        box = tuple(map(slice, start, start + distance.shape))
        if values[box].shape != distance.shape or not body[box][distance < 1.4].all():
            continue
        around = values[box][(distance > 1) & (distance < 1.4)]
        if mode == "added" or np.mean(abs(around - level) > 0.12) > 0.8:
            break
    own = level + mottling * noise(distance.shape, 2 / spacing) + (values[box] if mode == "added" else 0)
    values[box] += ((1 - distance) / 0.15 + 0.5).clip(0, 1) * (own.clip(0, 1) - values[box])
    mask = np.zeros(values.shape, np.uint8)
    mask[box] = distance < 1
    return mask


for folder in ("images", "labels"):
    (OUT / folder).mkdir(parents=True, exist_ok=True)
scans = [
    (path, kinds[number // 5])
    for name, kinds in KINDS.items()
    for number, path in enumerate(sorted((DATA / name / "images").iterdir()))
]
for number, (path, kind) in enumerate(scans):
    scan = nibabel.load(path)
    values = scan.get_fdata(dtype=np.float32)
    values = (values - values.min()) / np.ptp(values)
    mask = add_lesion(values, np.array(scan.header.get_zooms()), *kind)
    for folder, voxels in (("images", (1000 * values).astype(np.int16)), ("labels", mask)):
        nibabel.Nifti1Image(voxels, scan.affine).to_filename(OUT / folder / f"{number}.nii.gz")
