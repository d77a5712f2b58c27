import type { Plan } from "../../src/api/capacity-schemas.ts";
import { ensure } from "../../src/core/base/collections.ts";
import { surplusOf } from "../../src/core/devices/attached.ts";
import { isPool, LOOKS, lookOf, type PlanNode } from "./rows.ts";

/** One resource, summed over many nodes. */
export interface Totals {
  readonly resource: string;
  readonly capacity: number;
  /** From each time on, how much is booked of each look, in the order of `LOOKS`. */
  readonly steps: readonly (readonly [number, readonly number[]])[];
}

type Step = Totals["steps"][number];

const MAINTENANCE = LOOKS.indexOf("maintenance");

export function totalsOf(plan: Plan, nodes: readonly PlanNode[], resource: string): Totals {
  const summed = nodes.filter((node) => !isPool(node) && node.state !== "excluded");
  const names = summed.map(({ name }) => name);
  const changes = new Changes();
  const stepsByNode = new Map<string, Step[]>();
  let capacity = 0 - (surplusOf(plan.attached, names)[resource] ?? 0);
  for (const node of summed) {
    const size = plan.amounts[node.capacity]![resource] ?? 0;
    capacity += size;
    let before: Step[1] = [];
    const steps = stepsOf(plan, node, resource);
    stepsByNode.set(node.name, steps);
    for (const [time, booked] of steps) {
      const after = within(size, booked);
      for (const [look, amount] of after.entries()) changes.add(time, look, amount - (before[look] ?? 0));
      before = after;
    }
  }
  for (const { amounts, nodes: reaching } of plan.attached) {
    const shown = reaching.map((name) => stepsByNode.get(name)).filter((steps) => steps !== undefined);
    discountAttached(changes, shown, amounts[resource] ?? 0);
  }
  const steps = changes.steps().map(([time, booked]): Step => [time, within(capacity, booked)]);
  return { resource, capacity, steps };
}

/** Each node's maintenance books the devices on the network too. They count once, and only when no node has them. */
function discountAttached(changes: Changes, reaching: readonly Step[][], amount: number): void {
  const closings = new Changes();
  for (const steps of reaching) {
    let before = 0;
    for (const [time, booked] of steps) {
      const closed = Number(booked[MAINTENANCE]! > 0);
      closings.add(time, MAINTENANCE, closed - before);
      before = closed;
    }
  }
  let before = 0;
  for (const [time, closed] of closings.steps()) {
    const copies = Math.min(closed[MAINTENANCE]!, reaching.length - 1);
    changes.add(time, MAINTENANCE, amount * (before - copies));
    before = copies;
  }
}

function stepsOf(plan: Plan, node: PlanNode, resource: string): Step[] {
  const changes = new Changes();
  for (const booking of node.bookings) {
    const [, , , index, start, end] = booking;
    const amount = plan.amounts[index]![resource];
    if (!amount) continue;
    const look = LOOKS.indexOf(lookOf(plan, booking));
    changes.add(start, look, amount);
    if (end !== null) changes.add(Math.max(end, start, 0), look, -amount);
  }
  return changes.steps();
}

/** A maintenance or a reservation can lie over running work. Room that is booked twice counts for the earlier look. */
function within(size: number, booked: readonly number[]): number[] {
  let left = size;
  return booked.map((amount) => {
    const part = Math.min(left, Math.max(0, amount));
    left -= part;
    return part;
  });
}

class Changes {
  readonly #byTime = new Map<number, number[]>();

  add(time: number, look: number, amount: number): void {
    ensure(this.#byTime, time, () => LOOKS.map(() => 0))[look]! += amount;
  }

  steps(): Step[] {
    let sums = LOOKS.map(() => 0);
    return [...this.#byTime]
      .sort(([a], [b]) => a - b)
      .map(([time, change]) => {
        sums = sums.map((sum, look) => sum + change[look]!);
        return [time, sums];
      });
  }
}
