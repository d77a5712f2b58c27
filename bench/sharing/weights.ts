import { sum } from "../../src/core/base/collections.ts";
import { Random } from "../../src/sim/random.ts";
import { against, percent, seedsOf } from "../speed/figures.ts";
import { NODES, randomJob, SPAN_MS, WIDEST } from "./flood-jobs.ts";
import { tenantOf, worldOf } from "./nodes.ts";

const TENANTS = [
  { name: "a", weight: 1, widest: WIDEST },
  { name: "b", weight: 2, widest: WIDEST / 2 },
  { name: "c", weight: 3, widest: WIDEST },
];
const WAITING = 50;

/** Each tenant's part of the node time, while all of them always have jobs waiting, and of different widths. */
export async function* weights(rounds: number): AsyncGenerator<string> {
  for (const seed of seedsOf(rounds)) {
    const tenants = await play(seed);
    const [allMs, allWeight] = [sum(tenants, ({ usedMs }) => usedMs), sum(tenants, ({ weight }) => weight)];
    const errors = tenants.map(({ usedMs, weight }) => Math.abs(usedMs / allMs / (weight / allWeight) - 1));
    const error = Math.max(...errors);
    const parts = tenants.map(({ usedMs }) => percent(usedMs / allMs)).join(", ");
    yield `weights 1:2:3, seed ${seed}: ${parts}, off by ${percent(error)} of a share at most ${against("5%", error <= 0.05)}`;
  }
}

async function play(seed: number): Promise<{ weight: number; usedMs: number }[]> {
  const random = new Random(seed);
  const tenants = TENANTS.map((tenant) => ({ ...tenant, usedMs: 0 }));
  const world = worldOf(
    NODES,
    tenants.map(({ name, weight }) => tenantOf(name, { weight })),
  );
  let jobs = 0;
  const submit = (tenant: (typeof tenants)[number]): void => {
    const job = randomJob(random, tenant.name, `job-${jobs++}`, tenant.widest);
    const { pods } = world.submit(job, ({ uid }, what) => {
      if (what === "succeeded") tenant.usedMs += job.runMs;
      if (what === "bound" && uid === pods.get(0)) submit(tenant);
    });
  };
  for (let i = 0; i < WAITING; i++) for (const tenant of tenants) submit(tenant);
  await world.run(SPAN_MS);
  world.crash();
  return tenants;
}
