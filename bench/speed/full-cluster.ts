import { parseArgs } from "node:util";
import { tuneCollector } from "../../src/service/collector.ts";
import { BusyCluster, type Gpus } from "./busy-cluster.ts";
import type { CycleFigures } from "./cycle.ts";
import { median, percentile } from "./figures.ts";

// Prints what a cycle costs on a busy cluster. A cycle here is all that one instant takes: events, plan
// and commit, with the in-memory cluster's own work and the cycle that follows the bindings.

const CYCLES = 1000;

tuneCollector();
const { values } = parseArgs({
  options: { nodes: { type: "string" }, gpus: { type: "string" } },
});
const busy = new BusyCluster(
  Number(values.nodes),
  { forecastDepth: 0 },
  { gpus: values.gpus as Gpus | undefined },
);
const { scheduler } = busy.world;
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

const figures: CycleFigures = {
  medianMs: median(times),
  p99Ms: percentile(times, 0.99),
  meanMs: times.reduce((sum, ms) => sum + ms) / CYCLES,
  peakMiB: process.resourceUsage().maxRSS / 1024,
  startsPerCycle: starts / CYCLES,
  gpusInUse: busy.gpusInUse,
  waitingGroups: busy.waitingGroups,
};
console.log(JSON.stringify(figures));
