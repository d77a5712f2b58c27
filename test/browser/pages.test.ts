import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { HOUR } from "../../src/core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { playProbe } from "../../src/sandbox/stand-in-vendor.ts";
import { World } from "../../src/sim/world.ts";
import { gpuNode, gpuPods } from "./busy-world.ts";
import { type LiveWorld, serveWorld } from "./live-world.ts";
import { card, textOf, useChromium } from "./tabs.ts";

const open = useChromium();

function worldOf(nodes: readonly string[], jobs: readonly string[] = []): World {
  const world = new World(nodes.map(gpuNode), DEFAULT_SETTINGS, Date.now()).start();
  for (const name of jobs) submit(world, name);
  return world;
}

/** It fills one node. */
function submit(world: World, name: string): void {
  world.submit({ name, namespace: "lab", pods: gpuPods(1, 8), runMs: HOUR, limitMs: HOUR });
}

async function serve(world: World, port?: number): Promise<LiveWorld> {
  const live = await serveWorld(world, port);
  onTestFinished(() => live.stop());
  return live;
}

const chart = (page: Page) => page.getByRole("application");
const caption = (page: Page) => card(page, "Plan").getByRole("status");

test("with nothing to show, each page says what would fill it", async () => {
  const { url } = await serve(worldOf([]));
  const page = await open(url);
  const main = page.getByRole("main");
  await textOf(main).toMatch(/Nothing to plan on.*Nothing is waiting or running.*No nodes/);
  for (const [path, text] of Object.entries({
    groups: "No groups yet",
    tenants: "No tenants",
    pools: "No pools",
    holds: "No holds",
    "groups/lab/gone": 'There is no group "gone" in namespace "lab"',
    elsewhere: "There is no such page",
  })) {
    await page.goto(`${url}/#/${path}`);
    await textOf(main).toContain(text);
  }
});

test("a change shows through the event stream, before the page would have asked again", async () => {
  const world = worldOf(["a"]);
  const page = await open((await serve(world)).url);
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(HOUR);
  await page.reload();
  // The page's time passes only here, and too slowly to reach its next poll.
  const queue = async () => page.clock.runFor(100).then(() => card(page, "Queue").innerText());
  await expect.poll(queue, { interval: 250, timeout: 15_000 }).toContain("0 waiting · 0 started");
  submit(world, "news");
  await expect.poll(queue, { interval: 250, timeout: 15_000 }).toContain("0 waiting · 1 started");
  // With nothing in line, a suspension changes no group.
  await world.scheduler.steering.suspendQueue("s", "ada");
  const main = async () => page.clock.runFor(100).then(() => page.getByRole("main").innerText());
  await expect.poll(main, { interval: 250, timeout: 15_000 }).toContain("The queue is suspended");
});

test("a group's page shows its task's place in the outside queue, and whether more nodes would help", async () => {
  const world = worldOf(["a"]);
  const { scheduler, clock } = world;
  const job = { namespace: "lab", runMs: HOUR, limitMs: HOUR };
  world.submit({ ...job, name: "hybrid", pods: gpuPods(2, 1), shared: {} }, ({ uid }, what) => {
    if (what === "bound") playProbe(scheduler, clock, uid);
  });
  world.submit({ ...job, name: "wide", pods: gpuPods(2, 8) });
  const { url } = await serve(world);

  const page = await open(`${url}/#/groups/lab/hybrid`);
  await textOf(card(page, "Outside queue")).toMatch(/Position \d+ At the front in .*Submitted 1 task/);
  await page.goto(`${url}/#/groups/lab/wide`);
  await textOf(card(page, "Scale-up")).toContain("scale-up wanted More nodes would help");
});

test("while the server is away what was read stays, marked as old, and then the page catches up", async () => {
  const world = worldOf(["a", "b"], ["early"]);
  const first = await serve(world);
  const page = await open(first.url);
  const queue = card(page, "Queue");
  await textOf(queue).toContain("early lab running");

  await first.stop();
  await textOf(page.getByRole("banner")).toContain("Reconnecting");
  await textOf(queue).toMatch(/Out of date: the server cannot be reached.*early lab running/);
  await page.getByRole("link", { name: "Pools" }).click();
  await textOf(page.getByRole("main")).toContain("Cannot load this");
  await page.goBack();

  submit(world, "late");
  await serve(world, Number(new URL(first.url).port));
  await textOf(queue).toContain("late lab running");
  await textOf(page.getByRole("banner")).toContain("Live");
});

test("a name that looks like markup or a path stays text", async () => {
  const name = `<img src=x onerror=alert(1)>/../?a#"`;
  const page = await open((await serve(worldOf(["<b>node</b>"], [name]))).url);
  await chart(page).press("ArrowDown");
  await textOf(caption(page)).toContain(`lab/${name} Running · 1 pod on <b>node</b>`);
  await card(page, "Queue").getByRole("link", { name }).click();
  await textOf(page.getByRole("heading", { level: 1 })).toBe(name);
  await textOf(card(page, "Pods")).toContain(`${name}-0 <b>node</b>`);
  expect(await page.locator("main img, main b").count()).toBe(0);
});

test("the keyboard alone reaches the plan, moves among its bookings and opens one", async () => {
  const world = worldOf(["a"], ["first", "second"]);
  const { url } = await serve(world);
  const from = Date.now() + 3 * HOUR;
  await world.scheduler.steering.bookMaintenance("m", { selector: [], from, until: from + HOUR }, "ada");
  const page = await open(url);
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await chart(page).waitFor();
  // The first stop skips the bar, and three controls come before the picture.
  await press("Tab", "Enter", "Tab", "Tab", "Tab", "Tab", "ArrowDown");
  await textOf(caption(page)).toContain("lab/first Running");
  await press("ArrowRight", "ArrowRight");
  await textOf(caption(page)).toMatch(/^Maintenance m a · starts in (3h|2h59m)/);
  await press("ArrowLeft");
  await textOf(caption(page)).toContain("lab/second Reserved");
  await press("Enter");
  await textOf(page.getByRole("heading", { level: 1 })).toBe("second");
  await press("Tab");
  await textOf(page.locator("main :focus")).toBe("Groups");
});

test("the plan is painted in the system's theme, or in the one that was chosen", async () => {
  const page = await open((await serve(worldOf(["a"]))).url, { colorScheme: "dark" });
  const corner = (canvas: HTMLCanvasElement) => canvas.getContext("2d")!.getImageData(0, 0, 1, 1).data.join();
  const background = () => expect.poll(() => page.locator("canvas").evaluate(corner), { timeout: 30_000 });
  await background().toBe("23,27,35,255");
  await page.getByRole("button", { name: "Use the light theme" }).click();
  await background().toBe("255,255,255,255");
  await page.reload();
  await background().toBe("255,255,255,255");
});

test("of 5,000 nodes, any can be reached or found, on a canvas no larger than the window", async () => {
  const names = Array.from({ length: 5000 }, (_, i) => `gpu-${i + 1}`);
  const page = await open((await serve(worldOf(names, ["needle"]))).url);
  await chart(page).press("End");
  await textOf(caption(page)).toContain("gpu-5000");
  expect((await page.locator("canvas").boundingBox())!.height).toBeLessThan(page.viewportSize()!.height);

  await chart(page).evaluate((view) => view.scrollTo(0, 0));
  await textOf(caption(page)).toBe("");

  await page.getByLabel("Find a node or group").fill("needle");
  await chart(page).press("End");
  await textOf(caption(page)).toContain("lab/needle Running");
});
