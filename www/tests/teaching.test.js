import assert from "node:assert/strict";
import { after, test } from "node:test";
import { eventually, startBrowser } from "./browser.js";
import { EXAMPLE, PAIR, patient } from "./subjects.js";

const browser = await startBrowser({ webgpu: true });
after(() => browser.close());

Object.assign(browser.server.beside, {
  "a.nii.gz": EXAMPLE.image,
  "b.nii.gz": EXAMPLE.labels,
  "scans/c.nii.gz": patient(4).image,
});
const LINK = "?example=a.nii.gz&labels=b.nii.gz&scan=scans/c.nii.gz&lesson";

async function caption(user, pattern) {
  const shown = user.page.locator("#caption").filter({ hasText: pattern });
  return Number((await shown.textContent()).match(pattern)[1]);
}

async function next(user, title) {
  await user.button("Next step").click();
  await user.page.getByRole("heading", { name: title }).waitFor();
  const section = user.page.locator("#lesson section:visible");
  assert.equal((await section.locator("p").first().textContent()).match(/\.(\s|$)/g).length, 2);
  assert.ok(await section.locator("math").first().isVisible());
}

test("a link opens a lesson, whose every step is computed from the scans and follows its controls", async () => {
  const user = await browser.open({ query: LINK });
  await caption(user, /three main directions of (\d+)/);
  await next(user, "2. Similarity");
  const glow = () => user.measure("Axial slice", [245, 243, 190], 25);
  await user.drag("Axial", [[0.72, 0.57]]); // prettier-ignore
  await eventually(async () => assert.ok((await glow()).count > 50 && (await glow()).left > (await glow()).middle));
  await user.drag("Axial", [[0.29, 0.43]]); // prettier-ignore
  await eventually(async () =>
    assert.ok((await glow()).count > 50 && (await glow()).left < 0.7 * (await glow()).middle),
  );

  await next(user, "3. Prototypes");
  await eventually(async () => {
    const [one, other] = await Promise.all([[230, 159, 0], [86, 180, 233]].map((colour) => user.measure("Features in two dimensions", colour))); // prettier-ignore
    assert.ok(one.count > 200 && other.count > 200 && Math.abs(one.left - other.left) > 40);
  });
  await next(user, "4. Anomaly scores");
  const learned = await caption(user, /T = -18\.\d\. ([\d.]+) ml/);
  await user.field("Threshold").fill("-14");
  assert.ok((await caption(user, /T = -14\.0\. ([\d.]+) ml/)) > 1.3 * learned && learned > 10);
  await next(user, "5. Sampled predictions");
  const draws = new Set([await caption(user, /([\d.]+) ml have another label/)]);
  await eventually(async () => {
    await user.field("Draw").press("ArrowRight");
    assert.ok(draws.add(await caption(user, /([\d.]+) ml have another label/)).size > 1);
  });
  await next(user, "6. Uncertainty");
  assert.ok((await caption(user, /([\d.]+) ml have more than half/)) > 1);
  await next(user, "7. Supervoxels");
  const many = await caption(user, /(\d+) supervoxels/);
  await user.page.getByLabel("Size, as a share").fill("1.2");
  await eventually(async () => assert.ok((await caption(user, /(\d+) supervoxels/)) < many / 2));
  await next(user, "8. Refinement");
  await user.field("Beta").fill("0");
  await eventually(async () => assert.ok((await caption(user, /([\d.]+) ml have another label/)) > 1));
  await user.field("Beta").fill("1");
  await eventually(async () => assert.equal(await caption(user, /([\d.]+) ml have another label/), 0));
  await user.field("After refinement").uncheck();
  await user.page.getByText("The first prediction.", { exact: true }).waitFor();
  await next(user, "9. Adapting the encoder");
  await user.press("How it works");
  assert.ok(await user.button("Brush").isVisible());
});

test("a link to another site is refused", async () => {
  const user = await browser.open({ query: "?scan=//localhost:1/scan.nii" });
  assert.match(await user.error(), /another site/);
});

test("the encoder is adapted on WebGPU with a loss curve, and its model is saved and used", async () => {
  const user = await browser.open();
  await user.dropAll(PAIR);
  await user.press("How it works");
  await user.button("Previous step").click();
  await user.field("Device").selectOption("GPU");
  await user.button("Adapt").click();
  await user.page.getByText(/^Step 1 of 200, loss -?[\d.]+, on GPU/).waitFor({ timeout: 600_000 });
  assert.ok((await user.dispatches()) > 200);
  await user.button("Stop").click();
  await user.button("Save model").click({ trial: true, timeout: 600_000 });
  assert.equal((await user.page.locator("#loss polyline").first().getAttribute("points")).split(" ").length, 2);
  const model = await user.save("Save model");

  await user.unfold("Save more");
  const modelUsed = async () => {
    await user.segment("CPU");
    return (await user.save("Save CSV")).bytes.toString().match(/,auto,(\w+),/)[1];
  };
  const shipped = await modelUsed();
  await user.drop("Model", model.name, model.bytes);
  assert.notEqual(await modelUsed(), shipped);
});
