//! Looks through a whole scan for a lump like one of the example's. A lesion has no usual place.

use glam::{DMat3, DVec3, Vec3A};

use super::{Sought, Warp};
use crate::volume::{Field, Grid, Image, indices, point};

/// A lump's radius in the voxels of the first search, unless they would be too many.
const RADIUS: f64 = 3.0;
const MOST_VOXELS: f64 = 1.5e6;
const SIZES: [f64; 6] = [0.5, 0.65, 0.85, 1.1, 1.45, 1.9];
/// Most organs are less clear a lump than this, and few lesions.
const LEAST_CLARITY: f32 = 0.33;
/// A structure that fills more of its scan than this has little room to be elsewhere.
const MOST_SHARE: f64 = 0.015;
/// The places from the first search that get a closer look.
const SHORTLIST: usize = 200;
/// The side of that look, and the lump's radius in it, in voxels.
const CLOSE: usize = 24;
const CLOSE_RADIUS: f32 = 5.0;

/// A place where the scan has such a lump.
pub struct Lump {
    pub warp: Warp,
    /// From 0 to 1: how round, even and well edged it is, and how like the example's.
    pub clarity: f32,
    /// The same for the clearest other lump at that place in the example, where it would be normal anatomy.
    pub usual: f32,
}

#[derive(Clone, Copy)]
struct Ball {
    centre: DVec3,
    radius: f64,
    clarity: f32,
}

/// What the example's lump is like.
pub struct Pattern {
    own: Ball,
    /// See [`Lump::clarity`].
    pub clarity: f32,
    level: f32,
    unevenness: f32,
    /// A step in intensity that counts as a full edge.
    edge: f32,
}

impl Sought<'_> {
    /// Up to `count` such lumps in the scan, clearest first.
    pub fn lumps(&self, pattern: &Pattern, count: usize) -> Vec<Lump> {
        let mut others = pattern.search(self.example);
        others.retain(|other| other.centre.distance(pattern.own.centre) > pattern.own.radius);
        // Alignment is off by a share of the body, however small the lump is.
        let doubt = 0.06 * self.example.grid.extent().element_product().cbrt();
        let lump = |ball: Ball| {
            let at = self.whole.fixed.to_world.inverse().transform_point3(ball.centre).as_vec3a();
            let place = self.whole.moving.world(at + self.whole.shifts.sample(at));
            let near = others.iter().filter(|other| other.centre.distance(place) < doubt + ball.radius / 2.0);
            let around = |ball: Ball| {
                Grid::centred(ball.centre, self.scan.grid.directions(), DVec3::splat(ball.radius / 3.0), [24; 3])
            };
            let usual = near.map(|other| other.clarity).fold(0.0, f32::max);
            Lump { warp: Warp::affine(around(ball), around(pattern.own)), clarity: ball.clarity, usual }
        };
        pattern.search(self.scan).into_iter().take(count).map(lump).collect()
    }
}

/// Unit vectors toward the outer voxels of a cube of this side.
fn directions(side: usize) -> Vec<Vec3A> {
    let half = (side - 1) as f32 / 2.0;
    indices([side; 3])
        .map(|index| point(index) - half)
        .filter(|step| step.abs().max_element() == half)
        .map(Vec3A::normalize)
        .collect()
}

impl Ball {
    fn close_grid(&self) -> Grid {
        Grid::centred(self.centre, DMat3::IDENTITY, DVec3::splat(self.radius / f64::from(CLOSE_RADIUS)), [CLOSE; 3])
    }
}

impl Pattern {
    /// What a structure is like, if it is a clear lump.
    pub fn of(example: &Image, mask: &Image) -> Option<Self> {
        if mask.mass() > MOST_SHARE * example.grid.extent().element_product() {
            return None;
        }
        let own =
            Ball { centre: mask.grid.world(mask.values.centroid()), radius: 0.62 * mask.mass().cbrt(), clarity: 0.0 };
        let (values, mask) =
            (example.resampled(&own.close_grid()).values, mask.resampled_or_zero(&own.close_grid()).values);
        let (core, ring) = (
            mask.blurred(2).map(|near| near.powi(6)),
            mask.blurred(6).zip(&mask.blurred(1), |wide, near| wide * (1.0 - near).powi(6)),
        );
        let level = values.weighted_mean(&core);
        let [unevenness, step] =
            [core, ring].map(|weights| values.map(|value| (value - level).abs()).weighted_mean(&weights));
        let pattern =
            Self { own, clarity: 0.0, level, unevenness, edge: f32::max(0.25 * step, 0.03 + 2.0 * unevenness) };
        let clarity = pattern.closer_look(example, own).clarity;
        (clarity > LEAST_CLARITY).then_some(Self { clarity, ..pattern })
    }

    /// From 0 to 1: whether a ball is as bright as the example's lump.
    fn likeness(&self, level: f32) -> f32 {
        (1.0 + ((level - self.level) / 0.25).powi(2)).recip()
    }

    /// The clearest balls of about its size in an image.
    fn search(&self, image: &Image) -> Vec<Ball> {
        let cubic = |step: f64| image.grid.covered_by(image.grid.directions(), DVec3::splat(step), [1; 3]);
        let finest = (image.grid.extent().element_product() / MOST_VOXELS).cbrt();
        let image = image.smoothed_for(&cubic((self.own.radius / 8.0).max(finest / 2.0)));
        let mut balls = Vec::new();
        for radius in SIZES.map(|size| size * self.own.radius) {
            let inner = cubic((radius / RADIUS).max(finest));
            let reach = (radius / inner.spacing().x).max(1.3) as f32;
            // With a border, so that no ball leaves the voxels.
            let border = (1.4 * reach).ceil() as usize;
            let grid = Grid::centred(
                inner.centre(),
                inner.directions(),
                inner.spacing(),
                inner.shape.map(|side| side + 2 * border),
            );
            let clarities = self.rough_clarities(&image.resampled(&grid).values, border, reach);
            let is_peak = |&(index, clarity): &([usize; 3], f32)| {
                clarity > 0.15
                    && Vec3A::AXES
                        .into_iter()
                        .flat_map(|axis| [axis, -axis])
                        .all(|step| clarities.nearest(point(index) + step) <= clarity)
            };
            balls.extend(clarities.entries().filter(is_peak).map(|(at, clarity)| Ball {
                centre: inner.world(point(at)),
                radius,
                clarity,
            }));
        }
        let shortlist = clearest(balls, SHORTLIST, 0.35);
        clearest(shortlist.into_iter().map(|ball| self.closer_look(&image, ball)).collect(), SHORTLIST, 0.8)
    }

    /// For each voxel within the border: whether a ball there is even within, and differs from all that is around it.
    fn rough_clarities(&self, values: &Field<f32>, border: usize, radius: f32) -> Field<f32> {
        let ([nx, ny, _], shape) = (values.shape.map(|side| side as isize), values.shape.map(|side| side - 2 * border));
        let [within, around] = [0.5, 1.4].map(|distance| {
            let steps = directions(3)
                .into_iter()
                .map(|direction| (direction * distance * radius).round().to_array().map(|step| step as isize));
            steps.map(|[x, y, z]| x + nx * (y + ny * z)).collect::<Vec<_>>()
        });
        let mut data = Vec::with_capacity(shape.iter().product());
        for [_, y, z] in indices([1, shape[1], shape[2]]) {
            let start = values.offset([border, border + y, border + z]);
            let rows = |offsets| Rows { data: &values.data, start, length: shape[0], offsets };
            let level = rows(&within).mean(&values.data, |value, _| value);
            let [uneven, step] =
                [&within, &around].map(|offsets| rows(offsets).mean(&level, |value, level| (value - level).abs()));
            let enclosed = rows(&around).mean(&level, |value, level| ((value - level).abs() / self.edge).min(1.0));
            data.extend((0..shape[0]).map(|x| {
                let excess = (uneven[x] + 0.3 * (values.data[start + x] - level[x]).abs() - self.unevenness).max(0.0)
                    / (0.8 * self.edge.max(0.5 * step[x]));
                enclosed[x].powi(2) * step[x] / (step[x] + 2.0 * uneven[x] + 0.01) / (1.0 + excess * excess)
                    * self.likeness(level[x])
            }));
        }
        Field { shape, data }
    }

    /// A ball fitted to the edges that rays from its middle meet. It is clear if all meet one, about equally far out.
    fn closer_look(&self, image: &Image, ball: Ball) -> Ball {
        const STEPS: usize = 14;
        let (grid, rays) = (ball.close_grid(), directions(5));
        let values = image.resampled(&grid).values;
        let (mut centre, mut radius, mut clarity) = ((point(grid.shape) - 1.0) / 2.0, CLOSE_RADIUS, 0.0);
        for _ in 0..3 {
            let level =
                rays.iter().map(|&ray| values.sample(centre + 0.45 * radius * ray)).sum::<f32>() / rays.len() as f32;
            let edge_on = |&ray: &Vec3A| {
                let differs: [f32; STEPS] = std::array::from_fn(|step| {
                    ((values.sample(centre + ray * radius * step as f32 / 7.0) - level).abs() / self.edge).min(1.0)
                });
                let gain = |step: usize| {
                    differs[step..step + 2].iter().sum::<f32>() / 2.0
                        - differs[..step - 1].iter().sum::<f32>() / (step - 1) as f32
                };
                let best = (3..STEPS - 1)
                    .max_by(|&a, &b| (gain(a) - 0.004 * a as f32).total_cmp(&(gain(b) - 0.004 * b as f32)))
                    .unwrap_or_default();
                (radius * (best as f32 - 1.0) / 7.0, gain(best).max(0.0))
            };
            let edges: Vec<(f32, f32)> = rays.iter().map(edge_on).collect();
            let total = edges.iter().map(|(_, gain)| gain).sum::<f32>() + 1e-3;
            let mean = edges.iter().map(|(distance, gain)| distance * gain).sum::<f32>() / total + 1e-3;
            let round = |distance: f32| (-((distance / mean).ln() / 0.45).powi(2)).exp();
            let share = edges.iter().map(|&(distance, gain)| gain * round(distance)).sum::<f32>() / rays.len() as f32;
            let unevenness =
                rays.iter().map(|&ray| (values.sample(centre + 0.45 * radius * ray) - level).abs()).sum::<f32>()
                    / rays.len() as f32;
            let texture = ((unevenness + 0.006) / (self.unevenness + 0.006)).ln() / 3.0;
            clarity = share.powi(2) * self.likeness(level) / (1.0 + texture * texture);
            centre +=
                edges.iter().zip(&rays).map(|(&(distance, gain), &ray)| ray * (distance - mean) * gain).sum::<Vec3A>()
                    * 2.0
                    / total;
            radius = (1.08 * mean).clamp(0.6 * CLOSE_RADIUS, 1.4 * CLOSE_RADIUS);
        }
        Ball { centre: grid.world(centre), radius: ball.radius * f64::from(radius / CLOSE_RADIUS), clarity }
    }
}

/// One row of voxels, moved by each of some offsets.
struct Rows<'a> {
    data: &'a [f32],
    start: usize,
    length: usize,
    offsets: &'a [isize],
}

impl Rows<'_> {
    /// For each voxel of the row, the mean of a term over the offsets.
    fn mean(&self, levels: &[f32], term: impl Fn(f32, f32) -> f32) -> Vec<f32> {
        let mut sums = vec![0.0; self.length];
        for row in self.offsets.iter().map(|&offset| &self.data[self.start.wrapping_add_signed(offset)..]) {
            sums.iter_mut().zip(row).zip(levels).for_each(|((sum, &value), &level)| *sum += term(value, level));
        }
        sums.into_iter().map(|sum| sum / self.offsets.len() as f32).collect()
    }
}

/// Up to `count` of the clearest balls, no two of them nearer than `apart` times the sum of their radii.
fn clearest(mut balls: Vec<Ball>, count: usize, apart: f64) -> Vec<Ball> {
    balls.sort_by(|a, b| b.clarity.total_cmp(&a.clarity));
    let mut kept: Vec<Ball> = Vec::new();
    for ball in balls {
        if kept.len() < count
            && kept.iter().all(|better| better.centre.distance(ball.centre) > apart * (better.radius + ball.radius))
        {
            kept.push(ball);
        }
    }
    kept
}
