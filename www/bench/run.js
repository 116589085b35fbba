// Times Protovox beside its peers, prints the tables, and writes target/bench.json. Usage: run.js [PART...]
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { launchChromium, SOFTWARE_WEBGPU } from "../tests/browser.js";
import { serve } from "../tests/server.js";
import { commandLineFeatures, growth, protovox } from "./command-line.js";
import { cohortOf, data, INPUTS, ROOT, run } from "./measuring.js";
import { pageMemory } from "./memory.js";
import { pageFeatures } from "./page.js";
import { printTables, rowsOf } from "./tables.js";

const REAL_WEBGPU = [
  "--enable-unsafe-webgpu",
  "--ignore-gpu-blocklist",
  ...(process.platform === "linux" ? ["--enable-features=Vulkan", "--use-angle=vulkan"] : []),
];
const RESULTS = data("results.json");
const results = process.argv.length > 2 && existsSync(RESULTS) ? JSON.parse(readFileSync(RESULTS)) : {};
const python = (script, ...words) => run(process.env.PYTHON, join("benches", script), data(""), ...words);

/** Calls a function of inside.js in a new browser, with some files picked. */
async function inside(name, argument, { files = [], flags = ["--disable-gpu"] } = {}) {
  const [server, browser] = [await serve(ROOT), await launchChromium(flags)];
  try {
    const page = await browser.newPage();
    await page.goto(`${server.url}www/bench/index.html`);
    await page.setInputFiles("input", files);
    await page.waitForFunction(() => globalThis.inside);
    return await page.evaluate(([own, value]) => globalThis.inside[own](value), [name, argument]);
  } finally {
    await Promise.all([browser.close(), server.close()]);
  }
}

const bySize = async (measure) => ({ small: await measure("small"), large: await measure("large") });

const PARTS = {
  async native() {
    const { text } = await run("cargo", "bench", "--locked", "--quiet", "--bench", "native", "--", data(""));
    writeFileSync(data("native.json"), text);
    await python("inputs.py");
    await protovox("convert", INPUTS.small[2], "-o", data("scan.nii"));
    return JSON.parse(text);
  },
  peers: async () => JSON.parse((await python("peers.py")).text),
  wasm: async () => ({
    encoder: await inside("encoder", { device: "cpu", shape: results.peers.onnx.shape, runs: 3, kinds: ["2d", "3d"] }),
    supervoxels: await inside("supervoxels", results.native.supervoxels),
  }),
  // A software adapter is so slow that it gets one run, of the peer's faster form.
  async webgpu() {
    const [real, { shape }] = [results.native.gpu !== undefined, results.peers.onnx];
    const flags = real ? REAL_WEBGPU : SOFTWARE_WEBGPU;
    const encoder = await inside(
      "encoder",
      { device: "gpu", shape, runs: real ? 15 : 1, kinds: real ? ["2d", "3d"] : ["2d"] },
      { flags },
    );
    return { encoder, run: real ? await inside("warmRun", { device: "gpu", runs: 5 }, { flags }) : undefined };
  },
  opening: async () => ({
    nifti: await inside("opening", "nifti", { files: [data("medium.nii.gz")] }),
    dicom: await inside("opening", "dicom", {
      files: readdirSync(data("series")).map((name) => data(`series/${name}`)),
    }),
  }),
  page: () => bySize(pageFeatures),
  memory: () => bySize(pageMemory),
  package: () => bySize((size) => inside("features", undefined, { files: [...INPUTS[size], ...cohortOf(size)] })),
  commandLine: () => bySize(commandLineFeatures),
  growth,
};

mkdirSync(data(""), { recursive: true });
if (process.env.PROTOVOX_SHARED && !existsSync(INPUTS.small[0])) {
  ["images/1", "labels/1", "images/2"].forEach((name, at) =>
    copyFileSync(`${process.env.PROTOVOX_SHARED}/data/chaos-t2/${name}.nii.gz`, INPUTS.small[at]),
  );
}
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) {
  console.error(`Timing ${name}`);
  results[name] = await PARTS[name]();
  writeFileSync(RESULTS, JSON.stringify(results, undefined, 1));
}
console.log(`${cpus().length} cores of ${cpus()[0].model}; ${results.webgpu?.encoder.adapter ?? "no WebGPU timed"}\n`);
printTables(results);
writeFileSync(join(ROOT, "target/bench.json"), JSON.stringify(rowsOf(results), undefined, 1));
