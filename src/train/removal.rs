//! Takes an organ out of a box, as a surgeon might have.

use glam::Vec3A;

use crate::random::Random;
use crate::segment::histogram::Histogram;
use crate::volume::Field;

/// The intensities of a box with other tissue where the organ was: a plain one from around it, or whatever lies beside
/// the box. `render` gives the intensities and the organ's mask, for the box moved by some radii of the organ.
pub fn without_organ(render: impl Fn(Vec3A) -> [Field<f32>; 2], random: &mut Random) -> Field<f32> {
    let [whole, organ] = render(Vec3A::ZERO);
    let cut_out = |organ: &Field<f32>, blur| organ.blurred(blur).map(|near| (5.0 * near).min(1.0));
    let hole = cut_out(&organ, 1 + random.below(5));
    let around = hole.blurred(4).zip(&hole, |near, inside| near * (1.0 - inside));
    let plain = Histogram::of(&whole, &around).quantile(random.uniform(0.1, 0.9));
    let filling = if random.chance(0.25) {
        whole.map(|_| plain)
    } else {
        let [beside, organ] = render(random.normal_vector().normalize_or(Vec3A::X) * random.uniform(1.3, 2.4));
        beside.zip(&cut_out(&organ, 1), |value, inside| value + inside * (plain - value))
    };
    Field::from_fn(whole.shape, |at| whole[at] + hole[at] * (filling[at] - whole[at]))
}
