// One of the three linked slices, and the pointer in it.
import type { Display, Voxel } from "../protovox";
import { protovox } from "./actions";
import { gripAt } from "./boxes";
import { labelColours } from "./colours";
import { find, fromTemplate, latestOnly } from "./dom";
import type { Axis, Plane, Point } from "./plane";
import { SlicePainter, SlicePicture } from "./slice-painter";
import { look, showError, shownSheet, state, watch } from "./store";
import { brushRadius } from "./toolbar";
import { type Drag, draggedBox, finishDrag, removeBox, startDrag } from "./tools";

const MARGIN = 24;
/** How near the pointer must be to a box's side to hold it, in CSS pixels. */
const REACH = 7;
const KEY_STEPS: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 };

export class SliceView {
  readonly element = fromTemplate("slice-view");
  readonly #canvas = find(HTMLCanvasElement, "canvas", this.element);
  readonly #plane: Plane;
  #picture: SlicePicture | undefined;
  #drag: Drag | undefined;
  /** The last drag, which stays in sight until its result does. */
  #finished: Drag | undefined;
  #hover: Point | undefined;

  constructor(plane: Plane) {
    this.#plane = plane;
    this.#canvas.ariaLabel = `${plane.name} slice`;
    const fetchSlice = latestOnly(async () => {
      const { image, viewpoint } = shownSheet() ?? {};
      const slice =
        image &&
        viewpoint &&
        (await protovox.slice(image.id, plane.across, viewpoint.cursor[plane.across]).catch(() => undefined));
      // The image may have been replaced on the way; another request then follows.
      if (image?.id !== state.shown) return;
      this.#picture =
        image && slice && new SlicePicture(image.id, image.display, slice, image.display.shape[plane.right]);
      this.#finished = undefined;
      this.#draw();
    }, showError);
    watch(() => [state.overview, state.shown, state.error, shownSheet()?.viewpoint.cursor[plane.across]], fetchSlice);
    watch(
      () => [shownSheet()?.viewpoint, state.maskOpacity, state.uncertaintyOpacity, state.label, state.tool],
      () => this.#draw(),
    );
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
    this.#listen();
  }

  #listen() {
    const canvas = this.#canvas;
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      const at = this.#pointAt(event);
      if (at && event.button === 0 && state.tool !== "look" && !event.altKey)
        this.#drag = startDrag(at, event.shiftKey, this.#gripAt(at));
      this.#move(event);
    });
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", () => {
      const drag = this.#drag;
      [this.#finished, this.#drag] = [drag?.tool === "box" ? undefined : drag, undefined];
      if (drag) finishDrag(drag, this.#plane);
    });
    for (const ending of ["pointercancel", "pointerleave"]) canvas.addEventListener(ending, () => this.#abandon());
    canvas.addEventListener("wheel", (event) => this.#step(event, Math.sign(event.deltaY)), { passive: false });
    canvas.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.#abandon();
      else if ((event.key === "Delete" || event.key === "Backspace") && state.tool === "box") removeBox();
      else this.#step(event, KEY_STEPS[event.key] ?? 0);
    });
  }

  #abandon() {
    this.#drag = this.#hover = undefined;
    this.#draw();
  }

  /** The right button sets window and level. The left one uses the tool, or else moves the crosshair. */
  #move(event: PointerEvent) {
    const [sheet, at] = [shownSheet(), (this.#hover = this.#pointAt(event))];
    if (!sheet || !at) return;
    const pressed = this.#canvas.hasPointerCapture(event.pointerId);
    if (this.#drag) {
      if (event.type === "pointermove") this.#drag.path.push(at);
    } else if (pressed && event.buttons & 2) {
      const { window, level } = sheet.viewpoint;
      look({ window: window * Math.exp(event.movementX / 200), level: level + (window * event.movementY) / 300 });
    } else if (pressed && (state.tool === "look" || event.altKey || event.buttons & 4)) {
      this.#moveCursor(at);
    }
    const sides = (this.#drag ? this.#drag.grip : this.#gripAt(at))?.sides ?? [];
    this.#canvas.style.cursor =
      sides.length === 2 ? "move" : sides[0] ? (sides[0][0] === this.#plane.right ? "ew-resize" : "ns-resize") : "";
    if (state.tool !== "look") this.#draw();
  }

  #step(event: Event, slices: number) {
    const cursor = shownSheet()?.viewpoint.cursor;
    if (!cursor || slices === 0) return;
    event.preventDefault();
    const to: Point = [...cursor];
    to[this.#plane.across] += slices;
    if (!this.#drag) this.#moveCursor(to);
  }

  #moveCursor(to: Point) {
    const shape = shownSheet()?.image.display.shape;
    const along = (axis: Axis) => Math.max(0, Math.min(Math.round(to[axis]), (shape?.[axis] ?? 1) - 1));
    look({ cursor: [along(0), along(1), along(2)] });
  }

  #pointAt({ offsetX, offsetY }: PointerEvent): Point | undefined {
    const sheet = shownSheet();
    if (!sheet) return undefined;
    const { x, y } = this.#placement(sheet.image.display).inverse().transformPoint({ x: offsetX, y: offsetY });
    const at: Point = [...sheet.viewpoint.cursor];
    [at[this.#plane.right], at[this.#plane.down]] = [x - 0.5, y - 0.5];
    return at;
  }

  #gripAt(at: Point) {
    const [sheet, reach]: [ReturnType<typeof shownSheet>, Point] = [shownSheet(), [0, 0, 0]];
    if (!sheet || state.tool !== "box") return undefined;
    const { a, d } = this.#placement(sheet.image.display);
    [reach[this.#plane.right], reach[this.#plane.down]] = [REACH / a, REACH / d];
    return gripAt(sheet.boxes, at, this.#plane, reach, state.label);
  }

  /** From the slice's voxels to CSS pixels: centred, and in true proportions. */
  #placement({ shape, spacing }: Display): DOMMatrix {
    const [{ right, down }, { clientWidth, clientHeight }] = [this.#plane, this.#canvas];
    const [width, height] = [shape[right] * spacing[right], shape[down] * spacing[down]];
    const scale = Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
    return new DOMMatrix()
      .translate((clientWidth - scale * width) / 2, (clientHeight - scale * height) / 2)
      .scale(scale * spacing[right], scale * spacing[down]);
  }

  #draw() {
    const [canvas, sheet, picture, plane] = [this.#canvas, shownSheet(), this.#picture, this.#plane];
    if (sheet && picture?.id !== sheet.image.id) return;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    this.#caption(sheet?.image.display, sheet?.viewpoint.cursor);
    const context = canvas.getContext("2d");
    if (!context || !sheet || !picture) return;

    const [{ display }, colours, place] = [picture, labelColours(), sheet.viewpoint.cursor[plane.across]];
    const painter = new SlicePainter(
      context,
      plane,
      new DOMMatrix().scale(devicePixelRatio).multiply(this.#placement(display)),
    );
    painter.picture(picture, sheet.viewpoint);
    const drag = this.#drag ?? this.#finished;
    for (const box of sheet.boxes.filter(({ label }, number) => colours.has(label) && number !== drag?.grip?.number)) {
      painter.box(box, place, colours.get(box.label), state.tool === "box" && box.label === state.label);
    }
    const tool = drag?.tool ?? state.tool;
    const width = tool === "brush" || tool === "eraser" ? (2 * brushRadius()) / display.spacing[plane.right] : 0;
    const colour = colours.get(drag?.label ?? (tool === "eraser" ? 0 : state.label));
    if (drag?.tool === "box") painter.box(draggedBox(drag, plane, display), place, colour, true);
    else if (drag) painter.path(drag.path, colour, width, tool === "lasso" || tool === "scissors");
    else if (this.#hover && width > 0) painter.path([this.#hover], colour, width, false);
  }

  #caption(display: Display | undefined, cursor: Voxel | undefined) {
    const { name, right, down, across } = this.#plane;
    const [[left, rightward], [top, bottom]] = [display?.letters[right] ?? [], display?.letters[down] ?? []];
    const title = display && cursor ? `${name} ${cursor[across] + 1} / ${display.shape[across]}` : name;
    for (const [place, text] of Object.entries({ title, left, right: rightward, top, bottom })) {
      find(HTMLElement, `.${place}`, this.element).textContent = text ?? "";
    }
  }
}
