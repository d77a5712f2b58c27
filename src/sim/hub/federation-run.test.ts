import { expect, test } from "vitest";
import { HOUR, MINUTE } from "../../core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../../engine/ports/settings.ts";
import { roleOf } from "../job.ts";
import { generate, SCENARIOS } from "../scenarios.ts";
import type { Arrival } from "../workload.ts";
import { Federation } from "./federation.ts";
import { FederationRun } from "./federation-run.ts";
import { figuresOf } from "./figures.ts";

async function play(clusters: object[], selection: string, jobs: readonly Arrival[]) {
  const federation = Federation.parse({ clusters });
  const played = new FederationRun(
    federation.clusters,
    federation.selections[selection]!,
    { ...DEFAULT_SETTINGS, forecastDepth: 0 },
    1,
  );
  await played.run(jobs);
  return figuresOf(played, federation.priced);
}

const cluster = (name: string, price: number, count: number, rest = {}) => ({
  name,
  price,
  nodes: [{ count, capacity: { cpu: 64, memory: "256Gi" } }],
  ...rest,
});

function job(name: string, submitAt: number, runMs: number, nodes = 1): Arrival {
  return {
    name,
    namespace: "default",
    submitAt,
    runMs,
    limitMs: HOUR,
    pods: Array(nodes).fill(roleOf({ cpu: 64_000 })),
  };
}

test("least-cost beats random on cost, and earliest beats it on wait", async () => {
  const { jobs } = generate({ ...SCENARIOS.hpc, jobs: 80 }, 1);
  const clusters = [cluster("a", 1, 64), cluster("b", 2, 16, { reportEvery: "5m" }), cluster("c", 4, 8)];
  const random = await play(clusters, "random", jobs);
  expect(random).toMatchObject({ jobs: 80, neverStarted: 0 });
  expect((await play(clusters, "least-cost", jobs)).cost).toBeLessThan(random.cost);
  expect((await play(clusters, "earliest", jobs)).meanWaitSeconds).toBeLessThan(random.meanWaitSeconds!);
}, 60_000);

test("a stale report hides room that has come free", async () => {
  const jobs = [job("brief", 0, 15 * MINUTE), job("next", 18 * MINUTE, MINUTE)];
  const onCheap = async (reportEvery: string) =>
    (await play([cluster("cheap", 1, 1, { reportEvery }), cluster("dear", 2, 1)], "cheap-if-soon", jobs))
      .clusters.cheap!.jobs;
  expect([await onCheap("1m"), await onCheap("10m")]).toEqual([2, 1]);
});

test("jobs wait at the hub for a cluster's limit, and one that fits nowhere never starts", async () => {
  const jobs = [
    job("a", 0, HOUR / 2),
    job("wide", 0, MINUTE, 3),
    job("b", 0, HOUR / 2),
    job("c", 0, HOUR / 2),
  ];
  const only = cluster("only", 2, 2, { reportEvery: "10m", state: { berth: { maxJobs: 1 } } });
  expect(await play([only], "random", jobs)).toMatchObject({
    neverStarted: 1,
    meanWaitSeconds: 1800,
    cost: 2 * 64 * 1.5,
  });
});
