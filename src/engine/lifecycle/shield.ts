import { groupBy, largest } from "../../core/base/collections.ts";
import type { Owner } from "../../core/timeline/booking.ts";
import type { Group } from "../group/group.ts";
import { isPlaced } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
import { producerInLineOf } from "../group/tasks.ts";
import { lingeringVerdictOf } from "../group/verdict.ts";
import { hasTasks } from "../group/workloads.ts";
import type { ClusterPod } from "../ports/cluster.ts";
import { noticeOf } from "../ports/cluster.ts";
import type { Settings } from "../ports/settings.ts";
import type { Uses } from "../state/state.ts";

/** A claimant is safe from preemption for as long as its hold would have had the room. */
export function keepShield(
  { planner, agenda, now }: Uses<"planner" | "agenda">,
  group: Group,
  attempt: Attempt,
): void {
  const { shieldedUntil, owner } = attempt;
  if (shieldedUntil === undefined) return;
  owner.shielded = shieldedUntil > now;
  if (owner.shielded) {
    agenda.addAt(group, shieldedUntil);
    return;
  }
  attempt.shieldedUntil = undefined;
  group.save();
  planner.unsettle();
}

/** Tells the planner when each of a group's owners may be evicted, at what loss, and how long it would take to go. */
export function setEvictionTerms(
  state: Uses<"planner" | "agenda" | "tenants" | "settings">,
  group: Group,
  attempt: Attempt,
): void {
  const { planner, agenda, now } = state;
  const minRunTimeMs = minRunTimeOf(state, group, attempt.owner);
  const tasks = hasTasks(group);
  const isLeftOver = lingeringVerdictOf(group) !== undefined;
  const shield = (owner: Owner, until: number): void => {
    if (until > now) agenda.addAt(group, until);
    else if (owner.safeUntil !== undefined) planner.unsettle();
    owner.safeUntil = until > now ? until : undefined;
  };
  const producer = producerInLineOf(group);
  attempt.owner.awaitsTask = producer !== undefined;
  let latest = attempt.startedAt + minRunTimeMs;
  for (const [owner, members] of groupBy(
    group.where(isPlaced),
    ({ optionalOwner }) => optionalOwner ?? attempt.owner,
  )) {
    const takesNotice = members.some(({ pod }) => noticeOf(pod) > 0);
    owner.noticeMs = takesNotice
      ? largest(members, ({ pod }) => evictionNoticeOf(pod, state.settings) ?? pod.role.graceMs)
      : undefined;
    if (!owner.gang) continue;
    owner.awaitsTask = members[0] === producer;
    owner.surplus = !tasks || isLeftOver;
    const until = owner.surplus ? now : members[0].placement.since + minRunTimeMs;
    shield(owner, until);
    latest = Math.max(latest, until);
  }
  // Its tasks would go with it.
  shield(attempt.owner, latest);
}

/** For pods that begin their minimum run time now. The rest of the pass may come to them before their group's review. */
export function shieldStart(state: Uses<"tenants">, group: Group, owner: Owner): void {
  const minRunTimeMs = minRunTimeOf(state, group, owner);
  if (minRunTimeMs > 0) owner.safeUntil = state.now + minRunTimeMs;
}

function minRunTimeOf({ tenants }: Uses<"tenants">, { namespace }: Group, { preemptible }: Owner): number {
  return (!preemptible && tenants.of(namespace)?.spec.minRunTimeMs) || 0;
}

/** How long before it is killed an evicted pod gets SIGTERM, if it asks for notice. */
export function evictionNoticeOf(pod: ClusterPod, { longestNoticeMs }: Settings): number | undefined {
  return noticeOf(pod) > 0 ? Math.min(noticeOf(pod), longestNoticeMs) : undefined;
}
