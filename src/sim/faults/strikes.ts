import { DAY, MINUTE } from "../../core/base/duration.ts";
import { selectorFor } from "../../core/model/labels.ts";
import { inLine } from "../../engine/state/listing.ts";
import { shapeOf } from "../job.ts";
import type { Job } from "../job-spec.ts";
import type { Random } from "../random.ts";
import type { World } from "../world.ts";
import type { BlackoutKind } from "./blackout.ts";
import type { Audit } from "./checkers/audit.ts";
import { RIVALS } from "./checkers/devices.ts";
import type { Scene } from "./scene.ts";
import type { Users } from "./users.ts";

/** What a fault can reach. */
export interface Target {
  readonly world: World;
  readonly scene: Scene;
  readonly users: Users;
  /** Told of the faults that excuse Berth for a while. */
  readonly audit: Audit;
  /** The trial does not end before the action has been taken. Returns its time. */
  after(ms: number, action: () => void): number;
  crash(downMs: number): void;
  cutOff(kind: BlackoutKind, ms: number): void;
}

/** Each has random numbers of its own, so that it is the same whatever came before. */
export type Strike = (target: Target, random: Random) => void;

/** Strikes one of some things, if there are any. */
export function oneOf<T>(
  things: (target: Target) => Iterable<T>,
  strike: (thing: T, target: Target, random: Random) => void,
): Strike {
  return (target, random) => {
    const all = [...things(target)];
    if (all.length > 0) strike(random.pick(all), target, random);
  };
}

/** By name, since pods that are replaced at one instant can be made in any order. */
const pods = ({ world }: Target) =>
  Array.from(world.cluster.pods.values(), ({ pod }) => pod).sort(
    (a, b) => Number(a.name > b.name) - Number(a.name < b.name),
  );
const nodes = ({ world }: Target) => world.cluster.nodes.values();
const runs = ({ audit }: Target) => audit.evidence.witness.runs.filter((run) => run.deletedAt === undefined);
export const liveRuns = (target: Target) => runs(target).filter(({ active }) => active);
const providers = ({ world }: Target) => world.outside.providers.values();
export const ignoreIfDown = (): void => {};

function disturbPools({ audit }: Target, until: number): void {
  audit.idleRoom.disturbPools(until);
  audit.starvation.disturb(until);
}

/** Faults that happen at a moment. Those that befall calls are in `unreliable.ts`. All but a lost node mend by themselves. */
export const STRIKES: Readonly<Record<string, Strike>> = {
  crash: (target, random) => target.crash(target.scene.delayMs(random)),
  // Right after an arrival is when leases and bindings are in flight.
  "crash while starting": (target, random) => {
    const { scene, users, world } = target;
    users.submit({ jobs: [scene.job(random, `k${world.clock.now()}`)] });
    target.after(random.int(1, 100 + 3 * scene.tickMs), () => target.crash(random.int(1, MINUTE)));
  },
  // Its claimant may come early or late, or be too large, or never come.
  "hold asked for": (target, random) => {
    const { world, scene, users, audit } = target;
    const id = `h${world.clock.now()}`;
    const job: Job = { ...scene.job(random, id), hold: id };
    const { namespace, pods, topology = {}, pools, limitMs: timeLimitMs } = job;
    const shapes = [shapeOf("any", pods, { topology, pools: pools?.once ?? {} })];
    const startAt = random.chance(0.3) ? world.clock.now() + MINUTE / 2 : undefined;
    const request = { id, namespace, shapes, timeLimitMs, ttlMs: random.int(1, MINUTE), startAt };
    world.scheduler.capacity.hold(request).catch(ignoreIfDown);
    audit.starvation.disturb(world.clock.now() + 2 * MINUTE);
    if (random.chance(0.8)) target.after(random.int(1, MINUTE), () => users.submit({ jobs: [job] }));
  },
  "hold left unclaimed": (target, random) => {
    const { world, scene, audit } = target;
    const id = `u${world.clock.now()}`;
    const { namespace, pods, limitMs: timeLimitMs } = scene.job(random, id);
    const startAt = target.after(Math.min(20 * scene.delayMs(random), 6 * DAY), () => {});
    const request = { id, namespace, shapes: [shapeOf("any", pods)], timeLimitMs, ttlMs: MINUTE, startAt };
    world.scheduler.capacity.hold(request).catch(ignoreIfDown);
    audit.starvation.expectMaintenance({
      from: startAt,
      until: startAt + (timeLimitMs ?? scene.settings.assumedMs) + MINUTE,
    });
  },
  maintenance: (target, random) => {
    const { world, scene, audit } = target;
    const [noticeMs, lastsMs] = [scene.delayMs(random), scene.delayMs(random)];
    const until = target.after(noticeMs + lastsMs, () => {});
    const window = { selector: selectorFor({ rack: "r0" }), from: until - lastsMs, until };
    world.scheduler.steering.bookMaintenance(`m${window.from}`, window, "operator").catch(ignoreIfDown);
    audit.starvation.expectMaintenance(window);
  },
  top: oneOf(
    // The order in which tenants are expected to take turns depends on when the last cycle ran.
    ({ world }) => world.scheduler.groups().sort(inLine),
    ({ id }, { world }) => void world.scheduler.steering.steer(id, "top", "operator").catch(ignoreIfDown),
  ),
  "pod deleted": oneOf(pods, ({ uid }, { world }) => world.cluster.stop(uid, "deleted")),
  "pod stuck": oneOf(pods, ({ uid, node }, target, random) => {
    const { world, scene, audit } = target;
    const stuckMs = node === undefined ? 0 : 3 * scene.delayMs(random);
    world.cluster.stop(uid, "deleted", stuckMs);
    // Others may be backfilled until its guessed end, which is at most twice the truth.
    const goneAt = target.after(scene.longestStopMs + stuckMs, () => {});
    audit.starvation.disturb(goneAt + Math.max(scene.settings.assumedMs, stuckMs));
  }),
  "pod failed": oneOf(pods, ({ uid, node }, { world }) => node && world.cluster.finish(uid, "failed")),
  "job deleted": oneOf(liveRuns, (run, { users }) => users.delete(run)),
  "job made again": oneOf(runs, (run, { users, scene }, random) => {
    users.delete(run);
    users.submit({ jobs: [{ ...scene.job(random, run.job.name), namespace: run.job.namespace }] });
  }),
  "job suspended": oneOf(liveRuns, ({ jobs }, target, random) => {
    for (const job of jobs) job.suspend();
    target.after(target.scene.delayMs(random), () => {
      for (const job of jobs) job.resume();
    });
  }),
  "node lost": oneOf(nodes, (node, target, random) => {
    const { cluster, clock } = target.world;
    cluster.removeNode(node.name);
    target.audit.starvation.disturb(clock.now());
    for (const pod of pods(target)) if (pod.node === node.name) cluster.stop(pod.uid, "evicted");
    if (random.chance(0.7))
      target.after(target.scene.delayMs(random), () => cluster.setNode({ ...node, down: false }));
  }),
  "node not ready": oneOf(nodes, (node, target, random) => {
    const { cluster } = target.world;
    cluster.setNode({ ...node, down: true });
    target.after(random.int(1, MINUTE), () => {
      const present = cluster.nodes.get(node.name);
      if (present) cluster.setNode({ ...present, down: false });
    });
  }),
  // Kubernetes evicts its pods, and they stay until someone removes them by force.
  "node dead": oneOf(nodes, (node, target, random) => {
    const { cluster } = target.world;
    if (cluster.deadNodes.has(node.name)) return;
    cluster.deadNodes.add(node.name);
    cluster.setNode({ ...node, down: true });
    for (const pod of pods(target)) if (pod.node === node.name) cluster.stop(pod.uid, "evicted");
    const backAt = target.after(random.int(MINUTE, 8 * MINUTE), () => {
      const present = cluster.nodes.get(node.name);
      if (present) cluster.setNode({ ...present, down: false });
    });
    target.audit.starvation.disturb(backAt);
  }),
  "node cordoned": oneOf(nodes, (node, { world, audit }) => {
    world.cluster.setNode({ ...node, cordoned: !node.cordoned });
    audit.starvation.disturb(world.clock.now());
  }),
};

/** Half of them begin just after a gang has lost a pod, and outlast its patience. */
function blackout(kind: BlackoutKind): Strike {
  return (target, random) => {
    const bound = pods(target).filter(({ node }) => node !== undefined);
    if (bound.length > 0 && random.chance(0.5)) target.world.cluster.stop(random.pick(bound).uid, "deleted");
    const ms = random.int(1, 2 * MINUTE);
    target.after(random.int(0, MINUTE / 6), () => target.cutOff(kind, ms));
  };
}

/** They need a network between Berth and the cluster, which twins do not have. */
export const BLACKOUTS: Readonly<Record<string, Strike>> = {
  "API server out": blackout("outage"),
  "process paused": blackout("pause"),
};

/** Berth learns of these by polling. A restart polls at once and so rightly learns sooner, which twins must not. */
export const PROVIDER_STRIKES: Readonly<Record<string, Strike>> = {
  "provider down": oneOf(providers, (provider, target, random) => {
    provider.down = "connection refused";
    const mend = (): void => {
      provider.down = undefined;
    };
    disturbPools(target, target.after(target.scene.delayMs(random), mend));
  }),
  "outsiders take a pool": oneOf(providers, (provider, target, random) => {
    const units = provider.total - provider.inUse;
    provider.outside += units;
    const mend = (): void => {
      provider.outside -= units;
    };
    disturbPools(target, target.after(target.scene.delayMs(random), mend));
  }),
  "lease lost": oneOf(providers, (provider) => {
    for (const id of provider.leases.keys()) provider.lose(id);
  }),
};

export const DEVICE_STRIKES: Readonly<Record<string, Strike>> = {
  // Half of the time it races with a start. Nothing keeps it from a device that is in use.
  "rival allocates": oneOf(nodes, ({ name, inventory }, target, random) => {
    const { world, scene, users, audit } = target;
    const devices = inventory?.devices.filter(({ pooled }) => !pooled) ?? [];
    if (devices.length === 0) return;
    const { id, counters, classes, shareable } = random.pick(
      devices.slice(0, random.pick([1, devices.length])),
    );
    const device = {
      id,
      counters,
      request: "gpu",
      class: classes[0] ?? "",
      part: 1,
      ...(shareable && { share: { slots: 2 } }),
    };
    const uid = `rival-${world.clock.now()}`;
    if (random.chance(0.5)) users.submit({ jobs: [scene.job(random, `r${world.clock.now()}`)] });
    const claim = {
      uid,
      namespace: RIVALS,
      name: uid,
      allocation: { devices: [device] },
      node: name,
      users: [],
    };
    const delayMs = random.int(0, 20 * scene.tickMs);
    target.after(delayMs, () => world.cluster.claims.put(claim));
    const goneAt = target.after(delayMs + 5 * scene.delayMs(random), () => world.cluster.claims.remove(uid));
    const node = audit.evidence.witness.node(name);
    node.changedAt = Math.max(node.changedAt, goneAt);
    audit.starvation.disturb(goneAt);
  }),
};
