// Playwright cannot drive an ordinary Firefox, so this one test uses Puppeteer.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launch } from "puppeteer-core";
import { eventually, folderOf, onPath } from "./browser.js";
import { serve } from "./server.js";
import { assertDice, assertSameGeometry, dicomSeries, EXAMPLE, SCAN } from "./subjects.js";

const FIREFOX = process.env.FIREFOX ?? onPath("firefox-esr", "firefox");

test(
  "in Firefox a user segments from DICOM, paints, and finds the work again offline",
  { skip: !FIREFOX && !process.env.CI },
  async (context) => {
    const series = dicomSeries(EXAMPLE, 2);
    const [folder, server] = [
      folderOf({ ...series, "labels.nii.gz": EXAMPLE.labels, "scan.nii.gz": SCAN.image }),
      await serve(),
    ];
    const extraPrefsFirefox = {
      "browser.download.folderList": 2,
      "browser.download.dir": folder,
      "browser.download.useDownloadDir": true,
    };
    const browser = await launch({
      browser: "firefox",
      executablePath: FIREFOX,
      extraPrefsFirefox,
      defaultViewport: { width: 1280, height: 720 },
    });
    context.after(() => Promise.all([browser.close(), server.close()]));
    const page = await browser.newPage();
    const shows = (text) =>
      eventually(async () => assert.match(await page.evaluate(() => document.body.innerText), text), 600);
    const choose = async (zone, names) =>
      (await page.$(`[aria-label="${zone}"]`)).uploadFile(...names.map((name) => join(folder, name)));
    const press = async (selector) => {
      await eventually(async () => assert.ok(await page.$(`${selector}:enabled`)));
      await page.click(selector);
    };

    await page.goto(server.url);
    await choose("Example image", Object.keys(series));
    await choose("Example labels", ["labels.nii.gz"]);
    await choose("Scan", ["scan.nii.gz"]);
    await press("#segment");
    await shows(/Done in[^]*the page itself/);
    await press("#save-mask");
    await eventually(() => {
      assert.ok(existsSync(join(folder, "scan_mask.nii.gz")));
      assertDice(readFileSync(join(folder, "scan_mask.nii.gz")), SCAN.labels, 88);
      assertSameGeometry(readFileSync(join(folder, "scan_mask.nii.gz")), SCAN.image);
    });
    for (const view of ["Axial slice", "3D view"]) {
      const coloured = (canvas) =>
        canvas
          .getContext("2d")
          .getImageData(0, 0, canvas.width, canvas.height)
          .data.some((red, at, all) => at % 4 === 0 && red > all[at + 2] + 60);
      await eventually(async () => assert.ok(await page.$eval(`[aria-label="${view}"]`, coloured)));
    }

    await press("[data-tool=brush]");
    await page.click('[aria-label="Axial slice"]');
    await shows(/work on 1 scan/);
    server.online = false;
    await page.reload();
    await choose("Scan", ["scan.nii.gz"]);
    await shows(/Your earlier work on scan.nii.gz is back/);
  },
);
