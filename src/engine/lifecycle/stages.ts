import { formatDuration } from "../../core/base/duration.ts";
import type { Group } from "../group/group.ts";
import { isBound, isPlaced, type Member } from "../group/member.ts";
import type { Places } from "../group/places.ts";
import { arrivalsOf, shortfallOf } from "../group/places.ts";
import { suspendedWorkloadOf } from "../group/workloads.ts";
import type { State } from "../state/state.ts";
import type { Roster } from "./demands.ts";
import { keptRoomOf } from "./kept-room.ts";
import { failStart } from "./stop.ts";

// A group whose pods do not all exist yet: how far it has got, and how long the rest are waited for.

/** Records which places have been taken, and undoes a start whose next pods are overdue. */
export function watchStages(state: State, { group, members, places }: Roster): void {
  const { reservations, settings, agenda, now } = state;
  const { attempt, facts } = group;
  const kept = keptRoomOf(state, group);
  if (!kept && !facts.stages && (!attempt || places.length === 0)) return;
  const awaits = attempt ? places.some(({ awaited }) => awaited > 0) : !suspendedWorkloadOf(group);
  if (kept && !awaits && (kept.terms.hold.renews || !attempt)) reservations.drop(kept);

  const sets = Object.fromEntries(
    (attempt ? places : []).map(({ key, taken, awaited }) => [key, { taken, awaited }]),
  );
  const overdue = attempt ? dueSetOf(group, members, places) : undefined;
  const due = attempt ? overdue !== undefined : kept !== undefined && awaits;
  const stalled = places.every(
    ({ key, awaited }) => !attempt || awaited === facts.stages?.sets[key]?.awaited,
  );
  const dueSince = due ? (stalled ? (facts.stages?.dueSince ?? now) : now) : undefined;
  const stages = due || (attempt && places.length > 0) ? { sets, dueSince } : undefined;
  if (JSON.stringify(stages) !== JSON.stringify(facts.stages)) group.update({ stages });
  if (dueSince === undefined) return;

  const ms = settings.startTimeoutMs;
  if (dueSince + ms > now) agenda.addAt(group, dueSince + ms);
  else
    failStart(state, group, {
      reason: "StartTimeout",
      message: `${describeDelay(overdue)} within ${formatDuration(ms)}.`,
    });
}

/** A pod set whose workload should be making its awaited pods by now. */
function dueSetOf(group: Group, members: readonly Member[], places: readonly Places[]): Places | undefined {
  if (group.onStandby || places.some((set) => shortfallOf(set) > 0)) return undefined;
  const placed = members.filter(isPlaced);
  const hasGot = {
    placed: placed.every(isBound),
    ready: placed.every(({ pod }) => pod.started && !pod.unhealthy),
  };
  const awaited = places.filter(({ awaited, early }) => awaited > 0 && !early);
  return (
    awaited.find((set) => arrivalsOf(set) > 0) ?? awaited.find(({ late }) => hasGot[late?.after ?? "placed"])
  );
}

function describeDelay(set: Places | undefined): string {
  if (!set) return "Room was kept for it, and its pods were not made";
  return `The next pods of its pod set ${set.source?.podSet} ${arrivalsOf(set) > 0 ? "found no room" : "were not made"}`;
}
