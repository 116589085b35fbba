// Downloads.
import type { Format, Output, SheetOverview } from "../protovox";
import { change, protovox } from "./actions";
import { download, find, onClick } from "./dom";
import { examples, isLabelled, showError, shownSheet, state, update, watch } from "./store";

/** For each image, what its mask was like when it was last saved. */
const saved = new Map<number, string>();

function signature({ structures, boxes }: SheetOverview) {
  return JSON.stringify([structures, boxes]);
}

export function mayReplaceScan(): boolean {
  const { scan, cohort = [] } = state.overview ?? {};
  const unsaved = scan?.edited && cohort.length === 0 && saved.get(scan.image.id) !== signature(scan);
  return !unsaved || confirm(`Your changes to the mask of ${scan.image.name} are not saved to a file. Replace it?`);
}

/** The scan's mask, unless the viewer shows an example that the user has worked on or there is no scan. */
function sheetToSave() {
  const [shown, scan] = [shownSheet(), state.overview?.scan];
  return shown?.edited || !scan ? shown : scan;
}

export function chosenFormat() {
  return find(HTMLSelectElement, "#format").value as Format;
}

export function save(output: Output) {
  change(async () => {
    download(await protovox.save(output, (done) => update({ run: { step: "saving", done } })));
    const sheet = sheetToSave();
    if (sheet && (output.kind === "mask" || output.kind === "session")) saved.set(sheet.image.id, signature(sheet));
  });
}

/** The views as they are on the screen, with their captions. */
async function savePicture() {
  const area = find(HTMLElement, "#views");
  const { left, top, width, height } = area.getBoundingClientRect();
  const canvas = new OffscreenCanvas(width * devicePixelRatio, height * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (!context) return;
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.setTransform(new DOMMatrix().scale(devicePixelRatio).translate(-left, -top));
  for (const part of area.querySelectorAll<HTMLElement>(".view:not([hidden]) :is(canvas, span)")) {
    const [box, style] = [part.getBoundingClientRect(), getComputedStyle(part)];
    [context.fillStyle, context.font, context.textAlign, context.textBaseline] = [
      style.color,
      `${style.fontSize} system-ui`,
      "center",
      "middle",
    ];
    if (part instanceof HTMLCanvasElement) context.drawImage(part, box.x, box.y, box.width, box.height);
    else context.fillText(part.textContent, box.x + box.width / 2, box.y + box.height / 2);
    if (part.matches(".scale")) context.fillRect(box.x, box.bottom - 2, box.width, 2);
  }
  download(new File([await canvas.convertToBlob()], "view.png"));
}

const POSSIBLE = {
  mask: () => sheetToSave()?.hasMask,
  uncertainty: () => sheetToSave()?.hasUncertainty,
  measurements: () => sheetToSave()?.hasMask,
  boxes: () => sheetToSave()?.boxes.length,
  examples: () => examples().some(isLabelled),
  session: () => shownSheet(),
};

export function mountSave() {
  for (const kind of Object.keys(POSSIBLE) as (keyof typeof POSSIBLE)[]) {
    const button = onClick(`[data-save=${kind}]`, () =>
      save({ kind, sheet: sheetToSave()?.image.id ?? 0, format: chosenFormat() } as Output),
    );
    watch(
      () => [state.overview, state.shown, state.pending],
      () => {
        button.disabled = !POSSIBLE[kind]() || state.pending > 0;
        button.title =
          button.disabled || kind === "session" || kind === "examples" ? "" : `Of ${sheetToSave()?.image.name}`;
      },
    );
  }
  const picture = onClick("#save-picture", () => void savePicture().catch(showError));
  watch(
    () => [state.shown],
    () => (picture.disabled = !shownSheet()),
  );
}
