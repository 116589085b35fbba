import assert from "node:assert/strict";
import { after, test } from "node:test";
import { eventually, startBrowser } from "./browser.js";
import { EXAMPLE, niftiFile, PAIR, readNifti, relabelled, SCAN } from "./subjects.js";

const browser = await startBrowser({ webgpu: false });
after(() => browser.close());

const [ORANGE, BLUE] = [[230, 159, 0], [86, 180, 233]]; // prettier-ignore

/** With opaque masks, and the crosshair in label 300, which is blue. */
async function viewExample(subject = SCAN, options = {}) {
  const user = await browser.open(options);
  await user.drop("Example image", "image.nii.gz", subject.image);
  await user.drop("Example labels", "labels.nii.gz", subject.labels);
  await user.field("Mask opacity").fill("1");
  await user.label("Label 300").click();
  await user.page.getByText(/label 300/).waitFor();
  await eventually(async () => assert.ok((await user.measure("Axial slice", BLUE)).count > 0));
  return user;
}

const near = (found, expected, within) =>
  assert.ok(Math.abs(found - expected) <= within, `${found} is not ${expected}`);
const letters = async (user) => (await user.page.locator(".view:visible .side").allTextContents()).join("");
const slice = async (user, view) =>
  Number(
    (
      await user.page
        .getByText(new RegExp(`^${view} \\d`))
        .first()
        .textContent()
    ).split(" ")[1],
  );

async function pixelsPerMillimetre(user) {
  const bar = user.page.locator(".scale").first();
  return (await bar.boundingBox()).width / parseFloat(await bar.textContent());
}

test("an oblique, mirrored scan stands upright in true proportions, in either convention", async () => {
  const user = await viewExample();
  const [right, left] = [await user.measure("Axial slice", BLUE), await user.measure("Axial slice", ORANGE)];
  assert.ok(right.left + right.width < right.middle && left.left > left.middle && left.width > 0);
  // The structure is 46 mm wide and 60 mm tall, in voxels of 3.5 by 5.5 mm.
  const coronal = await user.measure("Coronal slice", BLUE);
  near(coronal.height / coronal.width, 60 / 46, 0.17);
  assert.equal(await letters(user), "RLAPRLSIAPSI");
  await user.field("Convention").selectOption("Neurological");
  assert.ok((await user.measure("Axial slice", BLUE)).left > right.middle);
  assert.equal(await letters(user), "LRAPLRSIAPSI");
});

test("a tilted stack is drawn with its shear", async () => {
  const [shape, affine] = [[10, 40, 40], [[2, 0, 0, 0], [0, 1.8, 0, 0], [0, 0.9, 2, 0]]]; // prettier-ignore
  // One slice of the stack, which rises by 36 mm over 72.
  const values = Array.from({ length: 16_000 }, (_, at) => (Math.floor(at / 400) === 20 ? 300 : 0));
  const user = await viewExample({
    image: niftiFile(
      shape,
      affine,
      values.map((label, at) => label + (at % 97)),
    ),
    labels: niftiFile(shape, affine, values.with(0, 7)),
  });
  const { width, height } = await user.measure("Sagittal slice", BLUE);
  near(height / width, 38 / 72, 0.04);
});

test("a click, the wheel, the arrows and the slider move through the slices, and the readout follows the pointer", async () => {
  const user = await viewExample(EXAMPLE);
  const [axial, place] = [user.field("Axial slice"), await slice(user, "Axial")];
  await axial.click({ position: { x: 2, y: 2 } });
  await user.page.getByText("Coronal 1 / 30").waitFor();
  await user.page.getByText("Sagittal 1 / 40").waitFor();
  await user.page.mouse.wheel(0, 100);
  await user.page.getByText(`Axial ${place + 1} / 16`).waitFor();
  await axial.press("ArrowUp");
  await user.page.getByText(`Axial ${place} / 16`).waitFor();
  const { left, top, width, height } = await eventually(async () => {
    const found = await user.measure("Axial slice", ORANGE);
    assert.ok(found.count > 100);
    return found;
  });
  await axial.hover({ position: { x: left + width / 2, y: top + height / 2 } });
  await user.page
    .getByText(/^Voxel \d+, \d+, \d+ +· +[\d.]+ L, [\d.]+ P, .* mm +· +value 7\d\d +· +label 7$/)
    .waitFor();
  await user.field("Axial position").fill("3");
  await user.page.getByText("Axial 3 / 16").waitFor();
});

test("zoom, pan and an enlarged view keep the scale bar and the ruler true", async () => {
  const user = await viewExample(EXAMPLE);
  await user.press("Ruler");
  await user.drag("Axial", [[0.25, 0.5], [0.75, 0.5]]); // prettier-ignore
  near(parseFloat((await user.page.getByText(/^The distance is/).textContent()).slice(16)), 80, 1.5);
  await user.press("Look");
  const [axial, { mouse, keyboard }] = [user.field("Axial slice"), user.page];
  const first = await user.measure("Axial slice", BLUE);
  const check = async (zoom) => {
    const { width } = await user.measure("Axial slice", BLUE);
    near(width / (await pixelsPerMillimetre(user)), 36, 1.5);
    if (zoom) near(width / first.width, zoom, 0.06);
    return width;
  };
  await check(1);
  await axial.press("+");
  await check(1.25);
  await axial.press("r");
  const { x, y } = await axial.boundingBox();
  for (const [button, [byX, byY]] of [
    ["middle", [30, 0]],
    ["right", [0, 30]],
  ]) {
    // prettier-ignore
    await mouse.move(x + 100, y + 100);
    await mouse.down({ button });
    await mouse.move(x + 100 + byX, y + 100 + byY);
    await mouse.up({ button });
    if (button === "middle") near((await user.measure("Axial slice", BLUE)).left, first.left + 30, 1);
  }
  await check(Math.exp(0.2));
  await keyboard.press("r");
  await axial.dblclick({ position: { x: first.left + 20, y: first.top + 20 } });
  await user.field("Coronal slice").waitFor({ state: "hidden" });
  await eventually(async () => assert.ok((await check()) > 1.8 * first.width));
});

test("presets, level and mask style change what is drawn", async () => {
  const user = await viewExample(EXAMPLE);
  const filled = await user.measure("Axial slice", BLUE);
  await user.field("Mask style").selectOption("Outlined");
  const outlined = await user.measure("Axial slice", BLUE, 40);
  assert.ok(outlined.count > 50 && outlined.count < filled.count / 4);
  await user.field("Preset").selectOption("CT soft tissue");
  assert.deepEqual([await user.field("Window").inputValue(), await user.field("Level").inputValue()], ["400", "40"]);
  await eventually(async () =>
    assert.ok((await user.measure("Axial slice", BLUE)).brightness > 1.5 * outlined.brightness),
  );
  await user.field("Level").fill("1200");
  await eventually(async () =>
    assert.ok((await user.measure("Axial slice", BLUE)).brightness < outlined.brightness / 4),
  );
  await user.field("Axial slice").press("s");
  assert.equal((await user.measure("Axial slice", BLUE, 40)).count, 0);
  await user.page.keyboard.press("?");
  await user.page.getByRole("dialog", { name: "Keys and gestures" }).getByText("Zoom", { exact: true }).waitFor();
});

test("the 3D view shows each structure on its side, turns, leads to it, and can be coloured by uncertainty", async () => {
  const user = await browser.open();
  await user.dropAll(PAIR);
  await user.segment("CPU");
  const blue = await eventually(async () => {
    const [own, other] = [await user.measure("3D view", BLUE, 35), await user.measure("3D view", ORANGE, 35)];
    assert.ok(own.count > 500 && other.count > 500 && own.left + own.width < own.middle && other.left > own.middle);
    return own;
  });
  const before = await slice(user, "Coronal");
  await user.field("3D view").click({ position: { x: blue.left + blue.width / 2, y: blue.top + blue.height / 2 } });
  await eventually(async () => assert.ok((await slice(user, "Coronal")) < before - 3));
  for (let step = 0; step < 12; step++) await user.field("3D view").press("ArrowRight");
  await eventually(async () => assert.ok((await user.measure("3D view", BLUE, 35)).left > blue.middle));
  await user.field("3D colours").selectOption("By uncertainty");
  await eventually(async () => {
    const { count, brightness } = await user.measure("3D view", BLUE, 20);
    assert.ok(count < 30 && brightness > 1);
  });
});

test("the example stands beside the scan, and a second volume lies over it by world position", async () => {
  const user = await browser.open();
  await user.dropAll({ ...PAIR, scan: EXAMPLE.image });
  await user.press("Side by side");
  await user.page.getByText(/^Axial .*example.nii.gz$/).waitFor();
  await eventually(async () => assert.ok((await user.measure("Axial slice beside", BLUE, 30)).count > 20));
  assert.equal((await user.measure("Axial slice", BLUE, 30)).count, 0);

  // A coarse, mirrored grid that is hot only on the patient's left.
  const hot = Array.from({ length: 512 }, (_, at) => (at % 8 < 2 ? 900 : 0));
  await user.drop("Second volume", "pet.nii.gz", niftiFile([8, 8, 8], [[20, 0, 0, -70], [0, -20, 0, 70], [0, 0, -20, 70]], hot)); // prettier-ignore
  await user.field("Overlay opacity").fill("1");
  await eventually(async () => {
    const { left, middle, count } = await user.measure("Axial slice", [252, 250, 170]);
    assert.ok(count > 500 && left > 1.3 * middle);
  });
  await user.page.getByText(/overlay 0/).waitFor();
});

test("reference labels give Dice, HD95 and an error overlay, and the picture is saved", async () => {
  const user = await browser.open();
  await user.drop("Scan", "scan.nii.gz", EXAMPLE.image);
  // The mask lacks the part of label 300 that is furthest right, and has a label that the reference has not.
  const cut = EXAMPLE.values.map((label, at) => (at % 40 > 30 ? 0 : label));
  await user.drop("Mask to correct", "mask.nii.gz", EXAMPLE.file(cut));
  await user.drop("Reference labels", "truth.nii.gz", relabelled(EXAMPLE, { 300: 300 }));
  const [own, truth] = [cut, EXAMPLE.values].map((labels) => labels.filter((label) => label === 300).length);
  await user
    .label("Label 300")
    .getByText(new RegExp(`^Dice ${((200 * own) / (own + truth)).toFixed(1)}, HD95 [\\d.]+ mm$`))
    .waitFor();
  await user.label("Label 7").getByText("Dice 0.0").waitFor();
  assert.match(await user.label("Label 300").textContent(), new RegExp(` ${((own * 96) / 1000).toPrecision(3)} ml`));
  await user.field("Level").fill("5000");
  await user.field("Mask style").selectOption("Errors");
  await eventually(async () => {
    const [missed, extra] = [
      await user.measure("Axial slice", [28, 98, 178]),
      await user.measure("Axial slice", [178, 105, 0]),
    ];
    assert.ok(missed.count > 100 && missed.left < missed.middle / 2 && extra.left > extra.middle && extra.count > 100);
  });
  await user.unfold("Save more");
  const [{ bytes }, { width }] = [await user.save("Save picture"), await user.page.locator("#views").boundingBox()];
  assert.deepEqual([bytes.toString("latin1", 1, 4), bytes.readUInt32BE(16)], ["PNG", width]);
});

test("a user draws with the keyboard alone", async () => {
  const user = await browser.open();
  await user.drop("Scan", "scan.nii.gz", EXAMPLE.image);
  await user.page.getByText(/^Voxel/).waitFor();
  const { keyboard } = user.page;
  const focused = () => user.page.evaluate(() => document.activeElement.ariaLabel);
  for (let tabs = 0; tabs < 40 && (await focused()) !== "Axial slice"; tabs++) await keyboard.press("Tab");
  for (const key of [...Array(8).fill("Shift+ArrowLeft"), "3", "Enter", "ArrowUp", "Enter"]) await keyboard.press(key);
  await user.idle();
  const { voxels } = readNifti((await user.save("Save mask")).bytes);
  const inside = EXAMPLE.values.filter((label, at) => label === 300 && voxels[at] === 1).length;
  assert.ok(inside > 0.8 * EXAMPLE.values.filter((label) => label === 300).length);
});

test("on a tablet at high density, the views are sharp and two fingers zoom without drawing", async () => {
  const user = await viewExample(EXAMPLE, {
    viewport: { width: 820, height: 1180 },
    deviceScaleFactor: 2,
    hasTouch: true,
    isMobile: true,
  });
  await user.button("Brush").tap();
  const [{ x, y, width }, before] = [
    await user.field("Axial slice").boundingBox(),
    await user.measure("Axial slice", BLUE),
  ];
  assert.equal(before.middle, Math.round(width));
  assert.ok(await user.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  const [session, volume] = [
    await user.page.context().newCDPSession(user.page),
    await user.label("Label 300").textContent(),
  ];
  const touch = (type, ...offsets) =>
    session.send("Input.dispatchTouchEvent", {
      type,
      touchPoints: offsets.map((offset, id) => ({ x: x + 150 + offset, y: y + 150, id })),
    });
  await touch("touchStart", -40);
  await touch("touchStart", -40, 40);
  await touch("touchMove", -60, 60);
  await touch("touchEnd");
  await eventually(async () => near((await user.measure("Axial slice", BLUE)).width / before.width, 1.5, 0.1));
  assert.equal(await user.label("Label 300").textContent(), volume);
});
