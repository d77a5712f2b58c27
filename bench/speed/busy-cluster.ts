import { sum } from "../../src/core/base/collections.ts";
import { HOUR, SECOND } from "../../src/core/base/duration.ts";
import type { Flavor } from "../../src/core/model/flavors.ts";
import { selectorFor } from "../../src/core/model/labels.ts";
import type { NodeSpec, Role } from "../../src/core/model/specs.ts";
import { DEFAULT_SETTINGS, type Settings } from "../../src/engine/ports/settings.ts";
import { claimFor, devicesIn, withClaims, withInventory } from "../../src/sim/devices.ts";
import { type Job, nodeOf, roleOf } from "../../src/sim/job.ts";
import { Random } from "../../src/sim/random.ts";
import { World } from "../../src/sim/world.ts";
import type { RuleName } from "./pod-rules.ts";
import { RULES, withRule } from "./pod-rules.ts";

export const GPU = "nvidia.com/gpu";
const GIB = 2 ** 30;
const STEP_MS = 5 * SECOND;
const WARM_UP_STEPS = 50;

/** Each rack's GPUs are of one model. */
export const FLAVORS: readonly Flavor[] = Array.from({ length: 8 }, (_, i) => ({
  name: `model-${i}`,
  selector: selectorFor({ model: `model-${i}` }),
}));

const LAUNCHER = roleOf({ cpu: 1000, memory: GIB });

/** Four nodes in five have GPUs as a plain resource; or all do; or all have them as devices, which pods claim. */
export type Gpus = "mixed" | "plain" | "claimed";

export interface Options {
  /** How many the jobs come from, in turn. */
  readonly namespaces?: number;
  readonly gpus?: Gpus;
  /** The part of the gangs that have a rule about their own pods. */
  readonly ruled?: number;
  /** The part of the jobs that have a higher priority, and preempt. */
  readonly urgent?: number;
  /** The part of the jobs that wait without pods. */
  readonly dormant?: number;
  /** How many pods wait for each node. */
  readonly backlog?: number;
  /** Each Job is deleted as it ends, so that the cluster in memory does not grow. */
  readonly deletesFinished?: boolean;
}

/** What users have: namespaces, priorities, and operators' pod rules on half of the gangs. */
export const USUAL: Options = { namespaces: 20, ruled: 0.5, urgent: 0.02 };

function rolesFor(gpus: Gpus): Role[] {
  return [0, 1, 2, 4, 8].flatMap((count) =>
    [2, 4, 6, 8, 12].flatMap((cpus) =>
      [2, 4, 6, 8].map((gibPerCpu) => {
        const cores = cpus * (count || 4);
        const amounts = { cpu: cores * 1000, memory: cores * gibPerCpu * GIB };
        return gpus === "claimed" && count > 0
          ? withClaims(roleOf(amounts), claimFor("gpus", [{ name: "gpus", class: GPU, count }]))
          : roleOf({ ...amounts, [GPU]: count });
      }),
    ),
  );
}

export function nodeAt(index: number, gpus: Gpus): NodeSpec {
  const count = gpus === "mixed" && index % 5 === 0 ? 0 : 8;
  const capacity = { cpu: 96_000, memory: 768 * GIB, [GPU]: count };
  const rack = Math.floor(index / 40);
  const labels = {
    zone: `zone-${rack % 3}`,
    rack: `rack-${rack}`,
    ...(count > 0 && { model: `model-${rack % FLAVORS.length}` }),
  };
  const node = nodeOf(`node-${index}`, capacity, labels);
  if (gpus !== "claimed") return node;
  const devices = devicesIn(node.name, GPU, count, (i) => ({
    attributes: { "example.com/model": "H100", "example.com/uuid": `GPU-${index}-${i}` },
    capacity: { memory: { value: 80 * GIB * 1000 } },
  }));
  return withInventory(node, { devices });
}

/** A full cluster in memory, whose line is kept at one length. */
export class BusyCluster {
  readonly world: World;
  readonly #size: number;
  readonly #options: Options;
  readonly #roles: readonly Role[];
  readonly #random = new Random(1);
  #waiting = 0;
  #jobs = 0;

  constructor(size: number, settings: Partial<Settings>, options: Options = {}) {
    const { gpus = "mixed" } = options;
    this.#options = options;
    this.#roles = rolesFor(gpus);
    const nodes = Array.from({ length: size }, (_, i) => nodeAt(i, gpus));
    this.#size = size;
    this.world = new World(nodes, { ...DEFAULT_SETTINGS, ...settings }).start();
    this.world.cluster.keepsFinishedJobs = !options.deletesFinished;
  }

  /** As a part of all. */
  get gpusInUse(): number {
    const { pods, nodes } = this.world.cluster;
    const used = sum(pods.values(), ({ pod }) => (pod.node ? (pod.role.requests[GPU] ?? 0) : 0));
    return used / sum(nodes.values(), ({ capacity }) => capacity[GPU] ?? 0);
  }

  get waitingGroups(): number {
    return this.world.scheduler.groups().filter(({ state }) => state === "queued").length;
  }

  async warmUp(): Promise<void> {
    for (let i = 0; i < WARM_UP_STEPS; i++) await this.step();
  }

  /** Moves on to the next instant, and says how many milliseconds all of it took. */
  async step(): Promise<number> {
    const { world } = this;
    while (this.#waiting < (this.#options.backlog ?? 10) * this.#size) {
      const job = this.randomJob();
      this.#waiting += job.pods.length;
      world.clock.at(world.clock.now() + STEP_MS, () =>
        world.submit(job, ({ node }, what) => {
          if (what === "bound") this.#waiting--;
          else if (what === "evicted" && node !== undefined) this.#waiting++;
        }),
      );
    }
    const began = performance.now();
    await world.run(world.clock.now() + STEP_MS);
    return performance.now() - began;
  }

  randomJob(): Job {
    const random = this.#random;
    const pods: Role[] = new Array(random.pick([1, 1, 1, 2, 2, 4, 4, 8, 16, 32])).fill(
      random.pick(this.#roles),
    );
    if (random.chance(0.1)) pods.push(LAUNCHER);
    const runMs = STEP_MS * Math.ceil(random.exponential(HOUR) / STEP_MS);
    const limitMs = random.chance(0.8) ? runMs * random.int(1, 3) : undefined;
    const topology = pods.length > 1 && random.chance(0.1) ? { required: "rack" } : {};
    const { namespaces = 1, ruled = 0, urgent = 0, dormant = 0 } = this.#options;
    const namespace = `team-${this.#jobs % namespaces}`;
    // Drawn apart, so that the jobs are otherwise the same whatever the options.
    const own = Random.keyed(this.#jobs, "traits");
    const [priority, autostart] = [own.chance(urgent) ? 100 : 0, own.chance(dormant)];
    const name = `job-${this.#jobs++}`;
    const job = { name, namespace, pods, runMs, limitMs, topology, priority, autostart, labels: undefined };
    const takesRule = pods.length > 1 && !topology.required && own.chance(ruled);
    return takesRule ? withRule(job, own.pick(Object.keys(RULES) as RuleName[])) : job;
  }
}
