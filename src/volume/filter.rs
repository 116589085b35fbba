//! Filters that treat one axis at a time: resizing, blurring, and resampling between parallel grids.

use std::ops::Range;

use super::{Blend, Field, Shape, indices, shifted};

/// For each new place along an axis, the weights of some neighbouring old places.
pub struct Taps {
    /// The old places that are used at all.
    reach: Range<usize>,
    /// Each new place's first old one, counted from the start of the reach.
    firsts: Vec<usize>,
    /// The same number for each new place, filled up with zeros.
    weights: Vec<f32>,
    width: usize,
}

impl Taps {
    /// A new place without taps becomes zero.
    pub fn new<I: Iterator<Item = (usize, f32)>>(length: usize, taps: impl Fn(usize) -> I) -> Self {
        let (mut all, mut ends) = (Vec::new(), vec![0]);
        for place in 0..length {
            all.extend(taps(place).filter(|&(_, weight)| weight != 0.0));
            ends.push(all.len());
        }
        let span = |taps: &[(usize, f32)]| {
            let places = taps.iter().map(|&(place, _)| place);
            places.clone().min().unwrap_or(0)..places.max().unwrap_or(0) + 1
        };
        let (reach, each) = (span(&all), ends.windows(2).map(|ends| &all[ends[0]..ends[1]]));
        let width = each.clone().map(|own| span(own).len()).max().unwrap_or(1);
        let (mut firsts, mut weights) = (Vec::with_capacity(length), vec![0.0; length * width]);
        for (own, weights) in each.zip(weights.chunks_mut(width)) {
            let first = span(own).start.clamp(reach.start, reach.end - width);
            own.iter().for_each(|&(place, weight)| weights[place - first] += weight);
            firsts.push(first - reach.start);
        }
        Self { reach, firsts, weights, width }
    }

    /// The same extent in another number of places: interpolated where finer, averaged by area where coarser.
    pub fn resizing(from: Range<usize>, to: usize) -> Self {
        Self::new(to, |place| resize_taps(from.clone(), to, place))
    }

    /// The old places that make up a new one, counted from the start of the reach, with their weights.
    #[inline(always)]
    pub fn of(&self, place: usize) -> impl Iterator<Item = (usize, f32)> {
        let weights = self.weights[place * self.width..][..self.width].iter().copied();
        (self.firsts[place]..).zip(weights).filter(|&(_, weight)| weight != 0.0)
    }

    fn copies(&self) -> bool {
        self.firsts.iter().copied().eq(0..self.reach.len()) && self.weights.iter().all(|&weight| weight == 1.0)
    }

    fn along_row<T: Blend>(&self, row: &[T], out: &mut Vec<T>) {
        #[inline(always)]
        fn mix<T: Blend>(taps: &Taps, width: usize, row: &[T], out: &mut Vec<T>) {
            out.extend(taps.firsts.iter().zip(taps.weights.chunks_exact(width)).map(|(&first, weights)| {
                let values = &row[first..first + width];
                (1..width).fold(values[0] * weights[0], |sum, tap| sum + values[tap] * weights[tap])
            }));
        }
        // The loop over a known width unrolls.
        match self.width {
            2 => mix(self, 2, row, out),
            3 => mix(self, 3, row, out),
            4 => mix(self, 4, row, out),
            5 => mix(self, 5, row, out),
            width => mix(self, width, row, out),
        }
    }
}

/// The places in `from` that make up one place among `to`, with their weights.
pub(super) fn resize_taps(from: Range<usize>, to: usize, place: usize) -> impl Iterator<Item = (usize, f32)> {
    let ratio = from.len() as f64 / to as f64;
    let (centre, half) = ((place as f64 + 0.5) * ratio, ratio.max(1.0) / 2.0);
    let (low, high) = (centre - half, centre + half);
    let overlap = move |cell: f64| (high.min(cell + 1.0) - low.max(cell)) / (2.0 * half);
    (low.floor() as i32..high.ceil() as i32)
        .map(move |cell| (from.start + (cell.max(0) as usize).min(from.len() - 1), overlap(cell.into()) as f32))
}

impl<T: Blend> Field<T> {
    /// See [`Taps::resizing`].
    pub fn resized(&self, shape: Shape) -> Self {
        self.filtered(&[0, 1, 2].map(|axis| Taps::resizing(0..self.shape[axis], shape[axis])))
    }

    pub fn filtered(&self, taps: &[Taps; 3]) -> Self {
        let (mut start, mut shape) =
            (taps.each_ref().map(|own| own.reach.start), taps.each_ref().map(|own| own.reach.len()));
        // Shrinking first, and growing last, keeps the steps between small.
        let mut axes = [2, 1, 0];
        axes.sort_by_key(|&axis| if taps[axis].firsts.len() > shape[axis] { axis + 1 } else { 0 });
        let mut field: Option<Self> = None;
        for axis in axes.into_iter().filter(|&axis| !taps[axis].copies()) {
            let next = field.as_ref().unwrap_or(self).filtered_along(axis, &taps[axis], start, shape);
            (start, shape, field) = ([0; 3], next.shape, Some(next));
        }
        field.unwrap_or_else(|| self.cropped(start, shape))
    }

    /// One axis of a box, which spans the reach of the taps.
    fn filtered_along(&self, axis: usize, taps: &Taps, start: Shape, mut shape: Shape) -> Self {
        let row_length = shape[0];
        shape[axis] = taps.firsts.len();
        let mut data = Vec::with_capacity(shape.iter().product());
        // Whole rows lie end to end, and then make one long run.
        let rows = if axis == 2 && row_length == self.shape[0] { shape[1] } else { 1 };
        let run = |index: Shape| &self.data[self.offset(shifted(index, start))..][..rows * row_length];
        for index in indices([1, shape[1] / rows, shape[2]]) {
            if axis == 0 {
                taps.along_row(run(index), &mut data);
                continue;
            }
            let moved = |place| if axis == 1 { [0, place, index[2]] } else { [0, index[1], place] };
            let runs = taps.of(index[axis]).map(|(place, weight)| (run(moved(place)), weight));
            push_sum(&mut data, rows * row_length, runs);
        }
        Self { shape, data }
    }

    /// A 1-2-1 filter along each axis, `passes` times. Each pass adds a variance of half a voxel squared.
    pub fn blurred(&self, passes: usize) -> Self {
        self.blurred_by([passes; 3])
    }

    /// Like [`Self::blurred`], with a number of passes for each axis.
    pub fn blurred_by(&self, passes: Shape) -> Self {
        let (mut field, mut spare): (Option<Vec<T>>, _) = (None, Vec::new());
        for axis in (0..3).filter(|&axis| self.shape[axis] > 1) {
            for _ in 0..passes[axis] {
                let stride = self.shape[..axis].iter().product();
                blur(field.as_ref().unwrap_or(&self.data), stride, self.shape[axis], &mut spare);
                spare = field.replace(spare).unwrap_or_default();
            }
        }
        Self { shape: self.shape, data: field.unwrap_or_else(|| self.data.clone()) }
    }
}

/// Appends the weighted sum of some runs.
#[inline(always)]
fn push_sum<'a, T: Blend + 'a>(out: &mut Vec<T>, length: usize, mut runs: impl Iterator<Item = (&'a [T], f32)>) {
    let start = out.len();
    match (runs.next(), runs.next()) {
        (Some((a, of_a)), Some((b, of_b))) => out.extend(a.iter().zip(b).map(|(&a, &b)| a * of_a + b * of_b)),
        (Some((a, of_a)), None) => out.extend(a.iter().map(|&a| a * of_a)),
        _ => out.resize(start + length, T::default()),
    }
    for (run, weight) in runs {
        out[start..].iter_mut().zip(run).for_each(|(sum, &value)| *sum = *sum + value * weight);
    }
}

/// One 1-2-1 pass along an axis of some length, whose neighbours lie `stride` apart. The border repeats.
fn blur<T: Blend>(values: &[T], stride: usize, length: usize, out: &mut Vec<T>) {
    let mixed = |before: T, own: T, after: T| (before + after) * 0.25 + own * 0.5;
    // All in one sweep, as if each line ran on into the next. Their ends are then put right.
    out.clear();
    out.reserve_exact(values.len());
    out.extend_from_slice(&values[..stride]);
    let neighbours = values.iter().zip(&values[stride..]).zip(&values[2 * stride..]);
    out.extend(neighbours.map(|((&before, &own), &after)| mixed(before, own, after)));
    out.extend_from_slice(&values[..stride]);
    let last = (length - 1) * stride;
    for (values, out) in values.chunks_exact(length * stride).zip(out.chunks_exact_mut(length * stride)) {
        for at in 0..stride {
            out[at] = mixed(values[at], values[at], values[at + stride]);
            out[last + at] = mixed(values[last + at - stride], values[last + at], values[last + at]);
        }
    }
}
