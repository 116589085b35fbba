import { state } from "./store";

export type Colour = readonly [number, number, number];

// The first are Okabe and Ito's, which colour-blind people can tell apart.
const PALETTE: readonly Colour[] = [
  [230, 159, 0],
  [86, 180, 233],
  [0, 190, 140],
  [240, 228, 66],
  [213, 94, 0],
  [60, 120, 240],
  [204, 121, 167],
  [170, 220, 120],
  [160, 130, 240],
  [140, 230, 225],
  [250, 190, 160],
  [150, 150, 60],
  [175, 120, 80],
];

export const DOUBT: Colour = [255, 40, 150];

/** A colour for each label, the same in the example and in the result. */
export function labelColours(): Map<number, Colour> {
  const structures = [state.overview?.labels, state.overview?.result].flatMap((mask) => mask?.structures ?? []);
  const labels = [...new Set(structures.map(({ label }) => label))];
  return new Map(labels.map((label, rank) => [label, PALETTE[rank % PALETTE.length] ?? DOUBT]));
}
