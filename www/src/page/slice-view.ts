// One of the three linked slices.
import type { Display, Protovox, Slice, Voxel } from "../protovox";
import { labelColours } from "./colours";
import { find, fromTemplate, latestOnly } from "./dom";
import { doubtFill, greys, maskFill, outlines } from "./paint";
import { look, showError, shownSubject, state, watch } from "./store";

type Axis = 0 | 1 | 2;

/** A plane's name, and the shown axes that run rightward, downward and through it. */
export interface Plane {
  name: string;
  right: Axis;
  down: Axis;
  across: Axis;
}

export const PLANES: readonly Plane[] = [
  { name: "Axial", right: 0, down: 1, across: 2 },
  { name: "Coronal", right: 0, down: 2, across: 1 },
  { name: "Sagittal", right: 1, down: 2, across: 0 },
];

const MARGIN = 24;
const KEY_STEPS: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 };

export class SliceView {
  readonly element = fromTemplate("slice-view");
  readonly #canvas = find(HTMLCanvasElement, "canvas", this.element);
  readonly #plane: Plane;
  /** The slice in hand, with the display that it was cut from. */
  #held: { slice: Slice; display: Display } | undefined;

  constructor(protovox: Protovox, plane: Plane) {
    this.#plane = plane;
    this.#canvas.ariaLabel = `${plane.name} slice`;
    const fetchSlice = latestOnly(async () => {
      const subject = shownSubject();
      const slice =
        subject && (await protovox.slice(state.shown, plane.across, subject.viewpoint.cursor[plane.across]));
      // The volume may have been replaced on the way; another request then follows.
      if (subject?.image !== shownSubject()?.image) return;
      this.#held = slice && { slice, display: subject.image.display };
      this.#draw();
    }, showError);
    watch(() => [state.overview, state.shown, shownSubject()?.viewpoint.cursor[plane.across]], fetchSlice);
    watch(
      () => [shownSubject()?.viewpoint, state.maskOpacity, state.uncertaintyOpacity],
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
      this.#drag(event);
    });
    canvas.addEventListener("pointermove", (event) => canvas.hasPointerCapture(event.pointerId) && this.#drag(event));
    canvas.addEventListener("wheel", (event) => this.#step(event, Math.sign(event.deltaY)), { passive: false });
    canvas.addEventListener("keydown", (event) => this.#step(event, KEY_STEPS[event.key] ?? 0));
  }

  /** The left button moves the crosshair; the right one sets window and level. */
  #drag(event: PointerEvent) {
    const subject = shownSubject();
    if (!subject) return;
    if (event.buttons & 2) {
      const { window, level } = subject.viewpoint;
      look({ window: window * Math.exp(event.movementX / 200), level: level + (window * event.movementY) / 300 });
    } else {
      const { x, y } = this.#placement(subject.image.display)
        .inverse()
        .transformPoint({ x: event.offsetX, y: event.offsetY });
      this.#moveCursor({ [this.#plane.right]: Math.floor(x), [this.#plane.down]: Math.floor(y) });
    }
  }

  #step(event: Event, slices: number) {
    const place = shownSubject()?.viewpoint.cursor[this.#plane.across];
    if (place === undefined || slices === 0) return;
    event.preventDefault();
    this.#moveCursor({ [this.#plane.across]: place + slices });
  }

  #moveCursor(to: Partial<Record<Axis, number>>) {
    const subject = shownSubject();
    if (!subject) return;
    const along = (axis: Axis) =>
      Math.max(0, Math.min(to[axis] ?? subject.viewpoint.cursor[axis], subject.image.display.shape[axis] - 1));
    look({ cursor: [along(0), along(1), along(2)] });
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
    const [canvas, subject, held] = [this.#canvas, shownSubject(), this.#held];
    if (subject && held?.display !== subject.image.display) return;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    this.#caption(subject?.image.display, subject?.viewpoint.cursor);
    const context = canvas.getContext("2d");
    if (!context || !subject || !held) return;

    const [{ slice, display }, { right, down }, colours] = [held, this.#plane, labelColours()];
    const [width, height] = [display.shape[right], display.shape[down]];
    const toPixels = new DOMMatrix().scale(devicePixelRatio).multiply(this.#placement(display));
    const layer = (pixels: ImageData, opacity: number, smooth: boolean) => {
      const sheet = new OffscreenCanvas(width, height);
      sheet.getContext("2d")?.putImageData(pixels, 0, 0);
      context.setTransform(toPixels);
      [context.globalAlpha, context.imageSmoothingEnabled] = [opacity, smooth];
      context.drawImage(sheet, 0, 0);
    };
    // Paths are transformed, not the pen, so that lines keep their width where voxels are not square.
    const stroke = (path: Path2D, colour: string, opacity: number, lineWidth: number) => {
      const placed = new Path2D();
      placed.addPath(path, toPixels);
      context.resetTransform();
      [context.strokeStyle, context.globalAlpha, context.lineWidth] = [colour, opacity, lineWidth * devicePixelRatio];
      context.stroke(placed);
    };

    layer(greys(slice, width, subject.viewpoint), 1, true);
    if (slice.labels.length > 0) layer(maskFill(slice, width, colours), state.maskOpacity, false);
    if (slice.uncertainty.length > 0) layer(doubtFill(slice, width), state.uncertaintyOpacity, true);
    for (const [label, path] of outlines(slice, width)) {
      stroke(path, `rgb(${colours.get(label)?.join(" ")})`, Math.min(1, 4 * state.maskOpacity), 1.5);
    }
    const [x, y] = [subject.viewpoint.cursor[right] + 0.5, subject.viewpoint.cursor[down] + 0.5];
    stroke(new Path2D(`M${x} 0V${height}M0 ${y}H${width}`), "#cfe3ff", 0.45, 1);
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
