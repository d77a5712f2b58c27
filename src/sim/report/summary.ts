import { formatDuration, SECOND } from "../../core/base/duration.ts";
import type { Settings } from "../../engine/ports/settings.ts";
import type { Accuracy, Figures, Percentiles } from "../figures.ts";
import type { JobResult } from "../replay.ts";
import type { Report, Run } from "./report.ts";

/** A report in words, for the terminal and the page alike. */
export interface Summary {
  readonly setting: string;
  readonly sections: readonly Section[];
  readonly notes: readonly string[];
}

export interface Section {
  readonly title: string;
  /** A label, then a cell for each run. */
  readonly rows: readonly (readonly string[])[];
}

type Measure<T> = [label: string, cell: (subject: T) => string];

const NONE = "-";
const NAMED_JOBS = 3;

export const count = (value: number): string => value.toLocaleString("en");
export const percent = (fraction: number): string => `${(100 * fraction).toFixed(1)}%`;
export const duration = (seconds?: number | null): string =>
  typeof seconds === "number" ? formatDuration(seconds * SECOND, 2) : NONE;
export const ratio = (value?: number | null): string =>
  value?.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }) ?? NONE;
const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function summarize(report: Report): Summary {
  return { setting: settingOf(report), sections: sectionsOf(report), notes: notesOf(report) };
}

function settingOf({ workload: { jobs, nodes, processors }, runs }: Report): string {
  // What the strategies differ in is told by their names.
  const all = (test: (settings: Settings) => boolean): boolean => runs.every((run) => test(run.settings));
  const order = all(({ ordersByPrediction }) => ordersByPrediction) ? "predicted shortest" : "shortest";
  return [
    `${counted(jobs.length, "job")} on ${processors ? counted(processors, "processor") : counted(nodes.length, "node")}`,
    ...(all(({ policy }) => policy.shortestFirst) ? [`backfilling the ${order} first`] : []),
    ...(all(({ predicts }) => predicts === true) ? ["with predicted run times"] : []),
  ].join(", ");
}

function sectionsOf({ runs }: Report): Section[] {
  const { usage, settings } = runs[0];
  const section = (title: string, measures: Measure<Figures>[]): Section => ({
    title,
    rows: measures.map(([label, cell]) => [label, ...runs.map(({ figures }) => cell(figures))]),
  });
  return [
    section("Wait", [
      ["mean", (run) => duration(run.meanWaitSeconds)],
      ...spread((run) => run.waitSeconds, duration),
    ]),
    section("Bounded slowdown", [
      ["mean", (run) => ratio(run.meanBoundedSlowdown)],
      ...spread((run) => run.boundedSlowdown, ratio),
    ]),
    section(
      "Utilization",
      usage.resources.map((resource) => [resource, (run) => percent(run.utilizationByResource[resource]!)]),
    ),
    section("Jobs", [
      ["all done after", (run) => duration(run.makespanSeconds)],
      ["preemptions", (run) => count(run.preemptions)],
      ["ended at their limit", (run) => count(run.endedAtLimit)],
      ["never started", (run) => count(Object.values(run.neverStarted).reduce((a, b) => a + b, 0))],
    ]),
    section(
      "Reserved starts",
      accuracy((run) => run.startEstimates.reserved),
    ),
    ...(settings.forecastDepth > 0
      ? [
          section(
            "Forecast starts",
            accuracy((run) => run.startEstimates.forecast),
          ),
        ]
      : []),
    section("Ranges of starts", [
      ["held the true start", ({ startRanges }) => (startRanges ? percent(startRanges.held) : NONE)],
      ["median width", ({ startRanges }) => duration(startRanges?.medianWidthSeconds)],
    ]),
  ];
}

function spread(of: (run: Figures) => Percentiles | null, format: typeof ratio): Measure<Figures>[] {
  return [
    ["median", (run) => format(of(run)?.p50)],
    ["95th percentile", (run) => format(of(run)?.p95)],
    ["worst", (run) => format(of(run)?.max)],
  ];
}

function accuracy(of: (run: Figures) => Accuracy | null): Measure<Figures>[] {
  return [
    ["jobs told one", (run) => count(of(run)?.jobs ?? 0)],
    ["started later than told", (run) => count(of(run)?.startedLate ?? 0)],
    ["mean error", (run) => duration(of(run)?.meanErrorSeconds)],
    ["median error", (run) => duration(of(run)?.errorSeconds.p50)],
  ];
}

function notesOf({ workload, runs }: Report): string[] {
  const notes = Array.from(
    workload.leftOut,
    ([reason, rows]) => `${counted(rows, "row")} left out: ${reason}.`,
  );
  // The same jobs are usually stuck under every strategy, which is said once.
  notes.push(...new Set(runs.flatMap(neverStarted)));
  if (runs[0].settings.forecastDepth === 0)
    notes.push(
      "Only reserved starts were measured. --forecasts adds the estimates for the jobs behind them.",
    );
  return notes;
}

function neverStarted({ figures, results }: Run): string[] {
  const name = ({ job }: JobResult): string => `${job.namespace}/${job.name}`;
  return Object.entries(figures.neverStarted).map(([reason, jobs]) => {
    const names = results
      .filter(({ stuck }) => stuck === reason)
      .slice(0, NAMED_JOBS)
      .map(name);
    const more = jobs > names.length ? ` and ${count(jobs - names.length)} more` : "";
    return `${counted(jobs, "job")} never started (${reason}): ${names.join(", ")}${more}.`;
  });
}
