// The three slices, the switch between example and scan, and the readout.
import type { Probe } from "../protovox";
import { protovox } from "./actions";
import { brief, find, latestOnly } from "./dom";
import { PLANES } from "./plane";
import { SliceView } from "./slice-view";
import { shownSheet, state, update, watch } from "./store";

function describe({ voxel, world, value, label, uncertainty }: Probe): string {
  const millimetres = world.map((place, axis) => `${Math.abs(place).toFixed(1)} ${(place < 0 ? "LPI" : "RAS")[axis]}`);
  const parts = [`Voxel ${voxel.join(", ")}`, `${millimetres.join(", ")} mm`, `value ${brief(value)}`];
  if (label) parts.push(`label ${label}`);
  if (uncertainty !== undefined) parts.push(`uncertainty ${uncertainty.toFixed(2)}`);
  return parts.join("  ·  ");
}

export function mountViewer() {
  const [views, readout] = [find(HTMLElement, "#views"), find(HTMLElement, "#readout")];
  views.append(...PLANES.map((plane) => new SliceView(plane).element));

  const sheets = {
    example: () => state.overview?.example ?? state.overview?.kept.at(-1),
    scan: () => state.overview?.scan,
  };
  for (const [kind, sheet] of Object.entries(sheets)) {
    const button = find(HTMLButtonElement, `#show-${kind}`);
    button.addEventListener("click", () => update({ shown: sheet()?.image.id }));
    watch(
      () => [state.shown, state.overview],
      () => {
        button.disabled = !sheet();
        button.ariaPressed = String(!button.disabled && state.shown === sheet()?.image.id);
      },
    );
  }

  const readOut = latestOnly(
    async () => {
      const sheet = shownSheet();
      find(HTMLElement, "#welcome").hidden = sheet !== undefined;
      readout.textContent = sheet ? describe(await protovox.probe(sheet.image.id, sheet.viewpoint.cursor)) : "";
    },
    // The image was closed on the way, and another request follows.
    () => (readout.textContent = ""),
  );
  watch(() => [state.overview, state.shown, shownSheet()?.viewpoint.cursor], readOut);
}
