// Retakes docs/images/dashboard.png from the sandbox. Usage: npm run build && npx tsx web/scripts/picture.ts
import { launchChromium } from "../../test/browser/chromium.ts";
import { Command } from "../../test/support/command.ts";

const browser = await launchChromium();
const sandbox = new Command(["sandbox"]);
try {
  const [url] = await sandbox.said(/http:\/\/127\.0\.0\.1:\d+\/$/m);
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, deviceScaleFactor: 1.5 });
  // By then all the examples are in line, and none has ended.
  await sandbox.said(/quantum +Waiting for its task to reach the front: at position/);
  await page.goto(url);
  await page.getByText("WaitingForTask").waitFor();
  await page.getByText("forecast").first().waitFor();
  await page.getByText("free of").first().waitFor();
  await page.locator("canvas:not([width='0'])").waitFor();
  await page.screenshot({ path: "docs/images/dashboard.png", fullPage: true });
} finally {
  await browser.close();
  await sandbox.kill("SIGINT");
}
