import { MINUTE } from "../../src/core/base/duration.ts";
import type { TenantSpec } from "../../src/engine/ports/settings.ts";
import type { Job } from "../../src/sim/job.ts";
import { against, mean, percent, seedsOf } from "../speed/figures.ts";
import { FLOOD, FLOODER, floodOf, NODES, SPAN_MS, TENANTS, usualJobs } from "./flood-jobs.ts";
import { GPU, NODE_GPUS, tenantOf, worldOf } from "./nodes.ts";
import { Progress, useOf, withNotice } from "./progress.ts";

const GPUS = NODES * NODE_GPUS;

interface Setting {
  readonly flooder?: Partial<TenantSpec>;
  readonly others?: Partial<TenantSpec>;
  /** What is done to each of the flood's jobs. */
  readonly mark?: (job: Job) => Job;
}

interface Figures {
  readonly waitMs: number;
  readonly kept: number;
  readonly lost: number;
}

const HALF = { guaranteed: { [GPU]: GPUS / 2 } };
const FAIR_SHARE = { "fair share": {} };
const SETTINGS: Record<string, Setting> = {
  ...FAIR_SHARE,
  "half guaranteed to each of the two": { others: HALF },
  "the third is limited to a third": { flooder: { limit: { [GPU]: GPUS / 3 } } },
  "the flood is preemptible": { mark: (job) => ({ ...job, preemptible: true }) },
  "the flood is preemptible, and takes notice": { mark: (job) => withNotice({ ...job, preemptible: true }) },
};

/** How well two tenants are kept from a third that always has work waiting. */
export async function* flood(rounds: number): AsyncGenerator<string> {
  const measure = async (load: number, waiting: number, setting: Setting): Promise<Figures> => {
    const all: Figures[] = [];
    for (const seed of seedsOf(rounds)) all.push(await play(seed, load, waiting, setting));
    const meanOf = (key: keyof Figures): number => mean(all.map((figures) => figures[key]));
    return { waitMs: meanOf("waitMs"), kept: meanOf("kept"), lost: meanOf("lost") };
  };
  for (const [load, settings] of [
    [0.7, SETTINGS],
    [0.9, FAIR_SHARE],
  ] as const) {
    const calm = await measure(load, 0, {});
    yield `${percent(load, 0)} load, fair share and no flood: ${describe(calm)}`;
    for (const [name, setting] of Object.entries(settings)) {
      const flooded = await measure(load, FLOOD, setting);
      const ratio = flooded.waitMs / calm.waitMs;
      yield `  ${name}: ${describe(flooded)}; ${ratio.toFixed(2)} × ${against("2 ×", ratio <= 2)}`;
    }
  }
}

function describe({ waitMs, kept, lost }: Figures): string {
  return `the two wait ${(waitMs / MINUTE).toFixed(1)} min; of node time ${percent(kept)} kept and ${percent(lost)} lost`;
}

/** The flood comes first, and lasts until the two's last job is done. */
async function play(seed: number, load: number, waiting: number, setting: Setting): Promise<Figures> {
  const { flooder, others, mark = (job) => job } = setting;
  const tenants = TENANTS.map((name) => tenantOf(name, name === FLOODER ? flooder : others));
  const world = worldOf(NODES, tenants);
  const all: Progress[] = [];
  const next = floodOf(seed);
  const topUp = (): void => {
    world.clock.at(world.clock.now(), () => all.push(new Progress(world, mark(next()), topUp)));
  };
  for (let i = 0; i < waiting; i++) topUp();
  for (const job of usualJobs(seed, load))
    world.clock.at(job.submitAt, () => all.push(new Progress(world, job)));
  await world.run(SPAN_MS);
  const theirs = all.filter(({ job }) => job.namespace !== FLOODER);
  await world.run(Infinity, () => theirs.every(({ done }) => done));
  world.crash();
  return { waitMs: mean(theirs.map(({ waitMs }) => waitMs)), ...useOf(all, GPUS, SPAN_MS) };
}
