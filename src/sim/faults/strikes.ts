import { MINUTE } from "../../core/base/duration.ts";
import { selectorFor } from "../../core/model/labels.ts";
import { type Job, type JobRun, shapeOf } from "../job.ts";
import type { Random } from "../random.ts";
import type { World } from "../world.ts";
import { randomJob } from "./scene.ts";

/** What a fault can reach. */
export interface Target {
  readonly world: World;
  readonly random: Random;
  readonly runs: readonly JobRun[];
  submit(name: string, namespace?: string): void;
  run(job: Job): void;
  /** Berth starts again within a minute. */
  crash(): void;
}

function soon({ world: { clock }, random }: Target, action: () => void): void {
  clock.at(clock.now() + random.int(1, MINUTE), action);
}

/** Strikes one of some things, if there are any. */
function oneOf<T>(
  things: (target: Target) => Iterable<T>,
  strike: (thing: T, target: Target) => void,
): Strike {
  return (target) => {
    const all = [...things(target)];
    if (all.length > 0) strike(target.random.pick(all), target);
  };
}

const pods = ({ world }: Target) => Array.from(world.cluster.pods.values(), ({ pod }) => pod);
const nodes = ({ world }: Target) => world.cluster.nodes.values();
const runs = (target: Target) => target.runs;
const providers = ({ world }: Target) => world.outside.providers.values();

type Strike = (target: Target) => void;

/** Faults that happen at a moment. Those that befall calls are in `unreliable.ts`. All but a lost node mend by themselves. */
export const STRIKES: Readonly<Record<string, Strike>> = {
  crash: (target) => target.crash(),
  // Right after an arrival is when leases and bindings are in flight.
  "crash while starting": (target) => {
    const { clock } = target.world;
    target.submit(`k${target.runs.length}`);
    clock.at(clock.now() + target.random.int(1, 100), () => target.crash());
  },
  // Its claimant may come early or late, or be too large, or never come.
  "hold asked for": (target) => {
    const { world, random, runs } = target;
    const id = `h${world.clock.now()}`;
    const job = { ...randomJob(random, `${id}-${runs.length}`), hold: id };
    const { namespace, pods, topology = {}, pools, limitMs: timeLimitMs } = job;
    const shapes = [shapeOf("any", pods, { topology, pools: pools?.once ?? {} })];
    const startAt = random.chance(0.3) ? world.clock.now() + MINUTE / 2 : undefined;
    const request = { id, namespace, shapes, timeLimitMs, ttlMs: random.int(1, MINUTE), startAt };
    world.scheduler.capacity.hold(request).catch(() => "Berth is down");
    if (random.chance(0.8)) soon(target, () => target.run(job));
  },
  maintenance: ({ world: { scheduler, clock }, random }) => {
    const from = clock.now() + random.int(0, MINUTE);
    const window = { selector: selectorFor({ rack: "r0" }), from, until: from + random.int(1, MINUTE) };
    scheduler.steering.bookMaintenance(`m${from}`, window, "operator").catch(() => "Berth is down");
  },
  top: oneOf(
    ({ world }) => world.scheduler.groups(),
    ({ id }, { world }) =>
      void world.scheduler.steering.steer(id, "top", "operator").catch(() => "Berth is down"),
  ),
  "pod deleted": oneOf(pods, ({ uid }, { world }) => world.cluster.stop(uid, "deleted")),
  "pod failed": oneOf(pods, ({ uid, node }, { world }) => node && world.cluster.finish(uid, "failed")),
  "job deleted": oneOf(runs, (run) => run.delete()),
  "job made again": oneOf(runs, (run, target) => {
    run.delete();
    target.submit(run.job.name, run.job.namespace);
  }),
  "node lost": oneOf(nodes, (node, target) => {
    const { cluster } = target.world;
    cluster.removeNode(node.name);
    for (const pod of pods(target)) if (pod.node === node.name) cluster.stop(pod.uid, "deleted");
    if (target.random.chance(0.7)) soon(target, () => cluster.setNode({ ...node, down: false }));
  }),
  "node not ready": oneOf(nodes, (node, target) => {
    const { cluster } = target.world;
    cluster.setNode({ ...node, down: true });
    soon(target, () => cluster.nodes.has(node.name) && cluster.setNode({ ...node, down: false }));
  }),
  "node cordoned": oneOf(nodes, (node, { world }) =>
    world.cluster.setNode({ ...node, cordoned: !node.cordoned }),
  ),
  "provider down": oneOf(providers, (provider, target) => {
    provider.down = "connection refused";
    soon(target, () => {
      provider.down = undefined;
    });
  }),
  "outsiders take a pool": oneOf(providers, (provider, target) => {
    const units = provider.total - provider.inUse;
    provider.outside += units;
    soon(target, () => {
      provider.outside -= units;
    });
  }),
  "lease lost": oneOf(providers, (provider) => {
    for (const id of provider.leases.keys()) provider.lose(id);
  }),
};
