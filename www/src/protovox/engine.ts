// The worker that computes: started on first use, and started anew after any failure.
import { type Remote, transfer } from "comlink";
import type { DeviceChoice, Method } from "../../pkg/compute/protovox";
import { ASSETS } from "./assets";
import type { ComputeWorker } from "./compute.worker";
import type { Keeper } from "./keeper";
import { Channel, CRASHED, isCrash } from "./worker";

export interface DeviceOptions {
  /** By default `auto`: a real GPU if there is one, and otherwise the CPU. */
  device?: DeviceChoice;
  /** Weights from `protovox train` or from `adapt`, in place of the shipped ones. */
  model?: File;
  signal?: AbortSignal;
  /** Told a text that starts with `GPU` or `CPU`. */
  onDevice?(device: string): void;
}

interface Running {
  choice: DeviceChoice;
  model: File | undefined;
  channel: Channel<ComputeWorker>;
  device?: string;
  parida?: boolean;
  /** The sheet whose image it holds, and the key of its examples. */
  held?: number;
  learned?: string;
}

type Work<Result> = (engine: Remote<ComputeWorker>) => Promise<Result>;

interface Task<Result> {
  sheet: number;
  /** Only work with a method needs the examples. */
  method: Method | undefined;
  work: Work<Result>;
}

export class Engine {
  readonly #document: Keeper;
  #running: Running | undefined;
  #gpuFailed = false;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(document: Keeper) {
    this.#document = document;
  }

  /** Does some work on a sheet's image, when the work before it is done. */
  use<Result>(sheet: number, method: Method | undefined, options: DeviceOptions, work: Work<Result>): Promise<Result> {
    const result = this.#turn.then(() => this.#onAnyDevice({ sheet, method, work }, options));
    this.#turn = result.catch(() => undefined);
    return result;
  }

  end() {
    this.#running?.channel.end();
    this.#running = undefined;
  }

  /** With the device on `auto`, a GPU that fails hands the task to the CPU. */
  async #onAnyDevice<Result>(task: Task<Result>, options: DeviceOptions): Promise<Result> {
    const automatic = (options.device ?? "auto") === "auto";
    if (automatic && this.#gpuFailed) {
      return this.#attempt(task, {
        ...options,
        device: "cpu",
        onDevice: () => options.onDevice?.("CPU (the GPU failed)"),
      });
    }
    let used = "";
    const onDevice = (device: string) => {
      used = device;
      options.onDevice?.(device);
    };
    return this.#attempt(task, { ...options, onDevice }).catch(async (error: unknown) => {
      if (!automatic || options.signal?.aborted || used.startsWith("CPU")) throw error;
      this.#gpuFailed = true;
      // If the CPU fails too, the GPU was not the cause.
      return this.#onAnyDevice(task, options).catch((again: unknown) => {
        this.#gpuFailed = false;
        throw again;
      });
    });
  }

  async #attempt<Result>(
    { sheet, method, work }: Task<Result>,
    { device = "auto", model, signal, onDevice }: DeviceOptions,
  ) {
    signal?.throwIfAborted();
    if (this.#running?.choice !== device || this.#running.model !== model) this.end();
    const running = (this.#running ??= { choice: device, model, channel: new Channel(ASSETS.computeScript) });
    const { channel } = running;
    const cancel = () => channel.end(signal?.reason);
    signal?.addEventListener("abort", cancel);
    try {
      running.device ??= await channel.call(async (engine) => {
        const [module, weights] = await Promise.all([
          channel.fetch(ASSETS.computeModule),
          model ?? channel.fetch(ASSETS.model),
        ]);
        return engine.open(module, weights, device);
      });
      if (method === "parida")
        running.parida ??= await channel.call(async (engine) =>
          engine.loadParida(await channel.fetch(ASSETS.parida)).then(() => true),
        );
      onDevice?.(running.device);
      if (running.held !== sheet) {
        const image = await this.#document.read((files) => files.image(sheet));
        await channel.call((engine) => engine.hold(transfer(image, [image.buffer])));
        running.held = sheet;
      }
      const key = method ? await this.#document.read((files) => files.examplesKey()) : running.learned;
      if (key !== running.learned) {
        const examples = await this.#document.read((files) => files.examples());
        await channel.call((engine) => engine.learn(transfer(examples, [examples.buffer])));
        running.learned = key;
      }
      return await channel.call(work);
    } catch (error) {
      this.end();
      throw isCrash(error) ? new Error(CRASHED, { cause: error }) : error;
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }
}
