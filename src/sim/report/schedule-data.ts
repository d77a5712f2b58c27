import { abbreviationAmong } from "../../core/base/abbreviate.ts";
import { ensure } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import { sumAmounts } from "../../core/model/amounts.ts";
import type { Stay } from "../replay.ts";
import type { Arrival } from "../workload.ts";
import type { Report } from "./report.ts";

/** Keeps the page to a few MB, however long the trace. Later jobs are in the figures but not the chart. */
const MOST_CHARACTERS = 5_000_000;

/** As many as fit beside the chart. */
const LABEL_LETTERS = 14;

/** What assets/schedule.js draws. Times are in seconds, and rows are lists, since keys would triple the size. */
export interface ScheduleData {
  readonly resources: readonly string[];
  readonly end: number;
  /** Those that some job ran on. Amounts are in the order of `resources`. */
  readonly nodes: readonly (readonly [name: string, ...capacity: number[]])[];
  /** For each of `nodes`, the part of its name that differs. */
  readonly labels: readonly string[];
  readonly shapes: readonly (readonly [pods: number, ...requestsPerPod: number[]])[];
  readonly jobs: readonly JobRow[];
}

type JobRow = readonly [name: string, submitted: number, shape: number, ...staysByRun: StayRow[][]];

/** `spans` is pairs of a first node and a count of nodes from it, with a pod on each. */
type StayRow = readonly [waited: number, ran: number, ...spans: number[]];

export function scheduleData({ workload, runs }: Report, endMs: number): ScheduleData {
  const { resources } = runs[0].usage;
  const used = new Set<string>();
  for (const { stays } of runs.flatMap(({ results }) => results))
    for (const { nodes } of stays) for (const node of nodes) used.add(node);
  const nodes = workload.nodes.filter(({ name }) => used.has(name));
  const indexes = new Map(nodes.map(({ name }, index) => [name, index]));
  const abbreviate = abbreviationAmong(used);

  const shapes = new Map<string, number>();
  const shapeOf = ({ pods }: Arrival): number => {
    const total = sumAmounts(pods.map(({ requests }) => requests));
    const shape = [pods.length, ...resources.map((resource) => (total[resource] ?? 0) / pods.length)];
    return ensure(shapes, JSON.stringify(shape), () => shapes.size);
  };
  const stayRow = ({ submitAt }: Arrival, { start, end, nodes }: Stay): StayRow => [
    (start - submitAt) / SECOND,
    (end - start) / SECOND,
    ...spansOf(nodes.map((name) => indexes.get(name)!)),
  ];

  const jobs: JobRow[] = [];
  let characters = 0;
  for (const [index, job] of workload.jobs.entries()) {
    const stays = runs.map(({ results }) => results[index]!.stays.map((stay) => stayRow(job, stay)));
    const row: JobRow = [`${job.namespace}/${job.name}`, job.submitAt / SECOND, shapeOf(job), ...stays];
    characters += JSON.stringify(row).length;
    if (characters > MOST_CHARACTERS) break;
    jobs.push(row);
  }
  return {
    resources,
    end: endMs / SECOND,
    nodes: nodes.map(({ name, capacity }) => [name, ...resources.map((resource) => capacity[resource] ?? 0)]),
    labels: nodes.map(({ name }) => abbreviate(name, ({ length }) => length <= LABEL_LETTERS)),
    shapes: Array.from(shapes.keys(), (shape) => JSON.parse(shape)),
    jobs,
  };
}

function spansOf(indexes: number[]): number[] {
  const spans: [first: number, count: number][] = [];
  for (const index of indexes.sort((a, b) => a - b)) {
    const last = spans.at(-1);
    if (last && last[0] + last[1] === index) last[1]++;
    else spans.push([index, 1]);
  }
  return spans.flat();
}
