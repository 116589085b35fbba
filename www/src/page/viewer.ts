// The three slices, the switch between example and scan, and the readout.
import type { Probe, Protovox } from "../protovox";
import { brief, find, latestOnly } from "./dom";
import { PLANES, SliceView } from "./slice-view";
import { showError, shownSubject, state, update, watch } from "./store";

function describe({ voxel, world, value, label, uncertainty }: Probe): string {
  const millimetres = world.map((place, axis) => `${Math.abs(place).toFixed(1)} ${(place < 0 ? "LPI" : "RAS")[axis]}`);
  const parts = [`Voxel ${voxel.join(", ")}`, `${millimetres.join(", ")} mm`, `value ${brief(value)}`];
  if (label) parts.push(`label ${label}`);
  if (uncertainty !== undefined) parts.push(`uncertainty ${uncertainty.toFixed(2)}`);
  return parts.join("  ·  ");
}

export function mountViewer(protovox: Protovox) {
  const views = find(HTMLElement, "#views");
  views.append(...PLANES.map((plane) => new SliceView(protovox, plane).element));

  for (const subject of ["example", "scan"] as const) {
    const button = find(HTMLButtonElement, `#show-${subject}`);
    button.addEventListener("click", () => update({ shown: subject }));
    watch(
      () => [state.shown, state.overview],
      () => {
        button.disabled = !state.overview?.[subject];
        button.ariaPressed = String(!button.disabled && state.shown === subject);
      },
    );
  }

  const readOut = latestOnly(async () => {
    const subject = shownSubject();
    find(HTMLElement, "#welcome").hidden = subject !== undefined;
    if (subject)
      find(HTMLElement, "#readout").textContent = describe(await protovox.probe(state.shown, subject.viewpoint.cursor));
  }, showError);
  watch(() => [state.overview, state.shown, shownSubject()?.viewpoint.cursor], readOut);
}
