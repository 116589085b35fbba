// What is timed inside the browser, each part beside its peer. Times are in seconds.
import { ASSETS, Protovox, segment } from "../lib/index.js";
import init, { Network, supervoxels as felzenszwalb } from "../pkg/bench/protovox.js";

const DATA = "../../target/bench/";

const bytesAt = async (url) => (await fetch(url)).arrayBuffer();
const picked = () => [...document.querySelector("input").files];
const dropped = (files) => files.map((file) => ({ path: file.name, file }));

async function timed(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

async function median(runs, work) {
  const times = [];
  for (let run = 0; run <= runs; run++) times.push(await timed(work));
  return times.slice(1).toSorted((a, b) => a - b)[runs >> 1];
}

/** From values in memory to features in memory. Of the peer's builds and of two ways to write the network, the fastest counts. */
export async function encoder({ device, shape: [nx, ny, nz], runs, kinds }) {
  const [input] = await Promise.all([bytesAt(`${DATA}input.f32`).then((bytes) => new Float32Array(bytes)), init()]);
  const network = await Network.open(new Uint8Array(await bytesAt(ASSETS.model)), device);
  const ours = await median(runs, () => network.forward(input, nx, ny, nz));
  const [own, peers] = [network.features(), {}];
  for (const build of device === "gpu" ? ["webgpu.min", "min"] : ["wasm.min"]) {
    const ort = await import(`./node_modules/onnxruntime-web/dist/ort.${build}.mjs`);
    ort.env.wasm.numThreads = 1;
    // The older of its two WebGPU builds cannot pad a 3D convolution unevenly.
    for (const kind of kinds.filter((one) => one === "2d" || build !== "min")) {
      const session = await ort.InferenceSession.create(`${DATA}${kind}.onnx`, {
        executionProviders: [device === "gpu" ? "webgpu" : "wasm"],
      });
      let other;
      peers[`${build} ${kind}`] = await median(
        runs,
        async () => ({ y: other } = await session.run({ x: new ort.Tensor(input, [nz, ny, nx, 2]) })),
      );
      const largest = own.reduce((most, value) => Math.max(most, value));
      if (!own.every((value, at) => Math.abs(value - other.data[at]) < 1e-5 * largest))
        throw new Error("The two networks differ.");
      await session.release();
    }
  }
  return { ours, peer: Math.min(...Object.values(peers)), peers, adapter: network.device() };
}

export async function supervoxels({ spacing, least }) {
  const [values] = await Promise.all([bytesAt(`${DATA}slices.f32`).then((bytes) => new Float32Array(bytes)), init()]);
  return median(3, () => felzenszwalb(values, Uint32Array.of(256, 256, 36), Float64Array.from(spacing), least));
}

async function open(protovox, files, role) {
  const { drop, items } = await protovox.survey(dropped(files), role);
  return protovox.open(
    drop,
    items.map(({ guess }) => guess),
  );
}

/** From the picked files to a volume that is ready to show, with the start of any worker. */
export async function opening(format) {
  const files = picked();
  const ours = await median(3, async () => {
    const protovox = new Protovox();
    await open(protovox, files, "scan");
    protovox.close();
  });
  if (format === "nifti") {
    await import("./node_modules/@niivue/niivue/dist/niivue.umd.js");
    return { ours, peer: await median(3, () => globalThis.niivue.NVImage.loadFromFile({ file: files[0] })) };
  }
  const { convert } = await import("./node_modules/@niivue/dcm2niix/dist/index.jpeg.js");
  const peer = await median(3, async () => {
    if ((await convert(files, { args: ["-z", "n"] })).series.length !== 1) throw new Error("dcm2niix found no series.");
  });
  return { ours, peer };
}

/** A run on open files, with the device and the example ready. */
export async function warmRun({ device, runs }) {
  const [protovox, used] = [new Protovox(), new Set()];
  let overview;
  for (const role of ["example", "labels", "scan"]) {
    overview = await open(protovox, [new File([await bytesAt(`${DATA}${role}.nii.gz`)], role)], role);
  }
  const seconds = await median(runs, () =>
    protovox.run(overview.scan.image.id, { device, onDevice: (text) => used.add(text) }),
  );
  protovox.close();
  return { seconds, adapter: [...used].join() };
}

/** Each feature through the package, on the picked example, labels and scan, and the scans after those as a cohort. */
export async function features() {
  const [[image, labels, scan, ...cohort], protovox, times] = [picked(), new Protovox(), {}];
  const time = async (name, work) => (times[name] = await timed(work));
  await time("segment, with opening and saving", () => segment({ scan, examples: [{ image, labels }] }));
  let sheet;
  await time("open", async () => {
    await open(protovox, [image], "example");
    await open(protovox, [labels], "labels");
    sheet = (await open(protovox, [scan], "scan")).scan.image.id;
  });
  let structure;
  await time("segment", async () => ([structure] = (await protovox.run(sheet)).scan.structures));
  const gesture = { path: [structure.middle], across: 2, radius: 6 };
  await time("3D", () =>
    protovox.shoot(sheet, { size: [560, 480], turn: 0, tilt: 0, zoom: 1, byUncertainty: false }, structure.middle),
  );
  await time("correct", () => protovox.stroke(sheet, 0, gesture, false));
  await time("brush", () =>
    protovox.edit(sheet, {
      kind: "draw",
      tool: { kind: "brush", label: structure.label, gesture, ball: true, limits: {} },
    }),
  );
  await time("save", () => protovox.save({ kind: "mask", sheet, format: "nii.gz" }));
  await time("session", () => protovox.save({ kind: "session" }));
  await time("cohort", () =>
    open(protovox, cohort, "scan")
      .then(() => protovox.runAll())
      .then(() => protovox.save({ kind: "cohort", format: "nii.gz" })),
  );
  protovox.close();
  return { ...times, cohort: times.cohort / cohort.length };
}
