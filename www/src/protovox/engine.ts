// The worker that computes: started on first use, and started anew after any failure.
import { type Remote, transfer } from "comlink";
import type { DeviceChoice } from "../../pkg/compute/protovox";
import type { ComputeWorker } from "./compute.worker";
import computeScript from "./compute.worker?worker&url";
import { Channel } from "./worker";

export interface DeviceOptions {
  device: DeviceChoice;
  signal: AbortSignal;
  /** Told a text that starts with `GPU` or `CPU`. */
  onDevice(device: string): void;
}

interface Running {
  choice: DeviceChoice;
  channel: Channel<ComputeWorker>;
  device?: string;
  /** The sheet whose image it holds. */
  held?: number;
}

type Work<Result> = (engine: Remote<ComputeWorker>) => Promise<Result>;

export class Engine {
  readonly #imageOf: (sheet: number) => Promise<Uint8Array>;
  #running: Running | undefined;
  #gpuFailed = false;

  constructor(imageOf: (sheet: number) => Promise<Uint8Array>) {
    this.#imageOf = imageOf;
  }

  /** Does some work on a sheet's image. With `device: "auto"`, a GPU that fails hands it to the CPU. */
  async use<Result>(sheet: number, options: DeviceOptions, work: Work<Result>): Promise<Result> {
    if (options.device === "auto" && this.#gpuFailed) {
      const onDevice = () => options.onDevice("CPU (the GPU failed)");
      return this.#attempt(sheet, { ...options, device: "cpu", onDevice }, work);
    }
    let used = "";
    const onDevice = (device: string) => options.onDevice((used = device));
    return this.#attempt(sheet, { ...options, onDevice }, work).catch(async (error: unknown) => {
      if (options.device !== "auto" || options.signal.aborted || used.startsWith("CPU")) throw error;
      this.#gpuFailed = true;
      // If the CPU fails too, the GPU was not the cause.
      return this.use(sheet, options, work).catch((again: unknown) => {
        this.#gpuFailed = false;
        throw again;
      });
    });
  }

  async #attempt<Result>(sheet: number, { device, signal, onDevice }: DeviceOptions, work: Work<Result>) {
    signal.throwIfAborted();
    if (this.#running?.choice !== device) {
      this.#running?.channel.end();
      this.#running = { choice: device, channel: new Channel(computeScript) };
    }
    const running = this.#running;
    const cancel = () => running.channel.end(signal.reason);
    signal.addEventListener("abort", cancel);
    try {
      onDevice((running.device ??= await running.channel.call((engine) => engine.open(device))));
      if (running.held !== sheet) {
        const image = await this.#imageOf(sheet);
        await running.channel.call((engine) => engine.hold(transfer(image, [image.buffer])));
        running.held = sheet;
      }
      return await running.channel.call(work);
    } catch (error) {
      running.channel.end();
      if (this.#running === running) this.#running = undefined;
      throw error;
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }
}
