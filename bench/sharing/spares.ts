import { sum } from "../../src/core/base/collections.ts";
import { DAY, MINUTE } from "../../src/core/base/duration.ts";
import type { Job } from "../../src/sim/job.ts";
import { Random } from "../../src/sim/random.ts";
import type { Arrival } from "../../src/sim/workload.ts";
import { against, mean, median, percentile } from "../speed/figures.ts";
import { type Fault, NODES, readFaults } from "./fault-trace.ts";
import { ITP_TRACES, readItp } from "./itp-trace.ts";
import { DETECTION_MS, GANG, MONTH_MS, type Outcome, playMonth } from "./long-gang.ts";
import { gpusOf, NODE_GPUS } from "./nodes.ts";

/** The whole months that the trace has. */
const MONTHS = 11;
/** What the other jobs ask of the nodes that the gang leaves, and that are up on average in the month. */
const LOAD = 0.95;
/** No job of the ITP traces runs for as long. */
const LEAD_MS = 15 * DAY;

interface Case {
  readonly spares: readonly number[];
  /** It takes only one month in so many. */
  readonly step?: number;
  /** The part of the other jobs that is preemptible. */
  readonly preemptible?: number;
  readonly tolerationMs?: number;
  readonly backsOff?: boolean;
}

const CASES: Record<string, Case> = {
  "nothing can be evicted": { spares: [0, 2, 4] },
  "a tenth of the other jobs are preemptible": { spares: [0, 2], step: 4, preemptible: 0.1 },
  "Kubernetes' default toleration and back-off": {
    spares: [0, 2],
    step: 4,
    tolerationMs: 5 * MINUTE,
    backsOff: true,
  },
};

/** What real node faults cost a month-long gang on a busy cluster, and what its spares cost the others. */
export async function* spares(): AsyncGenerator<string> {
  const traces = await Promise.all(ITP_TRACES.map(readItp));
  const kinds = traces.flat().filter((job) => gpusOf(job) >= NODE_GPUS);
  for (const [
    name,
    { spares: counts, step = 1, preemptible = 0, tolerationMs = 0, backsOff },
  ] of Object.entries(CASES)) {
    // A node stays down until its pods have been deleted, since the fault has killed them.
    const all = await readFaults(DETECTION_MS + tolerationMs + MINUTE);
    let withoutMs = 0;
    yield name;
    for (const spares of counts) {
      const outcomes: Outcome[] = [];
      for (let month = step >> 1; month < MONTHS; month += step) {
        const faults = faultsIn(all, month);
        const others = otherJobs(kinds, faults, preemptible, new Random(month));
        outcomes.push(await playMonth({ faults, others, gang: { spares, backsOff }, tolerationMs }));
      }
      const lostMs = sum(outcomes, lostMsOf) / sum(outcomes, ({ hits }) => hits);
      if (spares === 0) withoutMs = lostMs;
      const target = spares === 2 ? ` ${against("0.2 ×", lostMs <= withoutMs / 5)}` : "";
      yield `  ${spares} spares: ${minutes(lostMs)} min a fault, ${(lostMs / withoutMs).toFixed(2)} ×${target}; ${describe(outcomes)}`;
    }
  }
}

function faultsIn(all: readonly Fault[], month: number): Fault[] {
  return all
    .map(({ node, start, end }) => ({ node, start: start - month * MONTH_MS, end: end - month * MONTH_MS }))
    .filter(({ start, end }) => end > 0 && start < MONTH_MS);
}

/** They come at random. So that the month begins busy, those from before it come at its start, with what they have left. */
function otherJobs(
  kinds: readonly Job[],
  faults: readonly Fault[],
  preemptible: number,
  random: Random,
): Arrival[] {
  const down = sum(faults, ({ start, end }) => Math.min(end, MONTH_MS) - Math.max(start, 0)) / MONTH_MS;
  const gapMs = mean(kinds.map(({ pods, runMs }) => pods.length * runMs)) / (LOAD * (NODES - GANG - down));
  const jobs: Arrival[] = [];
  for (let at = -LEAD_MS; at < MONTH_MS; at += Math.round(random.exponential(gapMs))) {
    const kind = random.pick(kinds);
    const runMs = kind.runMs + Math.min(0, at);
    const terms = {
      limitMs: Math.ceil(runMs * (1 + 2 * random.next())),
      preemptible: random.chance(preemptible),
    };
    if (runMs > 0) jobs.push({ ...kind, ...terms, name: `job-${jobs.length}`, runMs, submitAt: at });
  }
  return jobs;
}

function lostMsOf({ stopsMs }: Outcome): number {
  return sum(stopsMs, (ms) => ms);
}

function minutes(ms: number): string {
  return (ms / MINUTE).toFixed(1);
}

function describe(outcomes: readonly Outcome[]): string {
  const stops = outcomes.flatMap(({ stopsMs }) => stopsMs);
  const total = (key: "hits" | "requeues"): number => sum(outcomes, (outcome) => outcome[key]);
  const monthly = (key: "idleSpareHours" | "lentSpareHours"): string =>
    mean(outcomes.map((outcome) => outcome[key])).toFixed(0);
  return [
    `${total("hits")} faults, ${total("requeues")} requeues`,
    `${stops.length} stops, median ${minutes(median(stops))} min, longest ${minutes(percentile(stops, 1))}`,
    `minutes lost in each month ${outcomes.map((outcome) => Math.round(lostMsOf(outcome) / MINUTE)).join(" ")}`,
    `spares idle for ${monthly("idleSpareHours")} and lent for ${monthly("lentSpareHours")} node-hours a month`,
    `others wait ${minutes(mean(outcomes.flatMap(({ waitsMs }) => waitsMs)))} min`,
  ].join("; ");
}
