import { formatDuration, MINUTE } from "../../core/base/duration.ts";
import { EXPECTED_MS } from "../group/ending.ts";
import type { Group } from "../group/group.ts";
import { isActive } from "../group/member.ts";
import type { Attempt } from "../group/phase.ts";
import { needsProducer, producerOf, updateStandby } from "../group/producer.ts";
import type { Terms } from "../group/terms.ts";
import { suspendedWorkloadOf } from "../group/workloads.ts";
import type { StandbyRecord, WorkloadRecord } from "../ports/records.ts";
import type { State } from "../state/state.ts";
import { goOnWithoutProducer, longestWaitOf } from "./standby.ts";
import { requeue, terminate } from "./stop.ts";

// No shared gang waits for ever: for a producer, for its release, or with consumers that cannot start.

/** For so long a gang keeps its producer's room and its pools, in case the nodes that its consumers need come back. */
const STRANDED_MS = 5 * MINUTE;

export function enforceLongestWait(state: State, group: Group, terms: Terms): void {
  const { attempt, facts } = group;
  const { standby } = facts;
  if (!standby) return;
  const longestMs = longestWaitOf(state.settings, terms);
  const limit = `within its longest wait of ${formatDuration(longestMs)}`;
  const endAt = (at: number, message: string): void => {
    if (at > state.now) state.agenda.addAt(group, at);
    else terminate(state, group, "NotReleased", message);
  };
  const dueAt = standby.since + longestMs;

  if (attempt && needsProducer(group)) endAt(dueAt, `It was not released ${limit}.`);
  else if (attempt && group.onStandby) {
    if (areConsumersStuck(state, group, attempt, standby))
      endAt(dueAt, `Its consumers could not start ${limit}.`);
  } else if (!attempt && !standby.release && !producerOf(group) && !suspendedWorkloadOf(group)) {
    const [key, part] = endedProducerWorkloadOf(group) ?? [];
    const outcome = part?.outcome;
    if (outcome === "Succeeded") goOnWithoutProducer(state, group);
    else if (outcome === "Failed") endAt(state.now, `Its producer's ${key} failed before the release.`);
    // It may be about to be made again.
    else if (outcome)
      endAt(
        Math.min(dueAt, standby.since + EXPECTED_MS),
        `Its producer's ${key} was deleted before the release.`,
      );
    else endAt(dueAt, `It had no producer ${limit}.`);
  }
}

/** The workload that made the producer, if it has ended and has left only consumers behind. */
function endedProducerWorkloadOf(group: Group): [string, WorkloadRecord] | undefined {
  const roles = [
    ...group.parts.filter(({ outcome }) => !outcome).map(({ role }) => role),
    ...group.where(isActive).map(({ pod }) => pod.marks.shared?.role),
  ];
  if (roles.length === 0 || roles.some((role) => role !== "consumer")) return undefined;
  return Object.entries(group.facts.workloads).find(
    ([, { role, outcome }]) => outcome && role !== "consumer",
  );
}

/**
 * Whether more than a busy cluster keeps released consumers from starting. A gang whose consumers have no room beside
 * the live producers goes back to the line, where it holds nothing.
 */
function areConsumersStuck(state: State, group: Group, { owner }: Attempt, standby: StandbyRecord): boolean {
  const { planner, settings, agenda, now } = state;
  const { gate, demands } = group.request;
  if (!gate && demands.length === 0) return false;
  // Nodes come and go without a word to the group. The looks are timed by the release, so a restart does not move them.
  const releasedAt = standby.release?.at ?? now;
  const lookAt = (time: number): number => releasedAt + Math.ceil((time - releasedAt) / MINUTE) * MINUTE;
  agenda.addAt(group, lookAt(now + 1));
  if (gate) return gate.reason !== "Suspended" && gate.reason !== "WaitingForHold";

  const stranded = planner.laterPodSets.isStranded(owner);
  const strandedSince = stranded ? (standby.strandedSince ?? lookAt(now)) : undefined;
  if (strandedSince !== standby.strandedSince) updateStandby(group, { strandedSince });
  // An autoscaler may yet add the nodes.
  if ((strandedSince ?? now) + STRANDED_MS > now || settings.autoscaling) return stranded;
  const message = `For ${formatDuration(STRANDED_MS)} its consumers have had no room that they could ever fit in.`;
  requeue(state, group, { reason: "RoomUnfit", message });
  return false;
}
