// Turns a slice into pixels.
import type { Slice } from "../protovox";
import { type Colour, DOUBT } from "./colours";
import type { Viewpoint } from "./store";

export function greys({ values }: Slice, width: number, { window, level }: Viewpoint): ImageData {
  const pixels = new Uint8ClampedArray(4 * values.length).fill(255);
  values.forEach((value, at) => pixels.fill(255 * ((value - level) / window + 0.5), 4 * at, 4 * at + 3));
  return new ImageData(pixels, width);
}

export function maskFill({ labels }: Slice, width: number, colours: Map<number, Colour>): ImageData {
  const pixels = new Uint8ClampedArray(4 * labels.length);
  labels.forEach((label, at) => {
    const colour = label === 0 ? undefined : colours.get(label);
    if (colour) pixels.set([...colour, 255], 4 * at);
  });
  return new ImageData(pixels, width);
}

export function doubtFill({ uncertainty }: Slice, width: number): ImageData {
  const pixels = new Uint8ClampedArray(4 * uncertainty.length);
  uncertainty.forEach((doubt, at) => {
    // Squared, so that slight doubt does not veil the image.
    if (doubt > 0) pixels.set([...DOUBT, (doubt * doubt) / 255], 4 * at);
  });
  return new ImageData(pixels, width);
}

/** Each label's outline along the edges of its voxels, in voxel units. */
export function outlines({ labels }: Slice, width: number): Map<number, Path2D> {
  const paths = new Map<number, Path2D>();
  labels.forEach((label, at) => {
    if (label === 0) return;
    const [x, y] = [at % width, Math.floor(at / width)];
    const path = paths.get(label) ?? new Path2D();
    paths.set(label, path);
    const edge = (fromX: number, fromY: number, toX: number, toY: number) => {
      path.moveTo(fromX, fromY);
      path.lineTo(toX, toY);
    };
    if (x === 0 || labels[at - 1] !== label) edge(x, y, x, y + 1);
    if (x === width - 1 || labels[at + 1] !== label) edge(x + 1, y, x + 1, y + 1);
    if (labels[at - width] !== label) edge(x, y, x + 1, y);
    if (labels[at + width] !== label) edge(x, y + 1, x + 1, y + 1);
  });
  return paths;
}
