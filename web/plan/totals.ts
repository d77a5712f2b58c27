import type { Plan } from "../../src/api/capacity-schemas.ts";
import { surplusOf } from "../../src/core/devices/attached.ts";
import { isPool, LOOKS, lookOf, type PlanNode } from "./rows.ts";

/** One resource, summed over many nodes. */
export interface Totals {
  readonly resource: string;
  readonly capacity: number;
  /** From each time on, how much is booked of each look, in the order of `LOOKS`. */
  readonly steps: readonly (readonly [number, readonly number[]])[];
}

export function totalsOf(plan: Plan, nodes: readonly PlanNode[], resource: string): Totals {
  const changes = new Map<number, number[]>();
  const add = (time: number, look: number, amount: number): void => {
    if (!changes.has(time))
      changes.set(
        time,
        LOOKS.map(() => 0),
      );
    changes.get(time)![look]! += amount;
  };
  const summed = nodes.filter((node) => !isPool(node) && node.state !== "excluded");
  const names = summed.map(({ name }) => name);
  let capacity = 0 - (surplusOf(plan.attached, names)[resource] ?? 0);
  for (const node of summed) {
    capacity += plan.amounts[node.capacity]![resource] ?? 0;
    for (const booking of node.bookings) {
      const [, , , index, start, end] = booking;
      const amount = plan.amounts[index]![resource];
      if (!amount) continue;
      const look = LOOKS.indexOf(lookOf(plan, booking));
      add(start, look, amount);
      if (end !== null) add(Math.max(end, start, 0), look, -amount);
    }
  }
  let sums = LOOKS.map(() => 0);
  const steps = [...changes]
    .sort(([a], [b]) => a - b)
    .map(([time, change]) => {
      sums = sums.map((sum, look) => sum + change[look]!);
      return [time, sums] as const;
    });
  return { resource, capacity, steps };
}
