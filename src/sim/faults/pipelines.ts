import { MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Dependency } from "../../engine/ports/cluster.ts";
import type { Job } from "../job.ts";
import type { Random } from "../random.ts";
import { noticeTerms } from "./notice.ts";
import type { Arrival, Scene } from "./scene.ts";

/** More than the engine makes members of at once. */
const LONG_ARRAY = 270;

/** The same scene, with arrays, dependencies, start times, flexible limits and notice, and users who steer their jobs. */
export function withPipelines(scene: Scene, random: Random): Scene {
  const arrivals: Arrival[] = [];
  for (const arrival of scene.arrivals) {
    const [job, ...others] = arrival.jobs;
    const notBefore = random.chance(0.15)
      ? (scene.startAt ?? 0) + arrival.at + random.int(-MINUTE, 5 * MINUTE)
      : undefined;
    const flexible = flexibleTerms(job, random);
    const terms = {
      ...flexible,
      timing: { ...flexible.timing, notBefore, after: dependenciesOf(arrival, scene, random) },
    };
    const first = { ...job, ...terms };
    arrivals.push({
      ...arrival,
      jobs: [inArray(first, random), ...others.map((other) => ({ ...other, ...terms }))],
    });
  }
  const job: Scene["job"] = (own, name) => {
    const plain = scene.job(own, name);
    return inArray({ ...plain, ...flexibleTerms(plain, own) }, own);
  };
  return { ...scene, arrivals, job, steerings: random.int(0, 12) };
}

/** Mostly on runs that come earlier. The others may make loops. */
function dependenciesOf(
  { at, jobs: [job] }: Arrival,
  { arrivals }: Scene,
  random: Random,
): Dependency[] | undefined {
  const anyTime = random.chance(0.3);
  const peers = arrivals.filter(
    (other) => other.jobs[0].namespace === job.namespace && (anyTime || other.at < at),
  );
  if (peers.length === 0 || random.chance(0.4)) return undefined;
  return Array.from({ length: random.pick([1, 1, 2]) }, () => {
    const [{ name, group = name }] = random.pick(peers).jobs;
    return {
      name: random.pick([name, group]),
      on: random.pick(["ok", "ok", "any", "any", "failed", "started"] as const),
    };
  });
}

function flexibleTerms(job: Job, random: Random): Pick<Job, "timing" | "stopMs" | "checkpointMs" | "task"> {
  if (job.timing?.noticeMs) return { timing: job.timing };
  const minTimeMs =
    job.limitMs && random.chance(0.4) ? Math.ceil(job.limitMs * random.pick([0.1, 0.5])) : undefined;
  const { timing, ...terms } = random.chance(0.35)
    ? noticeTerms({ ...job, timing: { minTimeMs } }, 30 * SECOND, random)
    : {};
  return { ...terms, timing: { ...timing, minTimeMs } };
}

function inArray(job: Job, random: Random): Job {
  const { pods, shared, size, late, slices, group, spares, backoffLimit = 6 } = job;
  if (new Set(pods).size > 1 || shared || size || late || slices || group || spares || random.chance(0.65))
    return job;
  // Without a `backoffLimit`, a task that overruns would be made again for ever.
  const array = { ...job, array: true, topology: {}, backoffLimit };
  if (random.chance(0.99)) return { ...array, completions: pods.length + random.int(1, 6) };
  const many = Array.from({ length: LONG_ARRAY }, () => pods)
    .flat()
    .slice(0, LONG_ARRAY);
  return { ...array, pods: many, completions: LONG_ARRAY, runMs: SECOND, task: undefined };
}
