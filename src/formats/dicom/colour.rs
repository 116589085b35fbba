//! DICOM's colour spaces, to sRGB and back.

use glam::{DMat3, DVec3};

/// Takes linear sRGB to XYZ relative to its white, as the other writers of DICOM SEG do.
const TO_XYZ: DMat3 = DMat3::from_cols_array(&[
    0.433_953, 0.212_671, 0.017_758, 0.376_219, 0.715_160, 0.109_477, 0.189_828, 0.072_169, 0.872_765,
]);
const KNEE: f64 = 6.0 / 29.0;

pub fn rgb_of_ybr([luma, blue, red]: [u8; 3]) -> [u8; 3] {
    let (luma, blue, red) = (f32::from(luma), f32::from(blue) - 128.0, f32::from(red) - 128.0);
    [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue].map(|tint| (luma + tint).round() as u8)
}

/// CIELab, with each part scaled to 16 bits.
pub fn lab_of_rgb(colour: [u8; 3]) -> [u16; 3] {
    let linear = |share: f64| if share > 0.04045 { ((share + 0.055) / 1.055).powf(2.4) } else { share / 12.92 };
    let bent = |share: f64| if share > KNEE.powi(3) { share.cbrt() } else { share / (3.0 * KNEE * KNEE) + 4.0 / 29.0 };
    let [x, y, z] =
        (TO_XYZ * DVec3::from(colour.map(|channel| linear(f64::from(channel) / 255.0)))).to_array().map(bent);
    [(116.0 * y - 16.0) * 655.35, (500.0 * (x - y) + 128.0) * 257.0, (200.0 * (y - z) + 128.0) * 257.0]
        .map(|part| part.round() as u16)
}

pub fn rgb_of_lab([lightness, a, b]: [f64; 3]) -> [u8; 3] {
    let y = (lightness / 655.35 + 16.0) / 116.0;
    let straight = |bent: f64| if bent > KNEE { bent.powi(3) } else { 3.0 * KNEE * KNEE * (bent - 4.0 / 29.0) };
    let xyz = [y + (a / 257.0 - 128.0) / 500.0, y, y - (b / 257.0 - 128.0) / 200.0].map(straight);
    let shown = |share: f64| if share > 0.003_130_8 { 1.055 * share.powf(1.0 / 2.4) - 0.055 } else { 12.92 * share };
    (TO_XYZ.inverse() * DVec3::from(xyz)).to_array().map(|share| (255.0 * shown(share)).round() as u8)
}
