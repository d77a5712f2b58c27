import { formatDuration } from "../../core/base/duration.ts";
import type { Group } from "../group/group.ts";
import { isBound, isPlaced, type Member } from "../group/member.ts";
import type { Places } from "../group/places.ts";
import { arrivalsOf, shortfallOf } from "../group/places.ts";
import { suspendedWorkloadOf } from "../group/workloads.ts";
import type { StagesRecord } from "../ports/records.ts";
import type { State } from "../state/state.ts";
import type { Roster } from "./demands.ts";
import { keptRoomOf } from "./kept-room.ts";
import { startTimeoutOf } from "./startup.ts";
import { failStart } from "./stop.ts";

// A group whose pods do not all exist yet: how far it has got, and how long the rest are waited for.

/** Records which places have been taken, and undoes a start whose next pods are overdue. */
export function watchStages(state: State, roster: Roster): void {
  if (roster.group.attempt) watchLaterPods(state, roster);
  else watchFirstPods(state, roster.group);
}

/** Before a group starts, room may have been kept for the pods that it is about to make. */
function watchFirstPods(state: State, group: Group): void {
  const kept = keptRoomOf(state, group);
  const due = kept !== undefined && !suspendedWorkloadOf(group);
  if (kept && !due) state.reservations.drop(kept);
  const dueSince = group.facts.stages?.dueSince ?? state.now;
  record(group, due ? { sets: {}, dueSince } : undefined);
  if (due) enforceTimeout(state, group, dueSince, "Room was kept for it, and its pods were not made");
}

function watchLaterPods(state: State, { group, members, places }: Roster): void {
  const kept = keptRoomOf(state, group);
  if (kept?.terms.hold.renews && places.every(({ awaited }) => awaited === 0)) state.reservations.drop(kept);

  const before = group.facts.stages;
  const due = dueSetOf(group, members, places);
  // Each pod that comes begins the wait anew.
  const stalled = places.every(({ key, awaited }) => awaited === before?.sets[key]?.awaited);
  const since = (stalled ? before?.dueSince : undefined) ?? state.now;
  const sets = Object.fromEntries(places.map(({ key, taken, awaited }) => [key, { taken, awaited }]));
  record(group, places.length > 0 ? { sets, dueSince: due && since } : undefined);
  if (!due) return;
  const fate = arrivalsOf(due) > 0 ? "found no room" : "were not made";
  enforceTimeout(state, group, since, `The next pods of its pod set ${due.source?.podSet} ${fate}`);
}

function record(group: Group, stages: StagesRecord | undefined): void {
  if (JSON.stringify(stages) !== JSON.stringify(group.facts.stages)) group.update({ stages });
}

function enforceTimeout(state: State, group: Group, dueSince: number, delay: string): void {
  const ms = startTimeoutOf(group, state.settings.startTimeoutMs);
  if (dueSince + ms > state.now) state.agenda.addAt(group, dueSince + ms);
  else failStart(state, group, { reason: "StartTimeout", message: `${delay} within ${formatDuration(ms)}.` });
}

/** A pod set whose workload should be making its awaited pods by now. */
function dueSetOf(group: Group, members: readonly Member[], places: readonly Places[]): Places | undefined {
  if (places.length === 0 || group.onStandby || places.some((set) => shortfallOf(set) > 0)) return undefined;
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
