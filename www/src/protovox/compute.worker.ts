// Owns the device. It holds nothing that cannot be made again, so it can be ended at any moment.
import { expose, transfer } from "comlink";
import paridaUrl from "../../../models/parida.safetensors?url";
import modelUrl from "../../../models/protovox.safetensors?url";
import init, { type DeviceChoice, Engine, type Method, type Stage } from "../../pkg/compute/protovox";

let engine: Engine;
let hasParida = false;

const UNREACHABLE = "The method could not be loaded. Check the connection and try again.";

async function fetchWeights(url: string) {
  const response = await fetch(url).catch(() => undefined);
  if (!response?.ok) throw new Error(UNREACHABLE);
  return new Uint8Array(await response.arrayBuffer());
}

const api = {
  /** Returns a text that starts with `GPU` or `CPU`. */
  async open(device: DeviceChoice) {
    const started = init().catch(() => Promise.reject(new Error(UNREACHABLE)));
    const [weights] = await Promise.all([fetchWeights(modelUrl), started]);
    engine = await Engine.open(weights, device);
    return engine.device;
  },

  hold(image: Uint8Array) {
    engine.hold(image);
  },

  async predict(job: Uint8Array, method: Method, report: (stage: Stage, done: number) => void) {
    if (method === "parida" && !hasParida) {
      engine.loadParida(await fetchWeights(paridaUrl));
      hasParida = true;
    }
    const outcome = await engine.predict(job, method, (stage, done) => report(stage, done));
    return transfer(outcome, [outcome.buffer]);
  },

  async correct(correction: Uint8Array) {
    const redrawn = await engine.correct(correction);
    return transfer(redrawn, [redrawn.buffer]);
  },
};

export type ComputeWorker = typeof api;
expose(api);
