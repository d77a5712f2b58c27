import { formatDuration } from "../core/base/duration.ts";
import { type Amounts, formatAmount, sumAmounts } from "../core/model/amounts.ts";
import type { Grant } from "../engine/ports/outside.ts";
import type { Progress } from "../engine/ports/probe.ts";
import type { HistoryEntry } from "../engine/ports/records.ts";
import {
  type GroupView,
  type MemberView,
  type PoolView,
  type QueueView,
  taskCountsOf,
} from "../engine/ports/view.ts";
import { time } from "../http/time.ts";
import { type ScaleUps, scaleUpOf } from "../kube/scale-up/status.ts";
import { type KnownGroup, publicId } from "./group-lookup.ts";
import { presentPodSets, presentWorkloads } from "./present-workloads.ts";
import type { Group, GroupDetail, Pool } from "./schemas.ts";

const LEFT_RUNNING =
  "Its workload has ended, and some of its pods are still there. They give way to any group that needs their room.";

/** What is said of a group that its own view does not hold. */
interface Context {
  /** Of each group that is in line, by id. */
  readonly positions: ReadonlyMap<number, number>;
  readonly scaleUps: ScaleUps;
}

export function presentGroup(group: KnownGroup, { positions, scaleUps }: Context): Group {
  const over = group.endedAt !== undefined;
  const { wait, estimate, progress, optionalRequests, endsAt, spares }: Partial<GroupView> = over
    ? {}
    : group;
  const leftRunning = !over && (group.outcome === "Succeeded" || group.outcome === "Failed");
  const release = group.standby?.release;
  return {
    id: publicId(group.id),
    namespace: group.namespace,
    name: group.name,
    tenant: group.tenant ?? null,
    submitter: group.submitter ?? null,
    workloads: presentWorkloads(group),
    state: group.state,
    outcome: group.outcome ?? null,
    attempt: group.attempt,
    size: group.size ?? null,
    pods: group.pods ?? 0,
    spares: spares ?? null,
    tasks: taskCountsOf(group) ?? null,
    nodes: [...(group.nodes ?? [])],
    after: (group.after ?? []).map(({ name, on, met = false, run }) => ({
      name,
      on,
      met,
      id: typeof run === "number" ? publicId(run) : null,
      workload: typeof run === "string" ? run : null,
    })),
    priority: group.priority,
    position: over ? null : (positions.get(group.id) ?? null),
    requests: quantities(optionalRequests ? sumAmounts([group.requests, optionalRequests]) : group.requests),
    timeLimit: durationOrNull(group.timeLimitMs),
    reason: (over || leftRunning ? group.outcome : wait?.reason) ?? null,
    message: leftRunning ? LEFT_RUNNING : (wait?.message ?? null),
    suspendedBy: over ? null : (group.suspendedBy ?? null),
    estimatedStart: timeOrNull(estimate?.at),
    estimateReserved: estimate?.reserved ?? null,
    estimateAssumed: estimate?.assumed ?? null,
    estimatedEarliest: timeOrNull(estimate?.range?.earliest),
    estimatedLatest: timeOrNull(estimate?.range?.latest),
    scaleUp: presentScaleUp(scaleUpOf({ id: group.id, wait }, scaleUps)),
    progress: progress ? presentProgress(progress) : null,
    release: release
      ? { at: time(release.at), taskId: release.id ?? null, resultUri: release.resultUri ?? null }
      : null,
    createdAt: time(group.createdAt),
    queuedAt: timeOrNull(group.queuedAt),
    startedAt: timeOrNull(group.startedAt),
    endsAt: timeOrNull(endsAt),
    endedAt: timeOrNull(group.endedAt),
  };
}

function presentScaleUp(status: ReturnType<typeof scaleUpOf>): Group["scaleUp"] {
  if (!status) return null;
  const { state, source = null, reason = null, message = null, since, updatedAt } = status;
  return { state, source, reason, message, since: timeOrNull(since), updatedAt: timeOrNull(updatedAt) };
}

function presentProgress({ reportedAt, position, frontAt, problem, ...counts }: Progress): Group["progress"] {
  return {
    reportedAt: time(reportedAt),
    ...counts,
    position: position ?? null,
    estimatedFront: timeOrNull(frontAt),
    problem: problem ?? null,
  };
}

interface Details {
  readonly members: readonly MemberView[];
  readonly grants: readonly Grant[];
  readonly history: readonly HistoryEntry[];
  readonly siblings: readonly KnownGroup[];
}

export function presentDetail(
  group: KnownGroup,
  context: Context,
  { members, grants, history, siblings }: Details,
): GroupDetail {
  return {
    ...presentGroup(group, context),
    podSets: presentPodSets(group, members),
    vendorTasks: (group.standby?.tasks ?? []).map(({ id, state, resultUri = null }) => ({
      id,
      state,
      resultUri,
    })),
    taskIds: [...(group.standby?.release?.ids ?? [])],
    members: members.map(({ name, node, devices }) => ({
      name,
      node: node ?? null,
      devices: devices?.map(({ id, class: resource, part }) => ({ id, resource, part })),
    })),
    pools: grants.map(({ pool, type, count, attributes }) => ({ name: pool, type, count, attributes })),
    history: history.map(({ at, event, message }) => ({ at: time(at), event, message })),
    siblings: siblings.map((sibling) => presentGroup(sibling, context)),
  };
}

export function presentPool(pool: PoolView, queue: QueueView | undefined): Pool {
  return {
    name: pool.name,
    type: pool.type,
    kind: pool.kind,
    attributes: pool.attributes,
    total: pool.total ?? null,
    booked: pool.booked,
    outside: pool.outside ?? null,
    headroom: pool.headroom,
    free: pool.free ?? null,
    reportedAt: timeOrNull(pool.reportedAt),
    queue: queue
      ? {
          waitSeconds: Math.round(queue.waitMs / 1000),
          length: queue.length ?? null,
          seenAt: new Date(queue.at).toISOString(),
          source: queue.namespace === undefined ? "provider" : "probe",
        }
      : null,
    state: pool.state,
    problem: pool.problem ?? null,
  };
}

export function quantities(amounts: Amounts): Record<string, string> {
  const written: Record<string, string> = {};
  for (const resource in amounts) written[resource] = formatAmount(resource, amounts[resource]!);
  return written;
}

export function durationOrNull(ms: number | undefined): string | null {
  return ms === undefined ? null : formatDuration(ms);
}

export function timeOrNull(ms: number | undefined): string | null {
  return ms === undefined ? null : time(ms);
}
