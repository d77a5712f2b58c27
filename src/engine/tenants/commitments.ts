import type { Booking } from "../../core/timeline/booking.ts";

/** What a booking may cost, in amounts times seconds of each of a budget's resources. */
export interface Cost {
  readonly amounts: readonly number[];
  /** It stays the same up to, not including, this time. */
  readonly steadyUntil: number;
}

/** What some bookings may cost between them. It works out again only those that may have changed. */
export class Commitments {
  readonly #costOf: (booking: Booking) => Cost;
  readonly #counted = new Map<Booking, Cost>();
  /** A booking's deadline is known only a moment after it is made, so it is counted when somebody asks. */
  readonly #uncounted = new Set<Booking>();
  #sums: number[] = [];
  #at: number | undefined;

  constructor(costOf: (booking: Booking) => Cost) {
    this.#costOf = costOf;
  }

  add(booking: Booking): void {
    this.#uncounted.add(booking);
  }

  delete(booking: Booking): void {
    const cost = this.#counted.get(booking);
    if (cost) this.#sum(cost, -1);
    this.#counted.delete(booking);
    this.#uncounted.delete(booking);
  }

  /** @param index of the resource, among the budget's */
  total(index: number, now: number): number {
    if (this.#at !== now) {
      this.#at = now;
      // Summing anew keeps rounding errors from piling up.
      this.#sums = [];
      this.#counted.forEach((cost, booking) => {
        if (now < cost.steadyUntil) this.#sum(cost, 1);
        else this.#uncounted.add(booking);
      });
    }
    if (this.#uncounted.size > 0) this.#count();
    return this.#sums[index] ?? 0;
  }

  #count(): void {
    for (const booking of this.#uncounted) {
      const cost = this.#costOf(booking);
      this.#sum(cost, 1);
      this.#counted.set(booking, cost);
    }
    this.#uncounted.clear();
  }

  #sum({ amounts }: Cost, sign: 1 | -1): void {
    for (let i = 0; i < amounts.length; i++) this.#sums[i] = (this.#sums[i] ?? 0) + sign * (amounts[i] ?? 0);
  }
}
