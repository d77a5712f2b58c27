import { bisect, SetMap } from "../base/collections.ts";
import type { Booking } from "./booking.ts";

/** Bookings by their planned end: the only times at which a shape can begin to fit. */
export class Endings {
  /** Sorted, each once. */
  readonly times: number[] = [];
  readonly #bookings = new SetMap<number, Booking>();

  at(time: number): ReadonlySet<Booking> {
    return this.#bookings.get(time);
  }

  /** Some pod with no limit is guessed to end then. */
  isGuess(time: number): boolean {
    for (const { kind, unlimited } of this.at(time)) if (unlimited && kind !== "reservation") return true;
    return false;
  }

  add(booking: Booking): void {
    if (booking.end === Infinity) return;
    this.#bookings.add(booking.end, booking);
    if (this.#bookings.size > this.times.length) this.times.splice(this.#index(booking.end), 0, booking.end);
  }

  delete(booking: Booking): void {
    this.#bookings.delete(booking.end, booking);
    if (this.#bookings.size < this.times.length) this.times.splice(this.#index(booking.end), 1);
  }

  /** The first planned end that is later than `time`. */
  after(time: number): number {
    return this.times[bisect(this.times, (other) => other <= time)] ?? Infinity;
  }

  #index(time: number): number {
    return bisect(this.times, (other) => other < time);
  }
}
