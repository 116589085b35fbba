// Serves the built site, and drives it in headless Chromium as a user would.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { chromium } from "playwright-core";
import { serve } from "./server.js";

const QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
export const SOFTWARE_WEBGPU = [
  "--enable-unsafe-webgpu",
  "--enable-features=Vulkan",
  "--use-vulkan=swiftshader",
  "--use-angle=swiftshader",
];
const LONG = 900_000;

export function onPath(...names) {
  const paths = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  return paths.find((path) => existsSync(path));
}

export function chromiumPath() {
  return process.env.CHROMIUM ?? onPath("chromium") ?? chromium.executablePath();
}

export function launchChromium(flags) {
  return chromium.launch({ executablePath: chromiumPath(), args: [...QUIET, ...flags] });
}

/** A new folder with some files, by their paths in it. It is removed at the end. */
export function folderOf(files) {
  const folder = mkdtempSync(join(tmpdir(), "protovox-"));
  process.setMaxListeners(0).on("exit", () => rmSync(folder, { recursive: true }));
  for (const [path, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytes);
  }
  return folder;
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

/** The page may still be fetching its files for use offline, through a test's routes. */
async function leave(context) {
  await Promise.all(
    [context, ...context.pages()].map((one) => one.unrouteAll({ behavior: "ignoreErrors" }).catch(() => {})),
  );
  await context.close();
}

export async function startBrowser({ webgpu }) {
  const [server, browser] = [await serve(), await launchChromium(webgpu ? SOFTWARE_WEBGPU : ["--disable-gpu"])];
  return {
    server,
    /** A user with a browser profile of their own. The one before is closed. */
    async open({ query = "", ...options } = {}) {
      await Promise.all(browser.contexts().map(leave));
      // A service worker would take requests away from the tests that change them.
      const context = await browser.newContext({
        viewport: { width: 1280, height: 720 },
        serviceWorkers: "block",
        ...options,
      });
      return User.arriving(context, server.url + query);
    },
    async close() {
      await Promise.all(browser.contexts().map(leave));
      await browser.close();
      await server.close();
    },
  };
}

export class User {
  static async arriving(context, url) {
    const user = new User(await context.newPage());
    await user.page.goto(url);
    await user.idle();
    return user;
  }

  constructor(page) {
    this.page = page;
    this.requests = [];
    page.setDefaultTimeout(Number(process.env.PATIENCE ?? 60_000));
    page.context().on("request", (request) => this.requests.push(request));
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

  /** Drags files and folders from the disk onto a zone, or onto the viewer, and waits until they are opened or asked about. */
  async dropPaths(zone, files) {
    const { x, y } = await (zone ? this.field(zone) : this.page.locator("#views")).boundingBox();
    const session = await this.page.context().newCDPSession(this.page);
    for (const type of ["dragEnter", "dragOver", "drop"]) {
      await session.send("Input.dispatchDragEvent", {
        type,
        x: x + 20,
        y: y + 20,
        data: { items: [], files, dragOperationsMask: 1 },
      });
    }
    await this.page.waitForFunction(() => document.querySelector("progress[hidden], dialog[open]"), null, {
      timeout: LONG,
    });
  }

  /** Opens a folded part of a panel. */
  async unfold(name) {
    await this.page.getByText(name, { exact: true }).click();
  }

  /** The pixels of a view that are near a colour: their number and their box, with the view's middle and mean brightness. */
  measure(view, colour, tolerance = 10) {
    return this.field(view).evaluate(
      (canvas, [wanted, within]) => {
        const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const [xs, ys] = [new Set(), new Set()];
        let [brightness, count] = [0, 0];
        for (let at = 0; at < data.length; at += 4) {
          brightness += (4 * data[at + 1]) / data.length;
          if (wanted.every((channel, index) => Math.abs(channel - data[at + index]) < within)) {
            xs.add((at / 4) % width);
            ys.add(Math.floor(at / 4 / width));
            count += 1;
          }
        }
        return {
          count,
          left: Math.min(...xs),
          top: Math.min(...ys),
          width: xs.size,
          height: ys.size,
          middle: width / 2,
          brightness,
        };
      },
      [colour, tolerance],
    );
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
    await this.idle();
    return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
  }
}

/** Tries a check until it passes, for what a worker draws a moment later. */
export async function eventually(check, tries = 300) {
  try {
    return await check();
  } catch (error) {
    if (tries === 0) throw error;
    await new Promise((resolve) => setTimeout(resolve, 100));
    return eventually(check, tries - 1);
  }
}
