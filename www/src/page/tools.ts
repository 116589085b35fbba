// What a drag in a slice does with each tool.
import type { Display, LabelBox } from "../protovox";
import { change, deviceOptions, draw, edit, protovox } from "./actions";
import { dragged, type Grip, overlaps, spanned } from "./boxes";
import { rough } from "./dom";
import { keepForOffline } from "./offline";
import type { Placement } from "./placement";
import type { Plane, Point } from "./plane";
import { look, shownSheet, state, type Tool, update } from "./store";
import { brushIsBall, brushRadius, limits } from "./toolbar";

export interface Drag {
  tool: Tool;
  label: number;
  path: [Point, ...Point[]];
  /** The box whose sides are being moved. */
  grip: Grip | undefined;
}

/** With Shift, a click says "this is background". */
export function startDrag(at: Point, shift: boolean, grip: Grip | undefined): Drag {
  const erases = state.tool === "eraser" || (shift && state.tool !== "box" && state.tool !== "scissors");
  return { tool: state.tool, label: erases ? 0 : state.label, path: [at], grip };
}

export function draggedBox({ label, path, grip }: Drag, plane: Plane, display: Display): LabelBox {
  const last = path.at(-1) ?? path[0];
  return grip ? dragged(grip, last, display) : spanned(label, path[0], last, plane, display);
}

function finishBox(drag: Drag, plane: Plane) {
  const sheet = shownSheet();
  if (!sheet) return;
  const add = draggedBox(drag, plane, sheet.image.display);
  if (drag.grip) return edit({ kind: "box", add, remove: drag.grip.number });
  // A click is no box; it moves the crosshair, as it does without a tool.
  const isBox = [plane.right, plane.down].every((axis) => add.max[axis] > add.min[axis]);
  const replaced = sheet.boxes.findIndex((box) => box.label === add.label && overlaps(box, add));
  if (isBox) edit({ kind: "box", add, remove: replaced < 0 ? undefined : replaced });
  const middle = (axis: 0 | 1 | 2) =>
    axis === plane.across ? drag.path[0][axis] : (add.min[axis] + add.max[axis]) >> 1;
  look({ cursor: [middle(0), middle(1), middle(2)] });
}

export function finishDrag(drag: Drag, plane: Plane, placement: Placement) {
  const [{ tool, label, path }, sheet] = [drag, state.shown ?? 0];
  const gesture = { path, across: plane.across, radius: brushRadius() };
  if (tool === "box") finishBox(drag, plane);
  else if (tool === "ruler") {
    const ruler = { across: plane.across, from: path[0], to: path.at(-1) ?? path[0] };
    const length = placement.millimetresBetween(ruler.from, ruler.to);
    look({ ruler: length > 0 ? ruler : undefined });
    update({ notice: length > 0 ? `The distance is ${rough(length)} mm.` : "" });
  } else if (tool === "brush" || tool === "eraser")
    draw({ kind: "brush", label, gesture, ball: brushIsBall(), limits: limits() });
  else if (tool === "fill") draw({ kind: "fillSupervoxel", label, gesture, limits: limits() });
  else if (tool === "scissors") draw({ kind: "scissors", label, gesture });
  else if (tool === "island") draw({ kind: "removeIsland", gesture });
  else {
    const [started, options] = [performance.now(), deviceOptions()];
    change(async () => {
      await protovox.stroke(sheet, label, gesture, tool === "lasso", options);
      update({ notice: `Redrawn in ${((performance.now() - started) / 1000).toFixed(2)} s.` });
      keepForOffline();
    });
  }
}

/** Removes the chosen label's box that is nearest the crosshair. */
export function removeBox() {
  const sheet = shownSheet();
  const distance = ({ label, min, max }: LabelBox) =>
    label === state.label
      ? Math.hypot(...(sheet?.viewpoint.cursor ?? []).map((at, axis) => 2 * at - (min[axis] ?? 0) - (max[axis] ?? 0)))
      : Infinity;
  const distances = sheet?.boxes.map(distance) ?? [];
  if (Math.min(...distances) < Infinity)
    edit({ kind: "box", add: undefined, remove: distances.indexOf(Math.min(...distances)) });
}
