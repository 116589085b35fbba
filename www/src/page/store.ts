import type { Overview, SheetOverview, Step, Voxel, Window } from "../protovox";
import type { Axis, Point } from "./plane";

/** How far a view is zoomed in, and by how many millimetres it is moved. */
export interface Framing {
  zoom: number;
  x: number;
  y: number;
}

/** Where the user is looking in one image. */
export interface Viewpoint extends Window {
  cursor: Voxel;
  /** By the axis across the view. */
  framings: Partial<Record<Axis, Framing>>;
  overlayTop: number | undefined;
  ruler: { across: Axis; from: Point; to: Point } | undefined;
}

export type Tool =
  "look" | "box" | "click" | "lasso" | "brush" | "eraser" | "fill" | "scissors" | "island" | "ruler" | "window";
export type ShownSheet = SheetOverview & { viewpoint: Viewpoint };

export interface State {
  overview: Overview | undefined;
  /** The id of the image in the viewer. */
  shown: number | undefined;
  /** By the image's fingerprint, so that a scan which is opened again looks as it did. */
  viewpoints: ReadonlyMap<string, Viewpoint>;
  /** The voxel under the pointer, with its sheet. */
  hover: [number, Voxel] | undefined;
  sideBySide: boolean;
  /** The view that fills the viewer. */
  enlarged: string | undefined;
  maskOpacity: number;
  uncertaintyOpacity: number;
  overlayOpacity: number;
  masksShown: boolean;
  style: "filled" | "outlined" | "errors";
  convention: "radiological" | "neurological";
  /** Counts the lesson's pictures; 0 while none is shown. */
  figure: number;
  tool: Tool;
  /** The label that the tools draw; 0 is the background. */
  label: number;
  model: File | undefined;
  /** The changes that are under way or wait for their turn. */
  pending: number;
  run: { step: Step | "saving"; done: number; scans?: string } | undefined;
  device: string;
  notice: string;
  error: string;
}

export const state: Readonly<State> = {
  overview: undefined,
  shown: undefined,
  viewpoints: new Map(),
  hover: undefined,
  sideBySide: false,
  enlarged: undefined,
  maskOpacity: 0.3,
  uncertaintyOpacity: 0.7,
  overlayOpacity: 0.5,
  masksShown: true,
  style: "filled",
  convention: "radiological",
  figure: 0,
  tool: "look",
  label: 1,
  model: undefined,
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

export function examples(): SheetOverview[] {
  return sheetsOf(state.overview).filter((sheet) => sheet !== state.overview?.scan);
}

function withViewpoint(sheet: SheetOverview | undefined): ShownSheet | undefined {
  const viewpoint = sheet && state.viewpoints.get(sheet.image.fingerprint);
  return viewpoint && { ...sheet, viewpoint };
}

/** The image in the viewer, if there is one. */
export function shownSheet() {
  return withViewpoint(sheetsOf(state.overview).find(({ image }) => image.id === state.shown));
}

/** The image that may stand beside it: for the scan its first example, and for an example the scan. */
export function otherSheet() {
  const scan = state.overview?.scan;
  return withViewpoint(scan?.image.id === state.shown ? (examples().find(isLabelled) ?? examples()[0]) : scan);
}

export function isLabelled({ structures, boxes }: SheetOverview) {
  return structures.length + boxes.length > 0;
}

export function look(change: Partial<Viewpoint>, sheet: SheetOverview | undefined = shownSheet()) {
  const viewpoint = withViewpoint(sheet)?.viewpoint;
  if (sheet && viewpoint)
    update({ viewpoints: new Map(state.viewpoints).set(sheet.image.fingerprint, { ...viewpoint, ...change }) });
}

/** Only CT has values far below zero, and soft tissue is what most people look for in it. */
function firstWindow(usual: Window): Window {
  const [low, high] = [usual.level - usual.window / 2, usual.level + usual.window / 2];
  return low < -850 && low > -3100 && high > 100 && high < 3100 ? { window: 400, level: 40 } : usual;
}

/** Takes over the document's new state. An image that has just appeared is shown. */
export function adopt(overview: Overview) {
  const [sheets, before, viewpoints] = [sheetsOf(overview), sheetsOf(state.overview), new Map(state.viewpoints)];
  for (const { image, middle } of sheets.filter((sheet) => !viewpoints.has(sheet.image.fingerprint))) {
    viewpoints.set(image.fingerprint, {
      cursor: middle,
      framings: {},
      overlayTop: undefined,
      ruler: undefined,
      ...firstWindow(image.window),
    });
  }
  const fresh = sheets.findLast(({ image }) => before.every((old) => old.image.id !== image.id));
  const asking = sheets.find(({ question }) => question !== undefined);
  const shown = asking ?? fresh ?? sheets.find(({ image }) => image.id === state.shown) ?? sheets.at(-1);
  const known = overview.labels.some(({ value }) => value === state.label) || state.label === 0;
  update({
    overview,
    viewpoints,
    shown: shown?.image.id,
    label: known ? state.label : (overview.labels[0]?.value ?? 1),
  });
}
