// The list of labels, and what can be done to one as a whole.
import type { LabelInfo, Reshape } from "../protovox";
import { change, edit, protovox } from "./actions";
import { cssColour } from "./colours";
import { brief, find, fromTemplate } from "./dom";
import { look, shownSheet, state, update, watch } from "./store";

function labelRow(info: LabelInfo) {
  const [row, sheet] = [fromTemplate("legend-row"), shownSheet()];
  const found = sheet?.structures.find(({ label }) => label === info.value);
  const confidence = found && sheet?.appraisal.confidences.find(({ label }) => label === info.value);
  const boxed = sheet?.boxes.some(({ label }) => label === info.value);
  find(HTMLElement, ".swatch", row).style.background = cssColour(info.colour);
  find(HTMLElement, ".label", row).textContent = info.name;
  const volume = found && `${brief(Number(found.millilitres.toPrecision(3)))} ml`;
  find(HTMLElement, ".volume", row).textContent = volume ?? (boxed ? "boxed" : sheet?.hasRun ? "not found" : "");
  const notes = [confidence && `${confidence.doubtful ? "doubtful" : "confidence"} ${confidence.value.toFixed(2)}`];
  const rating = find(HTMLElement, ".confidence", row);
  rating.textContent = [...notes, info.hidden && "hidden", info.locked && "locked"].filter(Boolean).join(", ");
  rating.classList.toggle("doubtful", confidence?.doubtful === true);
  const button = find(HTMLButtonElement, "button", row);
  button.dataset["label"] = String(info.value);
  button.addEventListener("click", () => {
    update({ label: info.value });
    if (found && state.tool === "look") look({ cursor: found.middle });
  });
  return row;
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
      edit({ kind: "reshape", label: state.label, how: button.dataset["reshape"] as Reshape }),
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
    change(
      () => protovox.edit(0, { kind: "addLabel" }),
      ({ labels }) => update({ label: labels.at(-1)?.value ?? 1 }),
    ),
  );
  watch(
    () => [state.overview, state.shown],
    () => legend.replaceChildren(...(state.overview?.labels ?? []).map(labelRow)),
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
