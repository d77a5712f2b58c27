import { HOUR, MINUTE } from "../../src/core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { nodeOf, roleOf } from "../../src/sim/job.ts";
import { Random } from "../../src/sim/random.ts";
import { World } from "../../src/sim/world.ts";

const GPU = "nvidia.com/gpu";
const GIB = 1024 ** 3;
const TEAMS = ["vision", "speech", "climate", "biology"];
const KINDS = ["pretrain", "finetune", "eval", "sweep", "render"];
const WAVES = 4;
const WAVE_MS = 10 * MINUTE;

export function gpuNode(name: string) {
  return nodeOf(name, { cpu: 64_000, memory: 512 * GIB, [GPU]: 8 });
}

export function gpuPods(count: number, gpus: number) {
  return Array(count).fill(roleOf({ cpu: gpus * 4000, memory: gpus * 32 * GIB, [GPU]: gpus }));
}

/** A cluster that has lately been asked for half again what it has. */
export async function busyWorld(nodes: number): Promise<World> {
  const specs = Array.from({ length: nodes }, (_, i) => gpuNode(`gpu-${i + 1}`));
  const world = new World(specs, DEFAULT_SETTINGS, Date.now() - WAVES * WAVE_MS).start();
  const random = new Random(1);
  let asked = 0;
  let jobs = 0;
  for (let wave = 1; wave <= WAVES; wave++) {
    while (asked < (1.5 * 8 * nodes * wave) / WAVES) {
      const [count, gpus] = [random.pick([1, 2, 4, 8, 16, 64]), random.pick([1, 2, 4, 8])];
      const limitMs = random.pick([1, 2, 3, 4]) * HOUR;
      const name = `${random.pick(KINDS)}-${++jobs}`;
      const pods = gpuPods(Math.min(count, nodes), gpus);
      world.submit({ name, namespace: random.pick(TEAMS), pods, runMs: limitMs - MINUTE, limitMs });
      asked += pods.length * gpus;
    }
    await world.run(world.clock.now() + WAVE_MS);
  }
  return world;
}
