import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { HOUR, SECOND } from "../../src/core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { nodeOf, roleOf } from "../../src/sim/job.ts";
import { type JobResult, replay } from "../../src/sim/replay.ts";
import type { Arrival } from "../../src/sim/workload.ts";
import { percentile } from "./figures.ts";

const FILES = ["cluster03.csv", "cluster04.csv", "cluster06.csv"];
const GPU = "nvidia.com/gpu";
const NODE_GPUS = 8;
/** The traces give no cluster, so each gets the fewest nodes on which its mean load is at most this. */
const LOAD = 0.8;

type Row = Record<"job_id" | "submission_time" | "duration" | "num_gpu", string>;

/** How long wide gangs wait among real training jobs, none of which states a time limit. */
export async function* itp(): AsyncGenerator<string> {
  const folder = process.env.BERTH_TRACES;
  if (!folder) throw new Error(`set BERTH_TRACES to a folder whose itp/ holds ${FILES.join(", ")}`);
  for (const file of FILES) {
    const jobs = parse<Row>(await readFile(join(folder, "itp", file)), { columns: true }).map(arrivalOf);
    const [from, until] = [jobs[0]?.submitAt ?? 0, jobs.at(-1)?.submitAt ?? 0];
    const work = jobs.reduce((sum, job) => sum + gpusOf(job) * job.runMs, 0);
    const count = Math.ceil(work / (until - from) / LOAD / NODE_GPUS);
    const nodes = Array.from({ length: count }, (_, i) => nodeOf(`node-${i}`, { [GPU]: NODE_GPUS }));
    // Forecasts decide nothing.
    const results = await replay(
      { nodes, jobs, leftOut: new Map() },
      { ...DEFAULT_SETTINGS, forecastDepth: 0 },
    );
    const used = results.reduce(
      (sum, { job, stays: [stay] }) =>
        sum + (stay ? gpusOf(job) * Math.max(0, Math.min(stay.end, until) - stay.start) : 0),
      0,
    );
    const wide = describe(results.filter(({ job }) => gpusOf(job) > NODE_GPUS));
    const small = describe(results.filter(({ job }) => gpusOf(job) <= NODE_GPUS));
    const utilization = ((100 * used) / (count * NODE_GPUS * (until - from))).toFixed(1);
    yield `${file} on ${count} nodes: ${utilization}% of GPUs in use; over 8 GPUs ${wide}; the others ${small}`;
  }
}

function arrivalOf(row: Row): Arrival {
  const gpus = Number(row.num_gpu);
  return {
    name: row.job_id,
    namespace: "default",
    submitAt: Number(row.submission_time) * SECOND,
    runMs: Number(row.duration) * SECOND,
    pods: new Array(Math.ceil(gpus / NODE_GPUS)).fill(roleOf({ [GPU]: Math.min(gpus, NODE_GPUS) })),
  };
}

function gpusOf({ pods }: Arrival): number {
  return pods.reduce((sum, { requests }) => sum + (requests[GPU] ?? 0), 0);
}

function describe(results: readonly JobResult[]): string {
  const hours = results.map(({ job, stays }) => ((stays[0]?.start ?? Infinity) - job.submitAt) / HOUR);
  const mean = hours.reduce((sum, wait) => sum + wait, 0) / hours.length;
  const [average, p99, longest] = [mean, percentile(hours, 0.99), percentile(hours, 1)].map((some) =>
    some.toFixed(1),
  );
  return `wait ${average} h on average, ${p99} h at the 99th percentile and ${longest} h at most`;
}
