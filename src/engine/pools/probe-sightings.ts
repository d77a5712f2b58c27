import { SECOND } from "../../core/base/duration.ts";
import { labelOf } from "../../core/model/labels.ts";
import type { Group } from "../group/group.ts";
import type { Member } from "../group/member.ts";
import { hasFailed, type ProbeReport, type Task } from "../ports/probe.ts";
import { UNKNOWN_WAIT_MS } from "./choice.ts";
import { type Leases, serves } from "./leases.ts";
import type { Pool } from "./pool.ts";
import type { Pools } from "./pools.ts";
import { ASSUMED_TASK_MS } from "./sightings.ts";

// A report says how much of a task's wait is left. The next gang would have all of it before it, so a sighting
// is one task's whole wait: what has passed, and what is expected.

/** The attributes by which a probe knows a pool's vendor. */
const VENDOR_ATTRIBUTES = ["vendor", "arn", "qrmi_type"];

interface Parts {
  readonly pools: Pools;
  readonly leases: Leases;
  readonly now: number;
}

interface Watch {
  reportedAt: number;
  /** The id of the newest task in that report. */
  newest?: string;
  /** The task whose wait is being timed, and how many were ahead of it at first. */
  timed?: { readonly id: string; readonly since: number; length?: number };
}

const watches = new WeakMap<Member, Watch>();

/** Notes what a probe's report shows of the queue behind its gang's pool. */
export function sightQueue(state: Parts, group: Group, member: Member, report: ProbeReport): void {
  const { pools, now } = state;
  const pool = queuedPoolOf(state, group, member);
  // A later attempt may take over tasks whose wait began long before it.
  if (!pool || !member.placement || (group.facts.standby && group.facts.attempt > 1)) return;
  const watch = watches.get(member) ?? { reportedAt: member.placement.since };
  watches.set(member, watch);
  const newest = report.tasks.at(-1)?.id;
  if (newest !== undefined && newest !== watch.newest)
    watch.timed ??= { id: newest, since: watch.reportedAt };
  watch.newest = newest;
  watch.reportedAt = now;

  const { timed } = watch;
  const task = timed && report.tasks.find(({ id }) => id === timed.id);
  if (task?.state !== "queued") watch.timed = undefined;
  if (!timed || !task || hasFailed(task) || report.problem) return;
  timed.length ??= task.position === undefined ? undefined : task.position - 1;
  const leftMs = leftMsOf(task, report);
  const waitMs = now - timed.since + (leftMs ?? 0);
  const [{ name }, { namespace }] = [pool.spec, group];
  // With no end in sight, the wait so far is news only if it is longer than was thought.
  if (leftMs === undefined && waitMs < (pools.sightings.for(name, namespace, now)?.waitMs ?? UNKNOWN_WAIT_MS))
    return;
  pools.sightings.see({ pool: name, namespace, waitMs, length: timed.length, at: now });
}

function leftMsOf({ state, position }: Task, { estimateSeconds }: ProbeReport): number | undefined {
  if (state !== "queued") return 0;
  if (estimateSeconds !== undefined) return estimateSeconds * SECOND;
  return position === undefined ? undefined : (position - 1) * ASSUMED_TASK_MS;
}

/** The pool that stands for the vendor's device. A licence that the gang also has has no queue. */
export function queuedPoolOf(
  { leases }: Pick<Parts, "leases">,
  group: Group,
  member: Member,
): Pool | undefined {
  const own = leases.of(group.id).flatMap(({ terms, pool }) => (serves(terms, member) ? pool : []));
  return (
    own.find(({ spec }) => spec.type === "qpu") ??
    own.find(({ labels }) => VENDOR_ATTRIBUTES.some((name) => labelOf(labels, name) !== undefined)) ??
    (own.length === 1 && member.pod.marks.pools?.choose ? own[0] : undefined)
  );
}
