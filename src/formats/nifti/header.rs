//! The NIfTI-1 and NIfTI-2 headers, which hold the same fields at different places and widths.

use std::io::Read;

use glam::{DAffine3, DMat3, DMat4, DQuat, DVec3};

use crate::formats::ReadError;
use crate::volume::{Grid, HeaderGeometry, Shape};

/// The byte offset of each field.
struct Layout {
    size: usize,
    magic: usize,
    dim: usize,
    datatype: usize,
    pixdim: usize,
    vox_offset: usize,
    scaling: usize,
    units: usize,
    form_codes: usize,
    qform: usize,
    sform: usize,
    intent_name: usize,
}

const NIFTI_1: Layout = Layout {
    size: 348,
    magic: 344,
    dim: 40,
    datatype: 70,
    pixdim: 76,
    vox_offset: 108,
    scaling: 112,
    units: 123,
    form_codes: 252,
    qform: 256,
    sform: 280,
    intent_name: 328,
};
const NIFTI_2: Layout = Layout {
    size: 540,
    magic: 4,
    dim: 16,
    datatype: 12,
    pixdim: 104,
    vox_offset: 168,
    scaling: 176,
    units: 500,
    form_codes: 344,
    qform: 352,
    sform: 400,
    intent_name: 508,
};
const MILLIMETRES: u8 = 2;
/// NIfTI has no field for an image whose low values are white, so its intent name says so.
const INVERTED: &[u8] = b"MONOCHROME1";

#[derive(Default)]
pub struct Header {
    pub shape: [u64; 3],
    pub frames: u64,
    pub datatype: i16,
    pub big_endian: bool,
    pub single_file: bool,
    /// The header's own length, and where the first voxel lies in its file.
    pub size: u64,
    pub start: u64,
    pub inverted: bool,
    pub slope: f64,
    pub intercept: f64,
    pub geometry: HeaderGeometry,
}

struct Fields {
    bytes: Vec<u8>,
    big_endian: bool,
    wide: bool,
}

impl Fields {
    fn little_endian<const N: usize>(&self, at: usize) -> [u8; N] {
        std::array::from_fn(|i| self.bytes[at + if self.big_endian { N - 1 - i } else { i }])
    }

    fn reals<const N: usize>(&self, at: usize) -> [f64; N] {
        std::array::from_fn(|i| match self.wide {
            true => f64::from_le_bytes(self.little_endian(at + 8 * i)),
            false => f32::from_le_bytes(self.little_endian(at + 4 * i)).into(),
        })
    }

    /// Integers that are 16 bits in NIfTI-1 and `wide_size` bytes in NIfTI-2.
    fn integers<const N: usize>(&self, at: usize, wide_size: usize) -> [i64; N] {
        std::array::from_fn(|i| match if self.wide { wide_size } else { 2 } {
            8 => i64::from_le_bytes(self.little_endian(at + 8 * i)),
            4 => i32::from_le_bytes(self.little_endian(at + 4 * i)).into(),
            _ => i16::from_le_bytes(self.little_endian(at + 2 * i)).into(),
        })
    }
}

/// The layout that a header's first bytes announce, and whether it is big-endian.
fn announced(size: [u8; 4]) -> Option<(Layout, bool)> {
    match (u32::from_le_bytes(size), u32::from_be_bytes(size)) {
        (348, _) => Some((NIFTI_1, false)),
        (_, 348) => Some((NIFTI_1, true)),
        (540, _) => Some((NIFTI_2, false)),
        (_, 540) => Some((NIFTI_2, true)),
        _ => None,
    }
}

pub fn starts_header(bytes: &[u8]) -> bool {
    bytes.first_chunk().is_some_and(|&size| announced(size).is_some())
}

impl Header {
    pub fn read(source: &mut impl Read) -> Result<Self, ReadError> {
        let mut size = [0; 4];
        source.read_exact(&mut size)?;
        let (layout, big_endian) = announced(size).ok_or(ReadError::Unknown)?;
        let mut fields = Fields { bytes: vec![0; layout.size], big_endian, wide: layout.size == NIFTI_2.size };
        source.read_exact(&mut fields.bytes[4..])?;
        let single_file = matches!(&fields.bytes[layout.magic..][..3], b"n+1" | b"n+2");
        if !single_file && !matches!(&fields.bytes[layout.magic..][..3], b"ni1" | b"ni2") {
            // Analyze, the format before NIfTI, has other things where the orientation is.
            fields.bytes[layout.form_codes..].fill(0);
            fields.bytes[layout.units] = 0;
        }

        let [rank, dims @ ..] = fields.integers::<8>(layout.dim, 8);
        if !(1..=7).contains(&rank) || dims[..rank as usize].iter().any(|&side| side < 1) {
            return Err(ReadError::header("its dimensions are not valid"));
        }
        let side = |axis: usize| if axis < rank as usize { dims[axis] as u64 } else { 1 };
        let start = match fields.wide {
            true => fields.integers::<1>(layout.vox_offset, 8)[0] as u64,
            false => fields.reals::<1>(layout.vox_offset)[0] as u64,
        };
        let [slope, intercept] = match fields.reals(layout.scaling) {
            [slope, intercept] if slope.is_normal() => [slope, if intercept.is_finite() { intercept } else { 0.0 }],
            _ => [1.0, 0.0],
        };
        let [qform_code, sform_code] = fields.integers(layout.form_codes, 4).map(|code| code as i16);
        let space_unit = fields.bytes[layout.units + if fields.wide && big_endian { 3 } else { 0 }] & 7;
        let (pixdim, qform, sform) =
            (fields.reals(layout.pixdim), fields.reals(layout.qform), fields.reals(layout.sform));
        Ok(Self {
            shape: [0, 1, 2].map(side),
            frames: (3..7).map(side).fold(1, u64::saturating_mul),
            datatype: fields.integers::<1>(layout.datatype, 2)[0] as i16,
            big_endian,
            single_file,
            size: layout.size as u64,
            // Voxels never start before the four bytes that announce extensions.
            start: if single_file { start.max(layout.size as u64 + 4) } else { start },
            inverted: fields.bytes[layout.intent_name..].starts_with(INVERTED),
            slope,
            intercept,
            geometry: HeaderGeometry { qform_code, sform_code, pixdim, qform, sform, space_unit },
        })
    }

    /// The grid by the sform, else by the qform, else by the spacing alone.
    pub fn grid(&self, shape: Shape) -> Grid {
        let HeaderGeometry { qform_code, sform_code, pixdim: [handedness, spacing @ ..], qform, sform, space_unit } =
            self.geometry;
        let spacing = DVec3::from(spacing.map(|step| if step == 0.0 { 1.0 } else { step.abs() }));
        let affine = if sform_code > 0 {
            let rows: [f64; 16] = std::array::from_fn(|i| sform.get(i).copied().unwrap_or(f64::from(i == 15)));
            DAffine3::from_mat4(DMat4::from_cols_array(&rows).transpose())
        } else if qform_code > 0 {
            let [b, c, d, x, y, z] = qform;
            let a_squared = 1.0 - b * b - c * c - d * d;
            // Below this it is the rounding of a half turn, whose root would tilt the grid.
            let turn = DQuat::from_xyzw(b, c, d, if a_squared < 1e-7 { 0.0 } else { a_squared.sqrt() }).normalize();
            let scale = spacing * DVec3::new(1.0, 1.0, if handedness < 0.0 { -1.0 } else { 1.0 });
            DAffine3::from_scale_rotation_translation(scale, turn, DVec3::new(x, y, z))
        } else {
            DAffine3::from_scale(spacing)
        };
        let millimetres = match space_unit {
            1 => 1000.0,
            3 => 0.001,
            _ => 1.0,
        };
        Grid { shape, to_world: DAffine3::from_scale(DVec3::splat(millimetres)) * affine }
    }

    /// A little-endian NIfTI-1 header, up to the first voxel.
    pub fn to_bytes(&self, bytes_per_voxel: usize) -> [u8; 352] {
        let mut bytes = [0; 352];
        let mut put = |at: usize, values: Vec<u8>| bytes[at..][..values.len()].copy_from_slice(&values);
        let shorts = |values: &[i16]| values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let reals = |values: &[f64]| values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect();
        let ([nx, ny, nz], geometry) = (self.shape.map(|side| side as i16), &self.geometry);
        put(0, 348_u32.to_le_bytes().into());
        put(NIFTI_1.dim, shorts(&[3, nx, ny, nz, 1, 1, 1, 1]));
        put(NIFTI_1.datatype, shorts(&[self.datatype, 8 * bytes_per_voxel as i16]));
        put(NIFTI_1.pixdim, reals(&[geometry.pixdim, [1.0; 4]].concat()));
        put(NIFTI_1.vox_offset, reals(&[352.0]));
        put(NIFTI_1.scaling, reals(&[self.slope, self.intercept]));
        put(NIFTI_1.units, vec![geometry.space_unit]);
        put(NIFTI_1.form_codes, shorts(&[geometry.qform_code, geometry.sform_code]));
        put(NIFTI_1.qform, reals(&geometry.qform));
        put(NIFTI_1.sform, reals(&geometry.sform));
        put(NIFTI_1.intent_name, if self.inverted { INVERTED.into() } else { Vec::new() });
        put(NIFTI_1.magic, b"n+1\0".into());
        bytes
    }
}

/// Header geometry for a grid that came from no NIfTI file. A sheared grid gets no qform, which cannot hold it.
pub fn describe(grid: &Grid) -> HeaderGeometry {
    let (spacing, origin) = (grid.spacing(), grid.to_world.translation);
    let handedness = grid.directions().determinant().signum();
    let rotation = grid.directions() * DMat3::from_diagonal(DVec3::new(1.0, 1.0, handedness));
    let turn = DQuat::from_mat3(&rotation).normalize();
    let turn = turn * turn.w.signum();
    let rows = DMat4::from(grid.to_world).transpose().to_cols_array();
    HeaderGeometry {
        qform_code: (rotation.transpose() * rotation).abs_diff_eq(DMat3::IDENTITY, 1e-4).into(),
        sform_code: 1,
        pixdim: [handedness, spacing.x, spacing.y, spacing.z],
        qform: [turn.x, turn.y, turn.z, origin.x, origin.y, origin.z],
        sform: std::array::from_fn(|i| rows[i]),
        space_unit: MILLIMETRES,
    }
}
