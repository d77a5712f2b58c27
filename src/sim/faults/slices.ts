import type { Job } from "../job-spec.ts";
import type { Random } from "../random.ts";
import type { Arrival, Scene } from "./scene.ts";

/** The checkers try each rack for each slice. */
const MOST_PODS = 8;

/** The same scene, with each run of two or three pods of its plain gangs in one rack. */
export function withSlices(scene: Scene, random: Random): Scene {
  const arrivals = scene.arrivals.map((arrival): Arrival => {
    const [job, ...others] = arrival.jobs;
    return others.length > 0 ? arrival : { ...arrival, jobs: [sliced(job, random)] };
  });
  return { ...scene, arrivals, job: (own, name) => sliced(scene.job(own, name), own) };
}

function sliced(job: Job, random: Random): Job {
  const { size, completions, shared } = job;
  if (size !== undefined || completions !== undefined || shared || job.pods.length > MOST_PODS) return job;
  // A real workload numbers the pods of each template apart, so a template says in which slices its pods will be.
  const pods = job.pods.toSorted((a, b) => job.pods.indexOf(a) - job.pods.indexOf(b));
  return { ...job, pods, slices: [{ key: "rack", size: random.int(2, 3) }] };
}
