import { parseArgs } from "node:util";
import { DAY } from "../../src/core/base/duration.ts";
import { tuneCollector } from "../../src/service/collector.ts";
import { BusyCluster, GPU, type Gpus } from "./busy-cluster.ts";
import type { CycleFigures } from "./cycle.ts";
import { median, percentile } from "./figures.ts";

// Prints what a cycle costs on a busy cluster. A cycle here is all that one instant takes: events, plan
// and commit, with the in-memory cluster's own work and the cycle that follows the bindings.

const CYCLES = 1000;

tuneCollector();
const { values } = parseArgs({
  options: { nodes: { type: "string" }, tenants: { type: "string" }, gpus: { type: "string" } },
});
const tenants = Number(values.tenants ?? 0);
const sharing = tenants ? { tenants: [], fair: true, halfLifeMs: DAY } : undefined;
const busy = new BusyCluster(
  Number(values.nodes),
  { forecastDepth: 0, sharing },
  { namespaces: tenants || 1, gpus: values.gpus as Gpus | undefined },
);
const { scheduler, cluster } = busy.world;
await busy.warmUp();

let starts = 0;
let endings = 0;
scheduler.subscribe(({ history }) => {
  starts += history.filter(({ event }) => event === "Started").length;
  endings += history.filter(({ event }) => event === "Finished").length;
});
const times: number[] = [];
while (times.length < CYCLES) {
  const before = endings;
  const ms = await busy.step();
  // An instant at which no job ends is far cheaper, and would flatter the figures.
  if (endings > before) times.push(ms);
}

let gpusInUse = 0;
for (const { pod } of cluster.pods.values()) gpusInUse += pod.node ? (pod.role.requests[GPU] ?? 0) : 0;
const figures: CycleFigures = {
  medianMs: median(times),
  p99Ms: percentile(times, 0.99),
  meanMs: times.reduce((sum, ms) => sum + ms) / CYCLES,
  peakMiB: process.resourceUsage().maxRSS / 1024,
  startsPerCycle: starts / CYCLES,
  gpusInUse: gpusInUse / [...cluster.nodes.values()].reduce((sum, { capacity }) => sum + capacity[GPU]!, 0),
  waitingGroups: scheduler.groups().filter(({ state }) => state === "queued").length,
};
console.log(JSON.stringify(figures));
