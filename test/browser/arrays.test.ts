import { onTestFinished, test } from "vitest";
import { HOUR, MINUTE } from "../../src/core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { nodeOf, roleOf } from "../../src/sim/job.ts";
import { World } from "../../src/sim/world.ts";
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
  await textOf(card(page, "Summary")).toMatch(/After ok:sweep/i);
});
