// The page's only way to the workers. A `sheet` is the id of an open image.
import { proxy, transfer } from "comlink";
import type { DeviceChoice, Method, Stage } from "../../pkg/compute/protovox";
import type { Edit, Gesture, Overview, Role } from "../../pkg/document/protovox";
import type { DocumentWorker } from "./document.worker";
import documentScript from "./document.worker?worker&url";
import { type DeviceOptions, Engine } from "./engine";
import { Channel } from "./worker";

export type {
  Display,
  ImageOverview,
  LabelBox,
  LabelInfo,
  Limits,
  Probe,
  Reshape,
  SheetOverview,
  Sparse,
} from "../../pkg/document/protovox";
export type { DeviceChoice, DeviceOptions, Edit, Gesture, Method, Overview, Role };
export type Step = "starting" | Stage | "painting";
export type Voxel = readonly [number, number, number];
export type Slice = Awaited<ReturnType<DocumentWorker["slice"]>>;

export interface RunOptions extends DeviceOptions {
  method: Method;
  onProgress(step: Step, done: number): void;
}

/** A call that fails rejects with a message for the user, and leaves what was open as it was. */
export class Protovox {
  readonly #document = new Channel<DocumentWorker>(documentScript);
  readonly #engine = new Engine((sheet) => this.#document.call((files) => files.image(sheet)));

  open(role: Role, file: File): Promise<Overview> {
    return this.#document.call((files) => files.open(role, file));
  }

  openDemo(): Promise<Overview> {
    return this.#document.call((files) => files.openDemo());
  }

  edit(sheet: number, edit: Edit): Promise<Overview> {
    return this.#document.call((files) => files.edit(sheet, edit));
  }

  undo(): Promise<Overview> {
    return this.#document.call((files) => files.undo());
  }

  redo(): Promise<Overview> {
    return this.#document.call((files) => files.redo());
  }

  slice(sheet: number, across: number, place: number): Promise<Slice> {
    return this.#document.call((files) => files.slice(sheet, across, place));
  }

  probe(sheet: number, voxel: Voxel) {
    return this.#document.call((files) => files.probe(sheet, voxel));
  }

  nextDoubtfulPlace(sheet: number): Promise<Voxel | undefined> {
    return this.#document.call((files) => files.nextDoubtfulPlace(sheet));
  }

  /** A `.nii.gz` file on the image's own grid. */
  save(sheet: number, what: "mask" | "uncertainty"): Promise<Blob> {
    return this.#document.call((files) => files.save(sheet, what));
  }

  /** Segments the open scan, whose id is `scan`. */
  async segment(scan: number, options: RunOptions): Promise<Overview> {
    options.onProgress("starting", 0);
    // Reports travel on a port of their own, and may arrive after the run has ended.
    let running = true;
    const report = (stage: Stage, done: number) => running && options.onProgress(stage, done);
    const outcome = await this.#engine
      .use(scan, options, async (engine) => {
        const job = await this.#document.call((files) => files.job());
        return engine.predict(transfer(job, [job.buffer]), options.method, proxy(report));
      })
      .finally(() => (running = false));
    options.onProgress("painting", 0);
    return this.#document.call((files) => files.finish(transfer(outcome, [outcome.buffer])));
  }

  /** Says "this is `label`" of a stroke, or of what a `lasso` encloses, and lets that spread. Label 0 is the background. */
  async stroke(sheet: number, label: number, gesture: Gesture, lasso: boolean, options: DeviceOptions) {
    const correction = await this.#document.call((files) => files.startStroke(sheet, label, gesture, lasso));
    const redrawn = correction && (await this.#engine.use(sheet, options, (engine) => engine.correct(correction)));
    return this.#document.call((files) => files.finishStroke(redrawn));
  }
}
