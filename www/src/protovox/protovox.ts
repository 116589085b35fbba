// Everything that the page does to scans. A `sheet` is the id of an open image.
import { proxy, transfer } from "comlink";
import type { Method, Question, Stage } from "../../pkg/compute/protovox";
import type { Camera, Choice, Edit, Gesture, Output, Overview, Role, SliceRequest } from "../../pkg/document/protovox";
import { ASSETS } from "./assets";
import type { Dropped, Voxel, Work } from "./document.worker";
import { type DeviceOptions, Engine } from "./engine";
import { type Contents, Keeper, type Listeners } from "./keeper";
import type { TrainWorker } from "./train.worker";
import { Channel } from "./worker";

export type Step = "starting" | Stage | "painting";

export interface RunOptions extends DeviceOptions {
  method?: Method;
  /** Told each step, and the share of it that is done. */
  onProgress?(step: Step, done: number): void;
}

export interface AdaptOptions extends DeviceOptions {
  steps: number;
  onLoss?(loss: number): void;
}

function settingsOf({ method = "auto", model }: RunOptions) {
  return `${method} ${model ? `${model.name} ${model.lastModified}` : ""}`;
}

/** A call that fails rejects with a message for the user, and leaves what was open as it was. */
export class Protovox {
  readonly #document: Keeper;
  readonly #engine: Engine;

  constructor(listeners: Listeners = {}) {
    this.#document = new Keeper(listeners);
    this.#engine = new Engine(this.#document);
  }

  /** Lists some files, and guesses what each is for. `zone` is what they are meant as, if that is known. */
  async survey(files: Dropped[], zone?: Role) {
    const drop = await this.#document.addDrop(files);
    return { drop, ...(await this.#document.read((document) => document.survey(drop, zone))) };
  }

  open(drop: number, choices: Choice[]) {
    return this.#document.change((files) => files.open(drop, choices));
  }

  edit(sheet: number, edit: Edit) {
    return this.#document.change((files) => files.edit(sheet, edit));
  }

  undo() {
    return this.#document.change((files) => files.undo());
  }

  redo() {
    return this.#document.change((files) => files.redo());
  }

  /** Opens a scan of the cohort. If that fails, the overview says why. */
  visit(member: number) {
    return this.#document.change((files) => files.visit(member));
  }

  /** Segments the open scan, whose id is `scan`. */
  async run(scan: number, options: RunOptions = {}): Promise<Overview> {
    options.onProgress?.("starting", 0);
    // Reports travel on a port of their own, and may arrive after the run has ended.
    let running = true;
    const report = (stage: Stage, done: number) => running && options.onProgress?.(stage, done);
    const [job, method] = [await this.#document.read((files) => files.job()), options.method ?? "auto"];
    const outcome = await this.#engine
      .use(scan, method, options, (engine) => engine.predict(job, method, proxy(report)))
      .finally(() => (running = false));
    options.onProgress?.("painting", 0);
    return this.#document.change((files) => files.finish(transfer(outcome, [outcome.buffer]), settingsOf(options)));
  }

  /** Segments each scan of the cohort that is neither accepted nor done. Returns how many it tried, and what went wrong. */
  async runAll(options: RunOptions & { onScan?(done: number, total: number): void } = {}) {
    const [pending, failures] = [
      await this.#document.read((files) => files.pending(settingsOf(options))),
      [] as string[],
    ];
    for (const [done, member] of pending.entries()) {
      options.signal?.throwIfAborted();
      options.onScan?.(done, pending.length);
      try {
        const { cohort, scan } = await this.visit(member);
        if (!cohort[member]?.open || !scan) failures.push(cohort[member]?.problem ?? "");
        // Opening it may have found its work under another name.
        else if ((await this.#document.read((files) => files.pending(settingsOf(options)))).includes(member))
          await this.run(scan.image.id, options);
      } catch (error) {
        options.signal?.throwIfAborted();
        failures.push(error instanceof Error ? error.message : String(error));
      }
    }
    return { tried: pending.length, failures };
  }

  /** Says "this is `label`" of a stroke, or of what a `lasso` encloses, and lets that spread. Label 0 is the background. */
  async stroke(sheet: number, label: number, gesture: Gesture, lasso: boolean, options: DeviceOptions = {}) {
    const correction = await this.#document.read((files) => files.startStroke(sheet, label, gesture, lasso));
    const redrawn =
      correction && (await this.#engine.use(sheet, undefined, options, (engine) => engine.correct(correction)));
    return this.#document.change((files) => files.finishStroke(redrawn));
  }

  save(output: Output, onProgress?: (done: number) => void): Promise<File> {
    let saving = true;
    const report = proxy((done: number) => saving && onProgress?.(done));
    return this.#document.read((files) => files.save(output, report)).finally(() => (saving = false));
  }

  /** Dice and HD95 against the sheet's reference labels. */
  scores(sheet: number) {
    return this.#document.read((files) => files.scores(sheet));
  }

  slice(request: SliceRequest) {
    return this.#document.read((files) => files.slice(request));
  }

  thumbnail(drop: number, item: number, frame: number) {
    return this.#document.read((files) => files.thumbnail(drop, item, frame));
  }

  /** A picture of the structures in 3D. */
  shoot(sheet: number, camera: Camera, cursor: Voxel) {
    return this.#document.read((files) => files.shoot(sheet, camera, cursor));
  }

  pick(sheet: number, x: number, y: number) {
    return this.#document.read((files) => files.pick(sheet, x, y));
  }

  probe(sheet: number, voxel: Voxel) {
    return this.#document.read((files) => files.probe(sheet, voxel));
  }

  nextDoubtfulPlace(sheet: number) {
    return this.#document.read((files) => files.nextDoubtfulPlace(sheet));
  }

  /** Computes a step of ADNet++, and lays its pictures over the scan and the first example. */
  async teach([scan, example]: [number, number], question: Question, options: DeviceOptions = {}) {
    const { answer, pictures } = await this.#engine.use(scan, "adnet++", options, (engine) => engine.teach(question));
    await this.#document.read((files) =>
      Promise.all([scan, example].map((sheet, at) => files.illustrate(sheet, pictures[at]))),
    );
    return answer;
  }

  /** Adapts the encoder to the images of some sheets. An abort ends it early, with the model so far. */
  async adapt(
    sheets: number[],
    { steps, device = "auto", model, signal, onDevice, onLoss }: AdaptOptions,
  ): Promise<File> {
    const images = await this.#document.read((files) => Promise.all(sheets.map((sheet) => files.image(sheet))));
    const channel = new Channel<TrainWorker>(ASSETS.trainScript);
    try {
      const [module, weights] = await Promise.all([
        channel.fetch(ASSETS.trainModule),
        model ?? channel.fetch(ASSETS.model),
      ]);
      const used = await channel.call((trainer) => trainer.open(module, weights, images, steps, device));
      onDevice?.(used);
      for (let step = 0; step < steps; step++) {
        if (signal?.aborted) break;
        const loss = await channel.call((trainer) => trainer.step());
        onLoss?.(loss);
      }
      return new File([await channel.call((trainer) => trainer.model())], "adapted.safetensors");
    } finally {
      channel.end();
    }
  }

  /** A synthetic example, its labels and a scan. */
  demoFiles() {
    return this.#document.read((files) => files.demoFiles());
  }

  /** Hands over work from an earlier visit. Each comes back when its scan is opened. */
  stock(works: Work[]) {
    return this.#document.stock(works);
  }

  /** Replaces the work on a sheet by a stored version. */
  restore(sheet: number, work: Work) {
    return this.#document.change((files) => files.restore(sheet, work.data));
  }

  forgetClosedWork() {
    return this.#document.forgetClosedWork();
  }

  contents() {
    return this.#document.contents();
  }

  /** Closes everything and frees its memory, and opens `contents` if there are any. The device stays ready. */
  reset(contents?: Contents) {
    return this.#document.reset(contents);
  }

  /** Ends the workers. */
  close() {
    this.#engine.end();
    this.#document.end();
  }
}
