import { addTo } from "../../core/quota/charge.ts";
import type { Booking } from "../../core/timeline/booking.ts";

/** What some bookings may cost between them. Within one instant it works out only those that have changed. */
export class Commitments {
  readonly #resources: readonly string[];
  readonly #costOf: (booking: Booking, resource: string) => number;
  /** What each has been counted as, by resource. */
  readonly #counted = new Map<Booking, readonly (readonly [string, number])[]>();
  /** A booking's deadline is known only a moment after it is made, so it is counted when somebody asks. */
  readonly #uncounted = new Set<Booking>();
  readonly #sums = new Map<string, number>();
  #at: number | undefined;

  constructor(resources: readonly string[], costOf: (booking: Booking, resource: string) => number) {
    this.#resources = resources;
    this.#costOf = costOf;
  }

  add(booking: Booking): void {
    this.#uncounted.add(booking);
  }

  delete(booking: Booking): void {
    for (const [resource, cost] of this.#counted.get(booking) ?? []) addTo(this.#sums, resource, -cost);
    this.#counted.delete(booking);
    this.#uncounted.delete(booking);
  }

  /** Amounts times seconds. */
  total(resource: string, now: number): number {
    if (this.#at !== now) {
      this.#at = now;
      this.#sums.clear();
      for (const booking of this.#counted.keys()) this.#uncounted.add(booking);
    }
    for (const booking of this.#uncounted) {
      const costs = this.#resources.map((name) => [name, this.#costOf(booking, name)] as const);
      for (const [name, cost] of costs) addTo(this.#sums, name, cost);
      this.#counted.set(booking, costs);
    }
    this.#uncounted.clear();
    return this.#sums.get(resource) ?? 0;
  }
}
