// Changes to the document, one at a time and in the order that the user made them.
import { type DeviceChoice, type DeviceOptions, type Edit, Protovox, type Tool, type Work } from "../protovox";
import { find } from "./dom";
import { adopt, showError, state, update } from "./store";

const workListeners: ((works: Work[]) => void)[] = [];

export const protovox = new Protovox({
  onChange(overview, works) {
    adopt(overview);
    for (const listener of workListeners) listener(works);
  },
});

let queue = Promise.resolve();
let computing = new AbortController();

/** `listener` is told after each change what work it has changed. */
export function onWork(listener: (works: Work[]) => void) {
  workListeners.push(listener);
}

export function change(step: () => Promise<unknown>) {
  const { signal } = computing;
  update({ pending: state.pending + 1, error: "", notice: "" });
  queue = queue
    .then(step)
    .then(
      () => undefined,
      (error: unknown) => (error === signal.reason ? update({ notice: "Cancelled." }) : showError(error)),
    )
    .finally(() => update({ pending: state.pending - 1, run: undefined }));
}

export function edit(what: Edit, sheet = state.shown) {
  change(() => protovox.edit(sheet ?? 0, what));
}

export function draw(tool: Tool) {
  edit({ kind: "draw", tool });
}

/** Options for work that the next `cancel` ends. */
export function deviceOptions(): DeviceOptions {
  const device = find(HTMLSelectElement, "#device").value as DeviceChoice;
  return { device, model: state.model, signal: computing.signal, onDevice: (used) => update({ device: used }) };
}

export function cancel() {
  computing.abort();
  computing = new AbortController();
}
