import { ensure } from "../../core/base/collections.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { type BookedNode, describeCluster, type QueuedGroup } from "../describe.ts";
import type { SiteState } from "../site.ts";
import type { Commands } from "./commands.ts";
import { FEATURE_LABEL, GPU_TYPE_LABEL, PARTITION_LABEL } from "./labels.ts";
import { expandRanges, MEBIBYTE, readGpus, readTime, readTres } from "./notation.ts";

const NODE_FIELDS = [
  "NodeList",
  "PartitionName",
  "Available",
  "StateComplete",
  "CPUsState",
  "Memory",
  "AllocMem",
  "Gres",
  "GresUsed",
  "Features",
] as const;
const JOB_FIELDS = [
  "State",
  "Reason",
  "Partition",
  "NodeList",
  "TimeLeft",
  "NumNodes",
  "NumTasks",
  "tres-alloc",
  "tres-per-job",
  "tres-per-node",
  "tres-per-task",
] as const;
type NodeRow = Record<(typeof NODE_FIELDS)[number], string>;
type JobRow = Record<(typeof JOB_FIELDS)[number], string>;

/** A node that is only powered down to save energy is ready, since Slurm wakes it for a job. */
const DOWN = /down(?<!power(ed|ing)?_down)|not_responding|fail|future|unknown|inval/;
const DRAINED = /drain|maint/;
/** A job that waits for anything else, such as a dependency or a limit, takes no room from a newcomer. */
const IN_LINE = /^(None|Priority|Resources)$/;

/** The part of a Slurm cluster that the hub's jobs are to use. */
export interface Offer {
  readonly partitions: readonly string[];
  /** What the GRES `gpu` counts as, such as `nvidia.com/gpu`. */
  readonly gpuResource: string;
}

/** Checks the partitions that were named. If none was, it returns the default one. */
export async function choosePartitions(
  commands: Commands,
  named?: readonly string[],
): Promise<readonly string[]> {
  const listed = (await commands.table("sinfo", [], ["Partition"])).map(({ Partition }) => Partition);
  const names = listed.map((name) => name.replace(/\*$/, ""));
  const unknown = named?.find((name) => !names.includes(name));
  if (unknown !== undefined) throw new Error(`Slurm has no partition ${unknown}, only ${names.join(", ")}`);
  if (named) return named;
  const usual = names.find((name) => listed.includes(`${name}*`));
  if (!usual) throw new Error("Slurm has no default partition, so name some with --partitions");
  return [usual];
}

export async function collectState(commands: Commands, offer: Offer): Promise<SiteState> {
  const everywhere = await commands.table("sinfo", ["--Node"], NODE_FIELDS);
  const rows = everywhere.filter(({ PartitionName }) => offer.partitions.includes(PartitionName));
  // Of every partition, since partitions may share nodes.
  const jobs = await commands.table("squeue", ["--array", "--sort=-p,i"], JOB_FIELDS);
  const offered = jobs.filter(({ Partition }) =>
    Partition.split(",").some((name) => offer.partitions.includes(name)),
  );
  const pending = offered.filter(({ State }) => State === "PENDING");

  const lastEnds = new Map<string, number>();
  for (const { NodeList, TimeLeft } of jobs) {
    // A job that has overrun its limit has INVALID left.
    const end = TimeLeft === "INVALID" ? 0 : (readTime(TimeLeft) ?? Infinity);
    for (const name of expandRanges(NodeList)) lastEnds.set(name, Math.max(end, lastEnds.get(name) ?? 0));
  }
  const rowsByNode = new Map<string, NodeRow[]>();
  const partitions = new Map<string, { state: string; ready: number; drained: number; down: number }>();
  for (const row of rows) {
    const counts = ensure(partitions, row.PartitionName, () => ({
      state: row.Available,
      ready: 0,
      drained: 0,
      down: 0,
    }));
    const condition = conditionOf(row.StateComplete);
    counts[condition]++;
    if (row.Available === "up" && condition === "ready") ensure(rowsByNode, row.NodeList, () => []).push(row);
  }
  const nodes = Array.from(rowsByNode, ([name, some]) => nodeOf(some, lastEnds.get(name) ?? Infinity, offer));
  return {
    queued: pending.length,
    running: offered.length - pending.length,
    partitions: Object.fromEntries(partitions),
    berth: describeCluster({ at: 0, nodes, queued: pending.map((job) => queuedOf(job, offer)) }),
  };
}

/** @param state such as `idle+drain` */
export function conditionOf(state: string): "ready" | "drained" | "down" {
  if (DOWN.test(state)) return "down";
  return DRAINED.test(state) ? "drained" : "ready";
}

/**
 * Slurm tells how much of a node is in use, but not cheaply whose each part is. So all of it is booked until the last job ends.
 * @param rows one for each of its partitions
 */
function nodeOf(rows: readonly NodeRow[], lastEnd: number, offer: Offer): BookedNode {
  const { NodeList: name, CPUsState, Memory, AllocMem, Gres, GresUsed, Features } = rows[0]!;
  const [usedCpus = 0, , , cpus = 0] = CPUsState.split("/").map(Number);
  const gpus = readGpus(Gres);
  const keys = [
    ...rows.map(({ PartitionName }) => PARTITION_LABEL + PartitionName),
    ...(Features === "(null)" ? [] : Features.split(",")).map((feature) => FEATURE_LABEL + feature),
  ];
  const labels = Object.fromEntries(keys.sort().map((key) => [key, "true"]));
  if (new Set(gpus.types).size === 1) labels[GPU_TYPE_LABEL] = gpus.types[0]!;
  const capacity = amountsOf(cpus, Number(Memory) * MEBIBYTE, gpus.count, offer);
  const used = amountsOf(usedCpus, Number(AllocMem) * MEBIBYTE, readGpus(GresUsed).count, offer);
  return {
    spec: { name, labels, taints: [], cordoned: false, capacity },
    bookings: usedCpus > 0 ? [{ requests: used, start: 0, end: lastEnd }] : [],
  };
}

function queuedOf(job: JobRow, offer: Offer): QueuedGroup {
  // The number of nodes may be a range.
  const [nodes, tasks] = [Number.parseInt(job.NumNodes, 10) || 1, Number(job.NumTasks) || 1];
  const { cpus, memory } = readTres(job["tres-alloc"]);
  const gpus = Math.max(
    readGpus(job["tres-per-job"]).count,
    readGpus(job["tres-per-node"]).count * nodes,
    readGpus(job["tres-per-task"]).count * tasks,
  );
  return {
    size: Math.max(nodes, gpus % tasks === 0 ? tasks : 1),
    requests: amountsOf(cpus, memory, gpus, offer),
    timeLimitMs: readTime(job.TimeLeft),
    reason: IN_LINE.test(job.Reason) ? "InLine" : undefined,
    reserved: false,
  };
}

function amountsOf(cpus: number, memory: number, gpus: number, { gpuResource }: Offer): Amounts {
  return { cpu: cpus * 1000, memory, [gpuResource]: gpus };
}
