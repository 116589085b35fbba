// The drop zones.
import type { Role } from "../protovox";
import { cancel, change, protovox } from "./actions";
import { brief, counted, find } from "./dom";
import { mayReplaceScan } from "./save";
import { look, showError, state, update, watch } from "./store";

function summary(role: Role): [string | undefined, string] {
  const { example, scan, waitingLabels, mismatch } = state.overview ?? {};
  const sheet = role === "example" || role === "labels" ? example : scan;
  if (role === "labels" && waitingLabels !== undefined) {
    return [waitingLabels, mismatch ? "Does not fit the example image" : "Waiting for the example image"];
  }
  if (role === "labels" || role === "mask") return [sheet?.maskName, counted(sheet?.structures.length ?? 0, "label")];
  const spacing = sheet?.image.display.spacing.map((step) => brief(Number(step.toPrecision(3))));
  return [sheet?.image.name, `${sheet?.image.display.shape.join(" × ")} · ${spacing?.join(" × ")} mm`];
}

function open(role: Role, files: FileList | null | undefined) {
  const [file, ...more] = files ?? [];
  if (more.length > 0) return showError("Drop one file on each zone.");
  if (!file || ((role === "scan" || role === "mask") && !mayReplaceScan())) return;
  if (state.run) cancel();
  change(
    () => protovox.open(role, file),
    ({ example, scan }) => {
      const sheet = role === "labels" ? example : role === "mask" ? scan : undefined;
      if (!sheet) return;
      update({ shown: sheet.image.id });
      look({ cursor: sheet.middle });
    },
  );
}

export function mountInputs() {
  for (const role of ["example", "labels", "scan", "mask"] as const) {
    const zone = find(HTMLElement, `#${role}`);
    const input = find(HTMLInputElement, "input", zone);
    const details = find(HTMLElement, ".details", zone);
    const invitation = details.textContent;
    input.addEventListener("change", () => {
      open(role, input.files);
      // Or choosing the same file again, once repaired, would do nothing.
      input.value = "";
    });
    zone.addEventListener("dragover", () => zone.classList.add("over"));
    zone.addEventListener("dragleave", () => zone.classList.remove("over"));
    zone.addEventListener("drop", (event) => {
      zone.classList.remove("over");
      event.preventDefault();
      open(role, event.dataTransfer?.files);
    });
    watch(
      () => [state.overview],
      () => {
        const [name, text] = summary(role);
        zone.hidden = role === "mask" && !state.overview?.scan;
        zone.classList.toggle("filled", name !== undefined);
        find(HTMLElement, ".name", zone).textContent = name ?? "";
        details.textContent = name === undefined ? invitation : text;
      },
    );
  }

  // A file that misses the zones would otherwise replace the page, and all that is open in it.
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.defaultPrevented) showError("Drop the file on one of the zones on the left, to say what it is.");
    event.preventDefault();
  });
}
