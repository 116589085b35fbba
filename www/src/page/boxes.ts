// Drawing a box, and dragging its sides. Points are in shown voxels, whose centres lie at whole numbers.
import type { Display, LabelBox } from "../protovox";
import type { Axis, Plane, Point } from "./plane";

/** Which side of a box is held along each axis of a plane. */
export interface Grip {
  number: number;
  box: LabelBox;
  sides: [Axis, "min" | "max"][];
}

const END = { min: -0.5, max: 0.5 };

/** The sides within `reach` voxels of a point, of the box that is nearest the slice, and then of `label`. */
export function gripAt(boxes: LabelBox[], at: Point, { right, down, across }: Plane, reach: Point, label: number) {
  const grips = boxes.map((box, number): Grip => {
    const near = [right, down].every(
      (axis) => at[axis] > box.min[axis] - 0.5 - reach[axis] && at[axis] < box.max[axis] + 0.5 + reach[axis],
    );
    const sides = [right, down].flatMap((axis): Grip["sides"] => {
      const side = at[axis] < (box.min[axis] + box.max[axis]) / 2 ? "min" : "max";
      return Math.abs(at[axis] - box[side][axis] - END[side]) < reach[axis] ? [[axis, side]] : [];
    });
    return { number, box, sides: near ? sides : [] };
  });
  // A new box often starts on the side of a neighbour's, so only the chosen label's can be held.
  const distance = ({ box }: Grip) => Math.max(0, box.min[across] - at[across], at[across] - box.max[across]);
  return grips
    .filter(({ box, sides }) => sides.length > 0 && box.label === label)
    .toSorted((a, b) => distance(a) - distance(b))[0];
}

function within(place: number, axis: Axis, { shape }: Display) {
  return Math.max(0, Math.min(Math.round(place), shape[axis] - 1));
}

export function dragged({ box, sides }: Grip, to: Point, display: Display): LabelBox {
  const moved = structuredClone(box);
  for (const [axis, side] of sides) {
    const ends = [within(to[axis] - END[side], axis, display), box[side === "min" ? "max" : "min"][axis]];
    [moved.min[axis], moved.max[axis]] = [Math.min(...ends), Math.max(...ends)];
  }
  return moved;
}

/** A box between two points of a slice, about as deep as it is wide. */
export function spanned(
  label: number,
  from: Point,
  to: Point,
  { right, down, across }: Plane,
  display: Display,
): LabelBox {
  const side = (axis: Axis) => Math.abs(to[axis] - from[axis]) * display.spacing[axis];
  const depth = (side(right) + side(down)) / 4 / display.spacing[across];
  const corner = (pick: typeof Math.min, sign: number): Point => {
    const along = (axis: Axis) =>
      within(pick(from[axis], to[axis]) + (axis === across ? sign * depth : 0), axis, display);
    return [along(0), along(1), along(2)];
  };
  return { label, min: corner(Math.min, -1), max: corner(Math.max, 1) };
}

export function overlaps(a: LabelBox, b: LabelBox): boolean {
  return ([0, 1, 2] as const).every((axis) => a.min[axis] <= b.max[axis] && b.min[axis] <= a.max[axis]);
}
