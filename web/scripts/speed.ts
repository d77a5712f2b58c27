// Measures the overview on a full cluster. Usage: npm run build && npx tsx web/scripts/speed.ts [NODES]
import type { Page } from "playwright-core";
import type { Plan } from "../../src/api/capacity-schemas.ts";
import { busyWorld, gpuPods } from "../../test/browser/busy-world.ts";
import { launchChromium } from "../../test/browser/chromium.ts";
import { serveWorld } from "../../test/browser/live-world.ts";

const FRAMES = 300;
/** Most of the view, so that nearly every row is new in each frame. */
const SCROLL_STEP = 350;

const world = await busyWorld(Number(process.argv[2] ?? 5000));
const live = await serveWorld(world);
const browser = await launchChromium();
try {
  const text = await (await fetch(`${live.url}/v1/plan`)).text();
  const { nodes }: Plan = JSON.parse(text);
  const bookings = nodes.flatMap((node) => node.bookings).length;
  console.log(`${nodes.length} nodes, ${bookings} bookings, a plan of ${Math.round(text.length / 1000)} kB`);

  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(live.url);
  await page.locator("canvas:not([width='0'])").waitFor();
  console.log(
    `from navigation to the picture: ${Math.round(await page.evaluate(() => performance.now()))} ms`,
  );

  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable");
  const busyMs = async (): Promise<number> => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "TaskDuration")!.value;
  };
  const before = await busyMs();
  const gaps = (await scroll(page)).sort((a, b) => a - b);
  const at = (part: number): string => gaps[Math.floor(part * (FRAMES - 1))]!.toFixed(1);
  console.log(`scrolling, work for a frame: ${(((await busyMs()) - before) / FRAMES).toFixed(1)} ms`);
  console.log(`scrolling, between frames: median ${at(0.5)} ms, p95 ${at(0.95)} ms, worst ${at(1)} ms`);

  const idle = await busyMs();
  const replanned = page.waitForResponse("**/v1/plan");
  world.submit({ name: "newcomer", namespace: "vision", pods: gpuPods(1, 8), runMs: Infinity });
  await (await replanned).finished();
  await page.evaluate(() => new Promise((resolve) => requestIdleCallback(resolve)));
  console.log(`after a change, work to read and show it: ${Math.round((await busyMs()) - idle)} ms`);
} finally {
  await browser.close();
  await live.stop();
}

/** Returns the time between frames. */
function scroll(page: Page): Promise<number[]> {
  return page.getByRole("application").evaluate(
    async (chart, { frames, step }) => {
      const times = [await new Promise(requestAnimationFrame)];
      for (let frame = 1; frame <= frames; frame++) {
        chart.scrollTop = (frame * step) % chart.scrollHeight;
        times.push(await new Promise(requestAnimationFrame));
      }
      return times.slice(1).map((time, i) => time - times[i]!);
    },
    { frames: FRAMES, step: SCROLL_STEP },
  );
}
