import { sum } from "../../core/base/collections.ts";
import { hasFailed, isOutstanding, type ProbeReport } from "../ports/probe.ts";
import { awaitsOwnTask, freeTasksOf } from "./each-task.ts";
import { consumersExpectedUntil } from "./ending.ts";
import type { Group } from "./group.ts";
import { isActive } from "./member.ts";
import { sharedRoleOf } from "./producer.ts";
import { termsOf } from "./terms.ts";
import { countOf, isLost, spentOf } from "./workloads.ts";

/**
 * Whether a producer may close its vendor's session. It waits for that before it goes on, so the answer is yes wherever
 * the consumers in turn wait for the producer.
 */
export function haveConsumersEnded(group: Group, { tasks, settled }: ProbeReport, now: number): boolean {
  const { release, producer } = group.facts.standby ?? {};
  const members = group.where(isActive);
  if (!release) {
    const mode = termsOf(members).shared?.release;
    return (
      mode === "producer-exit" || mode === "signal" || (settled && tasks.length > 0 && tasks.every(hasFailed))
    );
  }
  const consumers = members.filter(({ pod }) => sharedRoleOf(group, pod) === "consumer");
  const owed = sum(group.parts, (part) =>
    part.outcome ? 0 : Math.max(0, countOf(part) - spentOf(part) - Number(part.uid === producer?.owner)),
  );
  if (consumers.length === 0 && owed === 0)
    return !group.onStandby || group.parts.some(isLost) || consumersExpectedUntil(group, release.at) <= now;
  if (release.each !== "open" || !settled || tasks.some(isOutstanding)) return false;
  const idle = consumers.every((member) => awaitsOwnTask(group, member));
  return idle && consumers.length >= owed && freeTasksOf(group).length === 0;
}
