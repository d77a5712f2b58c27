import type { Locator, Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { parseConfig, settingsFrom } from "../../src/config/config.ts";
import { DAY, HOUR, MINUTE } from "../../src/core/base/duration.ts";
import { World } from "../../src/sim/world.ts";
import { HEAD_HEIGHT, rowHeightFor } from "../../web/plan/frame.ts";
import { gpuNode, gpuPods } from "./busy-world.ts";
import { serveWorld } from "./live-world.ts";
import { card, textOf, useChromium } from "./tabs.ts";

const open = useChromium();

const CONFIG = `pools:
  - {name: pushed, type: ansys, push: {ttl: 1m}}
  - {name: asked, type: qpu, provider: {url: "http://127.0.0.1:1"}}`;

function worldOf(names = ["a", "b"], startAt = Date.now()): World {
  const nodes = names.map((name) => ({ ...gpuNode(name), labels: { name } }));
  return new World(nodes, settingsFrom(parseConfig(CONFIG)), startAt).start();
}

async function visit(world: World, path = "", options = {}): Promise<Page> {
  const { url, stop } = await serveWorld(world);
  onTestFinished(stop);
  return open(`${url}/#/${path}`, options);
}

const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });
const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });
const tab = (page: Page, name: string) => page.getByRole("navigation").getByRole("link", { name });

async function fill(page: Page, values: Record<string, string>): Promise<void> {
  for (const [label, value] of Object.entries(values)) await field(page, label).fill(value);
}

/** The only fault on the page is under this field, which is marked and has the focus. */
async function expectFault(page: Page, label: string, words: string): Promise<void> {
  await textOf(page.getByRole("alert")).toContain(words);
  await field(page, label).and(page.locator("[aria-invalid=true]:focus")).waitFor();
}

/** Returns the way to list the texts that are on the plan's canvas. */
async function spyOnCanvas(page: Page): Promise<() => Promise<string[]>> {
  await page.evaluate(() => {
    const { prototype } = CanvasRenderingContext2D;
    const { fillText } = prototype;
    const written = new Set();
    Object.assign(window, { written });
    prototype.fillText = function (text, ...place) {
      written.add(text);
      fillText.call(this, text, ...place);
    };
  });
  return () => page.evaluate("[...written]");
}

test("a check and a hold refuse the same input, under the field's own label, until it is corrected", async () => {
  const world = worldOf();
  const page = await visit(world, "fit");
  const cases = [
    ["Other requests", "berth.dev/matlab: 2", "Other requests must be written as name=quantity", ""],
    ["Other requests", "nvidia.com/gpu=1", "Other requests must not name nvidia.com/gpu", ""],
    ["Other requests", "gpu=1", "Other requests has gpu, which is not a resource", ""],
    ["GPU each", "0.5", "GPU each must be a whole number.", "8"],
    ["Pods", "1.5", "Pods must be a whole number from 1 to 10000.", "1"],
    ["Memory each", "plenty", "Memory each must be a quantity", "1Gi"],
    ["Hold for", "10", "Hold for must be a duration", "10m"],
    ["Hold for", "2h", "Hold for: Room is held for 1h at most", "10m"],
  ];
  await fill(page, { "GPU each": "9" });
  for (const [label, wrong, words, right] of cases) {
    for (const action of label === "Hold for" ? ["Take a hold"] : ["Check", "Take a hold"]) {
      await fill(page, { [label]: wrong });
      await button(page, action).press("Enter");
      await expectFault(page, label, words);
      await fill(page, { [label]: right });
      await page.getByRole("alert").waitFor({ state: "detached" });
    }
  }
  expect(await world.scheduler.capacity.holds()).toEqual([]);
});

test("a double click takes one hold, which is named for its shape, never shortened, and released only when confirmed", async () => {
  const world = worldOf();
  const holds = () => world.scheduler.capacity.holds();
  const page = await visit(world, "fit");
  await fill(page, { Pods: "8", "GPU each": "1", "Hold for": "1h" });
  // The second click comes after the first has been answered.
  await button(page, "Take a hold").click();
  await textOf(card(page, "Hold the room")).toContain("Held 8 × 1 GPU");
  await button(page, "Take a hold").hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });

  await tab(page, "Holds").click();
  await textOf(card(page, "Holds")).toContain("held 8 × 1 GPU · 1 CPU · 1 GiB");
  const [hold, ...more] = await holds();
  expect(more).toEqual([]);

  const dialog = page.getByRole("dialog");
  await button(page, "Renew").click();
  await fill(page, { "Renew for": "15" });
  await button(dialog, "Renew the hold").click();
  await expectFault(page, "Renew for", "Renew for must be a duration");
  await fill(page, { "Renew for": "15m" });
  await button(dialog, "Renew the hold").click();
  await dialog.waitFor({ state: "detached" });

  await button(page, "Release").dblclick();
  await textOf(dialog).toContain(`Release ${hold.id}?`);
  await button(dialog, "Close").click();
  await dialog.waitFor({ state: "detached" });
  expect(await holds()).toEqual([hold]);

  await page.goBack();
  expect([await field(page, "Pods").inputValue(), await field(page, "Hold for").inputValue()]).toEqual([
    "8",
    "1h",
  ]);
  await textOf(card(page, "Hold the room")).toContain(hold.id);
  await page.goForward();
  await button(page, "Release").click();
  await button(dialog, "Release the hold").click();
  await textOf(card(page, "Holds")).toContain("No holds");
});

test("a receipt goes when its hold expires", async () => {
  const world = worldOf();
  const page = await visit(world, "fit");
  const receipt = card(page, "Hold the room").getByRole("status");
  await button(page, "Take a hold").click();
  await textOf(receipt).toContain("Held");
  await world.run(Date.now() + 11 * MINUTE);
  await textOf(receipt).toBe("");
});

test("a maintenance is booked and cancelled on the page, and the plan names it, near or far", async () => {
  const names = ["113", "114"].map((part) => `ip-10-42-${part}-201.eu-central-1.compute.internal`);
  const world = worldOf(names);
  world.submit({ name: "train", namespace: "lab", pods: gpuPods(2, 8), runMs: HOUR, limitMs: HOUR });
  const page = await visit(world);
  const written = await spyOnCanvas(page);
  const caption = card(page, "Plan").getByRole("status");
  const from = Date.now() + 3 * DAY;
  await world.scheduler.steering.bookMaintenance("m-far", { selector: [], from, until: from + HOUR }, "ada");

  await button(page, "Book a maintenance").click();
  await fill(page, { "Node selector": `name=${names[0]}`, Duration: "2" });
  await button(page, "Book").click();
  await expectFault(page, "Duration", "Duration must be a duration");
  await fill(page, { Duration: "2h" });
  await button(page, "Book").click();
  const list = card(page, "Maintenance");
  await textOf(list).toMatch(/m-\w+ 1 node .* anonymous 1 pod Cancel m-far 2 nodes in 3d .* ada/);
  const [id] = /m-\w+/.exec(await list.innerText());
  const labels = [
    "train",
    id,
    "m-far in 3d, by ada",
    expect.stringMatching(/113-201…$/),
    expect.stringMatching(/114-201…$/),
  ];
  await expect.poll(written, { timeout: 30_000 }).toEqual(expect.arrayContaining(labels));

  const chart = page.getByRole("application");
  await chart.press("Home");
  await textOf(caption).toMatch(new RegExp(`^lab/train Running .* runs into maintenance ${id}$`));
  await chart.press("ArrowRight");
  await textOf(caption).toMatch(new RegExp(`^Maintenance ${id} .* booked by anonymous · over lab/train$`));
  const { width } = await chart.boundingBox();
  await chart.hover({ position: { x: width - 8, y: HEAD_HEIGHT + 1.5 * rowHeightFor(4) } });
  await textOf(caption).toMatch(/^Maintenance m-far ip-10-42-114.* starts in 3d.* booked by ada$/);

  await button(list, "Cancel").first().click();
  await button(page, "Cancel the maintenance").click();
  await textOf(list).not.toContain(id);
});

test("the queue is suspended and resumed on the page, and the banner excepts a gang on standby", async () => {
  const world = worldOf();
  const page = await visit(world);
  await button(page, "Suspend the queue").click();
  await button(page, "Suspend").click();
  await textOf(page.getByRole("note")).toMatch(/anonymous suspended it .* a gang on standby can still start/);
  await button(page, "Resume the queue").click();
  await button(page, "Resume").click();
  await button(page, "Suspend the queue").waitFor();
  expect(await world.scheduler.steering.orders()).toEqual([]);
});

test("a pool whose report is stale is unknown, and one that nobody wants is idle", async () => {
  const world = worldOf(["a"], Date.now() - HOUR);
  await world.run(world.clock.now() + MINUTE);
  world.scheduler.push("pushed", { sequence: 1, total: 10, inUse: 3 });
  const page = await visit(world, "pools");
  await textOf(card(page, "pushed")).toMatch(
    /^pushed unknown Its last report is stale. Free unknown Last total 10/,
  );
  await textOf(card(page, "asked")).toMatch(/^asked idle Nobody wants it/);
});

test("on a phone, no page is wider than the screen, and no tab or label is cut", async () => {
  const world = worldOf();
  world.submit({ name: "train", namespace: "lab", pods: gpuPods(1, 8), runMs: HOUR, limitMs: HOUR });
  const page = await visit(world, "fit", { viewport: { width: 360, height: 740 } });
  await button(page, "Take a hold").click();
  await textOf(card(page, "Hold the room")).toContain("Held");
  const cut = () =>
    [document.documentElement, ...document.querySelectorAll("nav, .table")]
      .filter((element) => element.scrollWidth > element.clientWidth)
      .map((element) => element.outerHTML.slice(0, 40))
      .concat(
        // A row's label is drawn before its cell, in a box that it must not outgrow.
        [...document.querySelectorAll("td[data-heading]")].flatMap((cell) => {
          const { font, width } = getComputedStyle(cell, "::before");
          const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font });
          const words = cell.dataset.heading.split(" ");
          return words.filter((word) => pen.measureText(word).width > Number.parseFloat(width));
        }),
      );
  for (const link of await page.getByRole("navigation").getByRole("link").all()) {
    await link.click();
    await link.and(page.locator("[aria-current]")).waitFor();
    await textOf(page.getByRole("main")).not.toContain("Loading");
    expect(await page.evaluate(cut), page.url()).toEqual([]);
  }
  await page.getByRole("navigation").getByRole("link", { name: "Groups" }).click();
  await page.getByRole("link", { name: "train" }).click();
  await card(page, "Pods").waitFor();
  expect(await page.evaluate(cut)).toEqual([]);
});
