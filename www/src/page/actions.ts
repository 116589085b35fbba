// Changes to the document, one at a time and in the order that the user made them.
import { type DeviceChoice, type DeviceOptions, type Edit, type Overview, Protovox } from "../protovox";
import { find } from "./dom";
import { adopt, showError, state, update } from "./store";

export const protovox = new Protovox();

let queue = Promise.resolve();
let computing = new AbortController();

/** `then` follows if the change succeeds. */
export function change(step: () => Promise<Overview>, then?: (overview: Overview) => void) {
  const { signal } = computing;
  update({ pending: state.pending + 1, error: "", notice: "" });
  queue = queue
    .then(step)
    .then((overview) => {
      adopt(overview);
      then?.(overview);
    })
    .catch((error: unknown) => (error === signal.reason ? update({ notice: "Cancelled." }) : showError(error)))
    .finally(() => update({ pending: state.pending - 1, run: undefined }));
}

export function edit(what: Edit, sheet = state.shown) {
  change(() => protovox.edit(sheet ?? 0, what));
}

/** Options for work that the next `cancel` ends. */
export function deviceOptions(): DeviceOptions {
  const device = find(HTMLSelectElement, "#device").value as DeviceChoice;
  return { device, signal: computing.signal, onDevice: (used) => update({ device: used }) };
}

export function cancel() {
  computing.abort();
  computing = new AbortController();
}
