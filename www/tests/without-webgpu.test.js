import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { startBrowser } from "./browser.js";
import { assertDice, assertSameGeometry, diceByLabel, EXAMPLE, PAIR, readNifti, SCAN } from "./subjects.js";

const browser = await startBrowser({ webgpu: false });
after(() => browser.close());

test("a user without WebGPU saves a mask and its uncertainty", async () => {
  const user = await browser.open();
  await user.dropAll(PAIR);
  assert.ok(await user.button("Save mask").isDisabled());
  await user.segment("Auto");
  assert.match(await user.deviceUsed(), /^CPU/);

  const [mask, doubt] = [await user.save("Save mask"), await user.save("Save uncertainty")];
  assert.deepEqual([mask.name, doubt.name], ["scan_mask.nii.gz", "scan_uncertainty.nii.gz"]);
  assertDice(mask.bytes, SCAN.labels, 88);
  assertSameGeometry(mask.bytes, SCAN.image);
  assertSameGeometry(doubt.bytes, SCAN.image);
  const doubts = readNifti(doubt.bytes).voxels.toSorted();
  assert.ok(doubts.at(0) === 0 && doubts.at(-1) > 0.9 && doubts.at(-1) <= 1);
});

test("asking for a GPU where there is none says so, and the paper's method then runs on the CPU", async () => {
  const user = await browser.open();
  await user.dropAll(PAIR);
  await user.segment("GPU");
  assert.match(await user.error(), /no WebGPU adapter/);
  await user.field("Method").selectOption({ label: "ADNet++" });
  await user.segment("CPU");
  assert.equal(await user.error(), "");
  // This method spills far beyond structures so small, but it covers each with its own label.
  const [found, truth] = [(await user.save("Save mask")).bytes, SCAN.labels].map((file) => readNifti(file).voxels);
  const covered = truth.filter((label, at) => label !== 0 && found[at] === label);
  assert.ok(covered.length > 0.9 * truth.filter(Boolean).length);
});

test("a bad file gets a message that names the cause, and what was open stays", async () => {
  const user = await browser.open();
  await user.dropAll(PAIR);
  await user.segment("CPU");
  const before = await user.save("Save mask");
  const mistakes = [
    ["Scan", SCAN.image.subarray(0, 3000), /truncated/],
    ["Example image", Buffer.from("a shopping list"), /not a NIfTI/],
    ["Example labels", SCAN.labels, /not on the same grid as example.nii.gz.*another subject/],
    ["Example labels", EXAMPLE.empty, /no labelled voxel/],
    ["Example labels", EXAMPLE.image, /looks like a scan/],
  ];
  for (const [zone, bytes, cause] of mistakes) {
    await user.drop(zone, "<b>bad.nii.gz", bytes);
    assert.match(await user.error(), /^<b>bad.nii.gz /);
    assert.match(await user.error(), cause);
    assert.deepEqual(await user.page.locator(".zone .name").allTextContents(), [
      "example.nii.gz",
      "labels.nii.gz",
      "scan.nii.gz",
      ...Array(4).fill(""),
    ]);
  }
  assert.deepEqual(await user.save("Save mask"), before);
  await user.segment("CPU");
  assert.deepEqual(await user.save("Save mask"), before);
});

test("a new scan takes the old mask away", async () => {
  const user = await browser.open();
  await user.dropAll(PAIR);
  await user.segment("CPU");
  await user.drop("Scan", "next.nii.gz", EXAMPLE.image);
  assert.ok(await user.button("Save mask").isDisabled());
});

test("one click runs the demo, which is marked as synthetic", async () => {
  const user = await browser.open();
  await user.button("Try the synthetic demo").click();
  await user.page.getByText(/^Done in/).waitFor({ timeout: 300_000 });
  assert.ok(await user.page.getByText("Synthetic scan").isVisible());
  assert.equal(
    await user.page
      .getByRole("button", { name: /^Label \d confidence 0.\d\d, [\d.]+ to [\d.]+ ml [\d.]+ ml$/ })
      .count(),
    4,
  );
});

test("a user picks real abdominal scans", { skip: !process.env.PROTOVOX_SHARED }, async () => {
  const user = await browser.open();
  const [example, labels, scan, truth] = ["images/1", "labels/1", "images/2", "labels/2"].map(
    (name) => `${process.env.PROTOVOX_SHARED}/data/chaos-t2/${name}.nii.gz`,
  );
  await user.field("Example image").setInputFiles(example);
  await user.field("Example labels").setInputFiles(labels);
  await user.field("Scan").setInputFiles(scan);
  await user.segment("Auto");
  const { bytes } = await user.save("Save mask");
  const dice = diceByLabel(bytes, readFileSync(truth));
  assert.ok(dice.reduce((sum, one) => sum + one) / 4 > 78, dice.join(", "));
  assertSameGeometry(bytes, readFileSync(scan));
});
