import type { Clock } from "../../engine/ports/clock.ts";

/** Shares one answer about a device, or one failure, among all the tasks that wait for it. */
export class TtlCache<T> {
  readonly #clock: Clock;
  readonly #answers = new Map<string, { at: number; answer: Promise<T> }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get(key: string, maxAgeMs: number, ask: () => Promise<T>): Promise<T> {
    const now = this.#clock.now();
    const known = this.#answers.get(key);
    if (known && now - known.at < maxAgeMs) return known.answer;
    const answer = ask();
    this.#answers.set(key, { at: now, answer });
    return answer;
  }
}
