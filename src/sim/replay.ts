import type { Estimate } from "../core/match/verdict.ts";
import type { Settings } from "../engine/ports/settings.ts";
import type { Ending } from "./memory-cluster.ts";
import type { Arrival, Workload } from "./workload.ts";
import { World } from "./world.ts";

/** One stay of a job on the cluster. A job that is preempted has several. */
export interface Stay {
  readonly start: number;
  end: number;
  ending: Ending;
  /** One for each pod. */
  readonly nodes: string[];
}

export interface JobResult {
  readonly job: Arrival;
  /** None if it never started. */
  readonly stays: Stay[];
  /** The first start that it was told. */
  estimate: Estimate | undefined;
  /** The reason for which it still waits when nothing more can happen. */
  stuck: string | undefined;
}

/**
 * Runs a workload through the production engine until nothing more can happen.
 * @param onProgress told how many jobs have started, as each does
 */
export async function replay(
  { nodes, jobs }: Workload,
  settings: Settings,
  onProgress?: (started: number) => void,
): Promise<JobResult[]> {
  const world = new World(nodes, settings).start();
  const { clock, scheduler } = world;
  world.cluster.keepsFinishedJobs = false;
  const results = jobs.map((job): JobResult => ({ job, stays: [], estimate: undefined, stuck: undefined }));
  const byName = new Map(results.map((result) => [`${result.job.namespace}/${result.job.name}`, result]));
  scheduler.subscribe(({ groups }) => {
    for (const { namespace, name, estimate } of groups) {
      if (estimate) byName.get(`${namespace}/${name}`)!.estimate ??= estimate;
    }
  });

  let started = 0;
  const submit = ({ job, stays }: JobResult): void => {
    let running = 0;
    let stay: Stay | undefined;
    world.submit(job, ({ node }, what) => {
      if (node === undefined) return;
      const now = clock.now();
      if (!stay || (what === "bound" && running === 0)) {
        if (stays.length === 0) onProgress?.(++started);
        stay = { start: now, end: now, ending: "succeeded", nodes: [] };
        stays.push(stay);
      }
      running += what === "bound" ? 1 : -1;
      stay.end = now;
      if (what === "bound") stay.nodes.push(node);
      else if (stay.ending === "succeeded") stay.ending = what;
    });
  };
  // One timer at a time, so that a trace of millions does not weigh on every other timer.
  const submitFrom = (first: number): void => {
    let next = first;
    let result = results[next];
    for (; result && result.job.submitAt <= clock.now(); result = results[++next]) submit(result);
    if (result) clock.at(result.job.submitAt, () => submitFrom(next));
  };
  await world.run(0);
  submitFrom(0);
  await world.run(Infinity);

  for (const { namespace, name, wait } of scheduler.groups())
    byName.get(`${namespace}/${name}`)!.stuck = wait?.reason;
  world.crash();
  return results;
}
