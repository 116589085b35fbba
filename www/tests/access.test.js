import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import axe from "axe-core";
import { folderOf, startBrowser } from "./browser.js";
import { EXAMPLE, patient } from "./subjects.js";

const browser = await startBrowser({ webgpu: false });
after(() => browser.close());

async function assertAccessible(user) {
  await user.page.evaluate(axe.source);
  const { violations } = await user.page.evaluate(() => globalThis.axe.run());
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  assert.deepEqual(
    serious.map(({ id, nodes }) => `${id}: ${nodes.map(({ target }) => target).join(" | ")}`),
    [],
  );
  assert.ok(await user.page.evaluate(() => document.documentElement.scrollHeight <= innerHeight));
}

test("axe-core finds nothing serious in any state of the page", async () => {
  const user = await browser.open();
  await assertAccessible(user);
  assert.equal(await user.page.getByText("not diagnosis").count(), 1);
  const folder = folderOf({
    "x/a.nii.gz": EXAMPLE.image,
    "x/a_labels.nii.gz": EXAMPLE.labels,
    "x/b1.nii.gz": patient(1).image,
    "x/b2.nii.gz": patient(2).image,
  });
  await user.dropPaths(undefined, [join(folder, "x")]);
  await assertAccessible(user);
  await user.press("Open");
  await user.press("Segment all");
  await user.press("Brush");
  await Promise.all(
    ["Open more", "Save more"].map((name) => user.page.getByText(name).evaluate((summary) => summary.click())),
  );
  await assertAccessible(user);
  for (const name of ["Keys and gestures", "Show what is kept"]) {
    await user.button(name).click();
    await assertAccessible(user);
    await user.page.keyboard.press("Escape");
  }
  await user.press("How it works");
  for (let step = 0; step < 9; step++) {
    await assertAccessible(user);
    await user.button("Next step").click();
  }
});

/** Viénot, Brettel and Mollon's simulations in linear RGB, and Machado's for the rare third kind. */
// prettier-ignore
const COLOUR_BLINDNESS = [
  [[0.1124, 0.8876, 0], [0.1124, 0.8876, 0], [0.004, -0.004, 1]],
  [[0.2928, 0.7072, 0], [0.2928, 0.7072, 0], [-0.0223, 0.0223, 1]],
  [[1.2555, -0.0767, -0.1788], [-0.0784, 0.9308, 0.1476], [0.0047, 0.6914, 0.3039]],
];

test("the first seven labels' colours stay apart for colour-blind users", async () => {
  const user = await browser.open();
  for (let count = 0; count < 7; count++) await user.press("Add label");
  const colours = await user.page
    .locator("#legend .swatch")
    .evaluateAll((all) => all.map(({ style }) => style.background.match(/\d+/g)));
  for (const matrix of COLOUR_BLINDNESS) {
    const seen = colours.map((colour) =>
      matrix.map(
        (row) =>
          255 *
          Math.max(
            0,
            row.reduce((sum, share, at) => sum + share * (colour[at] / 255) ** 2.2, 0),
          ) **
            (1 / 2.2),
      ),
    );
    const distances = seen.flatMap((one, number) =>
      seen.slice(number + 1).map((other) => Math.hypot(...one.map((channel, at) => channel - other[at]))),
    );
    assert.ok(distances.length === 21 && Math.min(...distances) > 25, String(Math.min(...distances)));
  }
});
