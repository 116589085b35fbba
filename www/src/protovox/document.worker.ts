// Holds the open files and the result. It links no Burn, so it starts at once, and it outlives any run.
import { expose, transfer } from "comlink";
import init, { OpenFiles, type Role, type Subject } from "../../pkg/document/protovox";

const ready = init().then(() => new OpenFiles());

const api = {
  async open(role: Role, file: File) {
    const files = await ready;
    if (file.size > OpenFiles.mostBytes()) {
      throw new Error(`${file.name} is too large: the limit is ${OpenFiles.mostBytes() / 1e9} GB.`);
    }
    const bytes = await file.arrayBuffer().catch(() => {
      throw new Error(`${file.name} cannot be read. It may be a folder; drop a .nii or .nii.gz file.`);
    });
    files.open(role, file.name, new Uint8Array(bytes));
    return files.overview();
  },

  async openDemo() {
    const files = await ready;
    files.openDemo();
    return files.overview();
  },

  async job() {
    const files = await ready;
    const bytes = files.job();
    return transfer({ bytes, revision: files.overview().revision }, [bytes.buffer]);
  },

  async finish(prediction: Uint8Array, revision: number) {
    const files = await ready;
    files.finish(prediction, revision);
    return files.overview();
  },

  async slice(subject: Subject, across: number, place: number) {
    const slice = (await ready).slice(subject, across, place);
    const { values, labels, uncertainty } = slice;
    slice.free();
    return transfer({ values, labels, uncertainty }, [values.buffer, labels.buffer, uncertainty.buffer]);
  },

  async probe(subject: Subject, [x, y, z]: readonly [number, number, number]) {
    return (await ready).probe(subject, x, y, z);
  },

  async save(what: "mask" | "uncertainty") {
    const bytes = (await ready).save(what === "mask") as Uint8Array<ArrayBuffer>;
    return new Blob([bytes], { type: "application/gzip" });
  },
};

export type DocumentWorker = typeof api;
expose(api);
