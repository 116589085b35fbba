// Writes the README's picture of the demo. Usage: screenshot.js OUT.png
import { startBrowser } from "./browser.js";

const browser = await startBrowser({ webgpu: false });
const user = await browser.open();
await user.field("Device").selectOption("CPU");
await user.button("Try the synthetic demo").click();
await user.page.getByText(/uncertainty \d/).waitFor({ timeout: 300_000 });
await user.page.waitForTimeout(500);
await user.page.screenshot({ path: process.argv[2] });
await browser.close();
