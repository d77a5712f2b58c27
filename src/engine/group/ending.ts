import { largest } from "../../core/base/collections.ts";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Exit, Outcome } from "../ports/records.ts";
import type { Group } from "./group.ts";
import { verdictOf } from "./verdict.ts";
import { keepsGroup } from "./workloads.ts";

// When a group that has no pods is over, and with what outcome.

/** How long pods are expected with no workload to ask. It outlasts the ten minutes for which a Job backs off at most. */
export const EXPECTED_MS = 15 * MINUTE;

/** Until when pods that the group has lost are expected to be made again, if they are. */
export function expectsPodsUntil({ parts, phase, lone, attempt }: Group): number | undefined {
  if (parts.some(keepsGroup)) return Infinity;
  // The end of its notice ends the group.
  if (lone && parts.length > 0 && attempt?.noticeUntil !== undefined) return Infinity;
  return phase.name === "provisional" && !parts.some(({ owns, outcome }) => owns || outcome)
    ? phase.waitsUntil
    : undefined;
}

/** The producer has done its work, and the consumers have yet to come. In a new group they would wait for it in vain. */
export function awaitsConsumers({ onStandby, facts: { standby, lastExit } }: Group): boolean {
  return onStandby && standby?.release !== undefined && lastExit?.outcome === "Succeeded";
}

/** Until when a group that has no pods is kept. */
export function keptUntil(group: Group): number | undefined {
  // Pods that a workload made just before it was ended are still this group's.
  if (group.over)
    return largest(
      group.parts,
      ({ ending }) => ending && (ending.toldAt ?? Infinity) + (group.lone ? 0 : MINUTE),
    );
  const expected = expectsPodsUntil(group);
  const { lastExit } = group.facts;
  if (expected !== undefined || !lastExit || !awaitsConsumers(group)) return expected;
  return consumersExpectedUntil(group, lastExit.at);
}

/** Until when consumers are waited for whose workload has yet to be made. */
export function consumersExpectedUntil({ facts: { size } }: Group, since: number): number {
  return since + (size === 1 ? MINUTE : EXPECTED_MS);
}

/** Berth's own cause outranks the workloads' verdicts, and those outrank what became of the pods. */
export function outcomeOf(group: Group): Outcome {
  const { phase, facts } = group;
  if ("outcome" in phase) return phase.outcome;
  const verdict = verdictOf(group);
  const ofPods = facts.lastExit?.outcome ?? "Deleted";
  if (verdict)
    return verdict === "Failed" && ofPods === "TimeLimit" && !failedFirst(group) ? ofPods : verdict;
  return expectsPodsUntil(group) === undefined ? ofPods : "Abandoned";
}

/** News of the verdict came so late that Berth ended tasks whose Job had failed. Kubernetes' times have only seconds. */
function failedFirst({ parts, facts }: Group): boolean {
  const overdueAt = facts.lastExit?.overdueAt ?? -Infinity;
  return parts.some(({ failedAt = Infinity }) => failedAt + SECOND <= overdueAt);
}

/** Adds one member's ending to those before it. A success does not make up for a loss, nor a deletion hide a failure. */
export function exitAfter(before: Exit | undefined, exit: Exit): Exit {
  const at = Math.max(exit.at, before?.at ?? exit.at);
  const hidden = exit.outcome === "Succeeded" || exit.outcome === "Deleted";
  const { outcome } = before && before.outcome !== "Succeeded" && hidden ? before : exit;
  if (outcome !== "TimeLimit") return { at, outcome };
  return { at, outcome, overdueAt: before?.outcome === outcome ? before.overdueAt : exit.at };
}

/** The gang is whole again, so the members that it has lost no longer decide its outcome. */
export function forgiveLosses(group: Group): void {
  const { lastExit } = group.facts;
  if (lastExit && lastExit.outcome !== "Succeeded")
    group.update({ lastExit: { ...lastExit, outcome: "Succeeded" } });
}
