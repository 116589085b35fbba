//! What the page shows about a volume besides its slices.

use serde::Serialize;

use super::display::Display;
use crate::volume::{LabelMap, Shape, Volume};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct ImageOverview {
    pub name: String,
    pub display: Display,
    /// The intensities that leave out the darkest and brightest 0.5%.
    pub window: [f64; 2],
}

impl ImageOverview {
    pub fn new(name: &str, volume: &Volume) -> Self {
        let offsets = (0..volume.voxels.len()).step_by((volume.voxels.len() / 100_000) | 1);
        let mut sample: Vec<f64> =
            offsets.map(|offset| volume.value(offset)).filter(|value| value.is_finite()).collect();
        sample.sort_unstable_by(f64::total_cmp);
        let cut = sample.len() / 200;
        let inner = sample.get(cut).zip(sample.iter().nth_back(cut)).filter(|(low, high)| low < high);
        let window = inner.map(|(&low, &high)| [low, high]).or_else(|| volume.range()).unwrap_or([0.0, 1.0]);
        Self { name: name.into(), display: Display::new(&volume.grid), window }
    }
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct StructureOverview {
    pub label: u16,
    pub millilitres: f64,
    /// The shown voxel whose slices hold most of it.
    pub middle: [usize; 3],
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct MaskOverview {
    pub structures: Vec<StructureOverview>,
    /// The shown voxel whose slices show most of the structures.
    pub middle: [usize; 3],
}

impl MaskOverview {
    pub fn new(labels: &LabelMap) -> Self {
        let display = Display::new(&labels.grid);
        let profiles = display.profiles(labels);
        let best_slices = |profiles: &[(u16, [Vec<u32>; 3])]| -> Shape {
            [0, 1, 2].map(|axis| {
                let mut shown = vec![0.0_f32; display.shape[axis]];
                for (_, counts) in profiles {
                    let most = counts[axis].iter().copied().max().unwrap_or(1) as f32;
                    shown.iter_mut().zip(&counts[axis]).for_each(|(sum, &count)| *sum += (count as f32 / most).sqrt());
                }
                let best =
                    (0..shown.len()).filter(|&place| shown[place] > 0.0).max_by(|&a, &b| shown[a].total_cmp(&shown[b]));
                best.unwrap_or(shown.len() / 2)
            })
        };
        let structure = |one: &[(u16, [Vec<u32>; 3])]| StructureOverview {
            label: one[0].0,
            millilitres: labels.grid.millilitres(one[0].1[0].iter().sum::<u32>() as usize),
            middle: best_slices(one),
        };
        Self { structures: profiles.chunks(1).map(structure).collect(), middle: best_slices(&profiles) }
    }
}
