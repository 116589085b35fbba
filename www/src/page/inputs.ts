// The drop zones, and opening what is dropped.
import type { Dropped, Role } from "../protovox";
import { cancel, change, edit, protovox } from "./actions";
import { counted, find, onClick, rough } from "./dom";
import { dropped, picked } from "./dropping";
import { mayReplaceScan } from "./save";
import { askForRoles } from "./sorter";
import { look, sheetsOf, state, update, watch } from "./store";

type Zone = Role | "model";

/** What a zone holds, and a line about it. */
function summary(zone: Zone): [string | undefined, string] {
  const { example, scan, waitingLabels, mismatch } = state.overview ?? {};
  const sheet = zone === "example" || zone === "labels" ? example : scan;
  if (zone === "model") return [state.model?.name, "Used for the next run"];
  if (zone === "overlay") return [(scan ?? example)?.overlay?.[0], "Laid over by world position"];
  if (zone === "reference") return [sheet?.referenceName, "Scores are in the list of labels"];
  if (zone === "labels" && waitingLabels !== undefined) {
    return [waitingLabels, mismatch ? "Does not fit the example image" : "Waiting for the example image"];
  }
  if (zone === "labels" || zone === "mask") return [sheet?.maskName, counted(sheet?.structures.length ?? 0, "label")];
  return [
    sheet?.image.name,
    `${sheet?.image.display.shape.join(" × ")} · ${sheet?.image.display.spacing.map(rough).join(" × ")} mm`,
  ];
}

/** Opens files within a change. Unless it is plain what each is for, the user is asked. */
export async function openFiles(all: Dropped[], zone?: Zone) {
  const isModel = ({ path }: Dropped) => zone === "model" || (all.length === 1 && path.endsWith(".safetensors"));
  const [model, files] = [all.find(isModel), all.filter((file) => !isModel(file))];
  if (model)
    update({
      model: new File(
        [model.file],
        model.path,
        model.file instanceof File ? { lastModified: model.file.lastModified } : {},
      ),
    });
  if (zone === "model" || model) return;
  if (files.length === 0) throw new Error("There is no file in what was dropped.");
  const { drop, items, certain } = await protovox.survey(files, zone);
  const choices = certain ? items.map(({ guess }) => guess) : await askForRoles(drop, items);
  if (!choices || (choices.some(({ role }) => role === "scan" || role === "mask") && !mayReplaceScan())) return;
  const [before, overview] = [sheetsOf(state.overview), await protovox.open(drop, choices)];
  // An image whose labels have just come is shown where they are.
  for (const sheet of sheetsOf(overview)) {
    const old = before.find(({ image }) => image.id === sheet.image.id);
    const moved = old?.middle.join() !== sheet.middle.join() && sheet.structures.length > 0;
    if (moved) look({ cursor: sheet.middle }, sheet);
    if (old && (moved || old.maskName !== sheet.maskName || old.referenceName !== sheet.referenceName))
      update({ shown: sheet.image.id });
  }
}

function receive(files: Dropped[] | Promise<Dropped[]>, zone?: Zone) {
  if (state.run && state.run.scans === undefined) cancel();
  change(async () => openFiles(await files, zone));
}

function listen(input: HTMLInputElement, zone?: Zone) {
  input.addEventListener("change", () => {
    if (input.files?.length) receive(picked(input.files), zone);
    // Or choosing the same file again, once repaired, would do nothing.
    input.value = "";
  });
}

function mountZone(name: Zone) {
  const zone = find(HTMLElement, `#${name}`);
  const details = find(HTMLElement, ".details", zone);
  const invitation = details.textContent;
  listen(find(HTMLInputElement, "input", zone), name);
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    event.preventDefault();
    receive(dropped(event.dataTransfer), name);
  });
  watch(
    () => [state.overview, state.model],
    () => {
      const [held, text] = summary(name);
      zone.classList.toggle("filled", held !== undefined);
      find(HTMLElement, ".name", zone).textContent = held ?? "";
      details.textContent = held === undefined ? invitation : text;
    },
  );
}

export function mountInputs() {
  (["example", "labels", "scan", "mask", "reference", "overlay", "model"] as const).forEach(mountZone);
  for (const id of ["#any-files", "#any-folder"]) listen(find(HTMLInputElement, id));
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.defaultPrevented && event.dataTransfer?.types.includes("Files")) receive(dropped(event.dataTransfer));
    event.preventDefault();
  });

  const dropModel = onClick("#drop-model", () => update({ model: undefined }));
  watch(
    () => [state.model],
    () => (dropModel.hidden = !state.model),
  );
  const asking = () => sheetsOf(state.overview).find(({ question }) => question !== undefined);
  onClick("#belong", () => edit({ kind: "answer", belong: true }, asking()?.image.id));
  onClick("#foreign", () => edit({ kind: "answer", belong: false }, asking()?.image.id));
  watch(
    () => [state.overview],
    () => (find(HTMLElement, "#answers").hidden = !asking()),
  );
}
