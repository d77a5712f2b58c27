import { largest } from "../../core/base/collections.ts";
import { groupInSteps, type Steps, sortInSteps } from "../../core/base/steps.ts";
import { lifetimeOf, makeRole, placeholder } from "../../core/model/specs.ts";
import type { Owner } from "../../core/timeline/booking.ts";
import { isPlannedCause } from "../../core/timeline/booking.ts";
import { exitAfter } from "../group/ending.ts";
import { Group } from "../group/group.ts";
import { hasPlacement } from "../group/member.ts";
import { phaseOf } from "../group/phase.ts";
import { predictedMsOf } from "../group/run-times.ts";
import { withParents } from "../group/workloads.ts";
import { serves } from "../pools/leases.ts";
import type { ClusterEvent, ClusterPod, Workload } from "../ports/cluster.ts";
import { isOwn } from "../ports/cluster.ts";
import type { GroupRecord, MemberRecord, ReservationRecord, Stored } from "../ports/records.ts";
import { placementOf } from "../reservations/reservation.ts";
import { firmOwner } from "../reservations/reservations.ts";
import type { State, Uses } from "../state/state.ts";
import { discountBlindness } from "./blindness.ts";
import { resumeWorkload } from "./delegate.ts";
import { newOwner, optionalOwnerOf } from "./demands.ts";
import { billMember } from "./device-hours.ts";
import { contain } from "./faults.ts";
import { presumeCheckpoint } from "./notice.ts";
import { applyEvent } from "./observe.ts";
import { deadlineOfFound, occupy } from "./placement.ts";
import { recoverLeases } from "./recover-leases.ts";
import { keepRoom, retryReplacements } from "./replacement.ts";
import { spareOwnerOf } from "./spare-room.ts";

type PodEvent = ClusterEvent & { type: "pod" };

/** Joins what was stored to what the cluster holds now. The cluster is the truth wherever it has a say. */
export function* restore(state: State, stored: Stored, events: readonly ClusterEvent[]): Steps {
  const { groups, orders, now } = state;
  const { pods, workloads, others } = yield* latestOf(events);
  const records = new Map<string, MemberRecord>();
  for (const record of stored.members) yield void records.set(record.uid, record);
  const membersOf = yield* groupInSteps(stored.members, ({ groupId }) => groupId);
  const watchedUntil = Math.min(stored.watchedUntil ?? now, now);
  const parents = new Map(
    [...workloads.values()].flatMap((parent) => parent.children?.map((uid) => [uid, parent] as const) ?? []),
  );

  state.restoring = true;
  for (const event of others) yield applyEvent(state, event);
  for (const workload of workloads.values()) yield groups.observeWorkload(workload);
  for (const record of stored.groups)
    yield restoreGroup(state, withParents(record, parents), membersOf.get(record.id) ?? [], pods);
  for (const record of stored.reservations) restoreReservation(state, record);
  state.blindSince = watchedUntil;
  yield discountBlindness(state);
  for (const order of stored.orders) orders.give(order, now);
  restoreLeases(state, stored);
  for (const record of stored.members)
    yield groups.find(record.uid) ? undefined : forgetVanished(state, record, watchedUntil);

  // Timestamps have only seconds, so they order just the pods that came while Berth was away.
  // Workloads fill runs in the order in which they were made, whenever their present pods were.
  const ageOf = ({ pod }: PodEvent): number =>
    workloads.get(pod.marks?.workload?.uid ?? "")?.createdAt ?? pod.createdAt;
  const found = yield* sortInSteps(
    [...pods.values()],
    (a, b) => ageOf(a) - ageOf(b) || oldestFirst(a.pod, b.pod),
  );
  const byStored = yield* groupInSteps(found, ({ pod }) => records.has(pod.uid));
  for (const event of byStored.get(true) ?? []) yield applyEvent(state, withEndTime(event, watchedUntil));
  for (const event of byStored.get(false) ?? []) yield applyEvent(state, event);
  for (const workload of yield* sortInSteps([...workloads.values()], (a, b) => a.createdAt - b.createdAt))
    yield contain(state, undefined, () => groups.admitWorkload(workload, now));
  for (const workload of workloads.values()) yield resumeWorkload(state, workload);
  const pooled = yield* groupInSteps(found, ({ pod }) => Boolean(pod.marks?.pools ?? pod.granted));
  yield recoverLeases(state, pooled.get(true)?.map(({ pod }) => pod) ?? [], records);
  state.timeline.inferFlavors();
  state.blindSince = undefined;
  // A namespace's share for standby goes to the gangs that ask first, and those that had it must keep it.
  const booked = new Set(stored.reservations.map(({ cause, groupId }) => cause === "standby" && groupId));
  for (const group of groups.byId.values())
    if (group.onStandby && !booked.has(group.id)) state.agenda.addLast(group);
}

/** Once the groups have asked for room again, gives them back what the planner had kept for them. */
export function restorePlanned(state: State, { reservations }: Stored): void {
  const { planned, groups, timeline } = state;
  for (const record of reservations) planned.restore(record, groups, timeline.graph, state.now);
  for (const group of groups.byId.values()) {
    const { estimate, demands } = group.request;
    if (demands[0]?.verdict?.type === "reserve")
      group.request.estimate = state.startRanges.around(group, estimate, state.now);
  }
  state.restoring = false;
  retryReplacements(state);
  for (const group of groups.byId.values()) if (group.request.limitEdited) state.agenda.add(group);
}

function* latestOf(events: readonly ClusterEvent[]) {
  const pods = new Map<string, PodEvent>();
  const workloads = new Map<string, Workload>();
  const others: ClusterEvent[] = [];
  for (const event of events) {
    if (event.type === "pod") pods.set(event.pod.uid, event);
    else if (event.type === "podGone") pods.delete(event.uid);
    else if (event.type === "workload") workloads.set(event.workload.uid, event.workload);
    else if (event.type === "workloadGone") workloads.delete(event.uid);
    else if (event.type !== "caughtUp") others.push(event);
    yield;
  }
  return { pods, workloads, others };
}

function restoreGroup(
  state: State,
  stored: GroupRecord,
  records: readonly MemberRecord[],
  pods: ReadonlyMap<string, PodEvent>,
): void {
  const { groups, journal, agenda, now } = state;
  const members = records
    .flatMap((record) => {
      const { pod, version } = pods.get(record.uid) ?? {};
      return pod && version !== undefined && isOwn(pod) ? { record, pod, version } : [];
    })
    .sort((a, b) => a.record.ordinal - b.record.ordinal || oldestFirst(a.pod, b.pod));
  // The time that Berth was away must not count against the limit of a gang that never ran.
  const neverRan = stored.state === "starting" && members.every(({ pod }) => pod.node === undefined);
  const record = neverRan ? { ...stored, startedAt: now } : stored;
  const owner = (): Owner =>
    newOwner(
      state,
      record,
      members.filter(({ record }) => !record.stopping).map(({ pod }) => pod),
    );
  const group = groups.restore(Group.restore(record, journal, phaseOf(record, owner)));
  if (neverRan) group.save();
  agenda.add(group);

  for (const { record, pod, version } of members) {
    // As it was when it was stored, so that its binding or its deletion is news.
    const member = groups.attach(
      group,
      {
        ...pod,
        node: undefined,
        boundAt: record.usage?.since,
        goneBy: record.goneBy,
        timeLimitMs: (record.statedLimitMs ?? pod.timeLimitMs) || undefined,
      },
      version,
      record.ordinal,
    );
    // The workload of a pod that is leaving may have been replaced.
    if (pod.goneBy === undefined) groups.enrol(group, pod.marks);
    member.stopping = record.stopping;
    member.refusal = record.refusal;
    if (record.node === undefined) continue;
    if (record.optional && group.attempt) optionalOwnerOf(member, group.attempt.owner);
    const since = neverRan ? now : (record.usage?.since ?? pod.boundAt ?? now);
    const deadline = (neverRan ? undefined : record.deadline) ?? deadlineOfFound(group, pod);
    // The choice of volumes is not stored, so a placement that needs one is made again.
    const step = pod.volumes?.open.length ? "withdrawing" : "sent";
    occupy(state, group, member, {
      node: record.node,
      devices: record.devices,
      step,
      since,
      deadline,
      blindMs: record.blindMs,
      startup: record.pulling ? { stage: "pulling", since } : undefined,
      stale: true,
    });
    if (neverRan) journal.members.save(pod.uid, member);
  }
}

function restoreReservation(state: State, record: ReservationRecord): void {
  const { reservations, groups, tenants, timeline, journal, now } = state;
  const { slots, ...terms } = record;
  if (isPlannedCause(terms.cause)) return;
  const firm = terms.cause === "replacement" ? undefined : firmOwner(tenants.of(terms.namespace));
  const attempt = groups.of(terms)?.attempt;
  const owner = terms.cause === "spare" ? attempt && spareOwnerOf(attempt) : (attempt?.owner ?? firm);
  if (owner) reservations.open(terms, owner, placementOf(record, timeline.graph), now);
  else journal.reservations.delete(terms.id);
}

function restoreLeases(
  {
    groups,
    leases,
    pools,
    tenants,
    settings,
    now,
  }: Uses<"groups" | "leases" | "pools" | "tenants" | "settings">,
  stored: Stored,
): void {
  for (const record of stored.leases) {
    const group = groups.of(record);
    const members = group?.where((member) => hasPlacement(member) && serves(record, member)) ?? [];
    const attempt =
      record.state !== "ending" && group?.facts.attempt === record.attempt ? group?.attempt : undefined;
    const deadline = largest(members, ({ placement }) => placement?.deadline);
    const lifetime = lifetimeOf(members.map(({ pod }) => pod));
    // Units that are on their way back still count against their tenant.
    const task = attempt && record.users && members[0]?.optionalOwner;
    const owner = task ?? attempt?.owner ?? (group && firmOwner(tenants.of(group.namespace)));
    const lease = leases.restore(
      record,
      { owner, runTime: { deadline, predictedMs: group && predictedMsOf(settings, group.facts) }, lifetime },
      now,
    );
    if (lease && !attempt) leases.end(lease, record.users ?? members.map(({ pod }) => pod.uid), now);
  }
  for (const record of stored.figures) pools.restore(record);
}

/** A member that has gone without a trace is charged for as long as it was known to be there. */
function forgetVanished(state: State, record: MemberRecord, watchedUntil: number): void {
  const { groups, timeline, journal } = state;
  const { uid, node, usage, deadline, stopping, optional } = record;
  journal.members.delete(uid);
  const group = groups.of(record);
  if (!group) return;
  group.update({ lastExit: exitAfter(group.facts.lastExit, { at: watchedUntil, outcome: "Deleted" }) });
  if (!usage || node === undefined) return;
  billMember(
    state,
    group,
    { amounts: usage.requests, node, from: usage.since, to: watchedUntil },
    record.devices,
  );
  const pod = placeholder(
    group.namespace,
    {},
    makeRole({ requests: usage.requests, perpetual: false, nodeRules: {} }),
  );
  if (!stopping) presumeCheckpoint(state, group);
  const found = timeline.graph.find(node);
  if (found && !stopping && !optional)
    keepRoom(state, group, { pod, node: found }, { since: usage.since, deadline });
}

/** A pod that has ended and does not say when is not charged for the time that Berth was away. */
function withEndTime(event: PodEvent, watchedUntil: number): PodEvent {
  const { pod } = event;
  return pod.phase === "live" || pod.endedAt !== undefined
    ? event
    : { ...event, pod: { ...pod, endedAt: watchedUntil } };
}

/** Of names that differ in their indexes, the shorter has the lower, so an array's tasks keep their order. */
function oldestFirst(a: ClusterPod, b: ClusterPod): number {
  const [ours, theirs] = [stemOf(a), stemOf(b)];
  if (a.createdAt !== b.createdAt || ours !== theirs)
    return a.createdAt - b.createdAt || (ours < theirs ? -1 : 1);
  return a.name.length - b.name.length || (a.name < b.name ? -1 : 1);
}

/** What a pod goes by among those of other groups. */
function stemOf({ name, marks }: ClusterPod): string {
  return (marks?.independent && marks.group) || name;
}
