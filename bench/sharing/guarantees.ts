import { sum } from "../../src/core/base/collections.ts";
import { DAY, HOUR } from "../../src/core/base/duration.ts";
import type { TenantSpec } from "../../src/engine/ports/settings.ts";
import type { Arrival } from "../../src/sim/workload.ts";
import { mean, percent, percentile } from "../speed/figures.ts";
import { ITP_TRACES, nodesFor, readItp } from "./itp-trace.ts";
import { GPU, NODE_GPUS, tenantOf, worldOf } from "./nodes.ts";
import { Progress, useOf, withNotice } from "./progress.ts";

/** The second four weeks of the traces. One of them has hardly any job until its fourth week. */
const FROM = 28 * DAY;
const SPAN_MS = 28 * DAY;

/** Three real clusters' jobs as three tenants, on as many nodes as they would have apart. */
export async function* guarantees(): AsyncGenerator<string> {
  const traces = await Promise.all(
    ITP_TRACES.map(async (name) => {
      const jobs = (await readItp(name))
        .map((job) => ({ ...job, submitAt: job.submitAt - FROM }))
        .filter(({ submitAt }) => submitAt >= 0 && submitAt < SPAN_MS);
      return { name, jobs, nodes: nodesFor(jobs) };
    }),
  );
  const jobs = traces.flatMap(({ jobs }) => jobs).sort((a, b) => a.submitAt - b.submitAt);
  const nodes = sum(traces, ({ nodes }) => nodes);
  const weighted = traces.map(({ name, nodes }) => tenantOf(name, { weight: nodes }));
  const assured = weighted.map((tenant) => ({ ...tenant, guaranteed: { [GPU]: tenant.weight * NODE_GPUS } }));
  const describe = (all: readonly Progress[]): string => {
    const { kept, lost } = useOf(all, nodes * NODE_GPUS, SPAN_MS);
    const waits = ITP_TRACES.map((name) => {
      const hours = all.flatMap(({ job, waitMs }) => (job.namespace === name ? waitMs / HOUR : []));
      return `${name} ${mean(hours).toFixed(1)} h (${percentile(hours, 0.99).toFixed(1)})`;
    });
    const evictions = sum(all, ({ stays }) => stays.length - 1);
    return `${waits.join(", ")}; ${evictions} evictions; of GPU time ${percent(kept)} kept and ${percent(lost, 2)} lost`;
  };

  yield `${jobs.length} jobs on ${nodes} nodes: mean waits, with the 99th percentile`;
  const apart: Progress[] = [];
  for (const trace of traces) apart.push(...(await play(trace.jobs, trace.nodes)));
  yield `three clusters: ${describe(apart)}`;
  yield `fair share: ${describe(await play(jobs, nodes, weighted))}`;
  yield `with guarantees: ${describe(await play(jobs, nodes, assured))}`;
  yield `with guarantees and notice: ${describe(await play(jobs.map(withNotice), nodes, assured))}`;
}

async function play(jobs: readonly Arrival[], nodes: number, tenants?: TenantSpec[]): Promise<Progress[]> {
  const world = worldOf(nodes, tenants);
  const all: Progress[] = [];
  for (const job of jobs) world.clock.at(job.submitAt, () => all.push(new Progress(world, job)));
  await world.run(Infinity);
  world.crash();
  return all;
}
