// The structures in 3D.
import type { Camera } from "../protovox";
import { protovox } from "./actions";
import { cleared, find, fromTemplate, latestOnly } from "./dom";
import { ARROWS, ZOOM_KEYS } from "./slice-input";
import { look, showError, shownSheet, state, watch } from "./store";

/** A larger picture is stretched, which keeps turning smooth. */
const MOST_PIXELS = 700_000;
const FRONT = { turn: 0, tilt: 0, zoom: 1 };

export class SceneView {
  readonly element = fromTemplate("scene-view");
  readonly #canvas = find(HTMLCanvasElement, "canvas", this.element);
  readonly #colours = find(HTMLSelectElement, "select", this.element);
  readonly #redraw = latestOnly(() => this.#draw(), showError);
  #camera = FRONT;
  #travelled = 0;

  constructor() {
    const canvas = this.#canvas;
    // The slices come first, and a stroke often has another close behind it.
    let timer = 0;
    const soon = () => {
      clearTimeout(timer);
      timer = setTimeout(this.#redraw, 150);
    };
    watch(() => [state.overview, state.shown, state.pending > 0, shownSheet()?.viewpoint.cursor], soon);
    new ResizeObserver(soon).observe(canvas);
    this.#colours.addEventListener("change", this.#redraw);
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#travelled = 0;
    });
    canvas.addEventListener("pointermove", ({ pointerId, movementX, movementY }) => {
      if (!canvas.hasPointerCapture(pointerId)) return;
      this.#travelled += Math.hypot(movementX, movementY);
      this.#move([movementX / 100, movementY / 100], 1);
    });
    canvas.addEventListener("click", (event) => void this.#goTo(event).catch(showError));
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        this.#move([0, 0], event.deltaY < 0 ? 1.1 : 1 / 1.1);
      },
      { passive: false },
    );
    canvas.addEventListener("keydown", (event) => {
      const [[x, y], zoom] = [ARROWS[event.key] ?? [0, 0], ZOOM_KEYS[event.key] ?? 1];
      if (event.ctrlKey || event.metaKey || (x === 0 && y === 0 && zoom === 1)) return;
      event.preventDefault();
      this.#move([x / 4, y / 4], zoom);
    });
  }

  reset() {
    this.#camera = FRONT;
    this.#redraw();
  }

  #move([x, y]: [number, number], factor: number) {
    const { turn, tilt, zoom } = this.#camera;
    this.#camera = {
      turn: turn + x,
      tilt: Math.max(-1.57, Math.min(1.57, tilt + y)),
      zoom: Math.max(0.3, Math.min(12, zoom * factor)),
    };
    this.#redraw();
  }

  #density() {
    return Math.min(
      Math.max(1.5, devicePixelRatio),
      Math.sqrt(MOST_PIXELS / this.#canvas.clientWidth / this.#canvas.clientHeight),
    );
  }

  async #goTo({ offsetX, offsetY }: MouseEvent) {
    const [sheet, density] = [shownSheet(), this.#density()];
    const cursor =
      sheet && this.#travelled < 4 && (await protovox.pick(sheet.image.id, offsetX * density, offsetY * density));
    if (cursor) look({ cursor });
  }

  async #draw() {
    const [sheet, { clientWidth, clientHeight }, density] = [shownSheet(), this.#canvas, this.#density()];
    if (state.pending > 0 || clientWidth === 0) return;
    const size: Camera["size"] = [Math.round(clientWidth * density), Math.round(clientHeight * density)];
    const camera = { ...this.#camera, size, byUncertainty: this.#colours.value === "uncertainty" };
    const shot = sheet?.structures.length
      ? await protovox.shoot(sheet.image.id, camera, sheet.viewpoint.cursor).catch(() => undefined)
      : undefined;
    const context = cleared(this.#canvas);
    if (!context || !shot?.layers.scene) return;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.drawImage(shot.layers.scene, 0, 0, clientWidth, clientHeight);
    shot.layers.scene.close();

    const [x = 0, y = 0] = shot.result.cursor.map((place) => place / density);
    [context.strokeStyle, context.fillStyle, context.font] = ["#cfe3ff", "#b9c4d2", "12px system-ui"];
    [context.textAlign, context.textBaseline] = ["center", "middle"];
    context.stroke(new Path2D(`M${x - 5} ${y}h10M${x} ${y - 5}v10`));
    shot.result.axes.forEach(([right, down], axis) => {
      context.stroke(new Path2D(`M34 ${clientHeight - 34}l${16 * right} ${16 * down}`));
      context.fillText("RAS".charAt(axis), 34 + 25 * right, clientHeight - 34 + 25 * down);
    });
  }
}
