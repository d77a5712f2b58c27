import { MINUTE } from "../../src/core/base/duration.ts";
import type { Job } from "../../src/sim/job.ts";
import type { Arrival } from "../../src/sim/workload.ts";
import { mean, percent, seedsOf } from "../speed/figures.ts";
import { FlatCluster } from "./flat-cluster.ts";
import { FLOOD, FLOODER, floodOf, NODES, usualJobs } from "./flood-jobs.ts";

const SEEDS = 10;

/** In each, the two tenants' jobs go before the flood's. */
interface Policy {
  /** While none of them waits, the flood's first job gets a reservation, and then keeps it. */
  readonly keepsPromises?: boolean;
  /** All of their waiting jobs have reservations, and those that ask for the least node time go first. */
  readonly smallestFirst?: boolean;
  readonly knowsRunTimes?: boolean;
  /** The flood does not backfill while one of them waits. */
  readonly idles?: boolean;
}

interface Figures {
  readonly waitMs: number;
  readonly leastWaitMs: number;
  readonly inUse: number;
}

const POLICIES: Record<string, Policy> = {
  "the flood keeps its reservation": { keepsPromises: true },
  "  and no backfill while they wait": { keepsPromises: true, idles: true },
  "the flood has no reservation": {},
  "  and does not backfill while they wait": { idles: true },
  "  and all of theirs have one, smallest first": { smallestFirst: true },
  "    and run times are known": { smallestFirst: true, knowsRunTimes: true },
};

/** What policies that evict nobody could do about the flood at 70% load. */
export async function* floodModel(): AsyncGenerator<string> {
  const measure = (policy: Policy, waiting: number): Figures => {
    const all = seedsOf(SEEDS).map((seed) => play(seed, policy, waiting));
    const meanOf = (key: keyof Figures): number => mean(all.map((figures) => figures[key]));
    return { waitMs: meanOf("waitMs"), leastWaitMs: meanOf("leastWaitMs"), inUse: meanOf("inUse") };
  };
  const calm = measure({}, 0);
  const show = (ms: number): string => `${(ms / MINUTE).toFixed(1)} min, ${(ms / calm.waitMs).toFixed(2)} ×`;
  yield `no flood: the two wait ${show(calm.waitMs)}`;
  for (const [name, policy] of Object.entries(POLICIES)) {
    const { waitMs, leastWaitMs, inUse } = measure(policy, FLOOD);
    yield `${name}: ${show(waitMs)}; ${percent(inUse)} in use; what ran at their arrival kept them for ${show(leastWaitMs)}`;
  }
}

function play(seed: number, policy: Policy, waiting: number): Figures {
  const plannedMsOf = ({ runMs, limitMs = runMs }: Job): number => (policy.knowsRunTimes ? runMs : limitMs);
  const sizeOf = (job: Job): number => job.pods.length * plannedMsOf(job);
  const cluster = new FlatCluster(NODES, plannedMsOf);
  const next = floodOf(seed);
  // Under a flood, its tenant's usual jobs are no different from the rest.
  const coming = usualJobs(seed, 0.7)
    .filter(({ namespace }) => waiting === 0 || namespace !== FLOODER)
    .reverse();
  const [waits, leastWaits]: [number[], number[]] = [[], []];
  let line: Arrival[] = [];
  let flood: Job[] = [];
  let promised: Job | undefined;
  let nodeMs = 0;

  const pass = (): void => {
    if (promised && cluster.tryStart(promised)) promised = undefined;
    if (promised) cluster.reserve(promised);
    let reserved = promised !== undefined;
    if (policy.smallestFirst) line.sort((a, b) => sizeOf(a) - sizeOf(b));
    line = line.filter((job) => {
      if (cluster.tryStart(job)) {
        if (job.namespace !== FLOODER) waits.push(cluster.now - job.submitAt);
        return false;
      }
      if (!reserved || policy.smallestFirst) cluster.reserve(job);
      reserved = true;
      return true;
    });
    if (policy.idles && line.length > 0) return;
    while (flood.length < waiting) flood.push(next());
    flood = flood.filter((job) => {
      if (cluster.tryStart(job)) return false;
      if (reserved || !policy.keepsPromises) return true;
      [promised, reserved] = [job, true];
      cluster.reserve(job);
      return false;
    });
  };

  while (coming.length + line.length > 0) {
    const now = Math.min(cluster.nextEnd, coming.at(-1)?.submitAt ?? Infinity);
    nodeMs += (NODES - cluster.free) * (now - cluster.now);
    cluster.advance(now);
    const job = coming.at(-1)?.submitAt === now ? coming.pop() : undefined;
    if (job) line.push(job);
    if (job) leastWaits.push(cluster.leastWaitMs(job));
    pass();
  }
  return { waitMs: mean(waits), leastWaitMs: mean(leastWaits), inUse: nodeMs / NODES / cluster.now };
}
