import { HOUR, SECOND } from "../../src/core/duration.ts";
import type { Role } from "../../src/core/model.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/settings.ts";
import { type Job, nodeOf, roleOf } from "../../src/sim/job.ts";
import { Random } from "../../src/sim/random.ts";
import { World } from "../../src/sim/world.ts";
import type { CycleFigures } from "./cycle.ts";
import { median, percentile } from "./figures.ts";

// Prints what a cycle costs on a full cluster with ten waiting pods a node. A cycle here is all that one instant
// takes: events, plan and commit, with the in-memory cluster's own work and the cycle that follows the bindings.

const GPU = "nvidia.com/gpu";
const GIB = 2 ** 30;
const STEP_MS = 5 * SECOND;
const WARM_UP_CYCLES = 100;
const CYCLES = 1000;

const size = Number(process.argv[2]);
const random = new Random(1);
const nodes = Array.from({ length: size }, (_, i) => {
  const capacity = { cpu: 96_000, memory: 768 * GIB, [GPU]: i % 5 === 0 ? 0 : 8 };
  return nodeOf(`node-${i}`, capacity, { rack: `rack-${Math.floor(i / 40)}` });
});
const roles: Role[] = [0, 1, 2, 4, 8].flatMap((gpus) =>
  [2, 4, 6, 8, 12].flatMap((cpus) =>
    [2, 4, 6, 8].map((gibPerCpu) => {
      const cores = cpus * (gpus || 4);
      return roleOf({ cpu: cores * 1000, memory: cores * gibPerCpu * GIB, [GPU]: gpus });
    }),
  ),
);
const launcher = roleOf({ cpu: 1000, memory: GIB });

function randomJob(id: number): Job {
  const pods: Role[] = new Array(random.pick([1, 1, 1, 2, 2, 4, 4, 8, 16, 32])).fill(random.pick(roles));
  if (random.chance(0.1)) pods.push(launcher);
  const runMs = STEP_MS * Math.ceil(random.exponential(HOUR) / STEP_MS);
  const limitMs = random.chance(0.8) ? runMs * random.int(1, 3) : undefined;
  const topology = pods.length > 1 && random.chance(0.1) ? { required: "rack" } : {};
  return { name: `job-${id}`, namespace: "default", pods, runMs, limitMs, topology };
}

const world = new World(nodes, { ...DEFAULT_SETTINGS, forecastDepth: 0 }).start();
let waiting = 0;
let jobs = 0;
let starts = 0;
let endings = 0;
world.scheduler.subscribe(({ history }) => {
  starts += history.filter(({ event }) => event === "Started").length;
  endings += history.filter(({ event }) => event === "Finished").length;
});

async function step(): Promise<number> {
  while (waiting < 10 * size) {
    const job = randomJob(jobs++);
    waiting += job.pods.length;
    world.clock.at(world.clock.now() + STEP_MS, () =>
      world.submit(job, (_, what) => {
        if (what === "bound") waiting--;
      }),
    );
  }
  const began = performance.now();
  await world.run(world.clock.now() + STEP_MS);
  return performance.now() - began;
}

for (let i = 0; i < WARM_UP_CYCLES; i++) await step();
starts = 0;
const times: number[] = [];
while (times.length < CYCLES) {
  const before = endings;
  const ms = await step();
  // An instant at which no job ends is far cheaper, and would flatter the figures.
  if (endings > before) times.push(ms);
}

let gpusInUse = 0;
for (const { pod } of world.cluster.pods.values()) gpusInUse += pod.node ? (pod.role.requests[GPU] ?? 0) : 0;
const figures: CycleFigures = {
  medianMs: median(times),
  p99Ms: percentile(times, 0.99),
  meanMs: times.reduce((sum, ms) => sum + ms) / CYCLES,
  peakMiB: process.resourceUsage().maxRSS / 1024,
  startsPerCycle: starts / CYCLES,
  gpusInUse: gpusInUse / nodes.reduce((sum, { capacity }) => sum + capacity[GPU]!, 0),
  waitingGroups: world.scheduler.groups().filter(({ state }) => state === "queued").length,
};
console.log(JSON.stringify(figures));
