// Serves the built site, and drives it in headless Chromium as a user would.
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { preview } from "vite";

const QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
const SOFTWARE_WEBGPU = [
  "--enable-unsafe-webgpu",
  "--enable-features=Vulkan",
  "--use-vulkan=swiftshader",
  "--use-angle=swiftshader",
];
const LONG = 900_000;

function findChromium() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  // With neither, Playwright uses the browser that it downloaded.
  return process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
}

/** Counts a worker's WebGPU dispatches, whatever the page says about its device. */
function countDispatches() {
  globalThis.dispatches = 0;
  const pass = globalThis.GPUComputePassEncoder?.prototype ?? {};
  const original = pass.dispatchWorkgroups;
  pass.dispatchWorkgroups = function (...sizes) {
    globalThis.dispatches += 1;
    return original.apply(this, sizes);
  };
}

export async function startBrowser({ webgpu }) {
  const root = new URL("..", import.meta.url).pathname;
  const server = await preview({
    root,
    base: "/under/a/path/",
    logLevel: "silent",
    preview: { host: "127.0.0.1", port: 0 },
  });
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: [...QUIET, ...(webgpu ? SOFTWARE_WEBGPU : ["--disable-gpu"])],
  });
  return {
    async open(options = {}) {
      const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, ...options });
      const user = new User(page);
      await page.goto(server.resolvedUrls.local[0]);
      return user;
    },
    async close() {
      await browser.close();
      await server.close();
    },
  };
}

class User {
  constructor(page) {
    this.page = page;
    this.requests = [];
    page.on("request", (request) => this.requests.push(request));
    page.on("worker", (worker) => worker.evaluate(countDispatches).catch(() => {}));
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  field(name) {
    return this.page.getByLabel(name, { exact: true });
  }

  /** Drags a file onto a zone, and waits until it is opened or refused. */
  async drop(zone, name, bytes) {
    const dataTransfer = await this.page.evaluateHandle(
      ([fileName, base64]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))], fileName));
        return transfer;
      },
      [name, bytes.toString("base64")],
    );
    await this.field(zone).dispatchEvent("drop", { dataTransfer });
    await this.idle();
  }

  async dropAll({ example, labels, scan }) {
    await this.drop("Example image", "example.nii.gz", example);
    await this.drop("Example labels", "labels.nii.gz", labels);
    await this.drop("Scan", "scan.nii.gz", scan);
  }

  /** Drags through points of a view, given as shares of the image's width and height. */
  async drag(view, points, key) {
    const canvas = this.field(`${view} slice`);
    const { x, y } = await canvas.boundingBox();
    const image = await canvas.evaluate((element) => {
      const { width, height } = element;
      const { data } = element.getContext("2d").getImageData(0, 0, width, height);
      const opaque = (length, step, start) =>
        Array.from({ length }, (_, at) => data[4 * (start + at * step) + 3] === 255);
      const [row, column] = [opaque(width, 1, width * (height >> 1)), opaque(height, width, width >> 1)];
      return [row, column].map((line) => [line.indexOf(true), line.lastIndexOf(true) + 1 - line.indexOf(true)]);
    });
    const [[left, width], [top, height]] = image;
    const [first, ...rest] = points.map(([across, down]) => [x + left + across * width, y + top + down * height]);
    if (key) await this.page.keyboard.down(key);
    await this.page.mouse.move(...first);
    await this.page.mouse.down();
    await rest.reduce(
      (before, point) => before.then(() => this.page.mouse.move(...point, { steps: 3 })),
      Promise.resolve(),
    );
    await this.page.mouse.up();
    if (key) await this.page.keyboard.up(key);
    await this.idle();
  }

  async press(name) {
    await this.button(name).click();
    await this.idle();
  }

  /** A label's row in the list. */
  label(name) {
    return this.page.getByRole("list", { name: "Labels" }).getByRole("button", { name: new RegExp(`^${name}( |$)`) });
  }

  idle() {
    return this.page.getByRole("progressbar").waitFor({ state: "hidden", timeout: LONG });
  }

  async segment(device) {
    await this.field("Device").selectOption({ label: device });
    await this.button("Segment").click();
    await this.idle();
  }

  error() {
    return this.page.locator("[role=alert]").textContent();
  }

  deviceUsed() {
    return this.page.getByRole("status", { name: "Device used" }).textContent();
  }

  async dispatches() {
    const counts = await Promise.all(this.page.workers().map((worker) => worker.evaluate(() => globalThis.dispatches)));
    return counts.reduce((sum, count) => sum + count, 0);
  }

  async save(button) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.button(button).click()]);
    return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
  }
}
