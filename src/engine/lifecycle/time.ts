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
  return Math.min(
    timeline.endings.after(now),
    reservations.dueAt,
    holds.dueAt,
    agenda.nextAt,
    nodes.dueAt,
    pools.dueAt,
    leases.dueAfter(now),
  );
}
