import type { NodeSpec } from "../../core/model/specs.ts";
import { makeOwner } from "../../core/timeline/booking.ts";
import type { Group } from "../group/group.ts";
import { awaitsBinding, isActive, isPlaced, isWaiting, type Member } from "../group/member.ts";
import { adoptProducer } from "../group/producer.ts";
import { termsOf } from "../group/terms.ts";
import type { ClusterEvent, ClusterPod, OwnPod } from "../ports/cluster.ts";
import { isOwn, noticeOf } from "../ports/cluster.ts";
import type { State, Uses } from "../state/state.ts";
import { takePlace } from "./assemble.ts";
import { discountStartup } from "./blindness.ts";
import { resumeWorkload } from "./delegate.ts";
import { newOwner } from "./demands.ts";
import { contain } from "./faults.ts";
import { takeCheckpoint } from "./notice.ts";
import { deadlineOfFound, occupy, place } from "./placement.ts";
import { endPod, loseMember } from "./pod-end.ts";
import { handleTrouble } from "./repair.ts";
import { beginWait } from "./replacement.ts";
import { countLimitFrom } from "./time-limit.ts";

/**
 * Brings the state up to date with one thing that happened in the cluster. A fault is contained only where no room
 * changes hands, and the object's next report makes up for it. Otherwise the books would no longer be true.
 */
export function applyEvent(state: State, event: ClusterEvent): void {
  const pod = event.type === "pod" ? event.pod : undefined;
  const waits = pod?.phase === "live" && pod.goneBy === undefined && pod.node === undefined;
  if (event.type === "workload" || (waits && !state.allocations.get(pod.uid)))
    contain(state, pod && state.groups.find(pod.uid)?.group, () => observe(state, event));
  else observe(state, event);
}

function observe(state: State, event: ClusterEvent): void {
  const { groups, planner, now } = state;
  switch (event.type) {
    case "workload":
      groups.observeWorkload(event.workload);
      groups.admitWorkload(event.workload, now);
      resumeWorkload(state, event.workload);
      state.dependants.noteWorkload(event.workload);
      break;
    case "workloadGone":
      state.dependants.noteGone(groups.workload(event.uid), now);
      groups.forgetWorkload(event.uid);
      break;
    case "pod":
      observePod(state, event.pod, event.version);
      break;
    case "podGone":
      endPod(state, event.uid, undefined);
      break;
    case "node":
      observeNode(state, event.name, event.node);
      break;
    case "resourceClaim":
      state.resourceClaims.observe(event.uid, event.claim);
      break;
    case "installation":
      state.leases.installation = event.id;
      break;
    case "budget":
      planner.budgets.set(event.namespace, event.name, event.budget);
      planner.unsettle();
      break;
  }
}

function observeNode(
  {
    nodes,
    orders,
    timeline,
    groups,
    agenda,
    now,
  }: Uses<"nodes" | "orders" | "timeline" | "groups" | "agenda">,
  name: string,
  spec: NodeSpec | undefined,
): void {
  // After a restart, only the node itself says since when it has been down.
  const downSince = timeline.graph.find(name)?.spec?.downSince ?? now;
  nodes.set(name, spec, now);
  orders.follow(name);
  const lost = !spec || spec.down;
  for (const { pod, owner, cause } of timeline.graph.find(name)?.bookings ?? []) {
    const placement = groups.find(pod.uid)?.member.placement;
    if (placement) placement.downSince = lost ? (placement.downSince ?? downSince) : undefined;
    // A replacement may be waiting for this very node to come back.
    const group = lost || cause === "replacement" || cause === "spare" ? groups.of(owner) : undefined;
    const member = group?.members.get(pod.uid);
    if (member && awaitsBinding(member)) member.placement.stale ||= !member.pod.volumes?.open.length;
    if (group) agenda.add(group);
  }
}

function observePod(state: State, pod: ClusterPod, version: string): void {
  const found = state.groups.find(pod.uid);
  // A watch that has been listed anew shows the pod's exit, and not its deletion first.
  const checkpointed =
    pod.trouble?.kind === "requeue" && found && takeCheckpoint(state, found.group, found.member);
  if (pod.trouble && found && !checkpointed && isPlaced(found.member)) {
    found.member.placement.step = "bound";
    handleTrouble(state, found.group, found.member, pod.trouble);
  }
  // Whether or not it is still a member, since a crash may have come between its end and this effect.
  if (pod.trouble && pod.phase === "failed") state.journal.effects.push({ type: "spare", pod });
  const deleted = pod.goneBy !== undefined;
  const mayRequeue = isOwn(pod) && pod.marks.requeues && noticeOf(pod) > 0;
  if (mayRequeue && deleted && pod.phase !== "live" && !pod.trouble)
    state.journal.effects.push({ type: "recount", pod });
  if (pod.phase !== "live" || (deleted && pod.node === undefined)) endPod(state, pod.uid, pod);
  else if (isOwn(pod) && (found || !deleted)) observeMember(state, pod, version);
  else observeForeignPod(state, pod);
}

/** Another scheduler's pod, or one of Berth's that was first seen as it was deleted. It takes room, and is in no group. */
function observeForeignPod(
  state: Uses<"allocations" | "planner" | "tenants" | "settings">,
  pod: ClusterPod,
): void {
  const { allocations, planner, tenants, settings, now } = state;
  if (pod.goneBy !== undefined) planner.budgets.pending.delete(pod.uid);
  if (pod.node === undefined) return;
  if (allocations.get(pod.uid)?.node.name !== pod.node) {
    const evictable = !pod.fixed && (pod.marks ? settings.victims !== "none" : settings.victims === "all");
    const account = pod.marks && tenants.of(pod.namespace);
    const owner = makeOwner({ priority: pod.priority, sequence: 0, evictable, preemptible: false, account });
    const start = Math.min(pod.boundAt ?? now, now);
    const deadline = pod.timeLimitMs === undefined ? undefined : start + pod.timeLimitMs;
    allocations.charge(pod, pod.node, owner, start, { deadline }, now);
  }
  allocations.follow(pod, now);
}

function observeMember(state: State, pod: OwnPod, version: string): void {
  const { groups, agenda, allocations, planner, journal, now } = state;
  const { member: before, group: own } = groups.find(pod.uid) ?? {};
  if (before) before.version = version;
  if (own && before?.placement?.outdated !== undefined) agenda.add(own);
  if (before?.pod === pod) return;
  if (before && isWaiting(before) && before.pod.marks.group !== pod.marks.group)
    endPod(state, pod.uid, undefined);

  const { group, member } = groups.find(pod.uid) ?? groups.admitPod(pod, version, now) ?? {};
  if (!group || !member) return;
  if (pod.goneBy !== undefined && !member.terminating) {
    planner.budgets.pending.delete(pod.uid);
    loseMember(state, group, member, "Deleted", now);
    journal.members.save(pod.uid, member);
    // The wait for a replacement begins once the room is free.
    if (group.attempt && isPlaced(member)) beginWait(group.attempt, Math.max(now, pod.goneBy));
  }
  if (pod.marks.workload?.uid !== member.pod.marks.workload?.uid) groups.enrol(group, pod.marks);
  const edited = pod.timeLimitMs !== member.pod.timeLimitMs;
  group.request.limitEdited ||= edited;
  if (edited || pod.boundAt !== member.pod.boundAt) journal.members.save(pod.uid, member);
  const newlyBoundAt = member.pod.boundAt === undefined ? pod.boundAt : undefined;
  if (newlyBoundAt !== undefined) countLimitFrom(state, group, member, newlyBoundAt);
  member.pod = pod;
  if (newlyBoundAt !== undefined) discountStartup(state, member);
  agenda.add(group);
  if (pod.node !== undefined) observeBinding(state, group, member, pod.node);
  allocations.follow(pod, now);
}

function observeBinding(state: State, group: Group, member: Member, node: string): void {
  const { pod, placement } = member;
  const since = Math.min(pod.boundAt ?? state.now, state.now);
  if (placement?.node === node) {
    placement.step = "bound";
    return;
  }
  // Bound without a plan of Berth's: by hand, or before the database was lost.
  if (isWaiting(member) && !group.attempt) adopt(state, group, member, since);
  const found = {
    node,
    step: "bound",
    since,
    deadline: placement?.deadline ?? deadlineOfFound(group, pod),
  } as const;
  occupy(state, group, member, found);
  place(state, member, found);
}

function adopt(state: State, group: Group, found: Member, startedAt: number): void {
  const { id, namespace } = group;
  const members = group.where(isActive);
  const { priority, timeLimitMs, shared } = termsOf(members, state.tenants.of(namespace));
  takePlace(state, group, startedAt);
  group.update({ priority, timeLimitMs, size: undefined });
  if (shared) adoptProducer(group, found, startedAt);
  const { sequence } = group.facts;
  const owner = newOwner(
    state,
    { id, namespace, priority, sequence },
    members.map(({ pod }) => pod),
  );
  const line = { event: "Adopted", message: "Its pods were found already bound." };
  group.transition(
    { name: shared ? "standby" : "running", attempt: { owner, startedAt, succeeded: 0 } },
    state.now,
    line,
  );
}
