// Overlays, window and level, and the legend.
import { labelColours } from "./colours";
import { brief, find, fromTemplate } from "./dom";
import { look, shownSubject, state, update, watch } from "./store";

function drawLegend() {
  const [mask, colours] = [shownSubject()?.mask, labelColours()];
  // The example's labels are listed for a result too, so that one which was not found shows.
  const listed = mask ? [mask, state.overview?.labels].flatMap((one) => one?.structures ?? []) : [];
  const rows = [...new Set(listed.map(({ label }) => label))]
    .toSorted((a, b) => a - b)
    .map((label) => {
      const [row, found] = [fromTemplate("legend-row"), mask?.structures.find((one) => one.label === label)];
      find(HTMLElement, ".swatch", row).style.background = `rgb(${colours.get(label)?.join(" ")})`;
      find(HTMLElement, ".label", row).textContent = `Label ${label}`;
      find(HTMLElement, ".volume", row).textContent = found
        ? `${brief(Number(found.millilitres.toPrecision(3)))} ml`
        : "not found";
      const rating = find(HTMLElement, ".confidence", row);
      const confidence = state.overview?.appraisal.confidences.find((one) => one.label === label);
      if (found && confidence && state.shown === "scan") {
        rating.textContent = `${confidence.doubtful ? "doubtful" : "confidence"} ${confidence.value.toFixed(2)}`;
        rating.classList.toggle("doubtful", confidence.doubtful);
      }
      const button = find(HTMLButtonElement, "button", row);
      if (found) button.addEventListener("click", () => look({ cursor: found.middle }));
      else button.disabled = true;
      return row;
    });
  find(HTMLElement, "#legend").replaceChildren(...rows);
}

export function mountAppearance() {
  watch(() => [state.overview, state.shown], drawLegend);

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
      () => [state.viewpoints[state.shown]?.[key]],
      () => {
        const value = state.viewpoints[state.shown]?.[key];
        field.disabled = value === undefined;
        if (value !== field.valueAsNumber) field.value = value === undefined ? "" : brief(value);
      },
    );
  }
}
