import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startBrowser } from "./browser.js";
import { assertDice, assertSameGeometry, diceByLabel, EXAMPLE, PAIR, readNifti, relabelled, SCAN } from "./subjects.js";

const browser = await startBrowser({ webgpu: false });
after(() => browser.close());

// In the axial view of EXAMPLE, as shares of the image: the structure on the patient's right, and the one on the left.
const RIGHT = { middle: [0.29, 0.43], box: [[0.15, 0.21], [0.42, 0.65]] }; // prettier-ignore
const LEFT = { middle: [0.72, 0.57], box: [[0.61, 0.39], [0.84, 0.74]] }; // prettier-ignore
const NUMBERED = { 300: 1, 7: 2 };

async function openUnlabelled() {
  const user = await browser.open();
  await user.drop("Scan", "scan.nii.gz", EXAMPLE.image);
  await user.page.getByText(/^Voxel/).waitFor();
  return user;
}

async function savedVoxels(user) {
  return readNifti((await user.save("Save mask")).bytes).voxels;
}

function count(voxels, label) {
  return voxels.filter((value) => value === label).length;
}

function circle([across, down], width, height) {
  return Array.from({ length: 13 }, (_, at) => [across + width * Math.cos(at / 2), down + height * Math.sin(at / 2)]);
}

test("boxes on an unlabelled scan give a saved mask, and the scan then serves as an example", async () => {
  const user = await openUnlabelled();
  assert.ok(await user.button("Segment").isDisabled());
  await user.press("Box");
  await user.drag("Axial", RIGHT.box);
  await user.press("Add label");
  await user.drag("Axial", LEFT.box);
  await user.segment("CPU");
  const { bytes } = await user.save("Save mask");
  assertDice(bytes, relabelled(EXAMPLE, NUMBERED), 80);
  assertSameGeometry(bytes, EXAMPLE.image);

  await user.press("Use as example");
  await user.drop("Scan", "next.nii.gz", SCAN.image);
  await user.segment("CPU");
  assertDice((await user.save("Save mask")).bytes, relabelled(SCAN, NUMBERED), 78);
});

test("a box's side is dragged in another view, and Delete removes the box", async () => {
  const user = await openUnlabelled();
  await user.press("Box");
  await user.drag("Axial", RIGHT.box);
  await user.segment("CPU");
  const whole = count(await savedVoxels(user), 1);
  // The box starts at the fourth of 16 slices.
  await user.drag("Coronal", [[0.29, 0.19], [0.29, 0.5]]); // prettier-ignore
  await user.segment("CPU");
  const cut = count(await savedVoxels(user), 1);
  assert.ok(cut > 0.2 * whole && cut < 0.75 * whole, `${cut} of ${whole}`);
  await user.field("Coronal slice").press("Delete");
  await user.idle();
  assert.ok(await user.button("Segment").isDisabled());
});

test("a click and a lasso each start a structure, without a run", async () => {
  const user = await openUnlabelled();
  await user.press("Click");
  await user.drag("Axial", [RIGHT.middle]);
  await user.press("Add label");
  await user.press("Lasso");
  await user.drag("Axial", circle(LEFT.middle, 0.1, 0.15));
  assertDice((await user.save("Save mask")).bytes, relabelled(EXAMPLE, NUMBERED), 80);
});

test("strokes with the brush on an example image are recognised, and segment another scan", async () => {
  const user = await browser.open();
  await user.drop("Scan", "scan.nii.gz", SCAN.image);
  await user.drop("Example image", "example.nii.gz", EXAMPLE.image);
  await user.page.getByText("Axial 8 / 16").waitFor();
  await user.press("Brush");
  await user.field("Size (mm)").fill("5");
  await user.drag("Axial", [[0.29, 0.33], [0.29, 0.53]]); // prettier-ignore
  await user.page.getByText("Read as sparse: Label 1 in strokes.").waitFor();
  await user.segment("CPU");
  assertDice((await user.save("Save mask")).bytes, relabelled(SCAN, { 300: 1 }), 78);
});

test("strokes correct a mask from elsewhere, and undo takes each back", async () => {
  const user = await openUnlabelled();
  await user.drop("Mask to correct", "theirs.nii.gz", relabelled(EXAMPLE, { 300: 1, 7: 1 }));
  const theirs = await savedVoxels(user);
  await user.press("Click");
  await user.drag("Axial", [LEFT.middle, [0.74, 0.6]], "Shift");
  assertDice((await user.save("Save mask")).bytes, relabelled(EXAMPLE, { 300: 1 }), 93);
  await user.page.keyboard.press("Control+z");
  await user.idle();
  assert.deepEqual(await savedVoxels(user), theirs);
});

test("what is drawn on a result survives a rerun, which undo and redo cover too", async () => {
  const user = await browser.open();
  await user.dropAll({ example: SCAN.image, labels: SCAN.labels, scan: EXAMPLE.image });
  await user.segment("CPU");
  const computed = await savedVoxels(user);
  await user.press("Next doubtful place");
  await user.page.getByText(/uncertainty (0\.[5-9]|1)/).waitFor();

  await user.label("Label 300").click();
  await user.press("Brush");
  await user.drag("Axial", [[0.45, 0.15], [0.6, 0.15]]); // prettier-ignore
  await user.press("Eraser");
  await user.drag("Axial", [RIGHT.middle]);
  const edited = await savedVoxels(user);
  const changed = [...computed.keys()].filter((at) => edited[at] !== computed[at]);
  assert.deepEqual(new Set(changed.map((at) => edited[at])), new Set([0, 300]));

  await user.field("Method").selectOption({ label: "ALPNet++" });
  await user.segment("CPU");
  const rerun = await savedVoxels(user);
  assert.ok(changed.every((at) => rerun[at] === edited[at]));
  assert.notDeepEqual(rerun, edited);
  await user.press("Undo");
  assert.deepEqual(await savedVoxels(user), edited);
  await user.press("Redo");
  assert.deepEqual(await savedVoxels(user), rerun);
});

test("the hand tools reshape a label", async () => {
  const user = await openUnlabelled();
  const volumes = [];
  const note = async () => volumes.push(count(await savedVoxels(user), 1));
  const scroll = async (slices) => {
    const place = Number((await user.page.getByText(/^Axial \d/).textContent()).split(" ")[1]);
    await user.field("Axial slice").press(slices > 0 ? "ArrowDown" : "ArrowUp");
    await user.page.getByText(`Axial ${place + Math.sign(slices)} / 16`).waitFor();
    if (Math.abs(slices) > 1) await scroll(slices - Math.sign(slices));
  };
  await user.press("Brush");
  await user.field("Size (mm)").fill("70");
  await user.field("Lowest value").fill("600");
  await scroll(-2);
  await user.drag("Axial", [RIGHT.middle]);
  await scroll(4);
  await user.drag("Axial", [RIGHT.middle]);
  await note();
  await user.press("Fill between slices");
  await note();
  const [filled] = diceByLabel((await user.save("Save mask")).bytes, relabelled(EXAMPLE, { 300: 1 }));
  assert.ok(filled > 70 && volumes[1] > 2 * volumes[0], `Dice ${filled}`);
  await user.press("Grow");
  await note();
  await user.press("Shrink");
  await user.press("Smooth");
  await note();
  await user.press("Fill");
  await user.field("Size (mm)").fill("20");
  await user.drag("Axial", [LEFT.middle]);
  await note();
  await user.press("Island");
  await user.drag("Axial", [LEFT.middle]);
  await note();
  await user.press("Scissors");
  await user.drag("Axial", [[0.05, 0.05], [0.29, 0.05], [0.29, 0.9], [0.05, 0.9]]); // prettier-ignore
  await note();
  const [, between, grown, smoothed, withIsland, without, cut] = volumes;
  assert.ok(grown > between && smoothed < grown && withIsland > smoothed && without === smoothed, volumes.join());
  assert.ok(cut > 0.3 * without && cut < 0.7 * without, volumes.join());
});

test("a label is renamed as text, locked, hidden and deleted, and unsaved work is not replaced unasked", async () => {
  const user = await openUnlabelled();
  await user.press("Brush");
  await user.drag("Axial", [RIGHT.middle]);
  await user.field("Name").fill("<b>=1+1");
  await user.field("Name").press("Enter");
  await user.field("Colour").fill("#102030");
  await user.field("Lock").check();
  await user.label("<b>=1\\+1 locked").waitFor();
  assert.equal(await user.page.locator("#legend .swatch").evaluate((one) => one.style.background), "rgb(16, 32, 48)");
  await user.drag("Axial", [LEFT.middle]);
  assert.equal(await user.error(), "<b>=1+1 is locked.");

  const question = user.page.waitForEvent("dialog").then((dialog) => dialog.dismiss().then(() => dialog.message()));
  await user.drop("Scan", "next.nii.gz", PAIR.scan);
  assert.match(await question, /scan.nii.gz are not saved/);
  await user.field("Lock").uncheck();
  await user.field("Hide").check();
  await user.label("<b>=1\\+1 hidden").waitFor();
  assert.ok(count(await savedVoxels(user), 1) > 0);
  await user.press("Delete label");
  assert.ok(await user.button("Save mask").isDisabled());
});

test("Parida's weights are not fetched before a first mask, and draw one", async () => {
  const user = await browser.open();
  const fetched = () => user.requests.some((request) => request.url().includes("parida"));
  await user.dropAll(PAIR);
  assert.ok(!fetched());
  await user.field("Method").selectOption({ label: "Parida" });
  await user.segment("CPU");
  assert.ok(fetched());
  assertDice((await user.save("Save mask")).bytes, SCAN.labels, 65);
});
