import { DAY, MINUTE } from "../../src/core/base/duration.ts";
import type { Job } from "../../src/sim/job.ts";
import { Random } from "../../src/sim/random.ts";
import type { Arrival } from "../../src/sim/workload.ts";
import { WHOLE_NODE } from "./nodes.ts";

export const NODES = 96;
export const WIDEST = 16;
export const SPAN_MS = 14 * DAY;
export const FLOODER = "a";
export const TENANTS = [FLOODER, "b", "c"];
/** So many of the flood's jobs wait at all times: each that starts is followed by another. */
export const FLOOD = 500;
const MEAN_NODE_MS = ((1 + WIDEST) / 2) * 30 * MINUTE * Math.exp(0.5);

export function randomJob(random: Random, namespace: string, name: string, widest = WIDEST): Job {
  const runMs = Math.ceil(random.logNormal(30 * MINUTE, 1));
  const limitMs = Math.ceil(runMs * (1 + 2 * random.next()));
  return { name, namespace, pods: Array(random.int(1, widest)).fill(WHOLE_NODE), runMs, limitMs };
}

/** What three equal tenants submit, flood or no flood. */
export function usualJobs(seed: number, load: number): Arrival[] {
  const random = new Random(seed);
  const jobs: Arrival[] = [];
  for (let at = 0; at < SPAN_MS; at += Math.round(random.exponential(MEAN_NODE_MS / (load * NODES))))
    jobs.push({ ...randomJob(random, random.pick(TENANTS), `job-${jobs.length}`), submitAt: at });
  return jobs;
}

/** Gives the flood's next job at each call. */
export function floodOf(seed: number): () => Job {
  const random = Random.keyed(seed, "flood");
  let count = 0;
  return () => randomJob(random, FLOODER, `flood-${count++}`);
}
