import type { Uses } from "../state/state.ts";

// All that happens merely because time passes.

type Timed = Uses<
  | "reservations"
  | "holds"
  | "orders"
  | "allocations"
  | "groups"
  | "agenda"
  | "nodes"
  | "pools"
  | "leases"
  | "timeline"
>;

export function passTime({
  reservations,
  orders,
  allocations,
  groups,
  agenda,
  nodes,
  pools,
  now,
}: Timed): void {
  reservations.tick(now);
  orders.tick(now);
  for (const owner of allocations.extendOverdue(now)) {
    const group = groups.of(owner);
    if (group) agenda.add(group);
  }
  nodes.tick(now);
  pools.publish(now);
}

export function nextAlarm({
  timeline,
  reservations,
  holds,
  agenda,
  nodes,
  pools,
  leases,
  now,
}: Timed): number {
  const nextEnd = timeline.endings.times.find((time) => time > now) ?? Infinity;
  return Math.min(
    nextEnd,
    reservations.dueAt,
    holds.dueAt,
    agenda.nextAt,
    nodes.dueAt,
    pools.dueAt,
    leases.dueAfter(now),
  );
}
