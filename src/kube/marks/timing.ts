import { z } from "zod";
import { formatDuration, LONGEST_DURATION_MS, parseDuration, SECOND } from "../../core/base/duration.ts";
import { labelOf } from "../../core/model/labels.ts";
import { CONDITIONS, type Dependency, type Marks } from "../../engine/ports/cluster.ts";
import { AFTER, marksOf, TIME_LIMIT } from "../objects/marks.ts";
import type { OwnedSet } from "../workloads/owners.ts";
import { DURATION_RULE, matching, NAME, oneOf, wholeUpTo } from "./mark-values.ts";
import type { Subject } from "./membership.ts";

// The marks that say when a group may start, and for how long it may run.

const NOTICE = "berth.dev/notice";
const MOST_DEPENDENCIES = 100;
const AFTER_RULE = `a list of up to ${MOST_DEPENDENCIES} names, each alone or after ok:, any:, failed: or started:, such as prep,any:sweep`;
const TIME_RULE = "an RFC 3339 time with its offset, such as 2026-01-31T09:30:00Z";
const RFC_3339 = z.iso.datetime({ offset: true });

export function readTiming({ read }: Subject): Pick<Marks, "after" | "notBefore" | "minTimeMs" | "noticeMs"> {
  return {
    after: read(AFTER, AFTER_RULE, dependencies),
    notBefore: read("berth.dev/not-before", TIME_RULE, time),
    minTimeMs: read("berth.dev/min-time", DURATION_RULE, duration),
    noticeMs: read(NOTICE, DURATION_RULE, duration),
  };
}

/** A Job's template cannot be edited, so the workload's mark goes before one that the pod has from its template. */
export function readTimeLimit(
  { pod, workload, podSet, read }: Subject,
  set: OwnedSet | undefined,
): number | undefined {
  const seconds = read(
    "kueue.x-k8s.io/max-exec-time-seconds",
    "a number of seconds",
    wholeUpTo(LONGEST_DURATION_MS / SECOND),
  );
  const asMade = podSet !== undefined || labelOf(marksOf(pod.metadata), TIME_LIMIT) === set?.timeLimit;
  const overriding = asMade && workload ? labelOf(workload.marks, TIME_LIMIT) : undefined;
  return read(TIME_LIMIT, DURATION_RULE, duration, overriding) ?? (seconds && seconds * SECOND);
}

/** Says so if the pod will get less notice than it asks for. */
export function noticeWarningOf({ noticeMs = 0 }: Marks, graceMs: number): string | undefined {
  if (noticeMs <= graceMs) return undefined;
  return `${NOTICE} is ${formatDuration(noticeMs)}, but terminationGracePeriodSeconds cuts it to ${formatDuration(graceMs)}.`;
}

function duration(text: string): number | undefined {
  return parseDuration(text) || undefined;
}

/** RFC 3339 allows small letters, and a space in place of the `T`. */
function time(text: string): number | undefined {
  const { data } = RFC_3339.safeParse(text.toUpperCase().replace(" ", "T"));
  return data === undefined ? undefined : Date.parse(data);
}

function dependencies(text: string): Dependency[] | undefined {
  const all = text.split(",").map(dependency);
  return all.length <= MOST_DEPENDENCIES && all.every((some) => some !== undefined) ? all : undefined;
}

function dependency(text: string): Dependency | undefined {
  const colon = text.indexOf(":");
  const on = colon < 0 ? "ok" : oneOf(CONDITIONS)(text.slice(0, colon).trim());
  const name = matching(NAME)(text.slice(colon + 1).trim());
  return on && name ? { name, on } : undefined;
}
