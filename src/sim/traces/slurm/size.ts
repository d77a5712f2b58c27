import { largest } from "../../../core/base/collections.ts";
import type { Amounts } from "../../../core/model/amounts.ts";
import type { NodeSpec } from "../../../core/model/specs.ts";
import type { PodSet } from "../job-list.ts";
import { MOST, tooMany } from "../limits.ts";
import type { Row } from "../table.ts";
import { COUNT, GPU, MEMORY, TRES } from "./values.ts";

/** The most of each resource that any one node has. */
export interface Widest {
  readonly cpus: number;
  readonly bytes: number;
  readonly gpus: number;
}

export function widestOf(nodes: readonly NodeSpec[]): Widest {
  const most = (resource: string): number => largest(nodes, ({ capacity }) => capacity[resource]) ?? 0;
  return { cpus: most("cpu") / 1000, bytes: most("memory"), gpus: most(GPU) };
}

/** One pod for each of a job's nodes, or none if the row gives no CPUs. What it was given counts before what it asked for. */
export function podSetsOf(row: Row, widest: Widest): PodSet[] {
  const given = row.optional("AllocTRES", TRES);
  const asked = row.optional("ReqTRES", TRES);
  const count = (column: string): number | undefined => row.optional(column, COUNT);
  const cpus = given?.cpus || count("AllocCPUS") || count("NCPUS") || asked?.cpus || count("ReqCPUS");
  if (!cpus) return [];
  const gpus = given?.gpus || asked?.gpus || 0;
  const stated = given?.nodes || count("NNodes") || count("AllocNodes") || asked?.nodes || count("ReqNodes");
  const nodes = stated || Math.ceil(Math.max(cpus / (widest.cpus || cpus), gpus / (widest.gpus || Infinity)));
  if (nodes > MOST.podsPerJob) throw tooMany(`nodes for the job in line ${row.line}`, MOST.podsPerJob);
  const bytes = widest.bytes && (given?.bytes || asked?.bytes || requestedBytes(row, cpus, nodes));

  // Sacct gives only totals. Shares are rounded down, so that they fit the nodes that held the job.
  const requests = (ownGpus: number): Amounts => ({
    cpu: Math.floor((cpus * 1000) / nodes),
    ...(bytes > 0 && { memory: Math.floor(bytes / nodes) }),
    ...(ownGpus > 0 && { [GPU]: ownGpus }),
  });
  const each = Math.floor(gpus / nodes);
  return [
    { pods: gpus % nodes, requests: requests(each + 1) },
    { pods: nodes - (gpus % nodes), requests: requests(each) },
  ].filter(({ pods }) => pods > 0);
}

function requestedBytes(row: Row, cpus: number, nodes: number): number {
  const memory = row.optional("ReqMem", MEMORY);
  return memory ? memory.bytes * { job: 1, node: nodes, cpu: cpus }[memory.per] : 0;
}
