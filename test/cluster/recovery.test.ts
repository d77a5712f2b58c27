import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Berth } from "../support/berth.ts";
import { BindingWebhook } from "../support/binding-webhook.ts";
import { GPU, gang, pod } from "../support/manifests.ts";
import { usePostgres } from "../support/postgres.ts";
import { isLive, useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const postgres = usePostgres();
const site = useSite();

const onPostgres = async () => ({ databaseUrl: await postgres().createDatabase() });
const lineOf = async (berth: Berth) => (await berth.groups("state=queued")).map(({ name }) => name);

async function gpusByNode(): Promise<Record<string, number>> {
  const used: Record<string, number> = {};
  for (const { spec } of (await site.pods()).filter(isLive)) {
    const gpus = Number(spec!.containers[0]!.resources!.requests![GPU]);
    if (spec!.nodeName) used[spec!.nodeName] = (used[spec!.nodeName] ?? 0) + gpus;
  }
  return used;
}

describe("after kill -9 while gangs are half bound", () => {
  const WAVES = 2;
  const SIZE = 4;
  /** Against the alphabet, which would order pods that are found with the same timestamp. */
  const GANGS = ["g", "f", "e", "d", "c", "b", "a"];
  const someButNotAll = fc.subarray([0, 1, 2, 3], { minLength: 1, maxLength: SIZE - 1 });

  test.for([
    { database: "Postgres", seed: 1, options: onPostgres },
    { database: "the embedded database", seed: 2, options: async () => ({}) },
  ])(
    "a restart on $database completes them, overbooks nothing and keeps the line (seed $seed)",
    async ({ seed, options }) => {
      const [berth, webhook] = await Promise.all([
        site.startBerth(await options()),
        BindingWebhook.install(site),
      ]);
      for (const name of GANGS) await site.create(...gang(name, SIZE, { gpus: 4, limit: "1h" }));
      await berth.group(GANGS.at(-1)!, { state: "queued" });
      const heldIndexes = fc.sample(someButNotAll, { seed, numRuns: GANGS.length });

      // Four nodes hold two gangs at a time.
      for (let wave = 0; wave < WAVES; wave++) {
        const starting = GANGS.slice(2 * wave, 2 * wave + 2);
        const held = starting.flatMap((name) => heldIndexes[GANGS.indexOf(name)]!.map((i) => `${name}-${i}`));
        webhook.holds = (name) => held.includes(name);
        if (wave === 0) await site.addNodes(4);
        else for (const name of GANGS.slice(2 * wave - 2, 2 * wave)) await site.finish(name);
        await webhook.holding(held.length);

        await berth.kill("SIGKILL");
        webhook.refuse();
        for (const name of starting) expect((await site.nodesOf(name)).length).toBeLessThan(SIZE);
        await berth.restart();

        for (const name of starting) await site.running(name, SIZE);
        expect(await gpusByNode()).toEqual({ "node-1": 8, "node-2": 8, "node-3": 8, "node-4": 8 });
        expect(await lineOf(berth)).toEqual(GANGS.slice(2 * wave + 2));
      }
    },
  );
});

test("room that another scheduler took while Berth was down is not booked twice", async () => {
  const [berth, webhook] = await Promise.all([
    site.startBerth(await onPostgres()),
    BindingWebhook.install(site),
  ]);
  await site.addNodes(1);
  webhook.holds = () => true;
  await site.create(pod("planned", { gpus: 8 }));
  await webhook.holding(1);
  await berth.kill("SIGKILL");
  webhook.refuse();

  await site.create(pod("squatter", { gpus: 8, spec: { schedulerName: "other", nodeName: "node-1" } }));
  await berth.restart();
  await site.told("planned", "Unschedulable");
  expect(await gpusByNode()).toEqual({ "node-1": 8 });
});

test("a gang that succeeds while Berth is paused has succeeded, though its limit passes too", async () => {
  // On Postgres it would lose the lead, and read everything afresh for that reason.
  const berth = await site.startBerth();
  await site.addNodes(1);
  await site.create(...gang("brief", 2, { gpus: 4, limit: "8s" }));
  const { startedAt } = await berth.group("brief", { state: "running" });
  berth.process.freeze();
  await site.finish("brief");
  await waitFor("the limit to pass", async () => Date.now() > Date.parse(startedAt!) + 14_000);
  berth.process.signal("SIGCONT");
  expect(await berth.group("brief", { state: "finished" })).toMatchObject({ reason: "Succeeded" });
  await berth.process.said(/caught up with the cluster/);
});

describe("Berth waits, alive but not ready,", () => {
  test("for a database that comes up late, and carries on after it restarts", async () => {
    const database = await onPostgres();
    await site.addNodes(1);
    await postgres().stopServer();
    const berth = await site.launchBerth(database);
    await berth.process.said(/waiting for the database/);
    expect([await berth.status("/healthz"), await berth.status("/readyz")]).toEqual([200, 503]);
    await postgres().startServer();
    await site.create(pod("before", { gpus: 4 }));
    await berth.group("before", { state: "running" });

    await postgres().stopServer();
    await site.create(pod("during", { gpus: 4 }));
    await berth.process.said(/loading the state again|no longer leading/);
    expect(await site.nodesOf("during")).toEqual([]);
    await postgres().startServer();
    await site.running("during", 1);
  });

  test("for an API server that comes up late, and carries on after it restarts", async () => {
    await site.addNodes(1);
    await site.create(pod("early", { gpus: 8 }));
    await site.plane.stopApiServer();
    const berth = await site.launchBerth(await onPostgres());
    await berth.process.said(/cannot reach the API server, and will keep trying.*ECONNREFUSED/);
    expect([await berth.status("/healthz"), await berth.status("/readyz")]).toEqual([200, 503]);
    await site.plane.startApiServer();
    await berth.group("early", { state: "running" });

    await site.plane.stopApiServer();
    await site.plane.startApiServer();
    await site.addNodes(1, { prefix: "new" });
    await site.create(pod("late", { gpus: 8 }));
    const nodes = await waitFor("a binding", () => site.nodesOf("late"), { until: (all) => all.length });
    expect(nodes).toEqual(["new-1"]);
    await berth.process.said(/caught up with the cluster/);
  });
});
