import { type Amounts, isDevice, sumAmounts } from "../../core/model/amounts.ts";
import { makeRole, type Pod } from "../../core/model/specs.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import { placeholder } from "../capacity/shapes.ts";
import type { Group } from "../group.ts";
import type { State } from "../state.ts";

// A Spark driver makes its executors once it runs. Were it started without room for them, enough drivers
// would fill the cluster and wait for ever. So the rest of a group's `minResources` starts with it, as a hold.

const MOST_PIECES = 1000;

/** Stand-ins for what `minResources` asks beyond these pods. The same ones each time, so a reservation is kept. */
export function restOf(group: Group, minResources: Amounts, pods: readonly Pod[]): readonly Pod[] {
  const have = sumAmounts(pods.map(({ role }) => role.requests));
  const rest = Object.entries(minResources)
    .map(([name, amount]) => [name, amount - (have[name] ?? 0)] as const)
    .filter(([name, amount]) => amount > 0 && name !== "pods" && !name.startsWith("berth.dev/"));
  if (rest.length === 0) return [];
  // The pods to come are unknown. One for each device, or else pods as large as the first, is the best guess.
  const first = pods[0]!.role;
  const devices = rest.filter(([name]) => isDevice(name));
  const [name, amount] = rest.find(([some]) => some === "cpu") ?? rest[0]!;
  const guess =
    devices.length > 0
      ? Math.min(...devices.map(([, count]) => count))
      : amount / (first.requests[name] || amount);
  const pieces = Math.min(MOST_PIECES, Math.ceil(guess));
  const requests = Object.fromEntries(rest.map(([key, total]) => [key, Math.ceil(total / pieces)]));
  const tolerations = [...(first.nodeRules.tolerations ?? []), ...devices.map(([key]) => ({ key }))];
  const role = makeRole({ requests: { ...requests, pods: 1 }, perpetual: false, nodeRules: { tolerations } });
  if (group.rest.length !== pieces || group.rest[0]!.role.key !== role.key)
    group.rest = new Array(pieces).fill(placeholder(group.namespace, {}, role));
  return group.rest;
}

/** Turns the room that the planner has booked for the stand-ins into the group's own hold. */
export function keepRest(
  { holds, timeline, settings, now }: State,
  group: Group,
  bookings: readonly Booking[],
): void {
  const until = bookings[0]!.end;
  const { id: groupId, namespace, attempt, timeLimitMs } = group;
  group.ownHold = `group-${groupId}-${attempt}`;
  const times = {
    startAt: now,
    expiresAt: Math.min(until, now + settings.holds.longestMs),
    until,
    timeLimitMs,
  };
  const terms = { id: group.ownHold, namespace, shape: "minResources", topology: {}, borrows: false };
  holds.open({ ...terms, ...times, claimedPods: 0, groupId }, bookings, now);
  for (const booking of bookings) timeline.release(booking);
}
