// Writes the README's pictures of the demo. Usage: screenshot.js FOLDER
import { join } from "node:path";
import { startBrowser } from "./browser.js";

const browser = await startBrowser({ webgpu: false });
const user = await browser.open();
const shoot = async (name) => {
  await user.page.waitForTimeout(1500);
  await user.page.screenshot({ path: join(process.argv[2], name) });
};
await user.field("Device").selectOption("CPU");
await user.press("Try the synthetic demo");
await shoot("screenshot.png");
await user.press("How it works");
await user.button("Next step").click({ clickCount: 2 });
await user.page.getByText("nearest prototype").waitFor();
await shoot("lesson.png");
await browser.close();
