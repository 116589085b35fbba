// The mouse, fingers and keys in a slice. The bindings are those of 3D Slicer and ITK-SNAP.
import type { Voxel } from "../protovox";
import { gripAt } from "./boxes";
import { Placement } from "./placement";
import type { Axis, Plane, Point } from "./plane";
import { look, type ShownSheet, state, update } from "./store";
import { type Drag, finishDrag, removeBox, startDrag } from "./tools";

/** How near the pointer must be to a box's side to hold it, in CSS pixels. */
const REACH = 7;
const SLICE_KEYS: Record<string, number> = {
  ArrowUp: -1,
  ArrowLeft: -1,
  b: -1,
  ArrowDown: 1,
  ArrowRight: 1,
  f: 1,
  PageUp: -10,
  PageDown: 10,
};
export const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
export const ZOOM_KEYS: Record<string, number> = { "+": 1.25, "=": 1.25, "-": 0.8 };

type Pixel = [number, number];

export class SliceInput {
  drag: Drag | undefined;
  /** The last drag, which stays in sight until its result does. */
  finished: Drag | undefined;
  hover: Point | undefined;
  readonly #canvas: HTMLCanvasElement;
  readonly #plane: Plane;
  readonly #sheet: () => ShownSheet | undefined;
  readonly #onlyLooks: boolean;
  readonly #redraw: () => void;
  /** Where each pointer that is down was last. */
  readonly #pointers = new Map<number, Pixel>();
  #pinched = false;

  constructor(
    canvas: HTMLCanvasElement,
    plane: Plane,
    sheet: () => ShownSheet | undefined,
    onlyLooks: boolean,
    redraw: () => void,
  ) {
    [this.#canvas, this.#plane, this.#sheet, this.#onlyLooks, this.#redraw] = [canvas, plane, sheet, onlyLooks, redraw];
    const on = <Type extends keyof HTMLElementEventMap>(
      type: Type,
      listener: (event: HTMLElementEventMap[Type], sheet: ShownSheet, placement: Placement) => void,
    ) =>
      canvas.addEventListener(
        type,
        (event) => {
          const own = sheet();
          if (own) listener(event, own, new Placement(own, plane, canvas));
        },
        { passive: false },
      );
    on("contextmenu", (event) => event.preventDefault());
    on("pointerdown", (event, own, placement) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pinched = this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]).size > 1;
      this.drag = undefined;
      if (event.button === 0 && !this.#pinched && !event.altKey && !event.ctrlKey)
        this.#press(placement.pointAt(event.offsetX, event.offsetY), event.shiftKey, own, placement);
      this.#move(event, own, placement);
    });
    on("pointermove", (event, own, placement) => this.#move(event, own, placement));
    on("pointerup", (event, _, placement) => this.#pointers.delete(event.pointerId) && this.#release(placement));
    on("pointercancel", (event) => this.#pointers.delete(event.pointerId) && this.#abandon());
    on("pointerleave", () => this.#abandon());
    on("wheel", (event, own, placement) => {
      event.preventDefault();
      if (event.ctrlKey)
        placement.reframe(Math.exp(-Math.sign(event.deltaY) * Math.min(0.2, Math.abs(event.deltaY) / 100)), [
          event.offsetX,
          event.offsetY,
        ]);
      else this.goToSlice(own.viewpoint.cursor[plane.across] + Math.sign(event.deltaY));
    });
    on("keydown", (event, own, placement) => this.#key(event, own, placement) && event.preventDefault());
  }

  goToSlice(place: number) {
    const to: Point = [...(this.#sheet()?.viewpoint.cursor ?? [0, 0, 0])];
    to[this.#plane.across] = place;
    if (!this.drag) this.#moveCursor(to);
  }

  get #tool() {
    return this.#onlyLooks || state.figure > 0 ? "look" : state.tool;
  }

  #press(at: Point, shift: boolean, sheet: ShownSheet, placement: Placement) {
    if (this.#tool !== "look" && this.#tool !== "window")
      this.drag = startDrag(at, shift, this.#gripAt(at, sheet, placement));
  }

  #release(placement: Placement) {
    const drag = this.drag;
    [this.finished, this.drag] = [drag?.tool === "box" || drag?.tool === "ruler" ? undefined : drag, undefined];
    if (drag) finishDrag(drag, this.#plane, placement);
  }

  #abandon() {
    this.drag = this.hover = undefined;
    update({ hover: undefined });
    this.#redraw();
  }

  #move(event: PointerEvent, sheet: ShownSheet, placement: Placement) {
    const [now, before]: [Pixel, Pixel | undefined] = [
      [event.offsetX, event.offsetY],
      this.#pointers.get(event.pointerId),
    ];
    const [at, looks] = [(this.hover = placement.pointAt(...now)), this.#tool === "look"];
    const by: Pixel = before ? [now[0] - before[0], now[1] - before[1]] : [0, 0];
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (before) this.#pointers.set(event.pointerId, now);
    if (before && other) {
      const apart = ([x, y]: Pixel) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
      placement.reframe(
        apart(now) / apart(before),
        [(before[0] + other[0]) / 2, (before[1] + other[1]) / 2],
        [by[0] / 2, by[1] / 2],
      );
    } else if (this.drag) {
      if (event.type === "pointermove" && before) this.drag.path.push(at);
    } else if (!before) {
      if (event.shiftKey && looks) this.#moveCursor(at);
    } else if (event.buttons & 2) {
      placement.reframe(Math.exp(by[1] / 150));
    } else if (event.buttons & 4 || (event.shiftKey && looks)) {
      placement.reframe(1, undefined, by);
    } else if (event.ctrlKey || (this.#tool === "window" && !event.altKey)) {
      const { window, level } = sheet.viewpoint;
      look({ window: window * Math.exp(by[0] / 200), level: level + (window * by[1]) / 300 }, sheet);
    } else if (!this.#pinched && (looks || event.altKey)) {
      this.#moveCursor(at);
    }
    const [voxel, sides] = [
      this.#nearest(at),
      (this.drag ? this.drag.grip : this.#gripAt(at, sheet, placement))?.sides ?? [],
    ];
    update({
      hover: voxel.every((place, axis) => Math.abs(place - (at[axis] ?? 0)) <= 0.5)
        ? [sheet.image.id, voxel]
        : undefined,
    });
    this.#canvas.style.cursor =
      sides.length === 2 ? "move" : sides[0] ? (sides[0][0] === this.#plane.right ? "ew-resize" : "ns-resize") : "";
    if (!looks) this.#redraw();
  }

  /** Returns whether the key meant anything. */
  #key({ key, shiftKey, ctrlKey, metaKey }: KeyboardEvent, sheet: ShownSheet, placement: Placement): boolean {
    const [arrow, slices, zoom, at] = [
      ARROWS[key],
      SLICE_KEYS[key],
      ZOOM_KEYS[key],
      [...sheet.viewpoint.cursor] as Point,
    ];
    if (arrow && (ctrlKey || metaKey)) {
      placement.reframe(1, undefined, [-30 * arrow[0], -30 * arrow[1]]);
    } else if (ctrlKey || metaKey) {
      return false;
    } else if (arrow && (shiftKey || this.drag)) {
      at[this.#plane.right] += placement.mirrored ? -arrow[0] : arrow[0];
      at[this.#plane.down] += arrow[1];
      this.drag?.path.push([...this.#nearest(at)]);
      this.#moveCursor(at);
    } else if (slices) this.goToSlice(at[this.#plane.across] + slices);
    else if (zoom) placement.reframe(zoom);
    else if (key === "Enter" && this.drag) this.#release(placement);
    else if (key === "Enter") this.#press(at, shiftKey, sheet, placement);
    else if (key === "Escape") this.#abandon();
    else if ((key === "Delete" || key === "Backspace") && this.#tool === "box") removeBox();
    else return false;
    this.#redraw();
    return true;
  }

  #nearest(to: Point): Voxel {
    const shape = this.#sheet()?.image.display.shape;
    const along = (axis: Axis) => Math.max(0, Math.min(Math.round(to[axis]), (shape?.[axis] ?? 1) - 1));
    return [along(0), along(1), along(2)];
  }

  #moveCursor(to: Point) {
    look({ cursor: this.#nearest(to) }, this.#sheet());
    update({ hover: undefined });
  }

  #gripAt(at: Point, { boxes, image }: ShownSheet, { pixelsPerMillimetre }: Placement) {
    const reach = image.display.spacing.map((step) => REACH / pixelsPerMillimetre / step) as Point;
    return this.#tool === "box" ? gripAt(boxes, at, this.#plane, reach, state.label) : undefined;
  }
}
