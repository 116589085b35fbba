// The page's peak memory. Playwright records every response inside the page's process, so Puppeteer drives it here.
import { launch } from "puppeteer-core";
import { chromiumPath } from "../tests/browser.js";
import { serve } from "../tests/server.js";
import { INPUTS, peakMemory } from "./measuring.js";

/** In MB, after opening the inputs, segmenting, keeping the page for use offline and saving the mask. */
export async function pageMemory(size) {
  const server = await serve();
  const browser = await launch({
    executablePath: chromiumPath(),
    args: ["--no-sandbox", "--disable-gpu"],
    networkEnabled: false,
    defaultViewport: { width: 1280, height: 720 },
    downloadBehavior: { policy: "deny" },
  });
  const [page] = await browser.pages();
  page.setDefaultTimeout(600_000);
  await page.goto(server.url);
  await page.evaluate(() => addEventListener("offlineready", () => (globalThis.kept = true)));
  const idle = async () => {
    await page.waitForSelector("progress[hidden]");
    const error = await page.$eval("#error", (alert) => alert.textContent);
    if (error) throw new Error(error);
  };
  for (const [number, zone] of ["Example image", "Example labels", "Scan"].entries()) {
    await (await page.$(`input[aria-label="${zone}"]`)).uploadFile(INPUTS[size][number]);
    await idle();
  }
  await page.locator("#segment").click();
  await page.waitForFunction(() => globalThis.kept);
  await page.locator("button::-p-text(Save mask)").click();
  await idle();
  const { processInfo } = await (await browser.target().createCDPSession()).send("SystemInfo.getProcessInfo");
  const megabytes = Math.max(...processInfo.filter(({ type }) => type === "renderer").map(({ id }) => peakMemory(id)));
  await Promise.all([browser.close(), server.close()]);
  return megabytes;
}
