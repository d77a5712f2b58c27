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

export const GPU = "nvidia.com/gpu";
const GIB = 2 ** 30;
const STEP_MS = 5 * SECOND;
const WARM_UP_STEPS = 100;

/** Each rack's GPUs are of one model. */
export const FLAVORS: readonly Flavor[] = Array.from({ length: 8 }, (_, i) => ({
  name: `model-${i}`,
  selector: selectorFor({ model: `model-${i}` }),
}));

const LAUNCHER = roleOf({ cpu: 1000, memory: GIB });

/** Four nodes in five have GPUs as a plain resource; or all do; or all have them as devices, which pods claim. */
export type Gpus = "mixed" | "plain" | "claimed";

interface Options {
  /** How many the jobs come from, in turn. */
  readonly namespaces?: number;
  readonly gpus?: Gpus;
}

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

function nodeAt(index: number, gpus: Gpus): NodeSpec {
  const count = gpus === "mixed" && index % 5 === 0 ? 0 : 8;
  const capacity = { cpu: 96_000, memory: 768 * GIB, [GPU]: count };
  const rack = Math.floor(index / 40);
  const labels = { rack: `rack-${rack}`, ...(count > 0 && { model: `model-${rack % FLAVORS.length}` }) };
  const node = nodeOf(`node-${index}`, capacity, labels);
  if (gpus !== "claimed") return node;
  const devices = devicesIn(node.name, GPU, count, (i) => ({
    attributes: { "example.com/model": "H100", "example.com/uuid": `GPU-${index}-${i}` },
    capacity: { memory: { value: 80 * GIB * 1000 } },
  }));
  return withInventory(node, { devices });
}

/** A full cluster in memory, whose line is kept at ten waiting pods a node. */
export class BusyCluster {
  readonly world: World;
  readonly #size: number;
  readonly #namespaces: number;
  readonly #roles: readonly Role[];
  readonly #random = new Random(1);
  #waiting = 0;
  #jobs = 0;

  constructor(size: number, settings: Partial<Settings>, { namespaces = 1, gpus = "mixed" }: Options = {}) {
    this.#namespaces = namespaces;
    this.#roles = rolesFor(gpus);
    const nodes = Array.from({ length: size }, (_, i) => nodeAt(i, gpus));
    this.#size = size;
    this.world = new World(nodes, { ...DEFAULT_SETTINGS, ...settings }).start();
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
    while (this.#waiting < 10 * this.#size) {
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
    const namespace = `team-${this.#jobs % this.#namespaces}`;
    return { name: `job-${this.#jobs++}`, namespace, pods, runMs, limitMs, topology };
  }
}
