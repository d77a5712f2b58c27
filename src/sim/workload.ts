import type { NodeSpec } from "../core/model/specs.ts";
import type { Job } from "./job.ts";

export interface Arrival extends Job {
  /** Milliseconds from the start of the workload. */
  readonly submitAt: number;
}

/** A cluster and the jobs that come to it, from a trace or a generator. */
export interface Workload {
  readonly nodes: readonly NodeSpec[];
  /** Set if the one node stands for a machine of this many processors. */
  readonly processors?: number;
  /** By time of submission. Each has a finite run time, and a name of its own within its namespace. */
  readonly jobs: readonly Arrival[];
  /** The trace's rows that became no job, by reason. */
  readonly leftOut: ReadonlyMap<string, number>;
}
