import { state } from "./store";

export type Colour = readonly [number, number, number];

const NO_LABEL: Colour = [228, 233, 240];

/** The colour of each label that is not hidden. */
export function labelColours(): Map<number, Colour> {
  return new Map(state.overview?.labels.filter(({ hidden }) => !hidden).map(({ value, colour }) => [value, colour]));
}

export function cssColour(colour: Colour = NO_LABEL): string {
  return `#${colour.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
}
