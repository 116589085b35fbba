use std::{collections::HashMap, sync::RwLock};
pub static T: RwLock<Option<HashMap<String, f32>>> = RwLock::new(None);
pub fn t(k: &str, d: f32) -> f32 { T.read().unwrap().as_ref().and_then(|m| m.get(k).copied()).unwrap_or(d) }
pub fn set(s: &str) { *T.write().unwrap() = Some(s.split(',').filter_map(|p| p.split_once('=')).map(|(k, v)| (k.into(), v.parse().unwrap())).collect()); }
use crate::{align::Warp, volume::*};
pub static W: RwLock<Vec<((usize, usize), Warp)>> = RwLock::new(Vec::new());
pub fn cached(k: (usize, usize), f: impl FnOnce() -> Warp) -> Warp {
    if t("cache", 1.0) == 0.0 || T.read().unwrap().is_none() { return f(); }
    let hit = W.read().unwrap().iter().find(|e| e.0 == k).map(|e| e.1.clone());
    hit.unwrap_or_else(|| { let w = f(); W.write().unwrap().push((k, w.clone())); w })
}
pub static TRUTH: RwLock<(String, Vec<Structure>)> = RwLock::new((String::new(), Vec::new()));
pub fn log(label: u16, n: usize, p: &Image, ev: &[f32]) {
    if t("log", 0.0) == 0.0 { return; }
    let tr = TRUTH.read().unwrap();
    let Some(s) = tr.1.iter().find(|s| s.label == label) else { return };
    let m = s.mask.resampled_or_zero(&p.grid).values; let f = p.values.map(|v| f32::from(v > 0.5));
    let d = 2.0 * m.zip(&f, |a, b| f32::from(a > 0.5) * b).sum() / (f.sum() + (s.mask.mass() / p.grid.voxel_volume()) as f32);
    eprintln!("EV {} {label} {n} {d:.3} {}", tr.0, ev.iter().map(|v| format!("{v:.3}")).collect::<Vec<_>>().join(" "));
}
