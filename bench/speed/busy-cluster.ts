import { HOUR, SECOND } from "../../src/core/base/duration.ts";
import type { Role } from "../../src/core/model/specs.ts";
import { DEFAULT_SETTINGS, type Settings } from "../../src/engine/ports/settings.ts";
import { type Job, nodeOf, roleOf } from "../../src/sim/job.ts";
import { Random } from "../../src/sim/random.ts";
import { World } from "../../src/sim/world.ts";

export const GPU = "nvidia.com/gpu";
const GIB = 2 ** 30;
const STEP_MS = 5 * SECOND;
const WARM_UP_STEPS = 100;

const ROLES: Role[] = [0, 1, 2, 4, 8].flatMap((gpus) =>
  [2, 4, 6, 8, 12].flatMap((cpus) =>
    [2, 4, 6, 8].map((gibPerCpu) => {
      const cores = cpus * (gpus || 4);
      return roleOf({ cpu: cores * 1000, memory: cores * gibPerCpu * GIB, [GPU]: gpus });
    }),
  ),
);
const LAUNCHER = roleOf({ cpu: 1000, memory: GIB });

/** A full cluster in memory, whose line is kept at ten waiting pods a node. */
export class BusyCluster {
  readonly world: World;
  readonly #size: number;
  readonly #namespaces: number;
  readonly #random = new Random(1);
  #waiting = 0;
  #jobs = 0;

  /** @param namespaces how many the jobs come from, in turn */
  constructor(size: number, settings: Partial<Settings>, namespaces = 1) {
    this.#namespaces = namespaces;
    const nodes = Array.from({ length: size }, (_, i) => {
      const capacity = { cpu: 96_000, memory: 768 * GIB, [GPU]: i % 5 === 0 ? 0 : 8 };
      return nodeOf(`node-${i}`, capacity, { rack: `rack-${Math.floor(i / 40)}` });
    });
    this.#size = size;
    this.world = new World(nodes, { ...DEFAULT_SETTINGS, ...settings }).start();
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
        world.submit(job, (_, what) => {
          if (what === "bound") this.#waiting--;
        }),
      );
    }
    const began = performance.now();
    await world.run(world.clock.now() + STEP_MS);
    return performance.now() - began;
  }

  randomJob(): Job {
    const random = this.#random;
    const pods: Role[] = new Array(random.pick([1, 1, 1, 2, 2, 4, 4, 8, 16, 32])).fill(random.pick(ROLES));
    if (random.chance(0.1)) pods.push(LAUNCHER);
    const runMs = STEP_MS * Math.ceil(random.exponential(HOUR) / STEP_MS);
    const limitMs = random.chance(0.8) ? runMs * random.int(1, 3) : undefined;
    const topology = pods.length > 1 && random.chance(0.1) ? { required: "rack" } : {};
    const namespace = `team-${this.#jobs % this.#namespaces}`;
    return { name: `job-${this.#jobs++}`, namespace, pods, runMs, limitMs, topology };
  }
}
