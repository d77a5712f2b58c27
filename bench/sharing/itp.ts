import { HOUR } from "../../src/core/base/duration.ts";
import { type JobResult, replay } from "../../src/sim/replay.ts";
import { mean, percent, percentile } from "../speed/figures.ts";
import { ITP_TRACES, nodesFor, readItp } from "./itp-trace.ts";
import { gpuNodes, gpusOf, NODE_GPUS, SETTINGS } from "./nodes.ts";

/** How long wide gangs wait among real training jobs, none of which states a time limit. */
export async function* itp(): AsyncGenerator<string> {
  for (const trace of ITP_TRACES) {
    const jobs = await readItp(trace);
    const [from, until] = [jobs[0]?.submitAt ?? 0, jobs.at(-1)?.submitAt ?? 0];
    const count = nodesFor(jobs);
    const results = await replay({ nodes: gpuNodes(count), jobs, leftOut: new Map() }, SETTINGS);
    const used = results.reduce(
      (sum, { job, stays: [stay] }) =>
        sum + (stay ? gpusOf(job) * Math.max(0, Math.min(stay.end, until) - stay.start) : 0),
      0,
    );
    const wide = describe(results.filter(({ job }) => gpusOf(job) > NODE_GPUS));
    const small = describe(results.filter(({ job }) => gpusOf(job) <= NODE_GPUS));
    const utilization = percent(used / (count * NODE_GPUS * (until - from)));
    yield `${trace} on ${count} nodes: ${utilization} of GPUs in use; over 8 GPUs ${wide}; the others ${small}`;
  }
}

function describe(results: readonly JobResult[]): string {
  const hours = results.map(({ job, stays }) => ((stays[0]?.start ?? Infinity) - job.submitAt) / HOUR);
  const [average, p99, longest] = [mean(hours), percentile(hours, 0.99), percentile(hours, 1)].map((some) =>
    some.toFixed(1),
  );
  return `wait ${average} h on average, ${p99} h at the 99th percentile and ${longest} h at most`;
}
