import { readFile } from "node:fs/promises";
import { parse } from "csv-parse/sync";
import { sum } from "../../src/core/base/collections.ts";
import { SECOND } from "../../src/core/base/duration.ts";
import { roleOf } from "../../src/sim/job.ts";
import type { Arrival } from "../../src/sim/workload.ts";
import { traceFile } from "../speed/figures.ts";
import { GPU, gpusOf, NODE_GPUS } from "./nodes.ts";

// Microsoft's ITP traces, from microsoft/elasticflow-traces (ElasticFlow, ASPLOS 2023).

export const ITP_TRACES = ["cluster03", "cluster04", "cluster06"];
/** The traces give no cluster, so each gets the fewest nodes on which its mean load is at most this. */
const LOAD = 0.8;

type Row = Record<"job_id" | "submission_time" | "duration" | "num_gpu", string>;

/** Its jobs are in a namespace of the trace's name. One of more than 8 GPUs is a gang of whole nodes. */
export async function readItp(trace: string): Promise<Arrival[]> {
  return parse<Row>(await readFile(traceFile(`itp/${trace}.csv`)), { columns: true }).map((row) => {
    const gpus = Number(row.num_gpu);
    return {
      name: row.job_id,
      namespace: trace,
      submitAt: Number(row.submission_time) * SECOND,
      runMs: Number(row.duration) * SECOND,
      pods: new Array(Math.ceil(gpus / NODE_GPUS)).fill(roleOf({ [GPU]: Math.min(gpus, NODE_GPUS) })),
    };
  });
}

export function nodesFor(jobs: readonly Arrival[]): number {
  const spanMs = (jobs.at(-1)?.submitAt ?? 0) - (jobs[0]?.submitAt ?? 0);
  return Math.ceil(sum(jobs, (job) => gpusOf(job) * job.runMs) / spanMs / LOAD / NODE_GPUS);
}
