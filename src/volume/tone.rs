use super::Field;

const BINS: usize = 96;
const SAMPLES: usize = 200_000;

/// Maps intensities to 0..1, whatever their unit. Returns `false` if the values are all alike.
///
/// The top and bottom 0.5% are cut. Between them the curve's slope is the fourth root of the
/// histogram, a mild equalisation: soft tissue in raw CT gets more room than a linear window gives
/// it, and the empty range above a scanner's padding value gets little.
pub fn equalise(field: &mut Field<f32>) -> bool {
    let sample = sorted_sample(field.data.len(), |offset| field.data[offset]);
    let Some([low, high]) = inner_range(&sample) else { return false };

    let place = |value: f32| ((value - low) / (high - low)).clamp(0.0, 1.0) * BINS as f32;
    let mut histogram = Field::filled([BINS, 1, 1], 0.0);
    // Clipped values pile up at the ends, and say nothing about where contrast is needed.
    for &value in sample.iter().filter(|&&value| low < value && value < high) {
        histogram.data[(place(value) as usize).min(BINS - 1)] += 1.0;
    }
    let mut curve = vec![0.0];
    for (bin, count) in histogram.blurred(2).data.into_iter().enumerate() {
        curve.push(curve[bin] + (count + 1.0).sqrt().sqrt());
    }
    for value in &mut field.data {
        let at = if value.is_nan() { 0.0 } else { place(*value) };
        let bin = (at as usize).min(BINS - 1);
        *value = (curve[bin] + (curve[bin + 1] - curve[bin]) * (at - bin as f32)) / curve[BINS];
    }
    true
}

/// The range of `count` values without their top and bottom 0.5%, if they differ at all.
pub fn usual_range(count: usize, value: impl Fn(usize) -> f32) -> Option<[f32; 2]> {
    inner_range(&sorted_sample(count, value))
}

fn sorted_sample(count: usize, value: impl Fn(usize) -> f32) -> Vec<f32> {
    // An odd stride does not fall into step with the rows.
    let offsets = (0..count).step_by((count / SAMPLES) | 1);
    let mut sample: Vec<f32> = offsets.map(value).filter(|value| value.is_finite()).collect();
    sample.sort_unstable_by(f32::total_cmp);
    sample
}

fn inner_range(sample: &[f32]) -> Option<[f32; 2]> {
    let last = sample.len().checked_sub(1)?;
    [last / 200, 0].map(|cut| [sample[cut], sample[last - cut]]).into_iter().find(|[low, high]| low < high)
}
