import { HOUR } from "../../core/base/duration.ts";
import { type Figures, measure } from "../figures.ts";
import type { JobResult } from "../replay.ts";
import { Usage } from "../usage.ts";
import type { FederationRun } from "./federation-run.ts";

/** These names are those of `--json`. */
export interface SelectionFigures
  extends Pick<
    Figures,
    "jobs" | "meanWaitSeconds" | "waitSeconds" | "meanBoundedSlowdown" | "makespanSeconds"
  > {
  readonly neverStarted: number;
  readonly cost: number;
  /** The highest utilization of any cluster, less the lowest. */
  readonly imbalance: number;
  /** Utilization is of what is priced, from the first submission to the last end on any cluster. */
  readonly clusters: Record<
    string,
    { readonly jobs: number; readonly cost: number; readonly utilization: number }
  >;
}

export function figuresOf({ sites, results }: FederationRun, priced: string): SelectionFigures {
  const usage = new Usage(
    sites.flatMap(({ member }) => member.nodes),
    results,
  );
  const { jobs, meanWaitSeconds, waitSeconds, meanBoundedSlowdown, makespanSeconds } = measure(
    results,
    usage,
  );
  const clusters = sites.map(({ member: { name, nodes, price }, results }) => {
    const utilization = new Usage(nodes, results).mean(priced, usage.endMs);
    return { name, jobs: results.length, cost: price * unitHours(results, priced), utilization };
  });
  const utilizations = clusters.map(({ utilization }) => utilization);
  return {
    jobs,
    neverStarted: results.filter(({ stays }) => stays.length === 0).length,
    cost: clusters.reduce((sum, { cost }) => sum + cost, 0),
    meanWaitSeconds,
    waitSeconds,
    meanBoundedSlowdown,
    makespanSeconds,
    imbalance: Math.max(...utilizations) - Math.min(...utilizations),
    clusters: Object.fromEntries(clusters.map(({ name, ...figures }) => [name, figures])),
  };
}

/** Work that preemption cut short is paid for too. */
function unitHours(results: readonly JobResult[], resource: string): number {
  const unit = resource === "cpu" ? 1000 : 1;
  let total = 0;
  for (const { job, stays } of results) {
    const amount = job.pods.reduce((sum, { requests }) => sum + (requests[resource] ?? 0), 0);
    for (const { start, end } of stays) total += (amount / unit) * ((end - start) / HOUR);
  }
  return total;
}
