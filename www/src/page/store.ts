import type { Overview, Step, Subject, Voxel } from "../protovox";

/** Where the user is looking in one subject. */
export interface Viewpoint {
  cursor: Voxel;
  window: number;
  level: number;
}

export interface State {
  overview: Overview | undefined;
  shown: Subject;
  viewpoints: Partial<Record<Subject, Viewpoint>>;
  maskOpacity: number;
  uncertaintyOpacity: number;
  /** The files that are being opened. */
  opening: number;
  run: { step: Step; done: number } | undefined;
  device: string;
  notice: string;
  error: string;
}

export const state: Readonly<State> = {
  overview: undefined,
  shown: "example",
  viewpoints: {},
  maskOpacity: 0.3,
  uncertaintyOpacity: 0.7,
  opening: 0,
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

/** The subject in the viewer, if it is open. */
export function shownSubject() {
  const { overview, shown, viewpoints } = state;
  const [image, viewpoint] = [overview?.[shown], viewpoints[shown]];
  const mask = shown === "scan" ? overview?.result : overview?.labels;
  return image && viewpoint && { image, viewpoint, mask };
}

export function look(change: Partial<Viewpoint>) {
  const viewpoint = state.viewpoints[state.shown];
  if (viewpoint) update({ viewpoints: { ...state.viewpoints, [state.shown]: { ...viewpoint, ...change } } });
}
