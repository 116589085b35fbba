// The three drop zones.
import type { ImageOverview, Overview, Protovox, Role, Subject } from "../protovox";
import { brief, find } from "./dom";
import { showError, state, update, type Viewpoint, watch } from "./store";

function firstViewpoint({ display: { shape }, window: [low, high] }: ImageOverview): Viewpoint {
  return { cursor: [shape[0] >> 1, shape[1] >> 1, shape[2] >> 1], window: high - low || 1, level: (low + high) / 2 };
}

/** Shows what opening the files in `roles` has led to. */
export function showOpened(overview: Overview, roles: readonly Role[]) {
  const viewpoints = { ...state.viewpoints };
  for (const subject of ["example", "scan"] as const) {
    const image = overview[subject];
    if (image && roles.includes(subject)) viewpoints[subject] = firstViewpoint(image);
  }
  if (viewpoints.example && overview.labels && roles.some((role) => role !== "scan")) {
    viewpoints.example = { ...viewpoints.example, cursor: overview.labels.middle };
  }
  const shown: Subject = roles.includes("scan") || (!overview.example && overview.scan) ? "scan" : "example";
  update({ overview, viewpoints, shown, notice: "" });
}

function summary(role: Role): [string | undefined, string] {
  const { overview } = state;
  if (role === "labels") {
    const count = overview?.labels?.structures.length;
    const waiting = overview?.mismatch ? "Does not fit the example image" : "Waiting for the example image";
    return [overview?.labelsName, count ? `${count} ${count === 1 ? "label" : "labels"}` : waiting];
  }
  const image = overview?.[role];
  const spacing = image?.display.spacing.map((step) => brief(Number(step.toPrecision(3))));
  return [image?.name, `${image?.display.shape.join(" × ")} · ${spacing?.join(" × ")} mm`];
}

export function mountInputs(protovox: Protovox, onChange: () => void) {
  // In the order dropped, so that labels meet the image that came before them.
  let queue = Promise.resolve();
  const open = (role: Role, files: FileList | null | undefined) => {
    const [file, ...more] = files ?? [];
    if (more.length > 0) return showError("Drop one file on each zone.");
    if (!file) return;
    update({ opening: state.opening + 1, error: "" });
    queue = queue
      .then(() => protovox.open(role, file))
      .then((overview) => {
        onChange();
        showOpened(overview, [role]);
      }, showError)
      .finally(() => update({ opening: state.opening - 1 }));
  };

  for (const role of ["example", "labels", "scan"] as const) {
    const zone = find(HTMLElement, `#${role}`);
    const input = find(HTMLInputElement, "input", zone);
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
        const [name, details] = summary(role);
        zone.classList.toggle("filled", name !== undefined);
        find(HTMLElement, ".name", zone).textContent = name ?? "";
        find(HTMLElement, ".details", zone).textContent =
          name === undefined ? "Drop a .nii or .nii.gz file, or click" : details;
      },
    );
  }

  // A file that misses the zones would otherwise replace the page, and all that is open in it.
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.defaultPrevented) showError("Drop the file on one of the three zones, to say what it is.");
    event.preventDefault();
  });
}
