// Owns the device. It holds nothing that cannot be made again, so it can be ended at any moment.
import { expose } from "comlink";
import init, { type DeviceChoice, Engine, type Method, type Question, type Stage } from "../../pkg/compute/protovox";
import { bytesOf, consume, handOver, moduleOf } from "./loading";

let engine: Engine;

const api = {
  /** Returns a text that starts with `GPU` or `CPU`. */
  async open(module: Blob, model: Blob, device: DeviceChoice) {
    const [weights] = await Promise.all([bytesOf(model), moduleOf(module).then(init)]);
    engine = await Engine.open(weights, device);
    return engine.device;
  },

  hold: (image: Uint8Array) => consume(image, (bytes) => engine.hold(bytes)),
  learn: (examples: Uint8Array) => consume(examples, (bytes) => engine.learn(bytes)),

  loadParida: async (weights: Blob) => engine.loadParida(await bytesOf(weights)),

  async predict(job: Uint8Array, method: Method, report: (stage: Stage, done: number) => void) {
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
