import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { unzipSync } from "fflate";
import { folderOf, startBrowser, User } from "./browser.js";
import { assertDice, dicomSeries, EXAMPLE, patient, relabelled, SCAN } from "./subjects.js";

const browser = await startBrowser({ webgpu: false });
after(() => browser.close());

const rows = (user) => user.page.getByRole("list", { name: "Cohort" }).getByRole("button").allTextContents();

async function openExample(user, labels = EXAMPLE.labels) {
  await user.drop("Example image", "example.nii.gz", EXAMPLE.image);
  await user.drop("Example labels", "labels.nii.gz", labels);
}

test("a cohort is segmented past a bad file, reviewed worst first, resumed next day, rerun and saved", async () => {
  const blank = EXAMPLE.file(EXAMPLE.intensities.map((value) => (value > 700 ? value - 450 : value)));
  const files = {
    "all/a/t2.nii.gz": patient(1).image,
    "all/b/t2.nii.gz": blank,
    "all/c/cut.nii.gz": SCAN.image.subarray(0, 3000),
    ...dicomSeries(patient(5), 2, "all/d/"),
  };
  const [first, folder] = [await browser.open(), join(folderOf(files), "all")];
  await openExample(first);
  await first.dropPaths("Scan", [folder]);
  await first.button("Segment all").click();
  await first.page.getByText("Scan 2 of 4…").waitFor();
  await first.idle();
  assert.match(await first.error(), /cut.nii.gz is truncated/);
  assert.match((await rows(first)).join(), /^cut failed,b_t2 0\.[0-6]\d,(a_t2|d) 0\.[89]\d,(a_t2|d) 0\.[89]\d$/);
  await first.page.keyboard.press("x");
  await first.idle();
  await first.press("Accept");
  await first.page.getByText("1 of 4 accepted").waitFor();
  await first.page.getByText("Kept in this browser: work on 3 scans").waitFor();
  const [before, saved] = [await rows(first), unzipSync((await first.save("Save all masks")).bytes)];
  assert.deepEqual(Object.keys(saved), ["a_t2_mask.nii.gz", "b_t2_mask.nii.gz", "d_mask.nii.gz", "measurements.csv"]);
  assertDice(saved["a_t2_mask.nii.gz"], patient(1).labels, 88);
  assert.match(Buffer.from(saved["measurements.csv"]).toString(), /b_t2,.*,to fix,[^]*\ncut,.*truncated/);
  await first.unfold("Save more");
  const examples = await first.save("Save examples");
  await first.page.close();

  const user = await User.arriving(first.page.context(), browser.server.url);
  await user.drop("Example image", examples.name, examples.bytes);
  await user.dropPaths("Scan", [folder]);
  await user.press("Segment all");
  await user.page.getByText("0 scans segmented.").waitFor();
  assert.deepEqual(await rows(user), before);
  await user.drop("Example image", "second.nii.gz", SCAN.image);
  await user.drop("Example labels", "labels.nii.gz", SCAN.labels);
  await user.press("Segment all");
  await user.page.getByText("2 scans segmented.").waitFor();
  const table = Buffer.from(unzipSync((await user.save("Save all masks")).bytes)["measurements.csv"]).toString();
  assert.match(table, /,accepted,no,auto,\w+,example,/);
  assert.match(table, /,,no,auto,\w+,example; second,/);
});

test("fifty scans take no more memory than twenty, and Cancel keeps those that are done", async () => {
  const user = await browser.open();
  const scans = Array.from({ length: 50 }, (_, number) => [`${number}.nii.gz`, patient(number).image]);
  const folder = folderOf(Object.fromEntries(scans));
  // The modules' memories are not exposed, so they are noted as they are made.
  const memory = async () => {
    const sizes = user.page
      .workers()
      .map((worker) => worker.evaluate(() => globalThis.memories.reduce((sum, one) => sum + one.buffer.byteLength, 0)));
    return (await Promise.all(sizes)).reduce((sum, size) => sum + size);
  };
  await user.page.context().route("**/*.worker-*.js", async (route) => {
    const note = `globalThis.memories = []; const plain = WebAssembly.instantiate;
      WebAssembly.instantiate = (...parts) => plain(...parts).then((made) => (memories.push(made.exports.memory), made));`;
    const response = await route.fetch();
    await route.fulfill({ response, body: `{${note}}${await response.text()}` });
  });
  await user.page.reload();
  await openExample(user, relabelled(EXAMPLE, { 7: 7 }));
  await user.dropPaths("Scan", [folder]);
  await user.field("Method").selectOption({ label: "ADNet" });
  // This hides the 3D view, whose first picture would take more than all the scans.
  await user.field("Axial slice").dblclick();
  await user.button("Segment all").click();
  await user.page.getByText(/^Scan [2-4]\d of 50/).waitFor();
  const early = await memory();
  await user.press("Cancel");
  const done = (await rows(user)).filter((row) => row.endsWith("done")).length;
  assert.ok(done >= 19 && done < 50);
  await user.press("Segment all");
  await user.page.getByText(`${50 - done} scans segmented.`).waitFor();
  assert.ok((await memory()) < 1.1 * early, `${await memory()} after ${early}`);
  assert.equal(Object.keys(unzipSync((await user.save("Save all masks")).bytes)).length, 51);
});
