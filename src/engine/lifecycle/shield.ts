import { groupBy, largest } from "../../core/base/collections.ts";
import type { Group } from "../group/group.ts";
import { isPlaced } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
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
  const { planner, agenda, tenants, now } = state;
  const { minRunTimeMs = 0 } = (!attempt.owner.preemptible && tenants.of(group.namespace)?.spec) || {};
  const tasks = hasTasks(group);
  const isLeftOver = lingeringVerdictOf(group.facts) !== undefined;
  const byOwner = groupBy(group.where(isPlaced), ({ optionalOwner }) => optionalOwner ?? attempt.owner);
  for (const [owner, members] of byOwner) {
    const [{ placement }] = members;
    owner.surplus = owner.gang !== undefined && (!tasks || isLeftOver);
    const safeUntil = (owner.gang ? placement.since : attempt.startedAt) + (owner.surplus ? 0 : minRunTimeMs);
    if (safeUntil > now) agenda.addAt(group, safeUntil);
    else if (owner.safeUntil !== undefined) planner.unsettle();
    owner.safeUntil = safeUntil > now ? safeUntil : undefined;
    const takesNotice = members.some(({ pod }) => noticeOf(pod) > 0);
    owner.noticeMs = takesNotice
      ? largest(members, ({ pod }) => evictionNoticeOf(pod, state.settings) ?? pod.role.graceMs)
      : undefined;
  }
  // Tasks go with the owner that has their gang's leases.
  if (!byOwner.has(attempt.owner))
    attempt.owner.safeUntil = largest(byOwner.keys(), ({ safeUntil }) => safeUntil);
}

/** How long before it is killed an evicted pod gets SIGTERM, if it asks for notice. */
export function evictionNoticeOf(pod: ClusterPod, { longestNoticeMs }: Settings): number | undefined {
  return noticeOf(pod) > 0 ? Math.min(noticeOf(pod), longestNoticeMs) : undefined;
}
