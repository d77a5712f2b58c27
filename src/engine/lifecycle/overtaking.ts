import type { Promised } from "../../core/queue/promises.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import { GroupDemand } from "../group/group.ts";
import { expectedMsOf } from "../group/run-times.ts";
import type { State, Uses } from "../state/state.ts";
import { contain } from "./faults.ts";
import { startAndAskAgain } from "./verdicts.ts";

// Under `express`, a group that should be brief may start in room that is reserved for the line, whatever its limit.
// That can delay the reserved group, which is therefore overtaken only for a while after its first reservation.

/** A group is brief beside one that should run this many times as long. */
const TIMES_AS_LONG = 10;

/** A reservation that may still be overtaken. */
interface Overtakable extends Pick<Promised, "at" | "bookings"> {
  readonly priority: number;
  /** A group whose typical run is no longer than this is brief beside the reserved one. */
  readonly briefMs: number;
}

/** Makes the plan. Brief groups go before it, and those that should end before a reserved start go after it. */
export function* planWithOvertaking(state: State, plan: () => Generator<void>): Generator<void> {
  if (state.settings.longestOvertakingMs === undefined) return yield* plan();
  do {
    // Room that has just been freed may bring a reserved start forward, so the last plan's times say nothing.
    const overtakable = overtakableOf(state).map((reserved) => ({ ...reserved, at: state.now }));
    yield* overtake(state, overtakable);
    yield* plan();
    noteFirstReservations(state);
  } while (yield* overtake(state, overtakableOf(state)));
}

function noteFirstReservations({ planner, now }: Uses<"planner">): void {
  for (const [demand, { cause }] of planner.reserved) {
    if (cause === "line" && demand instanceof GroupDemand && demand.group.facts.reservedAt === undefined)
      demand.group.update({ reservedAt: now });
  }
}

/** Nobody overtakes a group that has started, that an operator has put first, or that a guarantee covers. */
function overtakableOf({ planner, settings, now }: Uses<"planner" | "settings">): Overtakable[] {
  const { longestOvertakingMs = 0, assumedMs } = settings;
  return [...planner.reserved].flatMap(([demand, { cause, at, bookings }]) => {
    if (cause !== "line" || !(demand instanceof GroupDemand)) return [];
    const { attempt, facts } = demand.group;
    const { priority, sequence } = demand.spec.owner;
    if (attempt || sequence < 0 || now >= (facts.reservedAt ?? now) + longestOvertakingMs) return [];
    if (planner.matcher.quotas.rights(demand).length > 0) return [];
    const briefMs = (expectedMsOf(facts, "typicalMs") ?? assumedMs) / TIMES_AS_LONG;
    return { at, bookings, priority, briefMs };
  });
}

/** True if any group has started. */
function* overtake(state: State, overtakable: readonly Overtakable[]): Generator<void, boolean> {
  const { timeline, planner, now } = state;
  const { matcher } = planner;
  const refused = new Set<string>();
  let started = false;
  for (const demand of overtakable.length > 0 ? candidatesOf(state, overtakable) : []) {
    if (demand.forgotten || refused.has(demand.shape)) continue;
    const overtaken = overtakable.flatMap((some): readonly Booking[] =>
      mayOvertake(demand, some, now) ? some.bookings : [],
    );
    yield contain(state, demand.group, () => {
      if (matcher.quotas.excess(demand, now)) return;
      // An earlier start may have had one of the reservations withdrawn.
      const booked = overtaken.filter((booking) => booking.node.bookings.has(booking));
      const match = timeline.without(booked, () => matcher.now(demand, now, demand.clearUntil(now)));
      if (match.kind !== "fit") {
        refused.add(demand.shape);
        return;
      }
      started = true;
      planner.forget(demand);
      const bookings = match.placement.map((some) => timeline.book(demand.booking("allocation", some, now)));
      startAndAskAgain(state, demand, bookings);
    });
  }
  return started;
}

/** The gangs that may overtake somebody and might fit in the free room, the shortest first. */
function candidatesOf(
  { line, planner, timeline, now }: Uses<"line" | "planner" | "timeline">,
  overtakable: readonly Overtakable[],
): GroupDemand[] {
  const candidates: GroupDemand[] = [];
  let leastPriority = -Infinity;
  for (const demand of line.demands) {
    const { group, spec, verdict } = demand;
    if (spec.owner.priority < leastPriority) break;
    // The free room may be what a newcomer of higher priority is about to get.
    if (!verdict && !demand.forgotten) leastPriority = spec.owner.priority;
    if (group.attempt || spec.laterPodSet || !overtakable.some((some) => mayOvertake(demand, some, now)))
      continue;
    if (!planner.matcher.shortage(demand, timeline.present) && !planner.reserved.has(demand))
      candidates.push(demand);
  }
  const typicalMs = ({ group }: GroupDemand): number => expectedMsOf(group.facts, "typicalMs") ?? 0;
  return candidates.sort(
    (a, b) => b.spec.owner.priority - a.spec.owner.priority || typicalMs(a) - typicalMs(b),
  );
}

function mayOvertake({ group: { facts }, spec }: GroupDemand, reserved: Overtakable, now: number): boolean {
  if (spec.owner.priority < reserved.priority) return false;
  const cautiousMs = expectedMsOf(facts, "cautiousMs") ?? Infinity;
  // Nothing ends a group with no limit, so it counts as brief only by its cautious run time.
  const typicalMs = spec.unlimited ? cautiousMs : (expectedMsOf(facts, "typicalMs") ?? Infinity);
  return typicalMs <= reserved.briefMs || now + cautiousMs <= reserved.at;
}
