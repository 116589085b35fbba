//! What the page draws.

use glam::Vec3A;
use serde::{Deserialize, Serialize};
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::document::OpenFiles;
use super::parcel::unpacked;
use crate::view::{Camera, Pixel, Slice, Window};
use crate::volume::point;

#[wasm_bindgen]
extern "C" {
    /// Is given views of RGBA pixels, which it must copy at once.
    #[wasm_bindgen(typescript_type = "{ layer(name: string, width: number, pixels: Uint8Array): void }")]
    pub type Easel;

    #[wasm_bindgen(method)]
    fn layer(easel: &Easel, name: &str, width: usize, pixels: &[u8]);
}

impl Easel {
    fn add(&self, name: &str, width: usize, pixels: &[Pixel]) {
        if !pixels.is_empty() {
            self.layer(name, width, pixels.as_flattened());
        }
    }
}

/// One shown slice of a sheet, and how it is to look.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct SliceRequest {
    sheet: u32,
    across: usize,
    place: usize,
    window: Window,
    overlay_window: Option<Window>,
}

/// Each label with its outline as an SVG path, in voxels.
#[derive(Serialize, Tsify)]
pub struct Outlines {
    mask: Vec<(u16, String)>,
    reference: Vec<(u16, String)>,
}

/// What is at one voxel.
#[derive(Serialize, Tsify)]
pub struct Probe {
    /// The index in the file.
    voxel: [usize; 3],
    /// In RAS millimetres.
    world: [f64; 3],
    value: f64,
    overlay: Option<f64>,
    label: u16,
    uncertainty: f32,
}

/// Where things lie in a picture of the structures: the crosshair in pixels, and the patient's right, front and top as directions.
#[derive(Serialize, Tsify)]
pub struct Bearings {
    cursor: [f32; 2],
    axes: [[f32; 2]; 3],
}

#[wasm_bindgen]
impl OpenFiles {
    pub fn slice(&self, request: Ts<SliceRequest>, easel: &Easel) -> Result<Ts<Outlines>, JsError> {
        let SliceRequest { sheet, across, place, window, overlay_window } = request.to_rust()?;
        let (illustration, sheet, table) =
            (self.illustrations.get(&sheet), self.document.sheet(sheet)?, self.document.table());
        let slice = Slice::new(sheet.scan.volume.grid, &sheet.scan.display, across.min(2), place);
        let (cells, truth) =
            (slice.cells(&sheet.mask, table), sheet.reference.as_ref().map(|reference| slice.cells(reference, table)));
        let fused = sheet
            .overlay
            .as_ref()
            .map(|overlay| slice.fused(&overlay.volume, overlay_window.unwrap_or(overlay.window)));
        let layers = [
            ("greys", slice.greys(&sheet.scan.volume, window)),
            ("overlay", fused.unwrap_or_default()),
            ("lesson", illustration.map(|own| slice.illustrated(own)).unwrap_or_default()),
            ("mask", Slice::fill(&cells, table)),
            ("doubt", Slice::doubt(&cells)),
            ("errors", truth.as_ref().map(|truth| Slice::errors(&cells, truth)).unwrap_or_default()),
        ];
        layers.iter().for_each(|(name, pixels)| easel.add(name, slice.size[0], pixels));
        let [mask, reference] =
            [Some(cells), truth].map(|cells| cells.iter().flat_map(|cells| slice.outlines(cells)).collect());
        Ok(Outlines { mask, reference }.into_ts()?)
    }

    /// Returns the thumbnail's width over its height, in millimetres.
    pub fn thumbnail(&self, drop: u32, item: usize, frame: u32, easel: &Easel) -> Result<f64, JsError> {
        let (size, [width, height], pixels) = self.document.thumbnail(drop, item, frame)?;
        easel.add("greys", size[0], &pixels);
        Ok(width / height)
    }

    /// Lays a lesson's picture over a sheet, or takes it away.
    pub fn illustrate(&mut self, sheet: u32, illustration: Option<js_sys::Uint8Array>) -> Result<(), JsError> {
        self.illustrations.retain(|&own, _| own != sheet && self.document.sheet(own).is_ok());
        self.illustrations.extend(illustration.map(|bytes| unpacked(&bytes).map(|own| (sheet, own))).transpose()?);
        Ok(())
    }

    pub fn probe(&self, sheet: u32, x: usize, y: usize, z: usize) -> Result<Ts<Probe>, JsError> {
        let sheet = self.document.sheet(sheet)?;
        let (volume, voxel) = (&sheet.scan.volume, sheet.scan.display.stored_index([x, y, z]));
        let (world, cell) = (volume.grid.world(point(voxel)), sheet.mask.cell(voxel));
        let overlay =
            sheet.overlay.as_ref().and_then(|own| Some(own.volume.value_at(own.volume.grid.voxel_finder()(world)?)));
        Ok(Probe {
            voxel,
            world: world.into(),
            value: volume.value_at(voxel),
            overlay,
            label: cell.label,
            uncertainty: cell.doubt(),
        }
        .into_ts()?)
    }

    pub fn shoot(
        &mut self,
        sheet: u32,
        camera: Ts<Camera>,
        cursor: &[usize],
        easel: &Easel,
    ) -> Result<Ts<Bearings>, JsError> {
        let sheet = self.document.sheet(sheet)?;
        let shot = self.shot.insert(self.scene.shoot(&sheet.mask, self.document.table(), camera.to_rust()?));
        easel.add("scene", shot.size[0], &shot.pixels);
        let cursor =
            sheet.scan.volume.grid.world(point(sheet.scan.display.stored_index(cursor.try_into()?))).as_vec3a();
        let axes = Vec3A::AXES.map(|axis| shot.projection.transform_vector3a(axis).normalize().truncate().into());
        Ok(Bearings { cursor: shot.projection.transform_point3a(cursor).truncate().into(), axes }.into_ts()?)
    }

    /// The shown voxel under a pixel of the last picture of the structures.
    pub fn pick(&self, sheet: u32, x: usize, y: usize) -> Result<Option<Vec<usize>>, JsError> {
        let (scan, at) = (&self.document.sheet(sheet)?.scan, self.shot.as_ref().and_then(|shot| shot.point_at([x, y])));
        Ok(at
            .and_then(|at| scan.volume.grid.voxel_finder()(at.as_dvec3()))
            .map(|voxel| scan.display.shown_index(voxel).into()))
    }
}
