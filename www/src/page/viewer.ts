// The views and their layout, the switch between example and scan, and the readout.
import type { Probe } from "../protovox";
import { protovox } from "./actions";
import { brief, find, latestOnly, onClick } from "./dom";
import { onKey } from "./keys";
import { PLANES } from "./plane";
import { SceneView } from "./scene-view";
import { SliceView } from "./slice-view";
import { examples, look, otherSheet, sheetsOf, shownSheet, state, update, watch } from "./store";

function describe({ voxel, world, value, overlay, label, uncertainty }: Probe, doubted: boolean): string {
  const millimetres = world.map((place, axis) => `${Math.abs(place).toFixed(1)} ${(place < 0 ? "LPI" : "RAS")[axis]}`);
  const [parts, info] = [
    [`Voxel ${voxel.join(", ")}`, `${millimetres.join(", ")} mm`, `value ${brief(value)}`],
    state.overview?.labels.find((own) => own.value === label),
  ];
  if (overlay !== undefined) parts.push(`overlay ${brief(overlay)}`);
  if (label) parts.push(`label ${label}${info && info.name !== `Label ${label}` ? `, ${info.name}` : ""}`);
  if (doubted) parts.push(`uncertainty ${uncertainty.toFixed(2)}`);
  return parts.join("  ·  ");
}

const isPaired = () => state.sideBySide && otherSheet() !== undefined;

function mountViews() {
  const [area, scene] = [find(HTMLElement, "#views"), new SceneView()];
  const slices = (beside: boolean) =>
    PLANES.map((plane) => ({
      name: plane.name,
      beside,
      element: new SliceView(plane, beside ? () => (isPaired() ? otherSheet() : undefined) : shownSheet, beside)
        .element,
    }));
  const views = [...slices(false), { name: "3D", beside: false, element: scene.element }, ...slices(true)];
  for (const { name, element } of views) {
    const enlarge = () => update({ enlarged: state.enlarged === name ? undefined : name });
    const canvas = find(HTMLCanvasElement, "canvas", element);
    // With a tool, two quick clicks are two strokes.
    canvas.addEventListener(
      "dblclick",
      () => (name === "3D" || ["look", "ruler", "window"].includes(state.tool)) && enlarge(),
    );
    canvas.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => key === "e" && !ctrlKey && !metaKey && enlarge());
    area.append(element);
  }
  watch(
    () => [isPaired(), state.enlarged],
    () => {
      area.className = state.enlarged ? "enlarged" : isPaired() ? "paired" : "";
      for (const { name, beside, element } of views) {
        element.hidden =
          (beside && !isPaired()) || (state.enlarged ? name !== state.enlarged : name === "3D" && isPaired());
      }
    },
  );
  onKey("R", () => {
    [shownSheet(), otherSheet()].forEach((sheet) => sheet && look({ framings: {} }, sheet));
    scene.reset();
  });
}

function mountSwitches() {
  for (const [kind, sheet] of Object.entries({ example: () => examples().at(-1), scan: () => state.overview?.scan })) {
    const button = onClick(`#show-${kind}`, () => update({ shown: sheet()?.image.id }));
    watch(
      () => [state.shown, state.overview],
      () => {
        button.disabled = !sheet();
        button.ariaPressed = String(!button.disabled && state.shown === sheet()?.image.id);
      },
    );
  }
  const pair = onClick("#side-by-side", () => update({ sideBySide: !state.sideBySide }));
  watch(
    () => [state.shown, state.overview, state.sideBySide],
    () => ([pair.disabled, pair.ariaPressed] = [!otherSheet(), String(isPaired())]),
  );
}

export function mountViewer() {
  mountViews();
  mountSwitches();
  const readout = find(HTMLElement, "#readout");
  const readOut = latestOnly(
    async () => {
      const shown = shownSheet();
      find(HTMLElement, "#welcome").hidden = shown !== undefined;
      const [id, voxel] = state.hover ?? [shown?.image.id, shown?.viewpoint.cursor];
      const sheet = sheetsOf(state.overview).find(({ image }) => image.id === id);
      readout.textContent =
        sheet && voxel ? describe(await protovox.probe(sheet.image.id, voxel), sheet.hasUncertainty) : "";
    },
    // The image was closed on the way, and another request follows.
    () => (readout.textContent = ""),
  );
  watch(() => [state.overview, state.shown, state.hover?.join(), shownSheet()?.viewpoint.cursor], readOut);
}
