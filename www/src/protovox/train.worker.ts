// Adapts the encoder. Its module is large, so it is fetched only for that.
import { expose } from "comlink";
import init, { Adaptation, type DeviceChoice } from "../../pkg/train/protovox";
import { bytesOf, moduleOf } from "./loading";

let adaptation: Adaptation;

const api = {
  async open(module: Blob, model: Blob, images: Uint8Array[], steps: number, device: DeviceChoice) {
    const [weights] = await Promise.all([bytesOf(model), moduleOf(module).then(init)]);
    adaptation = await Adaptation.open(weights, images, steps, device);
    return adaptation.device;
  },

  step: () => adaptation.step(),
  model: async () => new Blob([(await adaptation.model()) as Uint8Array<ArrayBuffer>]),
};

export type TrainWorker = typeof api;
expose(api);
