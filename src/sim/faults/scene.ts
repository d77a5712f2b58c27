import { NODE_POLICIES } from "../../core/match/node-policy.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { NodeSpec } from "../../core/model/specs.ts";
import { STRATEGIES } from "../../core/queue/strategy.ts";
import { DEFAULT_SETTINGS, type Settings } from "../../engine/ports/settings.ts";
import type { Job, RetryTerms } from "../job-spec.ts";
import { Random } from "../random.ts";
import type { Odds } from "./unreliable.ts";

export const GPU = "nvidia.com/gpu";

/** All that one seed decides before a trial begins. */
export interface Scene {
  readonly nodes: readonly NodeSpec[];
  readonly settings: Settings;
  /** Units in each pool, by type. `seat` is fixed; the others have a provider. */
  readonly pools: Amounts;
  readonly arrivals: readonly Arrival[];
  /** When the trial begins, if not at 0. Its other times count from then. */
  readonly startAt?: number;
  /** Jobs arrive and faults strike until this time. */
  readonly stormMs: number;
  readonly strikes: number;
  /** How often a user cancels a job, or changes its limit. */
  readonly steerings?: number;
  /** The times at which calls and starts go wrong, in order. */
  readonly spells: readonly Spell[];
  /** The network delivers at multiples of this, as a real watch brings many events at once. */
  readonly tickMs: number;
  /** How often the line and the idle room are looked at. */
  readonly sampleMs: number;
  readonly longestStopMs: number;
  /** All work is done by then. */
  readonly longestMs: number;
  /** One more job, for a fault that brings its own. */
  job(random: Random, name: string): Job;
  /** How long something stays broken or suspended, or how far off a maintenance is. */
  delayMs(random: Random): number;
}

/** One run: the Jobs of one gang. */
export interface Arrival {
  readonly at: number;
  readonly jobs: readonly [Job, ...Job[]];
  /** The time between the creation of one Job and the next. */
  readonly gapMs?: number;
  /** As `ttlSecondsAfterFinished`. */
  readonly ttlMs?: number;
}

export interface Spell {
  readonly from: number;
  readonly until: number;
  readonly odds: Odds;
}

export function randomSettings(random: Random, pools: Amounts, pollMs: number): Settings {
  return {
    ...DEFAULT_SETTINGS,
    policy: {
      strategy: STRATEGIES[random.pick(["fcfs", "easy", "hybrid", "conservative"] as const)](
        random.int(2, 4),
      ),
      nodePolicy: random.pick(Object.values(NODE_POLICIES)),
      shortestFirst: random.chance(0.25),
    },
    predicts: false,
    ordersByPrediction: false,
    layout: { levels: random.pick([[], ["rack"]]), scope: [] },
    victims: random.pick(["none", "own", "own"]),
    pools: Object.entries(pools).map(([name, capacity]) => ({
      name,
      type: name,
      attributes: {},
      rank: 0,
      headroom: 0,
      source: name === "seat" ? { kind: "fixed", capacity } : { kind: "provider", pollMs },
    })),
    prologue: random.chance(0.3),
  };
}

/** Kubernetes' defaults, a failure policy, a Job that allows no failure, or one that fails only at its time limit. */
export function randomRetries(random: Random): RetryTerms & Pick<Job, "kueue"> {
  const terms = random.pick<RetryTerms>([
    { backoffLimit: 6, backsOff: true },
    { backoffLimit: random.int(0, 2), backsOff: true, failurePolicy: true },
    { backoffLimit: 0, backsOff: true },
    { backsOff: true },
    {},
    {},
  ]);
  return { ...terms, kueue: random.chance(0.2) };
}

/** Tasks that take from half of `runMs` to all of it, and sometimes fail. Each draw is its own, so order is no matter. */
export function unevenTasks(random: Random, runMs: number, failureOdds: number): Job["task"] {
  const seed = random.int(0, 2 ** 30);
  return (index, retry) => {
    const own = Random.keyed(seed, `${index} ${retry}`);
    return { runMs: own.int(Math.ceil(runMs / 2), runMs), fails: own.chance(failureOdds) };
  };
}

/** The same gang as two Jobs, a launcher and its workers. */
export function inTwoJobs(job: Job, sized: boolean): [Job, Job] {
  const { name, group = name, pods } = job;
  const common = { ...job, group, size: sized ? pods.length : undefined };
  return [
    { ...common, name: `${name}-launcher`, pods: pods.slice(0, 1) },
    { ...common, name: `${name}-workers`, pods: pods.slice(1) },
  ];
}

/** Runs under one name, which may overlap: a CronJob's, or a user's who submits the same manifest again. */
export function repeated(random: Random, job: Job, first: number, everyMs: number, count: number): Arrival[] {
  const kind = random.pick(["cron", "cron", "by hand", "two Jobs"]);
  const sized = random.chance(0.5);
  const simple = { ...job, group: job.name, size: sized && !job.completions ? job.pods.length : undefined };
  // With neither a size nor a series, only the time between Jobs tells their runs apart.
  const gapMs = kind === "cron" ? everyMs : Math.max(everyMs, 10_000);
  return Array.from({ length: count }, (_, i): Arrival => {
    const run = { ...simple, name: `${job.name}-${i}`, series: kind === "cron" ? job.name : undefined };
    const divides = kind === "two Jobs" && isDivisible(job);
    return { at: first + i * gapMs, jobs: divides ? inTwoJobs(run, sized) : [run] };
  });
}

export function isDivisible({ pods, size, shared, completions }: Job): boolean {
  return pods.length > 1 && size === undefined && !shared && completions === undefined;
}
