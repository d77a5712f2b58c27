import type { DemandSpec } from "../../core/match/demand.ts";
import { isDevice, sumAmounts } from "../../core/model/amounts.ts";
import type { Pod } from "../../core/model/specs.ts";
import { makeRole, placeholder } from "../../core/model/specs.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import type { Group } from "../group/group.ts";
import type { Terms } from "../group/terms.ts";
import { firmOwner } from "../reservations/reservations.ts";
import type { Uses } from "../state/state.ts";

// A Spark driver makes its executors once it runs. Were it started without room for them, enough drivers
// would fill the cluster and wait for ever. So the rest of a group's `minResources` is a later pod set,
// which is placed with the first and whose room is then reserved.

const MOST_PLACEHOLDERS = 1000;

/** Users see the reservation as a hold with this id. */
export function laterPodsHoldId({ id, facts }: Group): string {
  return `group-${id}-${facts.attempt}`;
}

/** Adds placeholders for what `minResources` asks beyond the pods that exist. */
export function withLaterPods(spec: DemandSpec, { namespace }: Group, terms: Terms): DemandSpec {
  const { minResources, shared, hold } = terms;
  const [first] = spec.pods;
  if (!minResources || shared || hold !== undefined || !first) return spec;
  const have = sumAmounts(spec.pods.map(({ role }) => role.requests));
  const rest = Object.entries(minResources)
    .map(([name, amount]) => [name, amount - (have[name] ?? 0)] as const)
    .filter(([name, amount]) => amount > 0 && name !== "pods" && !name.startsWith("berth.dev/"));
  const measure = rest.find(([name]) => name === "cpu") ?? rest[0];
  if (!measure) return spec;
  // The pods to come are unknown. One for each device, or else pods as large as the first, is the best guess.
  const devices = rest.filter(([name]) => isDevice(name));
  const [name, amount] = measure;
  const guess =
    devices.length > 0
      ? Math.min(...devices.map(([, count]) => count))
      : amount / (first.role.requests[name] || amount);
  const count = Math.min(MOST_PLACEHOLDERS, Math.ceil(guess));
  const requests = Object.fromEntries(rest.map(([key, total]) => [key, Math.ceil(total / count)]));
  const tolerations = [...(first.role.nodeRules.tolerations ?? []), ...devices.map(([key]) => ({ key }))];
  const role = makeRole({ requests: { ...requests, pods: 1 }, perpetual: false, nodeRules: { tolerations } });
  return { ...spec, pods: [...spec.pods, ...new Array<Pod>(count).fill(placeholder(namespace, {}, role))] };
}

/** Turns the room that the planner has booked for the placeholders into a reservation, which later pods draw on. */
export function reserveForLaterPods(
  {
    reservations,
    timeline,
    tenants,
    settings,
    now,
  }: Uses<"reservations" | "timeline" | "tenants" | "settings">,
  group: Group,
  bookings: readonly Booking[],
): void {
  const { id: groupId, namespace } = group;
  const { timeLimitMs } = group.facts;
  const until = bookings[0]?.end;
  if (until === undefined) return;
  const terms = {
    id: laterPodsHoldId(group),
    cause: "podSet",
    namespace,
    groupId,
    startAt: now,
    expiresAt: Math.min(until, now + settings.holds.longestMs),
    until,
    assumed: timeLimitMs === undefined,
    hold: { shape: "minResources", topology: {}, timeLimitMs, borrows: false, claimedPods: 0 },
  } as const;
  reservations.open(terms, firmOwner(tenants.of(namespace)), bookings, now);
  for (const booking of bookings) timeline.release(booking);
}
