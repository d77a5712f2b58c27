import { groupBy } from "../core/base/collections.ts";
import { SECOND } from "../core/base/duration.ts";
import type { JobResult } from "./replay.ts";
import type { Usage } from "./usage.ts";

/** Without a floor, jobs of a second or two would decide the mean slowdown. */
const SLOWDOWN_FLOOR_MS = 10 * SECOND;

/** These names are those of `--json`. A figure is null where there is no job to measure. */
export interface Figures {
  readonly jobs: number;
  readonly meanWaitSeconds: number | null;
  readonly meanBoundedSlowdown: number | null;
  /** Of the busiest resource, from 0 to 1. */
  readonly utilization: number;
  readonly utilizationByResource: Readonly<Record<string, number>>;
  readonly waitSeconds: Percentiles | null;
  readonly boundedSlowdown: Percentiles | null;
  readonly makespanSeconds: number;
  readonly preemptions: number;
  readonly endedAtLimit: number;
  /** By the reason for which they still wait. */
  readonly neverStarted: Readonly<Record<string, number>>;
  readonly startEstimates: { readonly reserved: Accuracy | null; readonly forecast: Accuracy | null };
  readonly startRanges: Coverage | null;
}

/** How the ranges of the first starts that jobs were told turned out. */
export interface Coverage {
  readonly jobs: number;
  /** The share of them that held the true start, from 0 to 1. */
  readonly held: number;
  readonly medianWidthSeconds: number;
}

export interface Percentiles {
  readonly p50: number;
  readonly p95: number;
  readonly p99: number;
  readonly max: number;
}

/** How far jobs started from the first time that they were told, early or late. */
export interface Accuracy {
  readonly jobs: number;
  readonly startedLate: number;
  readonly meanErrorSeconds: number;
  readonly errorSeconds: Percentiles;
}

export function measure(results: readonly JobResult[], usage: Usage): Figures {
  // Work that preemption cut short is lost, so a job has waited until its last start.
  const ran = results.flatMap(({ job, stays, stuck }) => {
    const last = stays.at(-1);
    return last && !stuck ? [{ waitMs: last.start - job.submitAt, runMs: last.end - last.start }] : [];
  });
  const waits = ran.map(({ waitMs }) => waitMs / SECOND);
  const slowdowns = ran.map(({ waitMs, runMs }) =>
    Math.max(1, (waitMs + runMs) / Math.max(SLOWDOWN_FLOOR_MS, runMs)),
  );
  const utilizations = usage.resources.map((resource) => [resource, round(usage.mean(resource))] as const);
  const endings = groupBy(
    results.flatMap(({ stays }) => stays),
    ({ ending }) => ending,
  );
  const stuck = groupBy(
    results.flatMap(({ stuck }) => stuck ?? []),
    (reason) => reason,
  );
  const none = ran.length === 0;
  return {
    jobs: results.length,
    meanWaitSeconds: none ? null : mean(waits),
    meanBoundedSlowdown: none ? null : mean(slowdowns),
    utilization: Math.max(...utilizations.map(([, fraction]) => fraction)),
    utilizationByResource: Object.fromEntries(utilizations),
    waitSeconds: none ? null : percentiles(waits),
    boundedSlowdown: none ? null : percentiles(slowdowns),
    makespanSeconds: usage.endMs / SECOND,
    preemptions: endings.get("evicted")?.length ?? 0,
    endedAtLimit: endings.get("expired")?.length ?? 0,
    neverStarted: Object.fromEntries(Array.from(stuck, ([reason, jobs]) => [reason, jobs.length])),
    startEstimates: { reserved: accuracy(results, true), forecast: accuracy(results, false) },
    startRanges: coverage(results),
  };
}

function coverage(results: readonly JobResult[]): Coverage | null {
  const told = results.flatMap(({ estimate, stays: [first] }) =>
    first && estimate?.range ? { ...estimate.range, start: first.start } : [],
  );
  if (told.length === 0) return null;
  return {
    jobs: told.length,
    held: mean(told.map(({ earliest, start, latest }) => Number(earliest <= start && start <= latest))),
    medianWidthSeconds: percentiles(told.map(({ earliest, latest }) => (latest - earliest) / SECOND)).p50,
  };
}

function accuracy(results: readonly JobResult[], reserved: boolean): Accuracy | null {
  const delays = results.flatMap(({ estimate, stays: [first] }) =>
    first && estimate?.reserved === reserved ? (first.start - estimate.at) / SECOND : [],
  );
  if (delays.length === 0) return null;
  const errors = delays.map(Math.abs);
  return {
    jobs: delays.length,
    startedLate: delays.filter((delay) => delay > 0).length,
    meanErrorSeconds: mean(errors),
    errorSeconds: percentiles(errors),
  };
}

function mean(values: readonly number[]): number {
  return round(values.reduce((sum, value) => sum + value, 0) / values.length);
}

/** By nearest rank, so each is a value that some job had. */
function percentiles(values: readonly number[]): Percentiles {
  const sorted = Float64Array.from(values).sort();
  const at = (percent: number): number => round(sorted[Math.ceil((percent * sorted.length) / 100) - 1]!);
  return { p50: at(50), p95: at(95), p99: at(99), max: at(100) };
}

function round(value: number): number {
  return Math.round(value * 1e6) / 1e6;
}
