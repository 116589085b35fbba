// One of the linked slices.
import { protovox } from "./actions";
import { labelColours } from "./colours";
import { brief, cleared, find, fromTemplate, latestOnly } from "./dom";
import { Placement } from "./placement";
import type { Plane } from "./plane";
import { SliceInput } from "./slice-input";
import { SlicePainter, SlicePicture } from "./slice-painter";
import { showError, type ShownSheet, state, watch } from "./store";
import { brushRadius } from "./toolbar";
import { draggedBox } from "./tools";

export class SliceView {
  readonly element = fromTemplate("slice-view");
  readonly #canvas = find(HTMLCanvasElement, "canvas", this.element);
  readonly #slider = find(HTMLInputElement, "input", this.element);
  readonly #plane: Plane;
  readonly #sheet: () => ShownSheet | undefined;
  readonly #input: SliceInput;
  #picture: SlicePicture | undefined;

  /** A view `beside` the main ones is for looking only. */
  constructor(plane: Plane, sheet: () => ShownSheet | undefined, beside: boolean) {
    [this.#plane, this.#sheet] = [plane, sheet];
    this.#canvas.ariaLabel = `${plane.name} slice${beside ? " beside" : ""}`;
    this.#slider.ariaLabel = `${plane.name} position${beside ? " beside" : ""}`;
    this.#input = new SliceInput(this.#canvas, plane, sheet, beside, () => this.#draw());
    this.#slider.addEventListener("input", () => this.#input.goToSlice(this.#slider.valueAsNumber - 1));
    const needs = ({ image, viewpoint }: Partial<ShownSheet> = {}) => [
      image?.id,
      viewpoint?.cursor[plane.across],
      viewpoint?.window,
      viewpoint?.level,
      viewpoint?.overlayTop,
    ];
    watch(
      () => [state.overview, state.error, state.figure, ...needs(sheet())],
      latestOnly(() => this.#fetch(), showError),
    );
    watch(
      () => [
        sheet()?.viewpoint,
        state.maskOpacity,
        state.uncertaintyOpacity,
        state.overlayOpacity,
        state.masksShown,
        state.style,
        state.convention,
        state.label,
        state.tool,
      ],
      () => this.#draw(),
    );
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
  }

  async #fetch() {
    const [{ image, viewpoint, overlay } = {}, { across }] = [this.#sheet(), this.#plane];
    const [usual, top] = [overlay?.[1], viewpoint?.overlayTop];
    const low = usual ? usual.level - usual.window / 2 : 0;
    const overlayWindow = top === undefined ? undefined : { window: top - low, level: (top + low) / 2 };
    const request = image &&
      viewpoint && { sheet: image.id, across, place: viewpoint.cursor[across], window: viewpoint, overlayWindow };
    // The image may be replaced on the way; another request then follows.
    const slice = request && (await protovox.slice(request).catch(() => undefined));
    this.#picture?.free();
    this.#picture = request && slice && new SlicePicture(request.sheet, slice.layers, slice.result);
    this.#input.finished = undefined;
    this.#draw();
  }

  #draw() {
    const [sheet, picture, plane] = [this.#sheet(), this.#picture, this.#plane];
    if (sheet && picture?.id !== sheet.image.id) return;
    const context = cleared(this.#canvas);
    if (!context || !sheet || !picture) return;
    const [placement, { cursor, ruler }] = [new Placement(sheet, plane, this.#canvas), sheet.viewpoint];
    const [painter, colours, place] = [
      new SlicePainter(context, plane, placement),
      labelColours(),
      cursor[plane.across],
    ];
    this.#caption(sheet, placement);
    painter.picture(picture, sheet);
    if (ruler?.across === plane.across && ruler.from[plane.across] === place) painter.ruler(ruler.from, ruler.to);

    const [drag, hover] = [this.#input.drag ?? this.#input.finished, this.#input.hover];
    for (const box of sheet.boxes.filter(({ label }, number) => colours.has(label) && number !== drag?.grip?.number)) {
      painter.box(box, place, colours.get(box.label), state.tool === "box" && box.label === state.label);
    }
    const tool = drag?.tool ?? state.tool;
    const width = tool === "brush" || tool === "eraser" ? 2 * brushRadius() : 0;
    const colour = colours.get(drag?.label ?? (tool === "eraser" ? 0 : state.label));
    if (drag?.tool === "box") painter.box(draggedBox(drag, plane, sheet.image.display), place, colour, true);
    else if (drag?.tool === "ruler") painter.ruler(drag.path[0], drag.path.at(-1) ?? drag.path[0]);
    else if (drag) painter.path(drag.path, colour, width, tool === "lasso" || tool === "scissors");
    else if (hover && width > 0) painter.path([hover], colour, width, false);
  }

  #caption({ image, viewpoint }: ShownSheet, { mirrored, pixelsPerMillimetre }: Placement) {
    const [{ name, across }, { planes, shape }] = [this.#plane, image.display];
    // Letters that the file does not back are a guess.
    const [first, second, top, bottom] = planes[across].letters.map((letters) =>
      image.oriented ? letters : `${letters}?`,
    );
    const [left, right] = mirrored ? [second, first] : [first, second];
    const title = `${name} ${viewpoint.cursor[across] + 1} / ${shape[across]}${state.sideBySide ? `, ${image.name}` : ""}`;
    const room = this.#canvas.clientWidth / 4 / pixelsPerMillimetre;
    const length =
      [5, 2, 1].map((digit) => digit * 10 ** Math.floor(Math.log10(room))).find((one) => one <= room) ?? room;
    for (const [place, text] of Object.entries({ title, left, right, top, bottom, scale: `${brief(length)} mm` })) {
      find(HTMLElement, `.${place}`, this.element).textContent = text ?? "";
    }
    find(HTMLElement, ".scale", this.element).style.width = `${length * pixelsPerMillimetre}px`;
    [this.#slider.max, this.#slider.valueAsNumber] = [String(shape[across]), viewpoint.cursor[across] + 1];
  }
}
