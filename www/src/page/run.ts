// Segment, Cancel, the demo, and what they report.
import type { Method, Step } from "../protovox";
import { cancel, change, deviceOptions, protovox } from "./actions";
import { find } from "./dom";
import { look, state, update, watch } from "./store";

const STEPS: Record<Step, string> = {
  starting: "Starting the device",
  completing: "Drawing what is marked",
  encoding: "Encoding the scans",
  aligning: "Aligning the example",
  locating: "Locating the structures",
  scoring: "Measuring uncertainty",
  supervoxels: "Finding supervoxels",
  refining: "Refining the structures",
  painting: "Drawing the mask",
};

function segment() {
  const [started, first] = [performance.now(), !state.overview?.scan?.hasMask];
  const method = find(HTMLSelectElement, "#method").value as Method;
  const options = {
    ...deviceOptions(),
    method,
    onProgress: (step: Step, done: number) => update({ run: { step, done } }),
  };
  update({ device: "" });
  change(
    () => protovox.segment(state.overview?.scan?.image.id ?? 0, options),
    ({ scan }) => {
      update({ shown: scan?.image.id, notice: `Done in ${((performance.now() - started) / 1000).toFixed(1)} s.` });
      if (scan && first) look({ cursor: scan.middle });
    },
  );
}

function warning(): string {
  const unlike = "This scan does not resemble the example, so the mask is probably wrong.";
  return state.overview?.mismatch ?? (state.overview?.scan?.appraisal.unlikeExamples ? unlike : "");
}

export function mountRun() {
  const [start, stop] = [find(HTMLButtonElement, "#segment"), find(HTMLButtonElement, "#cancel")];
  const [demo, bar] = [find(HTMLButtonElement, "#demo"), find(HTMLProgressElement, "progress")];
  start.addEventListener("click", segment);
  stop.addEventListener("click", cancel);
  demo.addEventListener("click", () => change(() => protovox.openDemo(), segment));

  watch(
    () => [state.overview, state.pending, state.run, state.device, state.notice, state.error],
    () => {
      const { overview, run } = state;
      const busy = state.pending > 0;
      start.disabled = busy || !overview?.canRun;
      demo.disabled = busy;
      stop.disabled = run === undefined || run.step === "painting";
      bar.hidden = !busy;
      if (run?.done) bar.value = run.done;
      else bar.removeAttribute("value");
      find(HTMLElement, "#stage").textContent = run ? `${STEPS[run.step]}…` : busy ? "Working…" : state.notice;
      find(HTMLElement, "#device-used").textContent = state.device || "None yet";
      find(HTMLElement, "#error").textContent = state.error || (run ? "" : warning());
    },
  );
}
