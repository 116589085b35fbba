// The choice of tool and its options, undo and redo.
import type { Limits } from "../protovox";
import { change, protovox } from "./actions";
import { brief, find } from "./dom";
import { look, showError, shownSheet, state, type Tool, update, watch } from "./store";

const number = (id: string) => find(HTMLInputElement, `#${id}`).valueAsNumber;

/** The brush's radius in millimetres. */
export function brushRadius(): number {
  return number("brush-size") > 0 ? number("brush-size") / 2 : 0;
}

export function brushIsBall(): boolean {
  return find(HTMLInputElement, "#brush-ball").checked;
}

export function limits(): Limits {
  const [low, high, over] = [number("lowest"), number("highest"), find(HTMLSelectElement, "#over").value];
  return {
    intensities: [Number.isNaN(low) ? -Infinity : low, Number.isNaN(high) ? Infinity : high],
    over: over === "" ? undefined : Number(over),
  };
}

async function showNextDoubt() {
  const cursor = await protovox.nextDoubtfulPlace(state.shown ?? 0);
  if (cursor) look({ cursor });
  update({ notice: cursor ? "" : "No further doubtful place." });
}

function mountOptions() {
  const over = find(HTMLSelectElement, "#over");
  const always = [...over.options];
  watch(
    () => [state.overview],
    () => {
      const chosen = over.value;
      over.replaceChildren(
        ...always,
        ...(state.overview?.labels ?? []).map(({ name, value }) => new Option(name, String(value))),
      );
      over.value = chosen;
      over.selectedIndex = Math.max(0, over.selectedIndex);
    },
  );
  // No size suits both a trunk and a mouse's brain, so an image of another scale sets it anew.
  let scale = 0;
  watch(
    () => [state.shown],
    () => {
      const pixel = Math.min(...(shownSheet()?.image.display.spacing ?? [scale]));
      if (pixel > 2 * scale || pixel < scale / 2)
        find(HTMLInputElement, "#brush-size").value = brief(Number((8 * (scale = pixel)).toPrecision(2)));
    },
  );
}

export function mountToolbar() {
  const tools = [...document.querySelectorAll<HTMLButtonElement>("[data-tool]")];
  const [undo, redo, next] = ["#undo", "#redo", "#next-doubt"].map((id) => find(HTMLButtonElement, id));
  for (const button of tools) button.addEventListener("click", () => update({ tool: button.dataset["tool"] as Tool }));
  undo?.addEventListener("click", () => change(() => protovox.undo()));
  redo?.addEventListener("click", () => change(() => protovox.redo()));
  next?.addEventListener("click", () => void showNextDoubt().catch(showError));
  mountOptions();

  watch(
    () => [state.tool, state.overview, state.shown],
    () => {
      for (const button of tools) {
        const chosen = button.dataset["tool"] === state.tool;
        [button.ariaPressed, button.disabled] = [String(chosen), !shownSheet()];
        if (chosen) find(HTMLElement, "#tool-hint").textContent = button.title;
      }
      find(HTMLElement, "#tool-options").hidden = !["brush", "eraser", "fill"].includes(state.tool);
      find(HTMLElement, "#ball-option").hidden = state.tool === "fill";
      undo?.toggleAttribute("disabled", !state.overview?.canUndo);
      redo?.toggleAttribute("disabled", !state.overview?.canRedo);
      next?.toggleAttribute("disabled", !shownSheet()?.hasUncertainty);
    },
  );
}
