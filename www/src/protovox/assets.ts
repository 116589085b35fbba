// The files that the workers need. Only this module names them, so that a bundler finds them in one place.
import parida from "../../../models/parida.safetensors?url";
import model from "../../../models/protovox.safetensors?url";
import computeModule from "../../pkg/compute/protovox_bg.wasm?url";
import documentModule from "../../pkg/document/protovox_bg.wasm?url";
import trainModule from "../../pkg/train/protovox_bg.wasm?url";
import computeScript from "./compute.worker?worker&url";
import documentScript from "./document.worker?worker&url";
import trainScript from "./train.worker?worker&url";

const absolute = (url: string) => new URL(url, import.meta.url).href;

/** In the order in which they are first needed. */
export const ASSETS = {
  documentScript: absolute(documentScript),
  documentModule: absolute(documentModule),
  computeScript: absolute(computeScript),
  computeModule: absolute(computeModule),
  model: absolute(model),
  parida: absolute(parida),
  trainScript: absolute(trainScript),
  trainModule: absolute(trainModule),
};
