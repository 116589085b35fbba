// Draws one slice with its overlays.
import type { LabelBox, Layers, Outlines } from "../protovox";
import { type Colour, cssColour, labelColours } from "./colours";
import { rough } from "./dom";
import type { Placement } from "./placement";
import type { Plane, Point } from "./plane";
import { type ShownSheet, state } from "./store";

/** A slice as the worker made it, so that panning or moving the pointer asks for nothing. */
export class SlicePicture {
  readonly id: number;
  readonly layers: Layers;
  readonly outlines: Record<keyof Outlines, [number, Path2D][]>;

  constructor(id: number, layers: Layers, { mask, reference }: Outlines) {
    const paths = (all: Outlines["mask"]) => all.map(([label, path]): [number, Path2D] => [label, new Path2D(path)]);
    [this.id, this.layers, this.outlines] = [id, layers, { mask: paths(mask), reference: paths(reference) }];
  }

  free() {
    for (const layer of Object.values(this.layers)) layer.close();
  }
}

export class SlicePainter {
  readonly #context: CanvasRenderingContext2D;
  readonly #plane: Plane;
  readonly #placement: Placement;
  readonly #toPixels: DOMMatrix;

  constructor(context: CanvasRenderingContext2D, plane: Plane, placement: Placement) {
    [this.#context, this.#plane, this.#placement] = [context, plane, placement];
    this.#toPixels = new DOMMatrix().scale(devicePixelRatio).multiply(placement.matrix);
  }

  picture({ layers, outlines }: SlicePicture, { image, viewpoint }: ShownSheet) {
    this.#layer(layers.greys, 1, true);
    if (state.figure > 0) {
      this.#layer(layers.lesson, 0.65, true);
    } else {
      this.#layer(layers.overlay, state.overlayOpacity, true);
      if (state.masksShown) this.#masks(layers, outlines);
    }
    const [{ right, down }, { shape }] = [this.#plane, image.display];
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

  /** `width` is in millimetres; 0 gives a thin line. */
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
      Math.max(2, width * this.#placement.pixelsPerMillimetre),
    );
  }

  ruler(from: Point, to: Point) {
    const [context, { x, y }] = [this.#context, this.#placement.pixelOf(to)];
    this.path([from, to], undefined, 0, false);
    context.scale(devicePixelRatio, devicePixelRatio);
    [context.font, context.fillStyle, context.strokeStyle, context.lineWidth] = [
      "600 13px system-ui",
      "#fff",
      "#000",
      3,
    ];
    const text = `${rough(this.#placement.millimetresBetween(from, to))} mm`;
    context.strokeText(text, x + 8, y - 8);
    context.fillText(text, x + 8, y - 8);
  }

  #masks(layers: Layers, outlines: SlicePicture["outlines"]) {
    const [colours, strength] = [labelColours(), Math.min(1, 4 * state.maskOpacity)];
    const errors = state.style === "errors" ? layers.errors : undefined;
    if (state.style !== "outlined")
      this.#layer(errors ?? layers.mask, errors ? 0.7 * strength : state.maskOpacity, false);
    if (!errors) this.#layer(layers.doubt, state.uncertaintyOpacity, true);
    for (const [label, path] of errors ? [] : outlines.mask)
      this.#stroke(path, cssColour(colours.get(label)), strength, 1.5);
    for (const [, path] of outlines.reference) this.#stroke(path, "#fff", 0.8 * strength, 1);
  }

  #layer(layer: ImageBitmap | undefined, opacity: number, smooth: boolean) {
    this.#context.setTransform(this.#toPixels);
    [this.#context.globalAlpha, this.#context.imageSmoothingEnabled] = [opacity, smooth];
    if (layer && opacity > 0) this.#context.drawImage(layer, 0, 0);
  }

  /** Paths are transformed, not the pen, so that lines keep their width where voxels are not square. */
  #stroke(path: Path2D, colour: string, opacity: number, lineWidth: number, dashes: number[] = []) {
    const [context, placed] = [this.#context, new Path2D()];
    placed.addPath(path, this.#toPixels);
    context.resetTransform();
    context.setLineDash(dashes);
    [context.strokeStyle, context.globalAlpha, context.lineWidth] = [colour, opacity, lineWidth * devicePixelRatio];
    // Round ends are slow to draw, and an outline has thousands.
    [context.lineCap, context.lineJoin] = [lineWidth < 2 ? "square" : "round", "round"];
    context.stroke(placed);
  }
}
