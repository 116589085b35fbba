// "How it works": the steps of ADNet++, computed on the scans that are open.
import type { Dot, Topic } from "../protovox";
import { change, deviceOptions, protovox } from "./actions";
import { cssColour, labelColours } from "./colours";
import { find, latestOnly, onClick } from "./dom";
import { openDemo } from "./run";
import {
  examples,
  isLabelled,
  otherSheet,
  showError,
  type ShownSheet,
  shownSheet,
  state,
  update,
  watch,
} from "./store";

const field = (id: string) => find(HTMLInputElement, `#${id}`);
const steps = () => [...document.querySelectorAll<HTMLElement>("#lesson section")];

let step: number | undefined;
/** Until the slider is moved, the threshold is the learned one. */
let threshold: number | undefined;
/** The image in which the crosshair was last moved. */
let pointedAt: ShownSheet | undefined;

async function topicOf(kind: string | undefined): Promise<Topic | undefined> {
  if (kind === "scores") return { kind, label: Number(find(HTMLSelectElement, "#lesson-label").value) };
  if (kind === "sampled") return { kind, draw: field("draw").valueAsNumber - 1 };
  if (kind === "refinement")
    return {
      kind,
      refined: field("refined").checked,
      beta: field("dynamic").checked ? undefined : field("beta").valueAsNumber,
    };
  if (kind !== "similarity") return kind === undefined ? undefined : ({ kind } as Topic);
  const sheet = [shownSheet(), otherSheet()].find((one) => one?.image.id === pointedAt?.image.id) ?? shownSheet();
  const probe = sheet && (await protovox.probe(sheet.image.id, sheet.viewpoint.cursor));
  return probe && { kind, at: probe.world, inExample: sheet.image.id !== state.overview?.scan?.image.id };
}

function plot(dots: Dot[]) {
  const [context, colours] = [find(HTMLCanvasElement, "#projection").getContext("2d"), labelColours()];
  if (!context) return;
  context.reset();
  for (const { at, label, prototype } of dots) {
    [context.fillStyle, context.strokeStyle, context.lineWidth] = [
      label ? cssColour(colours.get(label)) : "#59626e",
      "#fff",
      3,
    ];
    context.beginPath();
    context.arc(220 + 205 * at[0], 220 + 205 * at[1], prototype ? 11 : 3, 0, 2 * Math.PI);
    context.fill();
    if (prototype) context.stroke();
  }
}

async function illustrate() {
  const [scan, example, caption] = [state.overview?.scan, examples().find(isLabelled), find(HTMLElement, "#caption")];
  const topic = step === undefined ? undefined : await topicOf(steps()[step]?.dataset["topic"]);
  if (!topic || !scan || !example) {
    caption.textContent = topic ? "Open a labelled example and a scan to see this step." : "";
    return update({ figure: 0 });
  }
  caption.textContent = "Computing…";
  const question = {
    topic,
    threshold,
    supervoxelShare: field("supervoxel-size").valueAsNumber,
    labels: state.overview?.labels ?? [],
  };
  const answer = await protovox.teach([scan.image.id, example.image.id], question, deviceOptions());
  if (threshold === undefined) field("threshold").valueAsNumber = answer.threshold;
  caption.textContent =
    topic.kind === "scores" ? `T = ${answer.threshold.toFixed(1)}. ${answer.caption}` : answer.caption;
  plot(answer.dots);
  update({ figure: step === undefined ? 0 : state.figure + 1 });
}

const refresh = latestOnly(illustrate, showError);

/** `undefined` ends the lesson. */
function goToStep(number: number | undefined) {
  const all = steps();
  if (step === undefined && number !== undefined)
    update({ sideBySide: true, enlarged: "Axial", shown: state.overview?.scan?.image.id ?? state.shown });
  if (step !== undefined && number === undefined) update({ sideBySide: false, enlarged: undefined });
  step = number;
  all.forEach((section, own) => (section.hidden = own !== step));
  [find(HTMLElement, "#lesson").hidden, find(HTMLElement, "#editing").hidden] = [
    step === undefined,
    step !== undefined,
  ];
  find(HTMLElement, "#learn").ariaPressed = String(step !== undefined);
  find(HTMLElement, "#step-title").textContent =
    step === undefined ? "" : `${step + 1}. ${all[step]?.dataset["title"]}`;
  refresh();
}

export async function startLesson() {
  if (!shownSheet()) await openDemo();
  goToStep(0);
}

export function mountLesson() {
  onClick("#learn", () => (step === undefined ? change(startLesson) : goToStep(undefined)));
  const turn = (by: number) => goToStep(((step ?? 0) + by + steps().length) % steps().length);
  onClick("#step-back", () => turn(-1));
  onClick("#step-on", () => turn(1));
  field("threshold").addEventListener("input", () => (threshold = field("threshold").valueAsNumber));
  field("beta").addEventListener("input", () => (field("dynamic").checked = false));
  for (const section of steps().filter(({ dataset }) => dataset["topic"])) section.addEventListener("input", refresh);
  for (const sheet of [otherSheet, shownSheet]) {
    watch(
      () => [sheet()?.viewpoint.cursor],
      () => {
        pointedAt = sheet();
        if (step !== undefined && steps()[step]?.dataset["topic"] === "similarity") refresh();
      },
    );
  }
  watch(
    () => [state.overview, state.model],
    () => {
      find(HTMLSelectElement, "#lesson-label").replaceChildren(
        ...(state.overview?.labels ?? []).map(({ name, value }) => new Option(name, String(value))),
      );
      if (step !== undefined) refresh();
    },
  );
}
