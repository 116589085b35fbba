// Where a slice lies in its view.
import type { Plane, Point } from "./plane";
import { type Framing, look, type ShownSheet, state } from "./store";

const MARGIN = 20;
const UNFRAMED: Framing = { zoom: 1, x: 0, y: 0 };

export class Placement {
  /** From the slice's voxels, whose corners lie at whole numbers, to CSS pixels. */
  readonly matrix: DOMMatrix;
  readonly pixelsPerMillimetre: number;
  readonly mirrored: boolean;
  readonly #sheet: ShownSheet;
  readonly #plane: Plane;
  readonly #middle: [number, number];

  constructor(sheet: ShownSheet, plane: Plane, { clientWidth, clientHeight }: Element) {
    [this.#sheet, this.#plane, this.#middle] = [sheet, plane, [clientWidth / 2, clientHeight / 2]];
    const [{ shape, planes }, { zoom, x, y }] = [sheet.image.display, this.#framing()];
    const [[a, b, c, d], columns, rows] = [planes[plane.across].steps, shape[plane.right], shape[plane.down]];
    const [width, height] = [Math.abs(a) * columns + Math.abs(c) * rows, Math.abs(b) * columns + Math.abs(d) * rows];
    this.mirrored = state.convention === "neurological" && plane.right === 0;
    this.pixelsPerMillimetre =
      zoom * Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
    this.matrix = new DOMMatrix()
      .translate(...this.#middle)
      .scale(this.pixelsPerMillimetre)
      .translate(x, y)
      .scale(this.mirrored ? -1 : 1, 1)
      .multiply(new DOMMatrix([a, b, c, d, 0, 0]))
      .translate(-columns / 2, -rows / 2);
  }

  /** In shown voxels, whose centres lie at whole numbers. */
  pointAt(x: number, y: number): Point {
    const [flat, at]: [DOMPoint, Point] = [
      this.matrix.inverse().transformPoint({ x, y }),
      [...this.#sheet.viewpoint.cursor],
    ];
    [at[this.#plane.right], at[this.#plane.down]] = [flat.x - 0.5, flat.y - 0.5];
    return at;
  }

  pixelOf(at: Point): DOMPoint {
    return this.matrix.transformPoint({ x: at[this.#plane.right] + 0.5, y: at[this.#plane.down] + 0.5 });
  }

  millimetresBetween(from: Point, to: Point): number {
    const [a, b] = [this.pixelOf(from), this.pixelOf(to)];
    return Math.hypot(a.x - b.x, a.y - b.y) / this.pixelsPerMillimetre;
  }

  /** Zooms by a factor about a pixel, and then moves by some pixels. */
  reframe(factor: number, [aboutX, aboutY] = this.#middle, [byX, byY] = [0, 0]) {
    const old = this.#framing();
    const zoom = Math.min(60, Math.max(0.3, old.zoom * factor));
    const moved = (offset: number, by: number) =>
      ((offset + by) * (old.zoom / zoom) - offset) / this.pixelsPerMillimetre;
    const framing = {
      zoom,
      x: old.x + moved(aboutX - this.#middle[0], byX),
      y: old.y + moved(aboutY - this.#middle[1], byY),
    };
    look({ framings: { ...this.#sheet.viewpoint.framings, [this.#plane.across]: framing } }, this.#sheet);
  }

  #framing() {
    return this.#sheet.viewpoint.framings[this.#plane.across] ?? UNFRAMED;
  }
}
