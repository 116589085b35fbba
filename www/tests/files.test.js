import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { unzipSync, zipSync } from "fflate";
import { eventually, folderOf, startBrowser } from "./browser.js";
import {
  assertDice,
  centreOf,
  dicomSeries,
  EXAMPLE,
  niftiFile,
  PATIENT_NAME,
  readNifti,
  relabelled,
  SCAN,
} from "./subjects.js";

const browser = await startBrowser({ webgpu: false });
after(() => browser.close());

const zoneNames = (user) => user.page.locator(".zone .name").allTextContents();

test("a zip of two series offers a choice with thumbnails, and each format of its mask opens again", async () => {
  const user = await browser.open();
  await user.drop("Example image", "example.nii.gz", EXAMPLE.image);
  await user.drop("Example labels", "labels.nii.gz", EXAMPLE.labels);
  await user.drop("Example labels", "names.txt", Buffer.from('7 10 200 30 1 1 1 "=1+1"\r\n'));
  const folder = folderOf({
    "study.zip": zipSync({
      ...dicomSeries(EXAMPLE, 2, "a/"),
      ...dicomSeries(SCAN, 3, "b/c/"),
      README: Buffer.from("Hello"),
    }),
  });
  await user.dropPaths("Scan", [join(folder, "study.zip")]);
  await user.page.getByText("MR <i>series 2, 40 x 30 x 16").waitFor();
  await eventually(async () => {
    const drawn = await user
      .field("Middle slice")
      .evaluateAll((all) => all.map((canvas) => canvas.getContext("2d").getImageData(64, 64, 1, 1).data[3]));
    assert.deepEqual(drawn, [255, 255]);
  });
  assert.deepEqual(
    [await user.field("Role of study.zip/a").inputValue(), await user.field("Role of study.zip/b/c").inputValue()],
    ["", "scan"],
  );
  await user.press("Open");
  await user.segment("CPU");
  const first = await user.save("Save mask");
  const apart = centreOf(first.bytes, 300).map((place, axis) => place - centreOf(SCAN.labels, 300)[axis]);
  assert.ok(Math.hypot(...apart) < 2, apart.join());

  await user.unfold("Save more");
  const [table, session] = [await user.save("Save CSV"), await user.save("Save session")];
  assert.match(table.bytes.toString(), /\nc,7,'=1\+1,\d+,.*,no,auto,[0-9a-f]{8},example,\d/);
  for (const bytes of [table.bytes, gunzipSync(first.bytes), ...Object.values(unzipSync(session.bytes))])
    assert.ok(!Buffer.from(bytes).includes(PATIENT_NAME));
  for (const [format, name] of [
    ["Slicer .seg.nrrd", "c_mask.seg.nrrd"],
    ["MetaImage", "c_mask.mha"],
    ["DICOM SEG", "c_mask.dcm"],
  ]) {
    // prettier-ignore
    await user.field("Format").selectOption(format);
    const saved = await user.save("Save mask");
    assert.deepEqual([saved.name, saved.bytes.includes(PATIENT_NAME)], [name, format === "DICOM SEG"]);
    await user.drop("Mask to correct", name, saved.bytes);
    await user.field("Format").selectOption("NIfTI");
    assert.deepEqual([(await zoneNames(user))[3], await user.error(), await user.save("Save mask")], [name, "", first]);
  }
  await user.field("Format").selectOption("STL surfaces");
  const { bytes } = await user.save("Save mask");
  assert.ok(bytes.readUInt32LE(80) > 500 && bytes.length === 84 + 50 * bytes.readUInt32LE(80));
});

test("a folder dropped anywhere is sorted, and the user corrects the guess", async () => {
  const user = await browser.open();
  const folder = folderOf({
    ...dicomSeries(EXAMPLE, 2, "all/one/dicom/"),
    "all/one/left.nii.gz": relabelled(EXAMPLE, { 7: 1 }),
    "all/one/right.nii.gz": relabelled(EXAMPLE, { 300: 1 }),
    "all/two/t2.nii.gz": SCAN.image,
    "all/two/truth.nii.gz": relabelled(SCAN, { 7: 1, 300: 2 }),
    "all/notes.txt": "Hello",
  });
  await user.dropPaths(undefined, [join(folder, "all")]);
  const roles = await user.page.getByLabel(/^Role of/).evaluateAll((all) => all.map(({ value }) => value));
  assert.deepEqual(roles, ["example", "labels", "labels", "example", "labels"]);
  await user.field("Role of all/two/t2.nii.gz").selectOption("A scan to segment");
  await user.press("Open");
  assert.deepEqual((await zoneNames(user)).slice(0, 5), ["dicom", "2 files", "t2.nii.gz", "", "truth.nii.gz"]);
  await user.segment("CPU");
  await user
    .label("right")
    .getByText(/^Dice (89|9\d|100)\./)
    .waitFor();
  assertDice((await user.save("Save mask")).bytes, relabelled(SCAN, { 7: 1, 300: 2 }), 88);
});

test("labels on another grid are shown and asked about", async () => {
  const user = await browser.open();
  const moved = niftiFile(EXAMPLE.shape, EXAMPLE.affine.with(0, [4, 0, 0, -78.5]), EXAMPLE.values);
  await user.dropAll({ example: EXAMPLE.image, labels: moved, scan: SCAN.image });
  assert.match(await user.error(), /not on the same grid.*another subject/);
  await eventually(async () => assert.ok((await user.measure("Axial slice", [86, 180, 233], 30)).count > 20));
  assert.ok(await user.button("Segment").isDisabled());
  await user.press("Remove the labels");
  assert.deepEqual([await user.error(), await user.label("Label 7").count()], ["", 0]);
  await user.press("Undo");
  await user.press("They belong together");
  assert.ok(await user.button("Segment").isEnabled());
});

const FORMATS = `${process.env.PROTOVOX_SHARED}/formats`;
const CASES = process.env.PROTOVOX_SHARED ? JSON.parse(readFileSync(`${FORMATS}/expected.json`, "utf8")) : [];

test("every public file opens as expected", { skip: CASES.length === 0 }, async () => {
  const user = await browser.open();
  await user.unfold("Save more");
  for (const expected of CASES) {
    await user.dropPaths(
      "Example image",
      expected.open.map((path) => join(FORMATS, path)),
    );
    const asks = await user.page.getByRole("dialog").isVisible();
    assert.equal(asks, expected.frames > 1 || expected.series?.filter((one) => one.is_stack).length > 1, expected.case);
    if (asks) await user.press("Open");
    if (expected.outcome === "refuse") {
      assert.match(await user.error(), /missing|LFS|cut short|contours only/, expected.case);
      continue;
    }
    if (await user.button("They belong together").isVisible()) await user.press("They belong together");
    // A session holds the scan as it was read.
    const files = Object.entries(unzipSync((await user.save("Save session")).bytes));
    const scan = Buffer.from(files.find(([name]) => name.startsWith("scans/"))[1]);
    await assertProbes(user, scan, expected.image ?? expected, expected.case);
    if (expected.image?.shape.join() === expected.shape?.join())
      await assertProbes(user, (await user.save("Save mask")).bytes, expected, expected.case);
    while (await user.button("Undo").isEnabled()) await user.press("Undo");
  }
});

async function assertProbes(user, file, { probes, channels, orientation_known }, name) {
  const { header, voxels } = readNifti(file);
  const columns = [0, 1, 2, 3].flatMap((column) => header.affine.map((row) => row[column]));
  const found = await user.page.evaluate(
    ([matrix, all]) =>
      all.map(({ ras_mm: [x, y, z] }) => new DOMMatrix(matrix).inverse().transformPoint({ x, y, z }).toJSON()),
    [columns, probes],
  );
  probes.forEach(({ value, ijk }, number) => {
    const [x, y, z] =
      orientation_known === false ? ijk : ["x", "y", "z"].map((axis) => Math.round(found[number][axis]));
    const read =
      header.scl_slope * voxels[(channels ?? 1) * (x + header.dims[1] * (y + header.dims[2] * z))] + header.scl_inter;
    assert.ok(
      Math.abs(read - [value].flat()[0]) <= 1e-4 * Math.max(1, Math.abs(read)),
      `${name}: ${read} is not ${value}`,
    );
  });
}
