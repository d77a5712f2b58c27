import { MINUTE } from "../core/base/duration.ts";
import type { NodeSpec } from "../core/model/specs.ts";
import { makeOwner } from "../core/timeline/booking.ts";
import type { Allocation } from "./allocations.ts";
import type { Member } from "./group.ts";
import { begin, occupy } from "./life.ts";
import { noteOwner } from "./owners.ts";
import type { ClusterEvent, ClusterPod } from "./ports/cluster.ts";
import { hearTrouble } from "./setbacks.ts";
import type { State } from "./state.ts";

/** How long a lost member's room is kept, and the rest of its group waits for a replacement. */
export const PATIENCE_MS = MINUTE;

/** Brings the state up to date with one thing that happened in the cluster. */
export function applyEvent(state: State, event: ClusterEvent): void {
  switch (event.type) {
    case "pod":
      seePod(state, event.pod, event.version);
      break;
    case "podGone":
      endPod(state, event.uid, "Deleted");
      break;
    case "node":
      seeNode(state, event.name, event.node);
      break;
    case "budget":
      state.planner.budgets.set(event.namespace, event.name, event.budget);
      state.planner.unsettle();
      break;
  }
}

function seeNode(
  { nodes, orders, timeline, groups, agenda }: State,
  name: string,
  spec: NodeSpec | undefined,
): void {
  nodes.set(name, spec);
  orders.follow(name);
  if (spec && !spec.down) return;
  for (const { pod } of timeline.graph.find(name)?.bookings ?? []) {
    const member = groups.member(pod.uid);
    if (member?.unbound) member.doubtful ||= !member.pod.volumes?.open.length;
    if (member) agenda.add(member.group);
  }
}

function seePod(state: State, pod: ClusterPod, version: string): void {
  const troubled = pod.trouble && state.groups.member(pod.uid);
  if (pod.trouble && troubled?.seated) {
    troubled.step = "bound";
    hearTrouble(state, troubled, pod.trouble);
  }
  if (pod.phase !== "live") {
    const fate = pod.phase === "succeeded" ? "Succeeded" : "Failed";
    endPod(state, pod.uid, pod.goneBy === undefined || fate === "Succeeded" ? fate : "Deleted");
  } else if (pod.goneBy !== undefined && pod.node === undefined) {
    endPod(state, pod.uid, "Deleted");
  } else if (pod.goneBy !== undefined || !pod.marks) {
    seeStranger(state, pod);
  } else {
    seeMember(state, pod, version);
  }
}

/** Another scheduler's pod, or one of Berth's that is being deleted: it takes room, and is in no group. */
function seeStranger(state: State, pod: ClusterPod): void {
  const { allocations, groups, planner, settings, now } = state;
  const member = groups.member(pod.uid);
  if (member) lose(state, member, "Deleted");
  if (member?.seated) member.group.patientUntil = Math.max(now, pod.goneBy ?? now) + PATIENCE_MS;
  if (pod.goneBy !== undefined) planner.budgets.pending.delete(pod.uid);
  if (pod.node === undefined) return;

  if (allocations.get(pod.uid)?.booking.node.name !== pod.node) {
    const evictable = !pod.fixed && (pod.marks ? settings.victims !== "none" : settings.victims === "all");
    const account = pod.marks && state.tenants.of(pod.namespace);
    const owner = makeOwner({ priority: pod.priority, sequence: 0, evictable, preemptible: false, account });
    const start = Math.min(pod.boundAt ?? now, now);
    const deadline = pod.timeLimitMs === undefined ? undefined : start + pod.timeLimitMs;
    allocations.charge(pod, pod.node, { owner, start, deadline, group: undefined }, now);
  }
  allocations.follow(allocations.get(pod.uid)!, pod, now);
}

function seeMember(state: State, pod: ClusterPod, version: string): void {
  const { groups, agenda, allocations, now } = state;
  let member = groups.member(pod.uid);
  if (member?.waiting && member.pod.marks!.group !== pod.marks!.group) {
    lose(state, member, "Deleted");
    member = undefined;
  }
  if (member) {
    member.version = version;
    if (member.pod === pod) return;
    member.pod = pod;
    agenda.add(member.group);
  } else {
    member = groups.admit(pod, version, now);
    agenda.addLast(member.group);
  }

  if (pod.node !== undefined) {
    // Bound without a plan of ours: by hand, or before the database was lost.
    if (member.waiting && !member.group.started)
      begin(state, member.group, Math.min(pod.boundAt ?? now, now));
    if (pod.node !== member.node) occupy(state, member, pod.node);
    member.step = "bound";
  }
  const allocation = allocations.get(pod.uid);
  if (allocation) allocations.follow(allocation, pod, now);
}

type Fate = "Succeeded" | "Failed" | "Deleted";

/** The pod has really ended or gone, so its room is free, unless its group keeps it for a replacement. */
function endPod(state: State, uid: string, fate: Fate): void {
  const { groups, allocations, planner, agenda, now } = state;
  const member = groups.member(uid);
  if (member) lose(state, member, fate);
  planner.budgets.pending.delete(uid);
  const allocation = allocations.get(uid);
  if (allocation?.booking.kind !== "allocation") return;
  const { group } = allocation;
  if (group) agenda.add(group);
  const done = member !== undefined && fate === "Succeeded";
  if (done || !group || !isMissed(allocation)) {
    allocations.release(uid);
    return;
  }
  allocations.vacate(allocation, now);
  group.vacancies.push(uid);
  group.patientUntil = now + PATIENCE_MS;
}

function isMissed({ group, booking, forfeit }: Allocation): boolean {
  return !forfeit && group?.started === true && group.outcome === undefined && group.owner === booking.owner;
}

function lose({ groups, agenda, journal, now }: State, member: Member, fate: Fate): void {
  const { group } = member;
  groups.detach(member);
  agenda.add(group);
  const { boundAt, role } = member.pod;
  if (boundAt !== undefined) {
    group.bill(role.requests, Math.max(0, now - boundAt));
    journal.saveGroup(group);
  }
  const succeeded = fate === "Succeeded" && member.seated;
  const { controller } = member.pod.marks!;
  if (controller && !group.lone) noteOwner(journal, group, controller, succeeded);
  if (succeeded) {
    group.succeeded++;
    journal.saveGroup(group);
  } else if (group.fate !== "Failed") {
    group.fate = fate;
  }
}
