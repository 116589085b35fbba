// Window and level, overlays, and the way round that slices are shown.
import type { Window } from "../protovox";
import { edit } from "./actions";
import { brief, find, onClick } from "./dom";
import { onKey } from "./keys";
import { look, shownSheet, state, update, watch } from "./store";

function presetWindow(value: string): Window | undefined {
  const [window, level] = value.split(" ").map(Number);
  return value === "auto" ? shownSheet()?.image.window : window && level !== undefined ? { window, level } : undefined;
}

function mountWindow() {
  const [preset, top] = [find(HTMLSelectElement, "#preset"), find(HTMLInputElement, "#overlay-top")];
  const fields = (["window", "level"] as const).map((key) => [key, find(HTMLInputElement, `#${key}`)] as const);
  preset.addEventListener("change", () => look({ ...presetWindow(preset.value) }));
  top.addEventListener("input", () =>
    look({ overlayTop: Number.isNaN(top.valueAsNumber) ? undefined : top.valueAsNumber }),
  );
  for (const [key, field] of fields) {
    field.addEventListener(
      "input",
      () => field.valueAsNumber > (key === "window" ? 0 : -Infinity) && look({ [key]: field.valueAsNumber }),
    );
  }
  watch(
    () => [shownSheet()?.viewpoint.window, shownSheet()?.viewpoint.level, state.overview],
    () => {
      const { viewpoint, overlay } = shownSheet() ?? {};
      for (const [key, field] of fields) {
        field.disabled = preset.disabled = !viewpoint;
        if (viewpoint?.[key] !== field.valueAsNumber) field.value = viewpoint ? brief(viewpoint[key]) : "";
      }
      const matches = ({ value }: HTMLOptionElement) =>
        fields.every(([key]) => presetWindow(value)?.[key] === viewpoint?.[key]);
      preset.value = [...preset.options].find(matches)?.value ?? "";
      top.value = overlay ? brief(viewpoint?.overlayTop ?? overlay[1].level + overlay[1].window / 2) : "";
    },
  );
}

export function mountAppearance() {
  mountWindow();
  for (const key of ["maskOpacity", "uncertaintyOpacity", "overlayOpacity", "style", "convention"] as const) {
    const control = document.querySelector<HTMLInputElement | HTMLSelectElement>(`#${key}`);
    control?.addEventListener("input", () =>
      update({ [key]: control instanceof HTMLInputElement ? control.valueAsNumber : control.value }),
    );
    watch(
      () => [state[key]],
      () => control && (control.value = String(state[key])),
    );
  }
  onKey("S", () => update({ masksShown: !state.masksShown }));
  onKey("O", () => update({ style: state.style === "outlined" ? "filled" : "outlined" }));
  onKey("A", () => update({ maskOpacity: Math.max(0, state.maskOpacity - 0.1) }));
  onKey("D", () => update({ maskOpacity: Math.min(1, state.maskOpacity + 0.1) }));

  onClick("#close-overlay", () => edit({ kind: "closeOverlay" }));
  const closeReference = onClick("#close-reference", () => edit({ kind: "closeReference" }));
  watch(
    () => [state.overview, state.shown, state.style],
    () => {
      const { overlay, referenceName } = shownSheet() ?? {};
      for (const element of document.querySelectorAll<HTMLElement>("[data-overlay]")) element.hidden = !overlay;
      closeReference.hidden = find(HTMLOptionElement, "option[value=errors]").disabled = referenceName === undefined;
      find(HTMLElement, "#error-key").hidden = referenceName === undefined || state.style !== "errors";
    },
  );
}
