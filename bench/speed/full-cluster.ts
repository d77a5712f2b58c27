import { DAY } from "../../src/core/base/duration.ts";
import { STRATEGIES, type StrategyName } from "../../src/core/queue/strategy.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { tuneCollector } from "../../src/service/collector.ts";
import { BusyCluster, GPU, type Options } from "./busy-cluster.ts";
import { mean, median, percentile } from "./figures.ts";

// Prints what a cycle costs on a busy cluster. A cycle here is all that one instant takes: events, plan, forecasts
// and commit, with the in-memory cluster's own work and the cycle that follows the bindings.

export interface CycleCase extends Options {
  readonly nodes: number;
  readonly cycles?: number;
  readonly strategy?: StrategyName;
  /** A tenant with a limit for each namespace. */
  readonly tenants?: boolean;
}

export interface CycleFigures {
  readonly medianMs: number;
  readonly p99Ms: number;
  readonly meanMs: number;
  /** The median time until the starts of a cycle are committed. Here the forecasts come after that. */
  readonly committedMs: number;
  readonly peakMiB: number;
  readonly startsPerCycle: number;
  readonly gpusInUse: number;
  readonly waitingGroups: number;
  /** How many groups had a forecast after the last cycle. */
  readonly forecasts: number;
}

tuneCollector();
const { nodes, cycles = 500, strategy, tenants, ...options }: CycleCase = JSON.parse(process.argv[2] ?? "");
const { policy } = DEFAULT_SETTINGS;
const count = options.namespaces ?? 1;
const teams = Array.from({ length: count }, (_, i) => ({
  name: `team-${i}`,
  namespaces: [`team-${i}`],
  weight: 1,
  guaranteed: {},
  limit: { [GPU]: Math.ceil((2 * 8 * nodes) / count) },
}));
const busy = new BusyCluster(
  nodes,
  {
    ...(strategy && { policy: { ...policy, strategy: STRATEGIES[strategy](1), shortestFirst: false } }),
    ...(tenants && { sharing: { tenants: teams, fair: false, halfLifeMs: DAY } }),
  },
  options,
);
const { scheduler } = busy.world;
await busy.warmUp();

let starts = 0;
let endings = 0;
let committedAt = 0;
scheduler.subscribe(({ history }) => {
  const started = history.filter(({ event }) => event === "Started").length;
  starts += started;
  if (started > 0) committedAt = performance.now();
  endings += history.filter(({ event }) => event === "Finished").length;
});
const times: number[] = [];
const committed: number[] = [];
while (times.length < cycles) {
  const before = endings;
  const ms = await busy.step();
  // An instant at which no job ends is far cheaper, and would flatter the figures.
  if (endings > before) times.push(ms);
  const beganAt = performance.now() - ms;
  if (committedAt > beganAt) committed.push(committedAt - beganAt);
}
const peakMiB = process.resourceUsage().maxRSS / 1024;
const figures: CycleFigures = {
  medianMs: median(times),
  p99Ms: percentile(times, 0.99),
  meanMs: mean(times),
  committedMs: median(committed),
  peakMiB,
  startsPerCycle: starts / cycles,
  gpusInUse: busy.gpusInUse,
  waitingGroups: busy.waitingGroups,
  forecasts: scheduler.groups().filter(({ estimate }) => estimate?.reserved === false).length,
};
console.log(JSON.stringify(figures));
