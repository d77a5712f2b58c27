import type { PlannedBooking, PlannedNode } from "../../../engine/ports/capacity.ts";
import { add, excess, type Sums } from "./amounts.ts";

interface Step {
  readonly at: number;
  readonly spare: Sums;
  /** What the plan leaves free then, if all ends as it is guessed to. */
  readonly planned: Sums;
  /** Earlier promises with no limit. One for which the plan has room then can start only if that room stays. */
  readonly staying: readonly PlannedBooking[];
}

interface Promised {
  readonly name: string;
  readonly promises: readonly PlannedBooking[];
  /** What the node has to spare at the start of each promise. It has no less at any time between. */
  readonly steps: readonly Step[];
}

/** The room that Berth's published plan has promised: reservations, holds and maintenances. */
export class Promises {
  readonly #nodes: Promised[] = [];

  /** @param counts whether a promise has to be respected */
  constructor(
    plan: readonly PlannedNode[],
    now: number,
    counts: (promise: PlannedBooking) => boolean = () => true,
  ) {
    for (const { spec, bookings: all } of plan) {
      const bookings = all.filter((booking) => booking.kind === "allocation" || counts(booking));
      const promises = bookings.filter(({ kind }) => kind !== "allocation");
      const steps = promises.map(({ start }) => {
        const at = Math.max(start, now);
        const spare = { ...spec.capacity };
        // A pod with no limit may still be there, and then the promise needs the room that is free now.
        const mayCover = (booking: PlannedBooking): boolean =>
          covers(booking, at) || (booking.assumed && booking.start <= now);
        for (const booking of bookings) if (mayCover(booking)) add(spare, booking.requests, -1);
        const planned = { ...spec.capacity };
        for (const booking of spec.inventory ? bookings : [])
          if (covers(booking, at)) add(planned, booking.requests, -1);
        // Berth keeps that room only where it names devices, so elsewhere it has no such excuse.
        const stays = (other: PlannedBooking): boolean =>
          other.assumed && !mayCover(other) && other.end <= at;
        return { at, spare, planned, staying: spec.inventory ? promises.filter(stays) : [] };
      });
      if (promises.length > 0) this.#nodes.push({ name: spec.name, promises, steps });
    }
  }

  /**
   * Lowers what each node or pool has free now to what one group could keep until then.
   * @param freeOf called only for those on which somebody else has a promise
   */
  deduct(groupId: number, until: number, freeOf: (node: string) => Sums): void {
    for (const { name, promises, steps } of this.#nodes) {
      if (!promises.some((promise) => promise.groupId !== groupId && promise.start < until)) continue;
      const own = promises.filter((promise) => promise.groupId === groupId);
      const free = freeOf(name);
      for (const { at, spare, planned, staying } of steps) {
        if (at >= until) continue;
        // A group that starts now has no more use for its own promise.
        const [left, room] = own.length > 0 ? [{ ...spare }, { ...planned }] : [spare, planned];
        for (const promise of own.filter((some) => covers(some, at)))
          for (const sums of [left, room]) add(sums, promise.requests);
        const others = staying.filter((other) => other.groupId !== groupId && !excess(other.requests, room));
        for (const resource in left) {
          const kept = Math.max(0, ...others.map(({ requests }) => requests[resource] ?? 0));
          free[resource] = Math.min(free[resource] ?? 0, (left[resource] ?? 0) - kept);
        }
      }
    }
  }

  /** What other groups of these namespaces are promised before then. */
  madeTo(namespaces: readonly string[], groupId: number, until: number): Sums {
    const sums: Sums = {};
    for (const { promises } of this.#nodes) {
      for (const { namespace, groupId: id, start, requests } of promises)
        if (id !== groupId && start < until && namespaces.includes(namespace)) add(sums, requests);
    }
    return sums;
  }
}

function covers({ start, end }: PlannedBooking, time: number): boolean {
  return start <= time && time < end;
}
