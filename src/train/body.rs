//! What episodes are cut from: a volume of cubic voxels, divided into regions.

use glam::{DVec3, Vec3A};

use crate::random::Random;
use crate::supervoxel::felzenszwalb;
use crate::volume::{Field, Grid, Image, Structure, point};

/// About the working grid's resolution for a trunk, in cubic voxels.
const MOST_VOXELS: f64 = 1.5e6;
const SMALLEST_TARGET: usize = 250;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A real scan, whose regions are supervoxels. It is never repainted, which would draw their borders.
    Supervoxels,
    /// A real scan, whose regions are its labels.
    Outlined,
    /// Random organs, which show only where they are painted.
    Synthetic,
    /// The organs of a label map without a scan, painted likewise.
    Shaped,
}

impl Origin {
    pub fn is_painted(self) -> bool {
        matches!(self, Self::Synthetic | Self::Shaped)
    }
}

#[derive(Clone, Default)]
pub struct Region {
    pub voxels: usize,
    /// Every few of its voxels.
    pub points: Vec<Vec3A>,
    /// The other part of the same organ.
    pub partner: Option<usize>,
    /// Whether the two parts are the same tissue, so that no edge divides them.
    pub seamless: bool,
}

impl Region {
    pub fn is_large(&self) -> bool {
        self.voxels >= SMALLEST_TARGET
    }
}

pub struct Body {
    pub origin: Origin,
    /// Intensities from a real scan.
    pub tissue: Field<f32>,
    /// The pattern within each region, around zero.
    pub detail: Field<f32>,
    /// Indices into `regions`; 0 is the tissue between them.
    pub map: Field<u16>,
    pub regions: Vec<Region>,
}

impl Body {
    pub fn new(origin: Origin, tissue: Field<f32>, detail: Field<f32>, map: Field<u16>) -> Self {
        let count = usize::from(map.data.iter().copied().max().unwrap_or(0)) + 1;
        let mut regions = vec![Region::default(); count];
        for (index, id) in map.entries().filter(|&(_, id)| id != 0) {
            let region = &mut regions[usize::from(id)];
            if region.voxels % 7 == 0 {
                region.points.push(point(index));
            }
            region.voxels += 1;
        }
        Self { origin, tissue, detail, map, regions }
    }

    pub fn from_supervoxels(scan: &Image, random: &mut Random) -> Self {
        let scan = scan.resampled(&cubic(&scan.grid));
        let least_size = (random.scale(1200.0, 7000.0) as usize).min(scan.values.data.len() / 30).max(32);
        let supervoxels = felzenszwalb(&Image::new(scan.grid, scan.values.blurred(1)), least_size);
        let detail = scan.values.map(|_| 0.0);
        Self::new(Origin::Supervoxels, scan.values, detail, supervoxels.ids.map(|id| id as u16 + 1))
    }

    pub fn from_outlines(scan: &Image, structures: &[Structure]) -> Self {
        let scan = scan.resampled(&cubic(&scan.grid));
        let (mut map, mut detail) = (scan.values.map(|_| 0), scan.values.map(|_| 0.0));
        for (id, structure) in (1..).zip(structures) {
            let mask = structure.mask.resampled_or_zero(&scan.grid).values;
            let mean = mask.zip(&scan.values, |share, value| share * value).sum() / mask.sum();
            for at in (0..mask.data.len()).filter(|&at| mask.data[at] > 0.5) {
                (map.data[at], detail.data[at]) = (id, scan.values.data[at] - mean);
            }
        }
        Self::new(Origin::Outlined, scan.values, detail, map)
    }

    /// A region that is large enough to segment, with a chance that follows its size to this power.
    pub fn pick_region(&self, power: f32, random: &mut Random) -> Option<usize> {
        let large = self.regions.iter().enumerate().filter(|(_, region)| region.is_large());
        random.pick_by(large.map(|(id, region)| (id, (region.voxels as f32).powf(power))))
    }

    /// A region near `target` of about its size, which could be taken for it.
    pub fn neighbour(&self, target: usize, random: &mut Random) -> Option<usize> {
        let own = &self.regions[target];
        let (from, radius) = (*random.pick(&own.points), (own.voxels as f32).cbrt());
        let weight = |region: &Region| {
            let distance = region.points.iter().step_by(9).map(|at| at.distance(from)).fold(f32::MAX, f32::min);
            (-3.0 * distance / radius - (region.voxels as f32 / own.voxels as f32).ln().powi(2)).exp()
        };
        let others = self
            .regions
            .iter()
            .enumerate()
            .filter(|&(id, region)| id != target && region.is_large() && !region.seamless);
        random.pick_by(others.map(|(id, region)| (id, weight(region))).filter(|&(_, weight)| weight > 0.003))
    }
}

/// Cubic voxels over a grid, as fine as its own unless they would be too many.
pub fn cubic(grid: &Grid) -> Grid {
    let step = (grid.extent().element_product() / MOST_VOXELS).cbrt().max(grid.spacing().min_element());
    grid.covered_by(grid.directions(), DVec3::splat(step), [1; 3])
}
