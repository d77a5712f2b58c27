import type { Group } from "./group.ts";
import { applyEvent } from "./intake.ts";
import { EXPECTED_MS, occupy, ownerOf, predict, withdraw } from "./life.ts";
import type { ClusterEvent, ClusterPod } from "./ports/cluster.ts";
import type { LeaseRecord, MemberRecord, Stored } from "./ports/records.ts";
import type { State } from "./state.ts";
import { termsIn } from "./terms.ts";

type PodEvent = ClusterEvent & { type: "pod" };

/** Joins what was stored to what the cluster holds now. The cluster is the truth wherever it has a say. */
export function restore(
  state: State,
  { members: stored, leases, holds, orders }: Stored,
  events: readonly ClusterEvent[],
): void {
  const { groups, journal } = state;
  const pods = new Map<string, PodEvent>();
  for (const event of events) {
    if (event.type === "pod") pods.set(event.pod.uid, event);
    else if (event.type === "podGone") pods.delete(event.uid);
    else applyEvent(state, event);
  }

  const records = new Map(stored.map((record) => [record.uid, record]));
  // Timestamps have only seconds, so they order just the pods that came while Berth was away.
  const found = [...pods.values()].sort((a, b) => oldestFirst(a.pod, b.pod));
  const known = found.filter(({ pod }) => pod.marks && records.has(pod.uid));
  for (const { pod, version } of known) {
    const { groupId, dismissed } = records.get(pod.uid)!;
    // As it was when last stored, so that its binding is news.
    groups.attach(groups.byId.get(groupId)!, { ...pod, node: undefined }, version).dismissed = dismissed;
  }
  for (const { uid, groupId } of stored.filter((record) => !groups.member(record.uid))) {
    journal.dropMember(uid);
    groups.byId.get(groupId)!.fate = "Deleted";
  }
  for (const group of groups.byId.values()) resume(state, group, records, pods);
  restoreLeases(
    state,
    leases,
    found.map(({ pod }) => pod),
  );
  for (const hold of holds) {
    state.holds.restore(hold, state.now);
    if (hold.groupId !== undefined) groups.byId.get(hold.groupId)!.ownHold = hold.id;
  }
  for (const order of orders) state.orders.give(order, state.now);
  for (const event of known) applyEvent(state, event);
  for (const event of found) if (!event.pod.marks || !records.has(event.pod.uid)) applyEvent(state, event);
}

function resume(
  state: State,
  group: Group,
  records: ReadonlyMap<string, MemberRecord>,
  pods: ReadonlyMap<string, PodEvent>,
): void {
  const { groups, agenda, journal, now } = state;
  const members = [...group.members.values()];
  agenda.add(group);
  predict(state, group);
  const terms = termsIn(state, group, members);
  if (group.started) ownerOf(state, group, terms);
  if (group.started && terms.ownLimits) {
    const placed = members.filter(({ pod }) => records.get(pod.uid)!.node !== undefined);
    const starts = placed.map(({ pod }) => pods.get(pod.uid)!.pod.boundAt ?? now);
    group.limitFrom = starts.reduce((a, b) => Math.max(a, b), group.startedAt!);
  }
  if (group.state === "provisional" && group.attempt > 1) {
    group.expectedUntil = now + EXPECTED_MS;
    groups.open(group);
  }
  // The time that Berth was away must not count against the limit of a gang that never ran.
  if (group.state === "starting" && members.every(({ pod }) => pods.get(pod.uid)!.pod.node === undefined)) {
    group.startedAt = now;
    journal.saveGroup(group);
  }
  for (const member of members) {
    member.node = records.get(member.pod.uid)!.node;
    if (member.node === undefined) continue;
    occupy(state, member, member.node);
    member.step = "sent";
    member.doubtful = true;
    // The choice of volumes is not stored, so it is made again.
    if (member.pod.volumes?.open.length) withdraw(state, member);
  }
}

function restoreLeases(state: State, records: readonly LeaseRecord[], pods: readonly ClusterPod[]): void {
  const { groups, leases, now } = state;
  // Whose a stopping pod was is not stored, so an ending lease waits for all of those in its namespace.
  const stopping = pods.filter(
    ({ uid, marks, goneBy }) => marks && (goneBy !== undefined || groups.member(uid)?.dismissed),
  );
  for (const record of records) {
    const group = groups.byId.get(record.groupId);
    const current = record.state !== "ending" && group?.started && group.attempt === record.attempt;
    const users = current
      ? []
      : stopping.filter(({ namespace }) => namespace === record.namespace).map(({ uid }) => uid);
    leases.restore(record, current ? group : undefined, users, now);
  }
}

function oldestFirst(a: ClusterPod, b: ClusterPod): number {
  return a.createdAt - b.createdAt || (a.name < b.name ? -1 : 1);
}
