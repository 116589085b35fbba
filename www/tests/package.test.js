// The package as a user gets it: packed, and installed in a new Vite project outside the checkout.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { eventually, folderOf, launchChromium, SOFTWARE_WEBGPU } from "./browser.js";
import { serve } from "./server.js";
import { EXAMPLE, SCAN } from "./subjects.js";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const [, example] = read("README.md").match(/```ts\n([^`]*(?:`[^`]+`[^`]*)*)```/);
const [own, peers] = ["package.json", "bench/package.json"].map((path) => JSON.parse(read(path)));

const project = folderOf({
  "package.json": JSON.stringify({
    type: "module",
    dependencies: {
      "@niivue/niivue": peers.dependencies["@niivue/niivue"],
      vite: own.devDependencies.vite,
      typescript: own.devDependencies.typescript,
    },
  }),
  "tsconfig.json": JSON.stringify({
    compilerOptions: {
      strict: true,
      noEmit: true,
      target: "ES2022",
      module: "ESNext",
      moduleResolution: "bundler",
      skipLibCheck: true,
    },
  }),
  "index.html":
    '<div style="height: 400px"><canvas id="view"></canvas></div><script type="module" src="./main.ts"></script>',
  "main.ts": example,
  "misuse.ts":
    'import { segment } from "protovox";\n// @ts-expect-error\nvoid segment({ scan: new Blob(), examples: [], method: "magic" });',
  "bare.html": '<script type="module">import * as protovox from "protovox"; globalThis.protovox = protovox;</script>',
  "public/example.nii.gz": EXAMPLE.image,
  "public/labels.nii.gz": EXAMPLE.labels,
  "public/scan.nii.gz": SCAN.image,
});
const npm = (cwd, ...words) => execFileSync("npm", words, { cwd, encoding: "utf8" }).trim();
// `make test` has built it already.
const packed = npm(ROOT, "pack", "--silent", "--ignore-scripts", "--pack-destination", project);
npm(project, "install", "--no-audit", "--no-fund", "--prefer-offline", `./${packed}`);

const { createServer } = await import(pathToFileURL(join(project, "node_modules/vite/dist/node/index.js")));
const development = await (
  await createServer({ root: project, logLevel: "error", server: { host: "127.0.0.1" } })
).listen();
const browser = await launchChromium(SOFTWARE_WEBGPU);
after(() => Promise.all([browser.close(), development.close()]));

async function assertShowsMask(url) {
  const page = await browser.newPage();
  await page.goto(url);
  await eventually(async () => assert.match(await page.title(), /^Label 7: 3\d ml, Label 300: [67]\d ml$/), 1200);
  const picture = (await page.screenshot()).toString("base64");
  const red = await page.evaluate(async (png) => {
    const bitmap = await createImageBitmap(await (await fetch(`data:image/png;base64,${png}`)).blob());
    const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
    context.drawImage(bitmap, 0, 0);
    const { data } = context.getImageData(0, 0, bitmap.width, bitmap.height);
    // NiiVue's crosshair is pure red, and a mask lets the scan through.
    return data.filter((value, at) => at % 4 === 0 && value > data[at + 1] + 60 && data[at + 1] > 30).length;
  }, picture);
  assert.ok(red > 1000, `${red} red pixels`);
  await page.close();
}

test("the README's example is short, has the right types, and shows a mask in NiiVue when built", async (context) => {
  assert.ok(example.split("\n").length < 30);
  npm(project, "exec", "tsc");
  npm(project, "exec", "--", "vite", "build", "--base", "./", "--logLevel", "error");
  const server = await serve(join(project, "dist"));
  context.after(server.close);
  await assertShowsMask(server.url);
});

test("it runs under Vite's development server too", () => assertShowsMask(development.resolvedUrls.local[0]));

const voxels = ({ shape, affine }, data) => ({ shape, affine, data });

test("typed arrays are segmented with progress, and an abort or bad input rejects", async () => {
  const page = await browser.newPage();
  await page.goto(`${development.resolvedUrls.local[0]}bare.html`);
  await page.waitForFunction(() => globalThis.protovox);
  const outcome = await page.evaluate(
    async (inputs) => {
      const [image, labels, scan] = inputs.map((one, at) => ({
        ...one,
        data: [Float32Array, Uint16Array, Int16Array][at].from(one.data),
      }));
      const { Protovox, segment } = globalThis.protovox;
      const [options, steps, stop] = [
        { scan, examples: [{ image, labels }], protovox: new Protovox() },
        new Set(),
        new AbortController(),
      ];
      const failures = [
        await segment({
          ...options,
          signal: stop.signal,
          onProgress: (step) => step === "locating" && stop.abort(),
        }).catch(({ name }) => name),
        await segment({ ...options, scan: { ...scan, shape: [2, 2, 2] } }).catch(({ message }) => message),
        await segment({ ...options, examples: [{ image, labels: image }] }).catch(({ message }) => message),
      ];
      const { data, affine, uncertainty } = await segment({
        ...options,
        uncertainty: true,
        onProgress: (step) => steps.add(step),
      });
      return { failures, steps: [...steps], data: [...data], affine, doubt: Math.max(...uncertainty) };
    },
    [voxels(EXAMPLE, EXAMPLE.intensities), voxels(EXAMPLE, EXAMPLE.values), voxels(SCAN, SCAN.intensities)],
  );
  assert.match(outcome.failures.join("|"), /^AbortError\|.*not 2 x 2 x 2.*\|labels looks like a scan/);
  assert.ok(outcome.steps.length > 4 && outcome.doubt > 0.9);
  assert.deepEqual(
    outcome.affine
      .slice(0, 3)
      .flat()
      .map((entry) => entry + 0),
    SCAN.affine.flat(),
  );
  const wrong = SCAN.values.filter((label, at) => label !== outcome.data[at]).length;
  assert.ok(wrong < 0.25 * SCAN.values.filter(Boolean).length);
});
