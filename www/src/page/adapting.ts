// Training the encoder on the scans that are open.
import { deviceOptions, protovox } from "./actions";
import { download, find, onClick } from "./dom";
import { sheetsOf, showError, state, update } from "./store";

/** Each step has another episode, so its loss says little until it is averaged with those before it. */
const SMOOTHED_OVER = 20;

function plot(losses: number[], steps: number) {
  const [low, high] = [Math.min(...losses), Math.max(...losses)];
  const mean = (at: number) =>
    losses
      .slice(Math.max(0, at + 1 - SMOOTHED_OVER), at + 1)
      .reduce((sum, loss, _, { length }) => sum + loss / length, 0);
  const curves = [losses, losses.map((_, at) => mean(at))];
  document.querySelectorAll("#loss polyline").forEach((line, number) => {
    const points = curves[number]?.map(
      (loss, at) => `${(200 * at) / Math.max(1, steps - 1)},${95 - (90 * (loss - low)) / (high - low || 1)}`,
    );
    line.setAttribute("points", points?.join(" ") ?? "");
  });
  find(HTMLElement, "#adapting").textContent =
    `Step ${losses.length} of ${steps}, loss ${mean(losses.length - 1).toFixed(3)}, on ${state.device}.`;
}

export function mountAdapting() {
  let [stopping, adapted]: [AbortController | undefined, File | undefined] = [undefined, undefined];
  const results = [
    onClick("#save-model", () => adapted && download(adapted)),
    onClick("#use-model", () => update({ model: adapted })),
  ];
  const stop = onClick("#stop-adapting", () => stopping?.abort());
  const start = onClick("#adapt", () => void adapt().catch(showError));

  async function adapt() {
    const [field, losses] = [find(HTMLInputElement, "#steps"), [] as number[]];
    if (!field.value || !field.reportValidity()) return;
    const [steps, sheets] = [field.valueAsNumber, sheetsOf(state.overview).map(({ image }) => image.id)];
    [stopping, start.disabled, stop.disabled] = [new AbortController(), true, false];
    find(HTMLElement, "#adapting").textContent = "Starting…";
    try {
      adapted = await protovox.adapt(sheets, {
        ...deviceOptions(),
        steps,
        signal: stopping.signal,
        onLoss: (loss) => losses.push(loss) && plot(losses, steps),
      });
    } finally {
      [start.disabled, stop.disabled] = [false, true];
      for (const button of results) button.disabled = !adapted;
    }
  }
}
