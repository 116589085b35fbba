"""Runs the command line, and reads what it writes with other programs."""

import subprocess
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK as sitk

PROTOVOX = Path(__file__).parents[2] / "target/release/protovox"
LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def run(*arguments, status=0):
    done = subprocess.run([PROTOVOX, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr


def of_itk(image):
    """The voxels by [i, j, k], and the matrix to RAS."""
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    return sitk.GetArrayFromImage(image).swapaxes(0, 2), LPS @ affine


def read(path):
    if ".nii" not in str(path):
        return of_itk(sitk.ReadImage(path))
    image = nibabel.load(path)
    voxels = np.asanyarray(image.dataobj)
    return (np.stack([voxels[name] for name in "RGB"], -1) if voxels.dtype.names else voxels), image.affine


def assert_same(found, expected, tolerance=1e-4):
    """Each voxel of one has its value at the same point of the other, whatever their axis orders."""
    (voxels, affine), (truth, true_affine) = found, expected
    places = nibabel.affines.apply_affine(np.linalg.inv(affine) @ true_affine, np.argwhere(np.ones(truth.shape[:3])))
    assert voxels.size == truth.size
    assert np.abs(places - places.round()).max() < 0.02
    assert places.round().min() == 0
    values = voxels[tuple(places.round().astype(int).T)].reshape(truth.shape)
    np.testing.assert_allclose(values.astype(float), truth.astype(float), rtol=1e-5, atol=tolerance)
