// Holds the open files and their masks. It links no Burn, so it starts at once, and it outlives any run.
import { expose, transfer } from "comlink";
import init, { type Edit, type Gesture, OpenFiles, type Role } from "../../pkg/document/protovox";

const ready = init().then(() => new OpenFiles());

async function change(step: (files: OpenFiles) => void) {
  const files = await ready;
  step(files);
  return files.overview();
}

function handOver(bytes: Uint8Array) {
  return transfer(bytes, [bytes.buffer]);
}

const api = {
  async open(role: Role, file: File) {
    await ready;
    if (file.size > OpenFiles.mostBytes()) {
      throw new Error(`${file.name} is too large: the limit is ${OpenFiles.mostBytes() / 1e9} GB.`);
    }
    const bytes = await file.arrayBuffer().catch(() => {
      throw new Error(`${file.name} cannot be read. It may be a folder; drop a .nii or .nii.gz file.`);
    });
    return change((files) => files.open(role, file.name, new Uint8Array(bytes)));
  },

  openDemo: () => change((files) => files.openDemo()),
  edit: (sheet: number, edit: Edit) => change((files) => files.edit(sheet, edit)),
  undo: () => change((files) => files.undo()),
  redo: () => change((files) => files.redo()),
  finish: (outcome: Uint8Array) => change((files) => files.finish(outcome)),
  finishStroke: (redrawn: Uint8Array | undefined) => change((files) => files.finishStroke(redrawn)),
  image: async (sheet: number) => handOver((await ready).image(sheet)),
  job: async () => handOver((await ready).job()),

  async startStroke(sheet: number, label: number, gesture: Gesture, lasso: boolean) {
    const correction = (await ready).startStroke(sheet, label, gesture, lasso);
    return correction && handOver(correction);
  },

  async nextDoubtfulPlace(sheet: number) {
    const [x, y = 0, z = 0] = (await ready).nextDoubtfulPlace(sheet) ?? [];
    return x === undefined ? undefined : ([x, y, z] as const);
  },

  async slice(sheet: number, across: number, place: number) {
    const slice = (await ready).slice(sheet, across, place);
    const { values, labels, uncertainty } = slice;
    slice.free();
    return transfer({ values, labels, uncertainty }, [values.buffer, labels.buffer, uncertainty.buffer]);
  },

  async probe(sheet: number, [x, y, z]: readonly [number, number, number]) {
    return (await ready).probe(sheet, x, y, z);
  },

  async save(sheet: number, what: "mask" | "uncertainty") {
    const bytes = (await ready).save(sheet, what === "mask") as Uint8Array<ArrayBuffer>;
    return new Blob([bytes], { type: "application/gzip" });
  },
};

export type DocumentWorker = typeof api;
expose(api);
