import { expect, onTestFinished, test } from "vitest";
import { parseConfig, settingsFrom } from "../../src/config/config.ts";
import { sharingWarnings } from "../../src/config/warnings.ts";
import { HOUR } from "../../src/core/base/duration.ts";
import { World } from "../../src/sim/world.ts";
import { gpuNode, gpuPods } from "./busy-world.ts";
import { serveWorld } from "./live-world.ts";
import { card, textOf, useChromium } from "./tabs.ts";

const open = useChromium();

const CONFIG = `tenants:
  - {name: vision, namespaces: [cv, cv-dev], guaranteed: {nvidia.com/gpu: 8}, limit: {nvidia.com/gpu: 24}}
  - {name: speech, namespaces: [asr], weight: 2, limit: {nvidia.com/gpu: 0}, longestTimeLimit: 1d}`;

/** For the last ten minutes, vision has had three nodes of four, and an unlisted namespace the other. */
async function shared(shadow: boolean) {
  const settings = settingsFrom(parseConfig(CONFIG));
  const world = new World(["a", "b", "c", "d"].map(gpuNode), settings, Date.now() - HOUR / 6).start();
  for (const [namespace, nodes] of Object.entries({ cv: 3, lab: 1 }))
    world.submit({ name: "train", namespace, pods: gpuPods(nodes, 8), runMs: HOUR, limitMs: HOUR });
  const { url, stop } = await serveWorld(world, 0, shadow);
  onTestFinished(stop);
  return { url, steering: world.scheduler.steering };
}

test("each tenant's use is shown against its share, and a viewer of one namespace sees one", async () => {
  const { url } = await shared(false);
  const page = await open(`${url}/#/tenants`);
  await textOf(card(page, "Tenants")).toMatch(
    /vision cv, cv-dev 1 75% used, for a share of 25% 24 GPU.* speech asr 2 0% used, for a share of 50% – – 0 GPU at most 1d lab a namespace by itself/,
  );
  expect(await page.getByRole("note").count()).toBe(0);
  await page.goto(`${url}/?namespace=asr#/tenants`);
  await textOf(card(page, "Tenants").locator("tbody")).toMatch(/^speech .* at most 1d$/);
});

test("the tree is shown with its flavors and budgets, below what is doubtful in the config", async () => {
  const config = parseConfig(`
    flavors: [{name: h100, nodeSelector: {model: h100}}]
    tenants:
      - {name: research, limit: {nvidia.com/gpu: 32}}
      - name: vision
        parent: research
        namespaces: [cv]
        guaranteed: {nvidia.com/gpu@h100: 24}
        budget: {per: quarter, hours: {nvidia.com/gpu@h100: 100}}
      - {name: speech, parent: research, namespaces: [asr], minRunTime: 10m}`);
  const nodes = ["a", "b"].map((name) => ({ ...gpuNode(name), labels: { model: "h100" } }));
  const world = new World(nodes, settingsFrom(config), Date.now() - HOUR / 6).start();
  world.submit({ name: "train", namespace: "cv", pods: gpuPods(2, 8), runMs: HOUR, limitMs: 4 * HOUR });
  const { url, stop } = await serveWorld(world, 0, false, sharingWarnings(config, nodes));
  onTestFinished(stop);
  const page = await open(`${url}/#/tenants`);
  await textOf(card(page, "Tenants")).toMatch(
    /research 1 100% used.* 16 GPU on h100 .* vision ?, under research cv .* 24 GPU on h100 .* left, of 100 hours a quarter Renews .* speech.* not preempted in the first 10m/,
  );
  await textOf(page.getByRole("main")).toContain(
    "add up to 24 of nvidia.com/gpu@h100, but the cluster has 16",
  );
});

test("a shadow, a suspended queue and a maintenance are all shown", async () => {
  const { url, steering } = await shared(true);
  await steering.suspendQueue("s", "ada");
  const from = Date.now() + HOUR / 2;
  await steering.bookMaintenance("m", { selector: [], from, until: from + HOUR }, "ada");
  const page = await open(url);
  await textOf(page.getByRole("main")).toMatch(/^Shadow mode\..*The queue is suspended\. ada suspended it/);
  await page.getByRole("application").focus();
  for (const key of ["Home", "ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
  await textOf(card(page, "Plan").getByRole("status")).toMatch(/^Maintenance m a · starts in/);
});
