// The page's only way to the workers.
import { proxy, transfer } from "comlink";
import type { DeviceChoice, Method, Stage } from "../../pkg/compute/protovox";
import type { Overview, Role, Subject } from "../../pkg/document/protovox";
import type { ComputeWorker, Report } from "./compute.worker";
import computeScript from "./compute.worker?worker&url";
import type { DocumentWorker } from "./document.worker";
import documentScript from "./document.worker?worker&url";
import { Channel } from "./worker";

export type { Display, ImageOverview, MaskOverview, Probe } from "../../pkg/document/protovox";
export type { DeviceChoice, Method, Overview, Role, Subject };
export type Step = "starting" | Stage | "painting";
export type Voxel = readonly [number, number, number];
export type Slice = Awaited<ReturnType<DocumentWorker["slice"]>>;

export interface RunOptions {
  device: DeviceChoice;
  method: Method;
  signal: AbortSignal;
  /** Told a text that starts with `GPU` or `CPU`. */
  onDevice(device: string): void;
  onProgress(step: Step, done: number): void;
}

export class Protovox {
  readonly #document = new Channel<DocumentWorker>(documentScript);
  #compute: { device: DeviceChoice; channel: Channel<ComputeWorker> } | undefined;

  /** Rejects with a message for the user, and then leaves what was open as it was. */
  open(role: Role, file: File): Promise<Overview> {
    return this.#document.call((files) => files.open(role, file));
  }

  openDemo(): Promise<Overview> {
    return this.#document.call((files) => files.openDemo());
  }

  slice(subject: Subject, across: number, place: number): Promise<Slice> {
    return this.#document.call((files) => files.slice(subject, across, place));
  }

  probe(subject: Subject, voxel: Voxel) {
    return this.#document.call((files) => files.probe(subject, voxel));
  }

  /** A `.nii.gz` file on the scan's own grid. */
  save(what: "mask" | "uncertainty"): Promise<Blob> {
    return this.#document.call((files) => files.save(what));
  }

  /** Segments the open scan. With `device: "auto"`, a GPU that fails hands the run to the CPU. */
  async segment(options: RunOptions): Promise<Overview> {
    let used = "";
    const onDevice = (device: string) => options.onDevice((used = device));
    const { prediction, revision } = await this.#predict({ ...options, onDevice }).catch((error: unknown) => {
      if (options.device !== "auto" || options.signal.aborted || used.startsWith("CPU")) throw error;
      return this.#predict({ ...options, device: "cpu", onDevice: () => onDevice("CPU (the GPU failed)") });
    });
    options.onProgress("painting", 0);
    return this.#document.call((files) => files.finish(transfer(prediction, [prediction.buffer]), revision));
  }

  async #predict({ device, method, signal, onDevice, onProgress }: RunOptions) {
    onProgress("starting", 0);
    const { bytes, revision } = await this.#document.call((files) => files.job());
    signal.throwIfAborted();
    if (this.#compute?.device !== device) {
      this.#compute?.channel.end();
      this.#compute = { device, channel: new Channel(computeScript) };
    }
    const { channel } = this.#compute;
    // Reports travel on a port of their own, and may arrive after the run has ended.
    let running = true;
    const report = proxy((news: Report) => {
      if ("device" in news) onDevice(news.device);
      else if (running) onProgress(news.stage, news.done);
    });
    const cancel = () => channel.end(signal.reason);
    signal.addEventListener("abort", cancel);
    try {
      const job = transfer(bytes, [bytes.buffer]);
      return { prediction: await channel.call((engine) => engine.predict(job, device, method, report)), revision };
    } catch (error) {
      channel.end();
      if (this.#compute?.channel === channel) this.#compute = undefined;
      throw error;
    } finally {
      running = false;
      signal.removeEventListener("abort", cancel);
    }
  }
}
