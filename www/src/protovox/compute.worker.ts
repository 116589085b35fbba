// Owns the device. It holds nothing that cannot be made again, so it can be ended at any moment.
import { expose } from "comlink";
import init, { type DeviceChoice, Engine, type Method, type Question, type Stage } from "../../pkg/compute/protovox";
import { bytesOf, handOver, unreachable } from "./loading";

let engine: Engine;
let hasParida = false;

const api = {
  /** Returns a text that starts with `GPU` or `CPU`. */
  async open(module: string, model: string | Blob, device: DeviceChoice) {
    const [weights] = await Promise.all([bytesOf(model), init({ module_or_path: module }).catch(unreachable)]);
    engine = await Engine.open(weights, device);
    return engine.device;
  },

  hold: (image: Uint8Array) => engine.hold(image),
  learn: (examples: Uint8Array) => engine.learn(examples),

  async predict(job: Uint8Array, method: Method, parida: string, report: (stage: Stage, done: number) => void) {
    if (method === "parida" && !hasParida) {
      engine.loadParida(await bytesOf(parida));
      hasParida = true;
    }
    return handOver(await engine.predict(job, method, (stage, done) => report(stage, done)));
  },

  correct: async (correction: Uint8Array) => handOver(await engine.correct(correction)),

  async teach(question: Question) {
    const pictures: Uint8Array[] = [];
    return { answer: await engine.teach(question, pictures), pictures };
  },
};

export type ComputeWorker = typeof api;
expose(api);
