import { DAY, formatDuration, MINUTE } from "../../src/core/base/duration.ts";
import type { Amounts } from "../../src/core/model/amounts.ts";
import { DEFAULT_SETTINGS, type Sharing } from "../../src/engine/ports/settings.ts";
import { type Job, nodeOf, roleOf } from "../../src/sim/job.ts";
import { Random } from "../../src/sim/random.ts";
import { World } from "../../src/sim/world.ts";
import { against } from "./figures.ts";

const NODES = 96;
const GPU = "nvidia.com/gpu";
const POD = roleOf({ [GPU]: 8 });
const TENANTS = ["a", "b", "c"];
const WIDEST = 16;
const MEAN_NODE_MS = ((1 + WIDEST) / 2) * 30 * MINUTE * Math.exp(0.5);
const SPAN_MS = 14 * DAY;
const FLOOD = 5000;

/** How well tenants are kept from each other. These are simulated, so the machine does not matter. */
export async function* sharing(rounds: number): AsyncGenerator<string> {
  const seeds = Array.from({ length: rounds }, (_, i) => i + 1);
  const orders = {
    "by arrival": undefined,
    fairshare: sharingOf([1, 1, 1]),
    "fairshare, a third guaranteed to each": sharingOf([1, 1, 1], (NODES / 3) * 8),
  };
  yield `mean wait of two tenants' jobs, without and with ${FLOOD} more jobs from the third`;
  for (const load of [0.7, 0.9]) {
    for (const [name, order] of Object.entries(orders)) {
      let [calm, flooded] = [0, 0];
      for (const seed of seeds) {
        calm += (await othersWait(order, load, 0, seed)) / rounds;
        flooded += (await othersWait(order, load, FLOOD, seed)) / rounds;
      }
      const ratio = `${(flooded / calm).toFixed(2)} × ${order ? against("2 ×", flooded <= 2 * calm) : ""}`;
      yield `${100 * load}% load, ${name}: ${formatDuration(calm, 2)} and ${formatDuration(flooded, 2)}, ${ratio}`;
    }
  }
  for (const seed of seeds) {
    const weights = [1, 2, 3];
    const shares = await busyShares(weights, seed);
    const error = Math.max(...shares.map((share, i) => Math.abs(share / (weights[i]! / 6) - 1)));
    const parts = shares.map((share) => `${(100 * share).toFixed(1)}%`).join(", ");
    yield `weights 1:2:3, seed ${seed}: ${parts}, off by ${(100 * error).toFixed(1)}% of a share at most ${against("5%", error <= 0.05)}`;
  }
}

function sharingOf(weights: readonly number[], gpus = 0): Sharing {
  const guaranteed: Amounts = gpus > 0 ? { [GPU]: gpus } : {};
  const tenants = TENANTS.map((name, i) => ({
    name,
    namespaces: [name],
    weight: weights[i]!,
    guaranteed,
    limit: {},
  }));
  return { tenants, fair: true, halfLifeMs: DAY };
}

function worldOf(sharing: Sharing | undefined): World {
  const nodes = Array.from({ length: NODES }, (_, i) => nodeOf(`node-${i}`, { [GPU]: 8 }));
  return new World(nodes, { ...DEFAULT_SETTINGS, forecastDepth: 0, sharing }).start();
}

function randomJob(random: Random, namespace: string, name: string, widest = WIDEST): Job {
  const runMs = Math.ceil(random.logNormal(30 * MINUTE, 1));
  const limitMs = Math.ceil(runMs * (1 + 2 * random.next()));
  return { name, namespace, pods: Array(random.int(1, widest)).fill(POD), runMs, limitMs };
}

/** From submission to the start that ran to the end. The flood comes first, and lasts longer than the span. */
async function othersWait(
  sharing: Sharing | undefined,
  load: number,
  flood: number,
  seed: number,
): Promise<number> {
  const random = new Random(seed);
  const world = worldOf(sharing);
  const waits: number[] = [];
  let unfinished = 0;
  for (let at = 0, i = 0; at < SPAN_MS; at += Math.round(random.exponential(MEAN_NODE_MS / (load * NODES)))) {
    const [job, submittedAt] = [randomJob(random, random.pick(TENANTS), `job-${i++}`), at];
    let left = job.namespace === "a" ? 0 : job.pods.length;
    if (left > 0) unfinished++;
    world.clock.at(at, () =>
      world.submit(job, ({ boundAt }, what) => {
        if (what !== "succeeded" || --left !== 0) return;
        waits.push(boundAt! - submittedAt);
        unfinished--;
      }),
    );
  }
  for (let i = 0; i < flood; i++) world.submit(randomJob(random, "a", `flood-${i}`));
  await world.run(Infinity, () => unfinished === 0);
  world.crash();
  return waits.reduce((sum, ms) => sum + ms) / waits.length;
}

/** Each tenant's part of the node-time, while all of them always have jobs waiting, and of different widths. */
async function busyShares(weights: readonly number[], seed: number): Promise<number[]> {
  const random = new Random(seed);
  const world = worldOf(sharingOf(weights));
  const used = weights.map(() => 0);
  let jobs = 0;
  const submit = (tenant: number): void => {
    const job = randomJob(random, TENANTS[tenant]!, `job-${jobs++}`, [WIDEST, WIDEST / 2, WIDEST][tenant]);
    const { pods } = world.submit(job, ({ uid }, what) => {
      if (what === "succeeded") used[tenant]! += job.runMs;
      if (what === "bound" && uid === pods.get(0)) submit(tenant);
    });
  };
  for (let i = 0; i < 50 * weights.length; i++) submit(i % weights.length);
  await world.run(SPAN_MS);
  world.crash();
  return used.map((ms) => ms / used.reduce((sum, some) => sum + some));
}
