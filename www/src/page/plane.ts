export type Axis = 0 | 1 | 2;
export type Point = [number, number, number];

/** A plane's name, and the shown axes that run rightward, downward and through it. */
export interface Plane {
  name: string;
  right: Axis;
  down: Axis;
  across: Axis;
}

export const PLANES: readonly Plane[] = [
  { name: "Axial", right: 0, down: 1, across: 2 },
  { name: "Coronal", right: 0, down: 2, across: 1 },
  { name: "Sagittal", right: 1, down: 2, across: 0 },
];
