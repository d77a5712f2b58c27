import { onTestFinished, test } from "vitest";
import { HOUR } from "../../src/core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { claimFor, devicesIn, withClaims, withInventory } from "../../src/sim/devices.ts";
import { nodeOf, roleOf } from "../../src/sim/job.ts";
import { World } from "../../src/sim/world.ts";
import { serveWorld } from "./live-world.ts";
import { card, textOf, useChromium } from "./tabs.ts";

const open = useChromium();
const CLASS = "gpu.example.com.deviceclass.resource.k8s.io/devices";

test("a group's devices are named, and the plan shows a claim that no pod uses", async () => {
  const node = withInventory(nodeOf("a", { cpu: 8000 }), { devices: devicesIn("a", CLASS, 4) });
  const world = new World([node], DEFAULT_SETTINGS, Date.now() - HOUR).start();
  const allocation = { devices: [{ id: node.inventory.devices[0].id, request: "r", class: CLASS, part: 1 }] };
  world.cluster.claims.put({ uid: "idle", namespace: "lab", name: "idle", node: "a", users: [], allocation });
  await world.run(Date.now() - HOUR / 2);
  const pods = [withClaims(roleOf({}), claimFor("c", [{ name: "r", class: CLASS, count: 2 }]))];
  world.submit({ name: "train", namespace: "cv", pods, runMs: HOUR, limitMs: HOUR });
  const { url, stop } = await serveWorld(world);
  onTestFinished(stop);

  const page = await open(url);
  await textOf(card(page, "Free capacity")).toMatch(/gpu\.example\.com 1 free of 4/);
  await page.getByRole("application").focus();
  await page.keyboard.press("Home");
  await textOf(card(page, "Plan").getByRole("status")).toMatch(
    /^lab\/idle A claim that no pod uses · a · 1\sgpu\.example\.com · .*no end/,
  );
  await page.goto(`${url}/#/fit`);
  await page.getByLabel("gpu.example.com each").waitFor();
  await page.goto(`${url}/#/groups/cv/train`);
  await textOf(card(page, "Pods")).toMatch(/Devices .* a example.com\/a: devices-1, devices-2$/i);
});
