// Each feature through the page, with no GPU, as a user would use it.
import { gzipSync } from "node:zlib";
import { launchChromium, User } from "../tests/browser.js";
import { serve } from "../tests/server.js";
import { COHORT, cohortOf, INPUTS } from "./measuring.js";

/** Notes the longest time for which the main thread has not been free, and when the 3D view was last drawn. */
function watchMainThread() {
  let last = performance.now();
  globalThis.longestBlock = 0;
  setInterval(() => {
    globalThis.longestBlock = Math.max(globalThis.longestBlock, performance.now() - last);
    last = performance.now();
  }, 4);
  const draw = CanvasRenderingContext2D.prototype.drawImage;
  CanvasRenderingContext2D.prototype.drawImage = function (...parts) {
    if (this.canvas.ariaLabel === "3D view") globalThis.sceneDrawn = performance.now();
    draw.apply(this, parts);
  };
  // Playwright looks too seldom to time a short step, so the page notes when it starts and stops being busy.
  addEventListener("DOMContentLoaded", () => {
    const bar = document.querySelector("progress");
    const note = () => {
      if (bar.hidden && globalThis.busySince)
        globalThis.busyFor += ((globalThis.idleSince = performance.now()) - globalThis.busySince) / 1000;
      globalThis.busySince = bar.hidden ? undefined : (globalThis.busySince ?? performance.now());
    };
    new MutationObserver(note).observe(bar, { attributeFilter: ["hidden"] });
  });
}

export async function pageFeatures(size) {
  const [server, browser] = [await serve(), await launchChromium(["--disable-gpu"])];
  const context = await browser.newContext({ viewport: { width: 1280, height: 720 } });
  await context.addInitScript(watchMainThread);
  const [user, times] = [new User(await context.newPage()), {}];
  const { page } = user;
  // A browser that is still starting takes the cores from the page, which would count as a block.
  await page.waitForTimeout(2000);
  await page.goto(server.url);
  await user.idle();
  page.setDefaultTimeout(600_000);
  page.on("dialog", (dialog) => dialog.accept());
  const time = async (name, work) => {
    await page.evaluate(() => (globalThis.busyFor = 0));
    await work();
    await user.idle();
    if (await user.error()) throw new Error(await user.error());
    times[name] = await page.evaluate(() => globalThis.busyFor);
  };
  const sceneDrawn = () => page.waitForFunction(() => globalThis.sceneDrawn > globalThis.idleSince);
  const download = async (button) =>
    (await Promise.all([page.waitForEvent("download"), user.button(button).click()]))[0].path();

  await time("open", async () => {
    for (const [number, zone] of ["Example image", "Example labels", "Scan"].entries())
      await user.field(zone).setInputFiles(INPUTS[size][number]);
  });
  await time("segment", () => user.button("Segment").click());
  // What the page fetches for use offline comes after the mask, and starts with the page itself again.
  const again = server.requests.findLastIndex(({ url }) => url.endsWith("/"));
  const before = server.requests.slice(0, again > 0 ? again : undefined);
  const downloaded = before.reduce((sum, { bytes }) => sum + gzipSync(bytes ?? "").length, 0) / 1e6;
  await sceneDrawn();
  times["3D"] = await page.evaluate(() => (globalThis.sceneDrawn - globalThis.idleSince) / 1000);
  await time("save", () => download("Save mask"));
  const block = await page.evaluate(() => globalThis.longestBlock);

  await user.page.locator("#legend button").first().click();
  for (const [name, keys] of [
    ["correct", ["3", "Shift+Enter", "Enter"]],
    ["brush", ["5", "Enter", "Enter"]],
  ]) {
    // prettier-ignore
    await sceneDrawn();
    await time(name, async () => {
      for (const key of keys) await user.field("Axial slice").press(key);
    });
  }
  await user.unfold("Save more");
  await time("session", () => download("Save session"));
  await time("cohort", async () => {
    await user.field("Scan").setInputFiles(cohortOf(size));
    await user.press("Segment all");
    await download("Save all masks");
  });
  await Promise.all([browser.close(), server.close()]);
  return { times: { ...times, cohort: times.cohort / COHORT[size] }, block, downloaded };
}
