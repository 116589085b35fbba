// Overlays, window and level.
import { brief, find } from "./dom";
import { look, shownSheet, state, update, watch } from "./store";

export function mountAppearance() {
  for (const key of ["maskOpacity", "uncertaintyOpacity"] as const) {
    const slider = find(HTMLInputElement, `#${key}`);
    slider.valueAsNumber = state[key];
    slider.addEventListener("input", () => update({ [key]: slider.valueAsNumber }));
  }

  for (const key of ["window", "level"] as const) {
    const field = find(HTMLInputElement, `#${key}`);
    field.addEventListener("input", () => {
      if (field.valueAsNumber > (key === "window" ? 0 : -Infinity)) look({ [key]: field.valueAsNumber });
    });
    watch(
      () => [shownSheet()?.viewpoint[key]],
      () => {
        const value = shownSheet()?.viewpoint[key];
        field.disabled = value === undefined;
        if (value !== field.valueAsNumber) field.value = value === undefined ? "" : brief(value);
      },
    );
  }
}
