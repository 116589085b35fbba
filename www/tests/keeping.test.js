// Nothing is lost, and nothing leaks.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { after, test } from "node:test";
import { eventually, startBrowser, User } from "./browser.js";
import { serve } from "./server.js";
import { assertDice, EXAMPLE, PAIR, SCAN } from "./subjects.js";

const browser = await startBrowser({ webgpu: false });
after(() => browser.close());

/** A user who has painted and named a label, and the mask that they have. */
async function painter(options) {
  const user = await browser.open(options);
  await user.dropAll({ example: SCAN.image, labels: SCAN.labels, scan: EXAMPLE.image });
  await user.press("Brush");
  await user.drag("Axial", [[0.3, 0.3], [0.6, 0.4]]); // prettier-ignore
  await user.field("Name").fill("Mine");
  await user.field("Name").press("Enter");
  await user.label("Mine").waitFor();
  await user.page.getByText("Kept in this browser: work on 1 scan").waitFor();
  return [user, await user.save("Save mask")];
}

const stored = (user) =>
  user.page.evaluate(async () => {
    const done = (request) =>
      new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const database = await done(indexedDB.open("protovox 1"));
    const records = await done(database.transaction("kept").objectStore("kept").getAll());
    return [...records.map(({ kind }) => kind), ...(await caches.keys()), ...Object.keys(localStorage)];
  });

test("drawn work survives a crashed tab without its scan being kept, and one click deletes it", async () => {
  const [first, mask] = await painter();
  const session = await first.page.context().newCDPSession(first.page);
  void session.send("Page.crash").catch(() => {});
  await first.page.waitForEvent("crash");

  const user = await User.arriving(first.page.context(), browser.server.url);
  await user.page.getByText("Your work on scan.nii.gz is kept.").waitFor();
  assert.deepEqual(await stored(user), ["work"]);
  await user.drop("Scan", "scan.nii.gz", EXAMPLE.image);
  await user.label("Mine").waitFor();
  assert.deepEqual(await user.save("Save mask"), mask);
  await user.press("Undo");
  await user.button("Show what is kept").click();
  await user.page.getByText(/^Work on scan.nii.gz, .* MB$/).waitFor();
  await user.press("Restore");
  assert.deepEqual(await user.save("Save mask"), mask);

  await user.press("Delete all that is kept");
  await user.page.getByText("Kept in this browser: nothing.").waitFor();
  assert.deepEqual([await stored(user), await user.save("Save mask")], [[], mask]);
});

test("scans are kept if the user asks, and a reload then opens everything", async () => {
  const [user, mask] = await painter();
  await user.button("Show what is kept").click();
  await user.page.getByLabel("Keep the open scans too").check();
  await user.page.getByText("work on 1 scan, 2 files").waitFor();
  await user.page.reload();
  await user.label("Label 300").waitFor();
  assert.deepEqual(await user.save("Save mask"), mask);
  assert.ok(await user.button("Segment").isEnabled());
});

test("a session opens whole in another browser", async () => {
  const [first] = await painter();
  await first.segment("CPU");
  await first.unfold("Save more");
  const saved = [await first.save("Save mask"), await first.save("Save uncertainty"), await first.save("Save CSV")];
  const [session, user] = [await first.save("Save session"), await browser.open()];
  await user.drop("Scan", session.name, session.bytes);
  await user.unfold("Save more");
  assert.deepEqual(
    [await user.save("Save mask"), await user.save("Save uncertainty"), await user.save("Save CSV")],
    saved,
  );
  await user.segment("CPU");
  assert.deepEqual(await user.save("Save mask"), saved[0]);
});

for (const [failure, error] of [
  ["a panic", "new WebAssembly.RuntimeError('unreachable')"],
  ["too little memory", "new RangeError('Array buffer allocation failed')"],
]) {
  // prettier-ignore
  test(`${failure} in either worker costs no work`, async () => {
    const [user, mask] = await painter();
    await user.page.workers()[0].evaluate(`Blob.prototype.slice = () => { throw ${error}; }; 0`);
    await user.drop("Example labels", "labels.nii.gz", SCAN.labels);
    assert.match(await user.error(), /stopped unexpectedly.*as it was/);
    assert.deepEqual(await user.save("Save mask"), mask);

    await user.page.route("**/compute.worker-*.js", async (route) => {
      const response = await route.fetch();
      await route.fulfill({ response, body: `Uint8Array.prototype.subarray = () => { throw ${error}; };${await response.text()}` });
    }, { times: 1 });
    await user.segment("CPU");
    assert.match(await user.error(), /stopped unexpectedly/);
    assert.deepEqual(await user.save("Save mask"), mask);
    await user.segment("CPU");
    assert.deepEqual([await user.error(), await user.label("Mine").count()], ["", 1]);
  });
}

test("no request of a whole workflow carries anything, and neither the page nor a worker can reach another origin", async () => {
  browser.server.requests.length = 0;
  const [user] = await painter({ serviceWorkers: "allow" });
  await user.segment("CPU");
  await user.press("Click");
  await user.drag("Axial", [[0.5, 0.8]]); // prettier-ignore
  await user.unfold("Save more");
  for (const button of ["Save uncertainty", "Save CSV", "Save session", "Save picture"]) await user.save(button);
  await user.page.getByText("the page itself").waitFor();

  const files = ["", ...readdirSync(new URL("../dist", import.meta.url), { recursive: true })].map(
    (path) => browser.server.url + path,
  );
  const sent = user.requests.filter((request) => !request.url().startsWith("blob:"));
  assert.ok(sent.length > 8 && sent.every((request) => request.method() === "GET" && files.includes(request.url())));
  for (const { method, url, headers } of browser.server.requests) {
    assert.ok(method === "GET" && files.includes(new URL(url, browser.server.url).href), url);
    assert.doesNotMatch(JSON.stringify(headers), /cookie|content-length|scan\.nii|Mine/);
  }

  const other = await serve();
  assert.equal(user.page.workers().length, 2);
  for (const place of [user.page, ...user.page.workers()]) {
    assert.equal(
      await place.evaluate(
        (url) =>
          fetch(url, { mode: "no-cors" }).then(
            () => "sent",
            () => "refused",
          ),
        other.url,
      ),
      "refused",
    );
  }
  await other.close();
  assert.deepEqual(other.requests, []);
});

test("the page is not said to be kept while one of its files is missing", async () => {
  const user = await browser.open({ serviceWorkers: "allow" });
  await user.dropAll(PAIR);
  await user.segment("CPU");
  await user.page.getByText("the page itself").waitFor();
  await user.page.evaluate(async () => {
    const cache = await caches.open((await caches.keys())[0]);
    await cache.delete((await cache.keys()).at(-1));
  });
  await user.page.locator("#show-kept").click();
  await eventually(async () => assert.equal(await user.page.getByText("the page itself").count(), 0));
});

test("after the first mask the page works offline", async () => {
  const user = await browser.open({ serviceWorkers: "allow" });
  await user.dropAll(PAIR);
  await user.segment("CPU");
  await user.page.getByText("the page itself").waitFor();
  browser.server.online = false;
  try {
    await user.page.reload();
    await user.dropAll(PAIR);
    await user.field("Method").selectOption({ label: "Parida" });
    await user.segment("CPU");
    assertDice((await user.save("Save mask")).bytes, SCAN.labels, 65);
  } finally {
    browser.server.online = true;
  }
  await user.press("Delete all that is kept");
  await eventually(async () => assert.deepEqual(await stored(user), []));
});
