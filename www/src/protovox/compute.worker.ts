// Owns the device. It holds nothing of the user's, so it can be ended at any moment.
import { expose, transfer } from "comlink";
import modelUrl from "../../../models/protovox.safetensors?url";
import init, { type DeviceChoice, Engine, type Method, type Stage } from "../../pkg/compute/protovox";

let engine: Promise<Engine> | undefined;

async function openEngine(device: DeviceChoice) {
  const [response] = await Promise.all([fetch(modelUrl), init()]).catch(() => []);
  if (!response?.ok) throw new Error("The method could not be loaded. Check the connection and try again.");
  return Engine.open(new Uint8Array(await response.arrayBuffer()), device);
}

export type Report = { device: string } | { stage: Stage; done: number };

const api = {
  async predict(job: Uint8Array, device: DeviceChoice, method: Method, report: (news: Report) => void) {
    const opened = await (engine ??= openEngine(device));
    report({ device: opened.device });
    const prediction = await opened.predict(job, method, (stage, done) => report({ stage, done }));
    return transfer(prediction, [prediction.buffer]);
  },
};

export type ComputeWorker = typeof api;
expose(api);
