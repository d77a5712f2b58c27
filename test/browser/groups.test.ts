import { expect, onTestFinished, test } from "vitest";
import { HOUR, MINUTE } from "../../src/core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { playProbe } from "../../src/sandbox/stand-in-vendor.ts";
import { claimFor, devicesIn, withClaims, withInventory } from "../../src/sim/devices.ts";
import { nodeOf, roleOf } from "../../src/sim/job.ts";
import { World } from "../../src/sim/world.ts";
import { changes, entry, finished } from "../store/records.ts";
import { open as openStore, scratchFolder } from "../store/setup.ts";
import { engineApi } from "../support/engine-api.ts";
import { gpuNode, gpuPods } from "./busy-world.ts";
import { serveWorld } from "./live-world.ts";
import { card, textOf, useChromium } from "./tabs.ts";

const open = useChromium();

test("an array is one row with its counts, and a dependant says what it waits for", async () => {
  const world = new World([nodeOf("a", { cpu: 2000 })], DEFAULT_SETTINGS, Date.now() - 90 * MINUTE).start();
  const task = roleOf({ cpu: 1000 });
  world.submit({
    name: "sweep",
    namespace: "cv",
    array: true,
    pods: Array(4).fill(task),
    completions: 10,
    runMs: HOUR,
  });
  await world.run(Date.now() - HOUR);
  world.submit({
    name: "plot",
    namespace: "cv",
    pods: [task],
    runMs: HOUR,
    timing: { after: [{ name: "sweep", on: "ok" }] },
  });
  await world.run(Date.now() - MINUTE);
  const { url, stop } = await serveWorld(world);
  onTestFinished(stop);

  const page = await open(url);
  await textOf(card(page, "Queue")).toMatch(
    /1 sweep cv running 2 done, 2 running, 6 waiting .* 2 plot .*WaitingForDependency/i,
  );
  await page.goto(`${url}/#/groups/cv/plot`);
  await textOf(card(page, "Dependencies")).toContain("sweep must succeed not met");
  await card(page, "Dependencies").getByRole("link", { name: "sweep" }).click();
  await textOf(card(page, "Summary")).toMatch(/Workload Job.sweep .*Tasks 2 done, 2 running, 6 waiting/);
  expect(page.url()).toMatch(/\?(id|workload)=/);
  await textOf(card(page, "Pod sets")).toMatch(/Job.sweep 4 pods at a time 4 made, 2 placed/);
  // Its waiting tasks can be held back, but it cannot move up.
  await textOf(page.locator(".orders")).toBe("Suspend Cancel");
});

test("the list has workloads and devices, and a group's page its later pods and its vendor's tasks", async () => {
  const devices = "gpu.example.com.deviceclass.resource.k8s.io/devices";
  const node = withInventory(gpuNode("a"), { devices: devicesIn("a", devices, 4) });
  const world = new World([node], DEFAULT_SETTINGS, Date.now()).start();
  const job = { namespace: "lab", runMs: HOUR, limitMs: HOUR };
  const claimant = withClaims(roleOf({}), claimFor("c", [{ name: "r", class: devices, count: 2 }]));
  world.submit({ ...job, name: "claims", pods: [claimant] });
  world.submit({ ...job, name: "mpi", pods: gpuPods(3, 1), late: { first: 1, after: "ready", lagMs: HOUR } });
  world.submit({ ...job, name: "hybrid", pods: gpuPods(2, 1), shared: {} }, ({ uid }, what) => {
    if (what === "bound") playProbe(world.scheduler, world.clock, uid);
  });
  const { url, stop } = await serveWorld(world);
  onTestFinished(stop);

  const page = await open(`${url}/#/groups`);
  await textOf(card(page, "Groups")).toMatch(/claims lab Job running 1 pod for 1h 2 gpu\.example\.com/);
  await page.getByRole("link", { name: "mpi" }).click();
  await textOf(card(page, "Pod sets")).toMatch(/once earlier pods are ready/);
  await page.goBack();
  await page.getByRole("link", { name: "hybrid" }).click();
  await textOf(card(page, "Outside queue")).toContain("stand-in-task queued");
});

test("old and live groups are found by a name, pod, node or words, and Back keeps the search and page", async () => {
  const store = await openStore({ dataDir: await scratchFolder() });
  const past = Array.from({ length: 130 }, (_, i) => finished(i + 1, Date.now() - HOUR + i));
  await (await store.lead()).commit(
    changes({ groups: past, history: [entry(1, "It lacked 100% of <b>ansys</b>.")] }),
  );
  const { submit, listen } = await engineApi([gpuNode("rack-7")], { store });
  await submit("busy", [8]);
  await submit("next", [8]);
  const page = await open(`${await listen()}/#/groups`);
  const [main, search] = [page.getByRole("main"), page.getByRole("searchbox")];
  const names = () => expect.poll(() => main.locator("tbody a").allInnerTexts(), { timeout: 30_000 });

  for (const [words, found] of Object.entries({
    "100% <B>ansys": ["train-1"],
    "busy-0": ["busy"],
    "nvidia.com/gpu needs": ["next"],
    "rack-7": ["busy"],
    "joined the line": ["next", "busy"],
  })) {
    await search.fill(words);
    await names().toEqual(found);
  }

  const comesBack = async (first: string, place: string) => {
    await search.fill("vision train");
    await search.blur();
    await textOf(main.locator("tbody a").first()).toBe("train-130");
    await page.getByRole("button", { name: "Next" }).click();
    await textOf(main.locator("tbody a").first()).toBe(first);
    await page.getByRole("link", { name: first }).click();
    await textOf(card(page, "Summary")).toContain("Outcome Succeeded");
    await page.goBack();
    await textOf(main.locator("footer")).toContain(place);
    await textOf(main.locator("tbody a").first()).toBe(first);
    expect(await search.inputValue()).toBe("vision train");
  };
  await comesBack("train-80", "51–100 of 100");
  await page.getByRole("link", { name: "History" }).click();
  await card(page, "History").waitFor();
  await comesBack("train-80", "Page 2");
  await page.getByRole("button", { name: "Next" }).click();
  await names().toHaveLength(30);
  await page.getByRole("button", { name: "Previous" }).click();
  await textOf(main.locator("tbody a").first()).toBe("train-80");
  await search.fill("ansys");
  await names().toEqual(["train-1"]);
  await search.fill("%%");
  await textOf(main).toContain("No past group matches");
});

test("the plan and the queue open the run that was chosen, of two that share a name", async () => {
  const world = new World([gpuNode("a")], DEFAULT_SETTINGS, Date.now() - MINUTE).start();
  for (const name of ["older", "newer"]) {
    world.submit({
      name,
      group: "twin",
      size: 1,
      namespace: "lab",
      pods: gpuPods(1, 8),
      runMs: HOUR,
      limitMs: HOUR,
    });
    await world.run(world.clock.now() + MINUTE / 6);
  }
  const { url, stop } = await serveWorld(world);
  onTestFinished(stop);
  const page = await open(url);
  await page.getByLabel("Find a node or group").fill("twin");
  for (const key of ["Home", "Enter"]) await page.getByRole("application").press(key);
  await textOf(card(page, "Summary")).toContain("ID run:1 Workload Job/older");
  await page.goBack();
  expect(await page.getByLabel("Find a node or group").inputValue()).toBe("twin");
  await page.getByRole("row", { name: "running" }).getByRole("link").click();
  await textOf(card(page, "Summary")).toContain("ID run:1 Workload Job/older");
});
