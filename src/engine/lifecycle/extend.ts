import { largest } from "../../core/base/collections.ts";
import { formatDuration } from "../../core/base/duration.ts";
import type { Group } from "../group/group.ts";
import { isActive, isPlaced } from "../group/member.ts";
import { termsOf } from "../group/terms.ts";
import { hasTasks } from "../group/workloads.ts";
import { serves } from "../pools/leases.ts";
import { noticeOf } from "../ports/cluster.ts";
import type { Extension, NoExtension } from "../ports/steering.ts";
import type { Uses } from "../state/state.ts";
import { objectionTo } from "./extension-bounds.ts";
import { keptFor } from "./extension-room.ts";
import { noticeAt } from "./notice.ts";

// A change to a group's time limit, which a client asks for or an edit of its mark does.

type Parts = Uses<
  "timeline" | "planner" | "tenants" | "allocations" | "leases" | "reservations" | "journal" | "agenda"
>;

export function extend(
  state: Parts,
  group: Group | undefined,
  ms: number,
  by: string,
): Extension | NoExtension {
  if (!group || group.over) return { refusal: "It is over.", possibleMs: 0 };
  const { timeLimitMs: beforeMs, limitChanges } = group.facts;
  if (beforeMs === undefined) return { refusal: "It has no time limit.", possibleMs: 0 };
  const refused = objectionTo(state, group, beforeMs, ms);
  if (refused) return refused;
  const timeLimitMs = beforeMs + ms;
  group.update({ limitChanges: { ...limitChanges, extendedMs: (limitChanges?.extendedMs ?? 0) + ms } });
  setLimit(state, group, timeLimitMs);
  group.note(state.now, {
    event: "Extended",
    message: `${by} extended its time limit to ${formatDuration(timeLimitMs)}.`,
  });
  return { timeLimitMs, endsAt: group.view().endsAt };
}

/** The limit that the pods now state takes the place of any extension. If it is refused, it holds from the next attempt. */
export function followLimitEdit(state: Parts, group: Group): void {
  const { now } = state;
  const members = group.where(isActive);
  group.request.limitEdited = false;
  group.update({ limitChanges: undefined });
  // A mark with a typing error reads as none, and the tenant's default in its place could end the group at once.
  const { timeLimitMs } = termsOf(members);
  const { timeLimitMs: beforeMs } = group.facts;
  if (!group.attempt || members.length === 0 || timeLimitMs === beforeMs) return;
  const moreMs = (timeLimitMs ?? 0) - (beforeMs ?? Infinity);
  const refusal = moreMs > 0 ? objectionTo(state, group, beforeMs ?? 0, moreMs)?.refusal : undefined;
  if (refusal || timeLimitMs === undefined) {
    const why =
      refusal ?? "Its mark is missing or cannot be read, and a running group cannot give up its limit.";
    group.note(now, {
      event: "NotExtended",
      message: `Its time limit stays at ${formatDuration(beforeMs ?? 0)}. ${why}`,
    });
    return;
  }
  if (group.attempt.noticeUntil !== undefined) return;
  setLimit(state, group, timeLimitMs);
  const event = moreMs > 0 ? "Extended" : "Shortened";
  group.note(now, {
    event,
    message: `Its time limit is now ${formatDuration(timeLimitMs)}, as its mark says.`,
  });
}

function setLimit(
  { allocations, leases, reservations, journal, agenda, now }: Parts,
  group: Group,
  timeLimitMs: number,
): void {
  const { attempt, facts } = group;
  const moreMs = timeLimitMs - (facts.timeLimitMs ?? 0);
  const placed = group.onStandby ? [] : group.where(isPlaced).filter((member) => noticeAt(member) > now);
  for (const member of placed) {
    const { deadline, since } = member.placement;
    const from = deadline ?? (hasTasks(group) ? since : (attempt?.startedAt ?? since));
    // A task that began with a shorter limit loses only what it has beyond the new one.
    const kept = hasTasks(group) ? Math.min(deadline ?? -Infinity, since + timeLimitMs) : -Infinity;
    // A pod whose new limit has passed already still gets its notice.
    member.placement.deadline = Math.max(from + moreMs, kept, now + noticeOf(member.pod));
    allocations.setDeadline(member.pod.uid, member.placement.deadline);
    journal.members.save(member.pod.uid, member);
  }
  for (const { terms } of leases.of(group.id)) {
    const deadline = largest(placed, (member) =>
      serves(terms, member) ? member.placement.deadline : undefined,
    );
    if (deadline !== undefined) allocations.setDeadline(terms.id, deadline);
  }
  for (const kept of moreMs > 0 && facts.timeLimitMs !== undefined ? keptFor(reservations, group) : [])
    reservations.amend(kept, { until: kept.terms.until + moreMs });
  group.update({ timeLimitMs });
  agenda.add(group);
}
