"""Makes the benchmark's larger inputs from its small ones. Usage: inputs.py FOLDER"""

import sys
from pathlib import Path

import nibabel
import numpy as np
import pydicom
from nibabel.affines import rescale_affine
from pydicom import uid

FOLDER = Path(sys.argv[1])
RANDOM = np.random.default_rng(0)


def enlarged(name: str, slices: int) -> nibabel.Nifti1Image:
    """512 x 512 voxels a slice. A scan gets noise, or it would compress as no real one does."""
    small, shape = nibabel.load(FOLDER / f"{name}.nii.gz"), (512, 512, slices)
    places = [((np.arange(new) + 0.5) * old / new).astype(int) for old, new in zip(small.shape, shape, strict=True)]
    voxels = np.asanyarray(small.dataobj).astype(np.uint8 if name == "labels" else np.int16).T[np.ix_(*places[::-1])]
    if name != "labels":
        voxels += RANDOM.integers(0, 24, voxels.shape, np.int16)
    spacing = np.multiply(small.header.get_zooms(), small.shape) / shape
    return nibabel.Nifti1Image(voxels.T, rescale_affine(small.affine, small.shape, spacing, shape))


def write_series(image: nibabel.Nifti1Image, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    study, series, spacing = uid.generate_uid(), uid.generate_uid(), image.header.get_zooms()
    for z in range(image.shape[2]):
        one = pydicom.Dataset()
        one.StudyInstanceUID, one.SeriesInstanceUID, one.SOPClassUID = study, series, uid.CTImageStorage
        one.Modality, one.SeriesNumber, one.InstanceNumber = "CT", 1, z + 1
        one.ImagePositionPatient = [0, 0, round(z * float(spacing[2]), 4)]
        one.ImageOrientationPatient, one.PixelSpacing = [1, 0, 0, 0, 1, 0], [round(float(spacing[0]), 4)] * 2
        one.set_pixel_data(np.ascontiguousarray(image.dataobj[:, :, z].T), "MONOCHROME2", 16)
        one.save_as(folder / f"{z}.dcm", enforce_file_format=True)


def tenfold_labels() -> nibabel.Nifti1Image:
    """Each label cut into ten along the first axis."""
    small = nibabel.load(FOLDER / "labels.nii.gz")
    labels, parts = np.asanyarray(small.dataobj), np.zeros(small.shape, np.uint8)
    for number, label in enumerate(np.unique(labels)[1:]):
        places = np.nonzero(labels == label)
        parts[places] = 1 + 10 * number + np.arange(len(places[0])) * 10 // len(places[0])
    return nibabel.Nifti1Image(parts, small.affine)


if not (FOLDER / "labels_tenfold.nii.gz").exists():
    for size, slices in (("large", 1000), ("tenth", 100)):
        for name in ("example", "labels", "scan"):
            enlarged(name, slices).to_filename(FOLDER / f"{name}_{size}.nii{'.gz' if name == 'labels' else ''}")
    medium = enlarged("scan", 300)
    medium.to_filename(FOLDER / "medium.nii.gz")
    write_series(medium, FOLDER / "series")
    tenfold_labels().to_filename(FOLDER / "labels_tenfold.nii.gz")
