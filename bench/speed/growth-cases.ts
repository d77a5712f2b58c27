import { HOUR, MINUTE, SECOND } from "../../src/core/base/duration.ts";
import type { Role } from "../../src/core/model/specs.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { tuneCollector } from "../../src/service/collector.ts";
import { type Job, nodeOf, roleOf } from "../../src/sim/job.ts";
import { Random } from "../../src/sim/random.ts";
import { World } from "../../src/sim/world.ts";
import { BusyCluster, GPU, nodeAt, USUAL } from "./busy-cluster.ts";
import { median } from "./figures.ts";
import { withRule } from "./pod-rules.ts";

// Prints the milliseconds that one case takes at one size, with the default settings.

const ONE_GPU = roleOf({ cpu: 8000, [GPU]: 1 });
const WHOLE_NODE = roleOf({ cpu: 64_000, [GPU]: 8 });
const LAUNCHER = roleOf({ cpu: 40_000 });

const CASES = {
  /** Until a gang with hostname anti-affinity is bound, on as many idle nodes as it has pods. */
  async apart(pods) {
    const world = await idle(pods);
    return timed(world, [withRule(job("wide", pods, ONE_GPU), "anti-affinity")], pods);
  },
  /** The longest step of that, after each of which the engine looks at its clock and could let other work run. */
  async "apart-stall"(pods) {
    const world = await idle(pods);
    const now = world.clock.now.bind(world.clock);
    let [lookedAt, longestMs] = [performance.now(), 0];
    world.clock.now = () => {
      longestMs = Math.max(longestMs, performance.now() - lookedAt);
      lookedAt = performance.now();
      return now();
    };
    await timed(world, [withRule(job("wide", pods, ONE_GPU), "anti-affinity")], pods);
    return longestMs;
  },
  /** Until that many urgent pods have evicted, and are bound, on twice as many full nodes. */
  async urgent(pods) {
    const world = await full(2 * pods);
    return timed(
      world,
      Array.from({ length: pods }, (_, i) => ({ ...job(`urgent-${i}`, 1, ONE_GPU), priority: 100 })),
      pods,
    );
  },
  /** The same for one urgent gang, whose launcher does not fit beside a worker, on that many full nodes. */
  async launcher(nodes) {
    const world = await full(nodes);
    const { pods, ...gang } = job("urgent", 32, WHOLE_NODE);
    return timed(
      world,
      [withRule({ ...gang, pods: [LAUNCHER, ...pods], priority: 100 }, "anti-affinity")],
      33,
    );
  },
  /** Until that many idle nodes are full, from a backlog of ten pods a node that has only just come. */
  fill: (nodes) => new BusyCluster(nodes, {}, { ...USUAL, urgent: 0 }).step(),
  /** The whole life of one job with a pod on each of that many nodes. */
  async wide(pods) {
    const nodes = Array.from({ length: pods }, (_, i) => nodeOf(`cpu-${i}`, { cpu: 1000 }));
    return timed(
      new World(nodes, DEFAULT_SETTINGS).start(),
      [{ ...job("wide", pods, roleOf({ cpu: 1000 })), runMs: MINUTE }],
      pods,
      HOUR,
    );
  },
  /** The median cycle at a job's end on 1,000 full nodes, while a gang of that many pods waits. */
  behind: (pods) => cycleBehind(job("wide", pods, WHOLE_NODE)),
  "behind-spread": (pods) => cycleBehind(withRule(job("wide", pods, WHOLE_NODE), "zone spread")),
} satisfies Record<string, (size: number) => Promise<number>>;

export type CaseName = keyof typeof CASES;

function job(name: string, count: number, role: Role): Job {
  return { name, namespace: "default", pods: new Array(count).fill(role), runMs: 100 * HOUR };
}

async function idle(nodes: number): Promise<World> {
  const world = new World(
    Array.from({ length: nodes }, (_, i) => nodeAt(i, "plain")),
    DEFAULT_SETTINGS,
  ).start();
  await world.run(0);
  return world;
}

/** Each GPU has a job of its own, and they have started over some minutes. */
async function full(nodes: number): Promise<World> {
  const world = await idle(nodes);
  for (let i = 0; i < 8 * nodes; i++) {
    world.submit(job(`low-${i}`, 1, ONE_GPU));
    if (i % nodes === 0) await world.run(world.clock.now() + MINUTE);
  }
  await world.run(world.clock.now() + MINUTE);
  return world;
}

async function timed(world: World, jobs: readonly Job[], pods: number, forMs = SECOND): Promise<number> {
  let bound = 0;
  const began = performance.now();
  for (const some of jobs) world.submit(some, (_, what) => (bound += Number(what === "bound")));
  await world.run(world.clock.now() + forMs);
  if (bound !== pods) throw new Error(`${bound} of ${pods} pods were bound`);
  return performance.now() - began;
}

async function cycleBehind(gang: Job): Promise<number> {
  const [world, random] = [await idle(1000), new Random(1)];
  // One ends each minute, on a node far from the last.
  for (let i = 0; i < 1000; i++) {
    const runMs = (((i * 617) % 1000) + 1) * MINUTE;
    world.submit({ ...job(`job-${i}`, 1, WHOLE_NODE), runMs, limitMs: runMs * random.int(1, 3) });
  }
  await world.run(0);
  world.submit({ ...gang, limitMs: 200 * HOUR });
  const times: number[] = [];
  while (times.length < 200) {
    const began = performance.now();
    await world.run(world.clock.now() + MINUTE);
    times.push(performance.now() - began);
  }
  return median(times);
}

tuneCollector();
const [name, size] = process.argv.slice(2);
const play = CASES[name as CaseName];
// A scheduler that has run for a while has compiled its code.
await play(Math.max(Math.round(Number(size) / 4), 48));
console.log(await play(Number(size)));
