import { SECOND } from "../../core/base/duration.ts";
import type { Job } from "../job-spec.ts";
import type { Random } from "../random.ts";
import type { Arrival, Scene } from "./scene.ts";
import { isDivisible } from "./scene.ts";

/** The same scene, with many of its Jobs made into operators' workloads: they have stages, or wait without pods, or both. */
export function withOperators(scene: Scene, random: Random): Scene {
  const arrivals = scene.arrivals.map((arrival): Arrival => {
    const [job, ...others] = arrival.jobs;
    return others.length > 0 ? arrival : { ...arrival, jobs: [operated(job, random)] };
  });
  return { ...scene, arrivals, job: (own, name) => operated(scene.job(own, name), own) };
}

function operated(job: Job, random: Random): Job {
  const { pods, shared, kueue } = job;
  const autostart = !shared && !kueue && job.size === undefined && random.chance(0.4);
  if (
    !isDivisible({ ...job, size: undefined }) ||
    (job.size ?? pods.length) < pods.length ||
    random.chance(0.4)
  )
    return { ...job, autostart };
  const after = random.pick(["placed", "ready", "ended"] as const);
  const oneByOne = after === "ready" && pods.length <= 8 && new Set(pods).size === 1 && random.chance(0.5);
  const first = oneByOne ? 1 : random.int(1, pods.length - 1);
  const late = { first, after, oneByOne, lagMs: random.pick([0, SECOND, 20 * SECOND]) };
  return { ...job, autostart, late, limitMs: job.limitMs && job.limitMs * (after === "ended" ? 2 : 1) };
}
