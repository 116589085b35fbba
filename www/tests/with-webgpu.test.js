import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startBrowser } from "./browser.js";
import { assertDice, assertSameGeometry, PAIR, SCAN } from "./subjects.js";

const browser = await startBrowser({ webgpu: true });
after(() => browser.close());

test("a user drops three files, segments on the GPU and saves a mask that lies on the scan", async () => {
  const user = await browser.open();
  await user.dropAll(PAIR);
  await user.segment("GPU");
  assert.equal(await user.error(), "");
  assert.match(await user.deviceUsed(), /^GPU/);
  // Two encodings and ten drawings, of a dozen convolutions or more each.
  assert.ok((await user.dispatches()) > 140);
  const mask = await user.save("Save mask");
  assertDice(mask.bytes, SCAN.labels, 88);
  assertSameGeometry(mask.bytes, SCAN.image);

  await user.segment("CPU");
  assert.match(await user.deviceUsed(), /^CPU/);
  assert.equal(await user.dispatches(), 0);
  assertDice(mask.bytes, (await user.save("Save mask")).bytes, 99.5);
});

test("Auto passes over a software adapter, and says why", async () => {
  const user = await browser.open();
  await user.dropAll(PAIR);
  await user.segment("Auto");
  assert.match(await user.deviceUsed(), /^CPU.*software/);
});

test("a user cancels a run, keeps the files and runs again", async () => {
  const user = await browser.open();
  await user.dropAll(PAIR);
  await user.field("Device").selectOption("GPU");
  await user.button("Segment").click();
  await user.page.getByText(/^(Encoding|Locating) the/).waitFor({ timeout: 120_000 });
  await user.button("Cancel").click();
  await user.page.getByText("Cancelled.").waitFor();
  assert.equal(await user.error(), "");
  assert.ok(await user.button("Save mask").isDisabled());
  await user.segment("CPU");
  assertDice((await user.save("Save mask")).bytes, SCAN.labels, 88);
});

/** Makes the next compute worker's adapter pass for a real one, and then has `fault` spoil it. */
function spoilGpu(user, fault) {
  const disguise = `Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { get: () => false });`;
  return user.page.route("**/compute.worker-*.js", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: `${disguise}(${fault})();${await response.text()}` });
  });
}

test("a GPU with only WebGPU's default limits does the same work", async () => {
  const user = await browser.open();
  await spoilGpu(user, () => {
    const defaults = {
      maxBufferSize: 2 ** 28,
      maxStorageBufferBindingSize: 2 ** 27,
      maxComputeWorkgroupStorageSize: 2 ** 14,
      maxStorageBuffersPerShaderStage: 8,
    };
    for (const [name, value] of Object.entries(defaults)) {
      Object.defineProperty(GPUSupportedLimits.prototype, name, { get: () => value });
    }
    Object.defineProperty(GPUAdapter.prototype, "features", { get: () => new Set(["timestamp-query"]) });
  });
  await user.dropAll(PAIR);
  await user.segment("Auto");
  assert.match(await user.deviceUsed(), /^GPU/);
  assertDice((await user.save("Save mask")).bytes, SCAN.labels, 88);
});

test("a GPU that Burn cannot open is passed over, with the reason", async () => {
  const user = await browser.open();
  await spoilGpu(user, () => Object.defineProperty(GPUAdapter.prototype, "features", { get: () => new Set() }));
  await user.dropAll(PAIR);
  await user.segment("Auto");
  assert.match(await user.deviceUsed(), /^CPU.*timestamp queries/);
});

test("a GPU that computes wrong numbers is not used", async () => {
  const user = await browser.open();
  await spoilGpu(user, () => (GPUComputePassEncoder.prototype.dispatchWorkgroups = () => {}));
  await user.dropAll(PAIR);
  await user.segment("Auto");
  assert.match(await user.deviceUsed(), /^CPU.*wrong numbers/);
});

test("a device that is lost during a run hands it to the CPU", async () => {
  const user = await browser.open();
  await spoilGpu(user, () => {
    const original = GPUDevice.prototype.createComputePipeline;
    let made = 0;
    GPUDevice.prototype.createComputePipeline = function (...parts) {
      if (++made === 8) this.destroy();
      return original.apply(this, parts);
    };
  });
  await user.dropAll(PAIR);
  await user.segment("Auto");
  assert.match(await user.deviceUsed(), /^CPU.*GPU failed/);
  assertDice((await user.save("Save mask")).bytes, SCAN.labels, 88);
});
