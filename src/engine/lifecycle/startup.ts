import { formatDuration } from "../../core/base/duration.ts";
import type { Group } from "../group/group.ts";
import { isPlaced, type PlacedMember } from "../group/member.ts";
import type { RequeueCause } from "../ports/records.ts";
import type { State, Uses } from "../state/state.ts";
import { nodeLostAt } from "./lost-node.ts";
import { repair } from "./repair.ts";

/** A runtime gives up a pull that makes no progress, so one that goes on gets this many times as long. */
const PULL_TIMEOUTS = 16;

/** Looks after members that are bound and have yet to start. */
export function watchStartup(state: State, group: Group): void {
  const late: PlacedMember[] = [];
  let cause: RequeueCause | undefined;
  for (const member of group.members.values()) {
    if (!isPlaced(member)) continue;
    const { boundAt, started } = member.pod;
    if (started) member.placement.startup = undefined;
    const fault = started || boundAt === undefined ? undefined : faultOf(state, group, member, boundAt);
    if (fault) late.push(member);
    cause ??= fault;
  }
  if (cause) repair(state, group, late, cause);
}

/** Why the member can be waited for no longer. If it can, its group is looked at again when that may change. */
function faultOf(
  state: State,
  group: Group,
  member: PlacedMember,
  boundAt: number,
): RequeueCause | undefined {
  const { timeline, agenda, now } = state;
  const { name } = member.pod;
  const { node } = member.placement;
  const lostAt = nodeLostAt(state, member);
  if (lostAt <= now) {
    const what = timeline.graph.find(node)?.spec ? "stopped being ready" : "was lost";
    return { reason: "NodeLost", message: `Node ${node} ${what} before pod ${name} started.` };
  }
  const { ms, since } = timeoutOf(state, group, member, boundAt);
  const dueAt = since + ms;
  if (dueAt <= now)
    return {
      reason: "StartTimeout",
      message: `Pod ${name} did not start on ${node} within ${formatDuration(ms)}.`,
    };
  agenda.addAt(group, Math.min(dueAt, lostAt));
  return undefined;
}

/** A failure has the whole timeout to mend itself, however long the pod took to get that far. */
function timeoutOf(
  { settings: { startTimeoutMs }, journal, now }: Uses<"settings" | "journal">,
  group: Group,
  member: PlacedMember,
  boundAt: number,
): { ms: number; since: number } {
  const { pod, placement } = member;
  if (pod.startup === "pulling" && !placement.startup) journal.members.save(pod.uid, member);
  if (pod.startup && placement.startup?.stage !== "failing")
    placement.startup = { stage: pod.startup, since: now };
  if (pod.startup === "failing") return { ms: startTimeoutMs, since: placement.startup?.since ?? now };
  const ms = placement.startup ? startTimeoutMs * PULL_TIMEOUTS : startTimeoutOf(group, startTimeoutMs);
  return { ms, since: boundAt + (placement.blindMs ?? 0) };
}

/** A start that is slow for no reason that Berth can see gets twice as long at each attempt. */
export function startTimeoutOf({ facts }: Group, firstMs: number): number {
  return firstMs * 2 ** (facts.backoff?.timeouts ?? 0);
}
