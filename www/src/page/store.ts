import type { Overview, SheetOverview, Step, Voxel } from "../protovox";

/** Where the user is looking in one image. */
export interface Viewpoint {
  cursor: Voxel;
  window: number;
  level: number;
}

export type Tool = "look" | "box" | "click" | "lasso" | "brush" | "eraser" | "fill" | "scissors" | "island";

export interface State {
  overview: Overview | undefined;
  /** The id of the image in the viewer. */
  shown: number | undefined;
  viewpoints: ReadonlyMap<number, Viewpoint>;
  maskOpacity: number;
  uncertaintyOpacity: number;
  tool: Tool;
  /** The label that the tools draw; 0 is the background. */
  label: number;
  /** The changes that are under way or wait for their turn. */
  pending: number;
  run: { step: Step; done: number } | undefined;
  device: string;
  notice: string;
  error: string;
}

export const state: Readonly<State> = {
  overview: undefined,
  shown: undefined,
  viewpoints: new Map(),
  maskOpacity: 0.3,
  uncertaintyOpacity: 0.7,
  tool: "look",
  label: 1,
  pending: 0,
  run: undefined,
  device: "",
  notice: "",
  error: "",
};

const listeners: (() => void)[] = [];

export function update(change: Partial<State>) {
  Object.assign(state, change);
  for (const listener of listeners) listener();
}

/** Calls `listener` now, and whenever one of the values that `read` lists has changed. */
export function watch(read: () => unknown[], listener: () => void) {
  let last = read();
  listeners.push(() => {
    const [before, now] = [last, read()];
    last = now;
    if (now.some((value, at) => value !== before[at])) listener();
  });
  listener();
}

export function showError(error: unknown) {
  update({ error: error instanceof Error ? error.message : String(error) });
}

export function sheetsOf(overview: Overview | undefined): SheetOverview[] {
  return [...(overview?.kept ?? []), overview?.example, overview?.scan].filter((sheet) => sheet !== undefined);
}

/** The image in the viewer, if there is one. */
export function shownSheet() {
  const sheet = sheetsOf(state.overview).find(({ image }) => image.id === state.shown);
  const viewpoint = sheet && state.viewpoints.get(sheet.image.id);
  return viewpoint && { ...sheet, viewpoint };
}

export function look(change: Partial<Viewpoint>) {
  const shown = shownSheet();
  if (shown) update({ viewpoints: new Map(state.viewpoints).set(shown.image.id, { ...shown.viewpoint, ...change }) });
}

/** Takes over the document's new state. An image that has just appeared is shown. */
export function adopt(overview: Overview) {
  const [sheets, before] = [sheetsOf(overview), sheetsOf(state.overview)];
  const viewpoints = new Map(state.viewpoints);
  for (const { image, middle } of sheets) {
    const [low, high] = image.window;
    if (!viewpoints.has(image.id))
      viewpoints.set(image.id, { cursor: middle, window: high - low || 1, level: (low + high) / 2 });
  }
  const fresh = sheets.findLast(({ image }) => before.every((old) => old.image.id !== image.id));
  const shown = fresh ?? sheets.find(({ image }) => image.id === state.shown) ?? sheets.at(-1);
  const known = overview.labels.some(({ value }) => value === state.label) || state.label === 0;
  update({
    overview,
    viewpoints,
    shown: shown?.image.id,
    label: known ? state.label : (overview.labels[0]?.value ?? 1),
  });
}
