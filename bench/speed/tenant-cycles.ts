import { parseArgs } from "node:util";
import { DAY } from "../../src/core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { tuneCollector } from "../../src/service/collector.ts";
import { BusyCluster, FLAVORS } from "./busy-cluster.ts";
import type { TenantFigures } from "./cycle.ts";
import { TEAMS, tenantTree } from "./tenant-tree.ts";

// Prints the CPU time of a cycle with one tenant, and with a tree of them. The two clusters take turns in one process,
// so that a change in the machine's speed weighs on both.

const CYCLES_PER_TURN = 10;

tuneCollector();
const { values } = parseArgs({
  options: { nodes: { type: "string", default: "10000" }, cycles: { type: "string", default: "300" } },
});
const [nodes, cycles] = [Number(values.nodes), Number(values.cycles)];
const sharing = { tenants: [], fair: true, halfLifeMs: DAY };
const tree = {
  layout: { ...DEFAULT_SETTINGS.layout, flavors: FLAVORS },
  sharing: { ...sharing, tenants: tenantTree(0.8 * nodes * 8) },
};
const runs = [
  new BusyCluster(nodes, { forecastDepth: 0, sharing }),
  new BusyCluster(nodes, { forecastDepth: 0, ...tree }, { namespaces: TEAMS }),
].map((busy) => ({ busy, cpuMs: 0, starts: 0, evictions: 0 }));

for (const run of runs) {
  await run.busy.warmUp();
  run.busy.world.scheduler.subscribe(({ history }) => {
    run.starts += history.filter(({ event }) => event === "Started").length;
    run.evictions += history.filter(({ event }) => event === "Preempted").length;
  });
}
let done = 0;
for (; done < cycles; done += CYCLES_PER_TURN) {
  for (const run of runs) {
    const before = process.cpuUsage();
    for (let i = 0; i < CYCLES_PER_TURN; i++) await run.busy.step();
    const { user, system } = process.cpuUsage(before);
    run.cpuMs += (user + system) / 1000;
  }
}

const figures = runs.map(
  ({ busy, cpuMs, starts, evictions }): TenantFigures => ({
    cpuMs: cpuMs / done,
    startsPerCycle: starts / done,
    evictionsPerCycle: evictions / done,
    gpusInUse: busy.gpusInUse,
    waitingGroups: busy.waitingGroups,
  }),
);
console.log(JSON.stringify(figures));
