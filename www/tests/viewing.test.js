import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startBrowser } from "./browser.js";
import { SCAN } from "./subjects.js";

const browser = await startBrowser({ webgpu: false });
after(() => browser.close());

async function viewExample() {
  const user = await browser.open();
  await user.drop("Example image", "image.nii.gz", SCAN.image);
  await user.drop("Example labels", "labels.nii.gz", SCAN.labels);
  await user.page.getByText(/^Voxel/).waitFor();
  return user;
}

/** The box around the pixels of a view that are near a colour, and their mean brightness. */
function measure(user, view, colour) {
  return user.field(`${view} slice`).evaluate((canvas, wanted) => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const [xs, ys] = [new Set(), new Set()];
    let brightness = 0;
    for (let at = 0; at < data.length; at += 4) {
      brightness += (4 * data[at + 1]) / data.length;
      if (wanted.every((channel, index) => Math.abs(channel - data[at + index]) < 10)) {
        xs.add((at / 4) % width);
        ys.add(Math.floor(at / 4 / width));
      }
    }
    return { left: Math.min(...xs), width: xs.size, height: ys.size, middle: width / 2, brightness };
  }, colour);
}

const [FIRST_COLOUR, SECOND_COLOUR] = [
  [230, 159, 0],
  [86, 180, 233],
];

test("the patient's right is on the left, in true proportions, however the file is stored", async () => {
  const user = await viewExample();
  await user.field("Mask opacity").fill("1");
  await user.page.getByRole("button", { name: /^Label 300/ }).click();
  await user.page.getByText(/label 300/).waitFor();
  const [right, left] = [await measure(user, "Axial", SECOND_COLOUR), await measure(user, "Axial", FIRST_COLOUR)];
  assert.ok(right.left + right.width < right.middle && left.left > left.middle && left.width > 0);
  // The structure is 46 mm wide and 60 mm tall, in voxels of 3.5 by 5.5 mm.
  const coronal = await measure(user, "Coronal", SECOND_COLOUR);
  assert.ok(Math.abs(coronal.height / coronal.width - 60 / 46) < 0.17, JSON.stringify(coronal));
  const letters = await user.page.locator(".view span:not(.title)").allTextContents();
  assert.equal(letters.join(""), "RLAPRLSIAPSI");
});

test("a click or the wheel in one view moves the others", async () => {
  const user = await viewExample();
  const axial = user.field("Axial slice");
  await axial.click({ position: { x: 2, y: 2 } });
  await user.page.getByText("Coronal 1 / 36").waitFor();
  await user.page.getByText("Sagittal 1 / 46").waitFor();
  const place = Number((await user.page.getByText(/^Axial \d/).textContent()).split(" ")[1]);
  await user.page.mouse.wheel(0, 100);
  await user.page.getByText(`Axial ${place + 1} / 18`).waitFor();
  await axial.press("ArrowUp");
  await user.page.getByText(`Axial ${place} / 18`).waitFor();
});

test("level and opacity change what is drawn", async () => {
  const user = await viewExample();
  const before = await measure(user, "Axial", FIRST_COLOUR);
  await user.field("Level").fill("900");
  assert.ok((await measure(user, "Axial", FIRST_COLOUR)).brightness < before.brightness / 2);
  await user.field("Mask opacity").fill("0");
  assert.ok(before.width > 0);
  assert.equal((await measure(user, "Axial", FIRST_COLOUR)).width, 0);
});
