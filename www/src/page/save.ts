// Downloads, and the guard against losing work that has not been saved.
import type { SheetOverview } from "../protovox";
import { protovox } from "./actions";
import { find } from "./dom";
import { sheetsOf, showError, shownSheet, state, watch } from "./store";

/** For each image, what its mask was like when it was last saved. */
const saved = new Map<number, string>();

function fingerprint({ structures, boxes }: SheetOverview) {
  return JSON.stringify([structures, boxes]);
}

function isUnsaved(sheet: SheetOverview | undefined) {
  return sheet?.edited === true && saved.get(sheet.image.id) !== fingerprint(sheet);
}

export function mayReplaceScan(): boolean {
  const scan = state.overview?.scan;
  return !isUnsaved(scan) || confirm(`Your changes to the mask of ${scan?.image.name} are not saved. Replace it?`);
}

/** The scan's mask, unless the viewer shows an example that the user has worked on or there is no scan. */
function sheetToSave() {
  const [shown, scan] = [shownSheet(), state.overview?.scan];
  return shown?.edited || (!scan && shown?.hasRun) ? shown : scan;
}

async function download(sheet: SheetOverview, what: "mask" | "uncertainty") {
  const link = document.createElement("a");
  link.download = `${sheet.image.name.replace(/\.nii(\.gz)?$/i, "")}_${what}.nii.gz`;
  link.href = URL.createObjectURL(await protovox.save(sheet.image.id, what));
  link.click();
  if (what === "mask") saved.set(sheet.image.id, fingerprint(sheet));
  // A browser may ask where to save before it reads the address.
  setTimeout(() => URL.revokeObjectURL(link.href), 600_000);
}

export function mountSave() {
  for (const [what, exists] of [
    ["mask", "hasMask"],
    ["uncertainty", "hasUncertainty"],
  ] as const) {
    const button = find(HTMLButtonElement, `#save-${what}`);
    button.addEventListener("click", () => {
      const sheet = sheetToSave();
      if (sheet) download(sheet, what).catch(showError);
    });
    watch(
      () => [state.overview, state.shown, state.pending],
      () => {
        button.disabled = !sheetToSave()?.[exists] || state.pending > 0;
        button.title = button.disabled ? "" : `Of ${sheetToSave()?.image.name}`;
      },
    );
  }
  addEventListener("beforeunload", (event) => sheetsOf(state.overview).some(isUnsaved) && event.preventDefault());
}
