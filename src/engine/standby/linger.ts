import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { waitFor } from "../../core/model/reasons.ts";
import type { Group } from "../group.ts";
import { EXPECTED_MS, standDown } from "../life.ts";
import type { State } from "../state.ts";

const KEPT = waitFor(
  "WaitingForPods",
  "Its pods have gone. Its release is kept for any that are still to be made.",
);

/**
 * Keeps a released gang that has no pods open for a while, holding nothing. In a new group, a consumer
 * that is made late would wait for a producer that has been and gone.
 */
export function linger(state: State, group: Group): void {
  if (group.members.size > 0 && group.emptiedAt !== undefined) {
    group.emptiedAt = undefined;
    group.expectedUntil = undefined;
  }
  const forMs = group.members.size > 0 || group.expectedUntil !== undefined ? 0 : lingerMs(group);
  if (forMs === 0) return;
  standDown(state, group);
  group.emptiedAt = state.now;
  group.expectedUntil = state.now + forMs;
  group.obstacle = KEPT;
}

function lingerMs({ standby, outcome, fate, owners, size }: Group): number {
  if (!standby?.release || outcome !== undefined) return 0;
  if (!standby.joined && fate === "Succeeded") return size === 1 ? MINUTE : EXPECTED_MS;
  if (Object.keys(owners).length === 0) return 0;
  // A Job makes its next pod within a second of a success, and backs off after a failure.
  if (fate === "Succeeded") return 5 * SECOND;
  return fate === "Failed" ? EXPECTED_MS : MINUTE;
}
