// Segment, Cancel, the demo, and what they report.
import type { DeviceChoice, Method, Protovox, Step } from "../protovox";
import { find } from "./dom";
import { showOpened } from "./inputs";
import { look, showError, state, update, watch } from "./store";

const STEPS: Record<Step, string> = {
  starting: "Starting the device",
  encoding: "Encoding the scans",
  aligning: "Aligning the example",
  locating: "Locating the structures",
  scoring: "Measuring uncertainty",
  supervoxels: "Finding supervoxels",
  refining: "Refining the structures",
  painting: "Drawing the mask",
};

let running: AbortController | undefined;

export function cancelRun() {
  running?.abort();
}

async function segment(protovox: Protovox) {
  const [{ signal }, started] = [(running = new AbortController()), performance.now()];
  update({ error: "", notice: "", device: "" });
  try {
    const overview = await protovox.segment({
      device: find(HTMLSelectElement, "#device").value as DeviceChoice,
      method: find(HTMLSelectElement, "#method").value as Method,
      signal,
      onDevice: (device) => update({ device }),
      onProgress: (step, done) => update({ run: { step, done } }),
    });
    update({ overview, shown: "scan", notice: `Done in ${((performance.now() - started) / 1000).toFixed(1)} s.` });
    if (overview.result) look({ cursor: overview.result.middle });
  } catch (error) {
    if (signal.aborted) update({ notice: "Cancelled." });
    else showError(error);
  } finally {
    update({ run: undefined });
  }
}

async function runDemo(protovox: Protovox) {
  update({ opening: state.opening + 1 });
  const overview = await protovox.openDemo().finally(() => update({ opening: state.opening - 1 }));
  showOpened(overview, ["example", "labels", "scan"]);
  await segment(protovox);
}

function warning(): string {
  const unlike = "This scan does not resemble the example, so the mask is probably wrong.";
  return state.overview?.mismatch ?? (state.overview?.appraisal.unlikeExamples ? unlike : "");
}

export function mountRun(protovox: Protovox) {
  const [start, cancel] = [find(HTMLButtonElement, "#segment"), find(HTMLButtonElement, "#cancel")];
  const [demo, bar] = [find(HTMLButtonElement, "#demo"), find(HTMLProgressElement, "progress")];
  start.addEventListener("click", () => void segment(protovox));
  cancel.addEventListener("click", cancelRun);
  demo.addEventListener("click", () => void runDemo(protovox).catch(showError));

  watch(
    () => [state.overview, state.opening, state.run, state.device, state.notice, state.error],
    () => {
      const { overview, opening, run } = state;
      const busy = run !== undefined || opening > 0;
      start.disabled = busy || !overview?.labels || !overview.scan;
      demo.disabled = busy;
      cancel.disabled = run === undefined || run.step === "painting";
      bar.hidden = !busy;
      if (run?.done) bar.value = run.done;
      else bar.removeAttribute("value");
      find(HTMLElement, "#stage").textContent = run ? `${STEPS[run.step]}…` : busy ? "Opening…" : state.notice;
      find(HTMLElement, "#device-used").textContent = state.device || "None yet";
      find(HTMLElement, "#error").textContent = state.error || (busy ? "" : warning());
    },
  );
}
