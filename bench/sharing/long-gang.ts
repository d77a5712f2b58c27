import { sum } from "../../src/core/base/collections.ts";
import { DAY, HOUR, MINUTE } from "../../src/core/base/duration.ts";
import type { Job } from "../../src/sim/job.ts";
import type { Arrival } from "../../src/sim/workload.ts";
import type { World } from "../../src/sim/world.ts";
import { type Fault, NODES } from "./fault-trace.ts";
import { WHOLE_NODE, worldOf } from "./nodes.ts";

export const GANG = 256;
export const MONTH_MS = 30 * DAY;
/** From a fault until its node is reported as not ready. A repair is reported as late. */
export const DETECTION_MS = MINUTE;
const SAMPLE_MS = 10 * MINUTE;

export interface Month {
  /** In time from its start. Some began before that. */
  readonly faults: readonly Fault[];
  readonly others: readonly Arrival[];
  readonly gang: Pick<Job, "spares" | "backsOff">;
  /** How long pods stay on a node that is not ready. */
  readonly tolerationMs: number;
}

export interface Outcome {
  /** The faults of nodes on which the gang had a pod. */
  hits: number;
  /** The length of each time for which the gang lacked a pod on a sound node. */
  readonly stopsMs: number[];
  requeues: number;
  idleSpareHours: number;
  lentSpareHours: number;
  /** Of each of the other jobs that came in the month, until its first start or the month's end. */
  readonly waitsMs: number[];
}

/** Runs a gang that has the cluster before the other jobs come, for a month of faults. */
export async function playMonth({ faults, others, gang, tolerationMs }: Month): Promise<Outcome> {
  const world = worldOf(NODES);
  const { clock, scheduler } = world;
  const outcome: Outcome = {
    hits: 0,
    stopsMs: [],
    requeues: 0,
    idleSpareHours: 0,
    lentSpareHours: 0,
    waitsMs: [],
  };
  const faulty = new Set<string>();
  /** The sound nodes on which the gang has a pod. */
  const working = new Set<string>();
  let stoppedAt: number | undefined;
  const lose = (node: string): boolean => {
    const had = working.delete(node);
    if (had) stoppedAt ??= clock.now();
    return had;
  };

  for (const { node: number, start, end } of faults) {
    const node = `node-${number}`;
    if (start < 0) setDown(world, node, true);
    clock.at(start, () => {
      faulty.add(node);
      if (lose(node)) outcome.hits++;
    });
    clock.at(start + DETECTION_MS, () => setDown(world, node, true));
    clock.at(start + DETECTION_MS + tolerationMs, () => deletePodsOn(world, node));
    clock.at(end, () => faulty.delete(node));
    clock.at(end + DETECTION_MS, () => setDown(world, node, false));
  }
  const job: Job = {
    name: "gang",
    namespace: "training",
    pods: new Array(GANG).fill(WHOLE_NODE),
    runMs: Infinity,
    limitMs: 2 * MONTH_MS,
    failurePolicy: true,
    ...gang,
  };
  world.submit(job, ({ node }, what) => {
    if (node === undefined) return;
    if (what !== "bound") lose(node);
    else if (!faulty.has(node)) working.add(node);
    if (working.size < GANG || stoppedAt === undefined) return;
    outcome.stopsMs.push(clock.now() - stoppedAt);
    stoppedAt = undefined;
  });
  for (const other of others) clock.at(other.submitAt, () => submitOther(world, other, outcome.waitsMs));
  for (let at = SAMPLE_MS / 2; at < MONTH_MS; at += SAMPLE_MS)
    clock.at(at, () => sampleSpares(world, outcome));

  await world.run(MONTH_MS);
  await world.run(2 * MONTH_MS, () => stoppedAt === undefined);
  if (working.size < GANG) throw new Error("the gang did not become whole again");
  outcome.requeues = sum(scheduler.groups(), ({ name, attempt }) => (name === job.name ? attempt - 1 : 0));
  world.crash();
  return outcome;
}

function setDown({ cluster }: World, name: string, down: boolean): void {
  const node = cluster.nodes.get(name);
  if (down) cluster.deadNodes.add(name);
  if (node) cluster.setNode({ ...node, down });
}

function deletePodsOn({ cluster }: World, node: string): void {
  for (const { pod } of [...cluster.pods.values()]) if (pod.node === node) cluster.stop(pod.uid, "evicted");
}

function submitOther(world: World, job: Arrival, waitsMs: number[]): void {
  const index = job.submitAt >= 0 ? waitsMs.push(MONTH_MS - job.submitAt) - 1 : undefined;
  world.submit(job, (_, what) => {
    if (what === "bound" && index !== undefined)
      waitsMs[index] = Math.min(waitsMs[index] ?? Infinity, world.clock.now() - job.submitAt);
  });
}

function sampleSpares({ store, cluster }: World, outcome: Outcome): void {
  const spares = [...store.reservations.values()].flatMap(({ cause, slots }) =>
    cause === "spare" ? slots.flatMap(({ nodes }) => nodes) : [],
  );
  if (spares.length === 0) return;
  let lent = 0;
  for (const { pod } of cluster.pods.values()) if (pod.node && spares.includes(pod.node)) lent++;
  outcome.lentSpareHours += (lent * SAMPLE_MS) / HOUR;
  outcome.idleSpareHours += ((spares.length - lent) * SAMPLE_MS) / HOUR;
}
