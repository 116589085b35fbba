// The list of examples, and how sparse labels are read.
import type { SheetOverview, Sparse } from "../protovox";
import { edit } from "./actions";
import { counted, find, fromTemplate } from "./dom";
import { isLabelled, shownSheet, state, update, watch } from "./store";

function exampleRow({ image }: SheetOverview) {
  const row = fromTemplate("example-row");
  const [show, remove] = [find(HTMLButtonElement, ".show", row), find(HTMLButtonElement, ".remove", row)];
  show.textContent = image.name;
  show.ariaPressed = String(state.shown === image.id);
  show.addEventListener("click", () => update({ shown: image.id }));
  remove.ariaLabel = `Remove example ${image.name}`;
  remove.addEventListener("click", () => edit({ kind: "close" }, image.id));
  return row;
}

function guess({ coverage }: SheetOverview): string {
  const each = coverage.map(({ label, slices, strokes }) => {
    const name = state.overview?.labels.find(({ value }) => value === label)?.name;
    const parts = [slices > 0 && `on ${counted(slices, "slice")}`, strokes && "in strokes"];
    return `${name} ${parts.filter(Boolean).join(" and ")}`;
  });
  return each.length > 0 ? `Read as sparse: ${each.join(", ")}. Segment draws the rest.` : "Read as whole masks.";
}

export function mountExamples() {
  const [another, use] = [find(HTMLButtonElement, "#add-example"), find(HTMLButtonElement, "#use-as-example")];
  another.addEventListener("click", () => edit({ kind: "keep" }, state.overview?.example?.image.id));
  use.addEventListener("click", () => edit({ kind: "keep" }, state.overview?.scan?.image.id));
  const sparse = find(HTMLSelectElement, "#sparse");
  sparse.addEventListener("change", () => edit({ kind: "sparse", sparse: sparse.value as Sparse }));

  watch(
    () => [state.overview, state.shown],
    () => {
      const [{ kept = [], example, scan } = {}, shown] = [state.overview, shownSheet()];
      find(HTMLElement, "#examples").replaceChildren(...kept.map(exampleRow));
      another.hidden = !example || !isLabelled(example);
      use.disabled = !scan || !isLabelled(scan);
      const drawn =
        shown?.image.id === scan?.image.id
          ? shown?.coverage.length || shown?.sparse !== "auto"
          : shown?.structures.length;
      find(HTMLElement, "#reading").hidden = !shown || !drawn;
      sparse.value = shown?.sparse ?? "auto";
      find(HTMLElement, "#guess").textContent = shown ? guess(shown) : "";
    },
  );
}
