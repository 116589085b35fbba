"""Takes organs out of scans, and counts how often something is still marked. Usage: removal.py DATA PROTOVOX"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path

import nibabel
import numpy as np
from scipy import ndimage

DATA, PROTOVOX = Path(sys.argv[1]), sys.argv[2]
# The kidneys and the spleen.
ORGANS = {"chaos-t2": (2, 3, 4), "btcv-ct": (1, 2, 3)}
SCANS = 5


def fillings(values: np.ndarray, organ: np.ndarray, spacing: tuple[float, ...]) -> dict[str, np.ndarray]:
    """The scan with other tissue in the place of the organ and of 3 mm around it."""
    distance = ndimage.distance_transform_edt(~organ, spacing)
    hole = distance < 3
    own = np.array(np.nonzero(hole))
    edge = ndimage.distance_transform_edt(hole, spacing, return_distances=False, return_indices=True)[:, hole]
    beyond = (2 * edge - own).clip(0, np.array(values.shape)[:, None] - 1)
    within = {
        "one intensity": np.median(values[~hole & (distance < 10)]),
        "reflected": values[tuple(np.where(hole[tuple(beyond)], edge, beyond))],
        "drawn in": values[tuple(edge)],
    }
    scans = {kind: values.copy() for kind in within}
    for kind, scan in scans.items():
        scan[hole] = within[kind]
    return scans


def with_labels(name: str, path: Path) -> tuple[Path, Path]:
    return path, DATA / name / "labels" / path.name


counts: Counter[tuple[str, str]] = Counter()
with tempfile.TemporaryDirectory() as folder:
    altered, mask = Path(folder, "scan.nii"), Path(folder, "mask.nii")
    for name, organs in ORGANS.items():
        paths = sorted((DATA / name / "images").iterdir())
        for number, label in product(range(SCANS), organs):
            scan, labels = map(nibabel.load, with_labels(name, paths[number + 1]))
            organ = np.asanyarray(labels.dataobj) == label
            for kind, values in fillings(scan.get_fdata(dtype=np.float32), organ, scan.header.get_zooms()).items():
                nibabel.Nifti1Image(values, scan.affine).to_filename(altered)
                command = [PROTOVOX, "segment", altered, "--example", *with_labels(name, paths[number]), "-o", mask]
                report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
                marked = np.count_nonzero(np.asanyarray(nibabel.load(mask).dataobj) == label) > 0.05 * organ.sum()
                doubtful = re.search(f"label {label}: .*doubtful", report)
                counts[kind, "left out" if not marked else "marked as doubtful" if doubtful else "marked"] += 1
for (kind, outcome), count in sorted(counts.items()):
    print(f"{kind}: {count} {outcome}")
