// Segment, Cancel, the demo, and what they report.
import type { Method, RunOptions, Step } from "../protovox";
import { cancel, change, deviceOptions, protovox } from "./actions";
import { find, onClick } from "./dom";
import { openFiles } from "./inputs";
import { keepForOffline } from "./offline";
import { look, sheetsOf, state, update, watch } from "./store";

const STEPS: Record<Step | "saving", string> = {
  starting: "Starting the device",
  completing: "Drawing what is marked",
  encoding: "Encoding the scans",
  aligning: "Aligning the example",
  locating: "Locating the structures",
  scoring: "Measuring uncertainty",
  supervoxels: "Finding supervoxels",
  refining: "Refining the structures",
  painting: "Drawing the mask",
  saving: "Saving",
};

export function runOptions(): RunOptions {
  return { ...deviceOptions(), method: find(HTMLSelectElement, "#method").value as Method };
}

async function segment(options: RunOptions) {
  const [started, first] = [performance.now(), !state.overview?.scan?.hasMask];
  update({ device: "" });
  const { scan } = await protovox.run(state.overview?.scan?.image.id ?? 0, {
    ...options,
    onProgress: (step, done) => update({ run: { step, done } }),
  });
  update({ shown: scan?.image.id, notice: `Done in ${((performance.now() - started) / 1000).toFixed(1)} s.` });
  if (scan && first) look({ cursor: scan.middle });
  keepForOffline();
}

export async function openDemo() {
  const [example, labels, scan] = await protovox.demoFiles();
  for (const [zone, file] of [
    ["example", example],
    ["labels", labels],
    ["scan", scan],
  ] as const) {
    if (file) await openFiles([{ path: `Synthetic ${zone}`, file }], zone);
  }
}

function warning(): string {
  const unlike = "This scan does not resemble the example, so the mask is probably wrong.";
  const question = sheetsOf(state.overview).find((sheet) => sheet.question !== undefined)?.question;
  return question ?? state.overview?.mismatch ?? (state.overview?.scan?.appraisal.unlikeExamples ? unlike : "");
}

export function mountRun() {
  const start = onClick("#segment", () => change(segment.bind(undefined, runOptions())));
  const demo = onClick("#demo", () => {
    const options = runOptions();
    change(() => openDemo().then(() => segment(options)));
  });
  const [stop, bar] = [onClick("#cancel", cancel), find(HTMLProgressElement, "progress")];
  watch(
    () => [state.overview, state.pending, state.run, state.device, state.notice, state.error],
    () => {
      const [{ overview, run }, busy] = [state, state.pending > 0];
      [start.disabled, demo.disabled, bar.hidden] = [busy || !overview?.canRun, busy, !busy];
      stop.disabled =
        run === undefined || (run.scans === undefined && (run.step === "painting" || run.step === "saving"));
      if (run?.done) bar.value = run.done;
      else bar.removeAttribute("value");
      find(HTMLElement, "#stage").textContent = run
        ? `${run.scans ?? STEPS[run.step]}…`
        : busy
          ? "Working…"
          : state.notice;
      find(HTMLElement, "#device-used").textContent = state.device || "None yet";
      find(HTMLElement, "#error").textContent = state.error || (run ? "" : warning());
      const notes = overview?.notes ?? [];
      find(HTMLElement, "#notes").textContent = [
        ...notes.slice(0, 4),
        notes.length > 4 ? `And ${notes.length - 4} more.` : "",
      ]
        .join(" ")
        .trim();
    },
  );
}
