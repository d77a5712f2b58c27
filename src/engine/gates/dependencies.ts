import { SECOND } from "../../core/base/duration.ts";
import { isCancelled } from "../group/phase.ts";
import type { Dependency } from "../ports/cluster.ts";
import type { DependencyRecord, Outcome } from "../ports/records.ts";

// What a dependant's names mean, and whether what it waits for has happened.

/** One run of a workload or a group, as its dependants see it. */
export interface Run {
  /** Its group's id, or the UID of a workload whose pods are scheduled one by one. */
  readonly key: NonNullable<DependencyRecord["run"]>;
  /** The UIDs of its group's workloads, by which it may have been known before it had a group. */
  readonly workloads: readonly string[];
  readonly madeAt: number;
  readonly started: boolean;
  readonly outcome?: Outcome;
  readonly endedAt?: number;
}

const VERBS: Record<Dependency["on"], string> = {
  ok: "succeed",
  any: "end",
  failed: "fail",
  started: "start",
};

const FATES: Record<Outcome, string> = {
  Succeeded: "has succeeded",
  Failed: "has failed",
  TimeLimit: "was ended at its time limit",
  NotReleased: "was never released",
  DependencyFailed: "could not start",
  Cancelled: "was cancelled",
  Deleted: "was deleted",
  Abandoned: "was abandoned",
};

export function isRun({ key, workloads }: Run, known: Run["key"]): boolean {
  return key === known || workloads.some((uid) => uid === known);
}

/** The run that was live when the dependant was made, or else the latest before it, or else the next to appear. */
export function runMeant<R extends Run>(runs: readonly R[], madeAt: number): R | undefined {
  // Kubernetes' times have only seconds.
  const isEarlier = (run: Run): boolean => Math.floor(run.madeAt / SECOND) <= Math.floor(madeAt / SECOND);
  const inOrder = runs.toSorted((a, b) => a.madeAt - b.madeAt);
  const earlier = inOrder.filter(isEarlier);
  const wasLive = ({ outcome, endedAt = -Infinity }: Run): boolean => !outcome || endedAt > madeAt;
  return earlier.findLast(wasLive) ?? earlier.at(-1) ?? inOrder[0];
}

/** A run that was cancelled has ended, but has not failed. */
export function isMet({ on }: Dependency, { started, outcome }: Run): boolean {
  if (on === "started") return started;
  if (on === "failed") return outcome !== undefined && outcome !== "Succeeded" && !isCancelled(outcome);
  return on === "any" ? outcome !== undefined : outcome === "Succeeded";
}

export function whyNever({ name, on }: Dependency, outcome: Outcome): string {
  return `It waited for ${name} to ${VERBS[on]}, and ${name} ${FATES[outcome]}.`;
}

/** @param unknown the names that no run has yet */
export function waitingFor(unmet: readonly Dependency[], unknown: readonly string[]): string {
  const list = new Intl.ListFormat("en");
  const awaited = list.format(unmet.map(({ name, on }) => `${name} to ${VERBS[on]}`));
  const missing = unknown.length > 0 ? ` Nothing in its namespace is named ${list.format(unknown)} yet.` : "";
  return `Waiting for ${awaited}.${missing}`;
}

/** @param names each waits for the next, and the last for the first */
export function waitingInLoop(names: readonly string[]): string {
  const chain = [...names.slice(1), names[0]].join(", which waits for ");
  return `Its dependencies form a loop, so it cannot start: ${names[0]} waits for ${chain}.`;
}
