// The list of labels, and what can be done to one as a whole.
import type { LabelInfo, Reshape, Score } from "../protovox";
import { change, draw, edit, protovox } from "./actions";
import { cssColour } from "./colours";
import { find, fromTemplate, latestOnly, replaceRows, rough } from "./dom";
import { onKey } from "./keys";
import { look, shownSheet, state, update, watch } from "./store";

function labelRow(info: LabelInfo) {
  const [row, sheet] = [fromTemplate("legend-row"), shownSheet()];
  const found = sheet?.structures.find(({ label }) => label === info.value);
  const confidence = found && sheet?.appraisal.confidences.find(({ label }) => label === info.value);
  const boxed = sheet?.boxes.some(({ label }) => label === info.value);
  find(HTMLElement, ".swatch", row).style.background = cssColour(info.colour);
  find(HTMLElement, ".label", row).textContent = info.name;
  const volume = found && `${rough(found.millilitres)} ml`;
  find(HTMLElement, ".volume", row).textContent = volume ?? (boxed ? "boxed" : sheet?.hasRun ? "not found" : "");
  const notes = [
    confidence && `${confidence.doubtful ? "doubtful" : "confidence"} ${confidence.value.toFixed(2)}`,
    found && found.range[0] < found.range[1] && `${found.range.map(rough).join(" to ")} ml`,
  ];
  const rating = find(HTMLElement, ".confidence", row);
  rating.textContent = [...notes, info.hidden && "hidden", info.locked && "locked"].filter(Boolean).join(", ");
  rating.classList.toggle("doubtful", confidence?.doubtful === true);
  const button = find(HTMLButtonElement, "button", row);
  row.dataset["key"] = button.dataset["label"] = String(info.value);
  button.addEventListener("click", () => {
    update({ label: info.value, hover: undefined });
    if (found && state.tool === "look") look({ cursor: found.middle });
  });
  return row;
}

function scoreText({ dice, hd95 }: Score) {
  return `Dice ${dice.toFixed(1)}${hd95 === undefined ? "" : `, HD95 ${rough(hd95)} mm`}`;
}

async function showScores() {
  const [overview, sheet] = [state.overview, shownSheet()];
  const scores =
    sheet?.referenceName !== undefined && sheet.hasMask && state.pending === 0
      ? await protovox.scores(sheet.image.id)
      : [];
  for (const score of overview === state.overview && sheet?.image.id === state.shown ? scores : []) {
    find(HTMLElement, `[data-label="${score.label}"] .score`).textContent = scoreText(score);
  }
}

function stepLabel(by: number) {
  const values = [0, ...(state.overview?.labels ?? []).map(({ value }) => value)];
  update({ label: values.at((values.indexOf(state.label) + by) % values.length) ?? 0 });
}

function activeLabel() {
  return state.overview?.labels.find(({ value }) => value === state.label);
}

/** The entry is read when the change's turn comes, or a quick second change would take back the first. */
function amend(changed: Partial<LabelInfo>) {
  const [info, sheet] = [activeLabel(), state.shown ?? 0];
  if (!info) return;
  const current = () => state.overview?.labels.find(({ value }) => value === info.value) ?? info;
  change(() => protovox.edit(sheet, { kind: "label", info: { ...current(), ...changed } }));
}

function mountEditor() {
  const [name, colour] = [find(HTMLInputElement, "#label-name"), find(HTMLInputElement, "#label-colour")];
  const [hidden, locked] = [find(HTMLInputElement, "#label-hidden"), find(HTMLInputElement, "#label-locked")];
  const channel = (at: number) => parseInt(colour.value.slice(1 + 2 * at, 3 + 2 * at), 16);
  name.addEventListener("change", () => amend({ name: name.value }));
  colour.addEventListener("change", () => amend({ colour: [channel(0), channel(1), channel(2)] }));
  hidden.addEventListener("change", () => amend({ hidden: hidden.checked }));
  locked.addEventListener("change", () => amend({ locked: locked.checked }));
  find(HTMLElement, "#delete-label").addEventListener("click", () => edit({ kind: "deleteLabel", label: state.label }));
  for (const button of document.querySelectorAll<HTMLElement>("[data-reshape]")) {
    button.addEventListener("click", () =>
      draw({ kind: "reshape", label: state.label, how: button.dataset["reshape"] as Reshape }),
    );
  }
  watch(
    () => [state.overview, state.label],
    () => {
      const info = activeLabel();
      find(HTMLElement, "#label-editor").hidden = !info;
      if (!info) return;
      [name.value, colour.value, hidden.checked, locked.checked] = [
        info.name,
        cssColour(info.colour),
        info.hidden,
        info.locked,
      ];
    },
  );
}

export function mountLabels() {
  const legend = find(HTMLElement, "#legend");
  find(HTMLElement, "#background").addEventListener("click", () => update({ label: 0 }));
  find(HTMLElement, "#add-label").addEventListener("click", () =>
    change(async () => update({ label: (await protovox.edit(0, { kind: "addLabel" })).labels.at(-1)?.value ?? 1 })),
  );
  onKey("<", () => stepLabel(-1));
  onKey(">", () => stepLabel(1));
  watch(
    () => [state.overview, state.shown],
    () => replaceRows(legend, (state.overview?.labels ?? []).map(labelRow)),
  );
  // A failure means that the image was closed on the way.
  watch(
    () => [state.overview, state.shown, state.pending],
    latestOnly(showScores, () => undefined),
  );
  // Apart from the rows themselves, so that the one which was pressed keeps the focus.
  watch(
    () => [state.overview, state.shown, state.label],
    () => {
      for (const button of document.querySelectorAll<HTMLElement>("[data-label]")) {
        button.ariaPressed = String(button.dataset["label"] === String(state.label));
      }
    },
  );
  mountEditor();
}
