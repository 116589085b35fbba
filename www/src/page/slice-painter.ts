// Draws one slice with its overlays.
import type { Display, LabelBox, Slice } from "../protovox";
import { type Colour, cssColour, labelColours } from "./colours";
import { doubtFill, greys, maskFill, outlines } from "./paint";
import type { Plane, Point } from "./plane";
import { state, type Viewpoint } from "./store";

function sheetOf(pixels: ImageData): OffscreenCanvas {
  const sheet = new OffscreenCanvas(pixels.width, pixels.height);
  sheet.getContext("2d")?.putImageData(pixels, 0, 0);
  return sheet;
}

/** A slice as layers, made once, so that moving the pointer redraws nothing but lines. */
export class SlicePicture {
  readonly id: number;
  readonly display: Display;
  readonly colours = labelColours();
  readonly mask: OffscreenCanvas | undefined;
  readonly doubt: OffscreenCanvas | undefined;
  readonly outlines: Map<number, Path2D>;
  readonly #slice: Slice;
  readonly #width: number;
  #greys: { window: number; level: number; sheet: OffscreenCanvas } | undefined;

  constructor(id: number, display: Display, slice: Slice, width: number) {
    [this.id, this.display, this.#slice, this.#width] = [id, display, slice, width];
    this.mask = slice.labels.length > 0 ? sheetOf(maskFill(slice, width, this.colours)) : undefined;
    this.doubt = slice.uncertainty.length > 0 ? sheetOf(doubtFill(slice, width)) : undefined;
    this.outlines = outlines(slice, width);
  }

  greys(viewpoint: Viewpoint): OffscreenCanvas {
    if (this.#greys?.window !== viewpoint.window || this.#greys.level !== viewpoint.level) {
      this.#greys = { ...viewpoint, sheet: sheetOf(greys(this.#slice, this.#width, viewpoint)) };
    }
    return this.#greys.sheet;
  }
}

export class SlicePainter {
  readonly #context: CanvasRenderingContext2D;
  readonly #plane: Plane;
  /** From the slice's voxels, whose corners lie at whole numbers, to the canvas's pixels. */
  readonly #toPixels: DOMMatrix;

  constructor(context: CanvasRenderingContext2D, plane: Plane, toPixels: DOMMatrix) {
    [this.#context, this.#plane, this.#toPixels] = [context, plane, toPixels];
  }

  picture(picture: SlicePicture, viewpoint: Viewpoint) {
    this.#layer(picture.greys(viewpoint), 1, true);
    this.#layer(picture.mask, state.maskOpacity, false);
    this.#layer(picture.doubt, state.uncertaintyOpacity, true);
    for (const [label, path] of picture.outlines) {
      const colour = picture.colours.get(label);
      if (colour) this.#stroke(path, cssColour(colour), Math.min(1, 4 * state.maskOpacity), 1.5);
    }
    const [{ right, down }, { shape }] = [this.#plane, picture.display];
    const [x, y] = [viewpoint.cursor[right] + 0.5, viewpoint.cursor[down] + 0.5];
    this.#stroke(new Path2D(`M${x} 0V${shape[down]}M0 ${y}H${shape[right]}`), "#cfe3ff", 0.45, 1);
  }

  /** Dashed where the slice misses the box. */
  box({ min, max }: LabelBox, place: number, colour: Colour | undefined, held: boolean) {
    const [{ right, down, across }, path] = [this.#plane, new Path2D()];
    path.rect(min[right], min[down], max[right] - min[right] + 1, max[down] - min[down] + 1);
    const met = min[across] <= place && place <= max[across];
    if (met || held) this.#stroke(path, cssColour(colour), held ? 1 : 0.5, held ? 1.5 : 1, met ? [] : [4, 4]);
  }

  /** `width` is in voxels along the plane's first axis; 0 gives a thin line. */
  path(points: Point[], colour: Colour | undefined, width: number, closed: boolean) {
    const path = new Path2D();
    for (const at of points) path.lineTo(at[this.#plane.right] + 0.5, at[this.#plane.down] + 0.5);
    // A line of no length has no cap either.
    for (const at of points.slice(-1)) path.lineTo(at[this.#plane.right] + 0.501, at[this.#plane.down] + 0.5);
    if (closed) path.closePath();
    this.#stroke(
      path,
      cssColour(colour),
      width > 0 ? 0.45 : 1,
      Math.max(2, (width * this.#toPixels.a) / devicePixelRatio),
    );
  }

  #layer(sheet: OffscreenCanvas | undefined, opacity: number, smooth: boolean) {
    this.#context.setTransform(this.#toPixels);
    [this.#context.globalAlpha, this.#context.imageSmoothingEnabled] = [opacity, smooth];
    if (sheet) this.#context.drawImage(sheet, 0, 0);
  }

  /** Paths are transformed, not the pen, so that lines keep their width where voxels are not square. */
  #stroke(path: Path2D, colour: string, opacity: number, lineWidth: number, dashes: number[] = []) {
    const [context, placed] = [this.#context, new Path2D()];
    placed.addPath(path, this.#toPixels);
    context.resetTransform();
    context.setLineDash(dashes);
    [context.strokeStyle, context.globalAlpha, context.lineWidth] = [colour, opacity, lineWidth * devicePixelRatio];
    context.lineCap = context.lineJoin = "round";
    context.stroke(placed);
  }
}
