// Holds the open files and their masks. It links no Burn, so it starts at once, and it outlives any run.
import { expose, transfer } from "comlink";
import init, {
  type Camera,
  type Choice,
  demoFiles,
  type Edit,
  type Gesture,
  OpenFiles,
  type Output,
  type Role,
  type SliceRequest,
} from "../../pkg/document/protovox";
import { consume, handOver, moduleOf } from "./loading";

/** A file, with its path within the folder that was dropped. */
export interface Dropped {
  path: string;
  file: Blob;
}

/** The work on one scan. Only `lasting` work is worth keeping for another day. */
export interface Work {
  key: string;
  name: string;
  lasting: boolean;
  data: Blob;
}

export type Layers = Partial<
  Record<"greys" | "overlay" | "lesson" | "mask" | "doubt" | "errors" | "scene", ImageBitmap>
>;
export type Voxel = readonly [number, number, number];

let files: OpenFiles;

const blobOf = (bytes: Uint8Array) => new Blob([bytes as Uint8Array<ArrayBuffer>]);

/** Headers come several times faster when asked for together than one by one. */
const READ_AHEAD = { files: 2000, bytes: 2 ** 15 };

/** A file that cannot be read is reported when the module tries it. */
async function startOf(file: Blob) {
  const start = file.slice(0, READ_AHEAD.bytes).arrayBuffer();
  return new Uint8Array(await start.catch(() => new ArrayBuffer(0)));
}

/** Makes a change, and returns with it all that is needed to get back here after a failure. */
function change(step: () => void) {
  step();
  const works: Work[] = [];
  const snapshot = files.shelve({
    store(key, name, lasting, bytes) {
      const data = blobOf(bytes);
      works.push({ key, name, lasting, data });
      return data;
    },
  });
  return { overview: files.overview(), snapshot, works };
}

async function paint<Result>(draw: (easel: Parameters<OpenFiles["slice"]>[1]) => Result) {
  const pending: Promise<[string, ImageBitmap]>[] = [];
  const result = draw({
    layer(name, width, pixels) {
      pending.push(createImageBitmap(new ImageData(new Uint8ClampedArray(pixels), width)).then((made) => [name, made]));
    },
  });
  const layers: Layers = Object.fromEntries(await Promise.all(pending));
  return transfer({ layers, result }, Object.values(layers));
}

function voxelOf(found: Uint32Array | undefined): Voxel | undefined {
  const [x, y = 0, z = 0] = found ?? [];
  return x === undefined ? undefined : [x, y, z];
}

const api = {
  async start(module: Blob, lastSheet: number) {
    await init(await moduleOf(module));
    files = new OpenFiles(lastSheet);
  },

  async addDrop(drop: number, all: Dropped[]) {
    const starts = await Promise.all(all.slice(0, READ_AHEAD.files).map(({ file }) => startOf(file)));
    files.addDrop(
      drop,
      all.map(({ path }) => path),
      all.map(({ file }) => file),
      starts,
    );
  },
  survey: (drop: number, zone: Role | undefined) => files.survey(drop, zone),
  stock: (works: Work[]) => works.forEach(({ key, name, data }) => files.stock(key, name, data)),
  clearShelf: () => files.clearShelf(),
  demoFiles: () => demoFiles().map(blobOf),

  open: (drop: number, choices: Choice[]) => change(() => files.open(drop, choices)),
  edit: (sheet: number, edit: Edit) => change(() => files.edit(sheet, edit)),
  undo: () => change(() => files.undo()),
  redo: () => change(() => files.redo()),
  visit: (member: number) => change(() => files.visit(member)),
  restore: (sheet: number, work: Blob) => change(() => files.restore(sheet, work)),
  recover: (contents: string) => change(() => files.recover(contents)),
  finish: (outcome: Uint8Array, settings: string) =>
    change(() => consume(outcome, (bytes) => files.finish(bytes, settings))),
  finishStroke: (redrawn: Uint8Array | undefined) => change(() => files.finishStroke(redrawn)),

  image: (sheet: number) => handOver(files.image(sheet)),
  examples: () => handOver(files.examples()),
  examplesKey: () => files.examplesKey(),
  job: () => handOver(files.job()),
  pending: (settings: string) => [...files.pending(settings)],
  startStroke: (sheet: number, label: number, gesture: Gesture, lasso: boolean) =>
    files.startStroke(sheet, label, gesture, lasso),
  nextDoubtfulPlace: (sheet: number) => voxelOf(files.nextDoubtfulPlace(sheet)),
  scores: (sheet: number) => files.scores(sheet),

  slice: (request: SliceRequest) => paint((easel) => files.slice(request, easel)),
  thumbnail: (drop: number, item: number, frame: number) => paint((easel) => files.thumbnail(drop, item, frame, easel)),
  shoot: (sheet: number, camera: Camera, cursor: Voxel) =>
    paint((easel) => files.shoot(sheet, camera, Uint32Array.from(cursor), easel)),
  pick: (sheet: number, x: number, y: number) => voxelOf(files.pick(sheet, x, y)),
  probe: (sheet: number, voxel: Voxel) => files.probe(sheet, ...voxel),
  illustrate: (sheet: number, illustration: Uint8Array | undefined) => files.illustrate(sheet, illustration),

  save(output: Output, report: (done: number) => void) {
    const pieces: Blob[] = [];
    const name = files.save(output, { write: (piece) => pieces.push(blobOf(piece)), progress: (done) => report(done) });
    return new File(pieces, name, { type: "application/octet-stream" });
  },
};

export type DocumentWorker = typeof api;
expose(api);
