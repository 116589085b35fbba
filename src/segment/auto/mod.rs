//! The default method: align, try several places for each structure, and redraw the best.

mod drawing;
mod pieces;

use self::drawing::{Draughtsman, Drawing};
use self::pieces::pieces;
use super::encoded::Encoded;
use super::prediction::{Layer, Prediction};
use super::{Example, Progress, Stage};
use crate::align::{Sought, align};
use crate::network::{DeviceError, Refiner};
use crate::tune::t;
use crate::volume::Image;

const UNMIRRORED: [bool; 3] = [false; 3];
const MIRRORINGS: [[bool; 3]; 4] = [[true, true, true], [true, false, false], [false, true, false], [false, false, true]];

pub async fn auto(refiner: &Refiner, encoded: &Encoded, examples: &[&Example], scan: &Image, progress: Progress<'_>) -> Result<Prediction, DeviceError> {
    let mut layers = Vec::new();
    for (example, example_features) in examples.iter().zip(&encoded.example_features) {
        progress(Stage::Aligning, 0.0);
        let whole = crate::tune::cached((example.image.values.data.as_ptr() as usize, scan.values.data.as_ptr() as usize), || align(&example.image, &example.structures, scan));
        for structure in &example.structures {
            for mask in &pieces(&structure.mask) {
                let draughtsman = Draughtsman {
                    refiner,
                    sought: Sought { example: &example.image, mask, scan, whole: &whole },
                    others: example.structures.iter().filter(|other| other.label != structure.label).collect(),
                    example_features,
                    scan_features: &encoded.scan_features,
                };
                let mut warps = vec![whole.clone()];
                if t("cands", 2.0) > 0.0 { warps.extend(draughtsman.sought.resembling_places(t("cands", 2.0) as usize)); }
                if t("net", 1.0) == 0.0 {
                    let w = &warps[(t("pick", 0.0) as usize).min(warps.len() - 1)]; let b = w.carried_bounds(mask); if b.is_empty() { continue; }
                    let g = w.fixed.spanning(b.with_surroundings(), [40; 3]);
                    layers.extend(Layer::trimmed(structure.label, &Image::new(g, w.carry_mask(mask, &w.places(&g))))); continue;
                }
                let mut drawings: Vec<Drawing> = Vec::new();
                for (n, warp) in warps.iter().enumerate() {
                    let mut d = draughtsman.draw(warp, &[UNMIRRORED]).await?;
                    for k in 0..=t("again", 0.0) as usize {
                        let Some(drawn) = d.take() else { break };
                        crate::tune::log(structure.label, n * 10 + k, &drawn.probability, &drawn.evidence);
                        if k < t("again", 0.0) as usize && let Some(w) = draughtsman.sought.laid_on(&drawn.probability) { d = draughtsman.draw(&w, &MIRRORINGS[k..k + 1]).await?; }
                        drawings.push(drawn);
                    }
                }
                let Some(mut best) = drawings.into_iter().max_by(|a, b| a.merit().total_cmp(&b.merit())) else { continue };
                for _ in 0..t("final", 1.0) as usize {
                    if let Some(warp) = draughtsman.sought.laid_on(&best.probability) && let Some(d) = draughtsman.draw(&warp, &MIRRORINGS[..t("flips", 1.0) as usize]).await? { best = d; }
                }
                layers.extend(Layer::trimmed(structure.label, &best.probability));
            }
        }
    }
    Ok(Prediction { layers, uncertainty: None })
}
