import type { Clock } from "../../src/engine/ports/clock.ts";

/** Time that passes only while every loop sleeps, so that real I/O takes none of it. */
export class LockstepClock implements Clock {
  #now: number;
  #loops = 0;
  #changed = (): void => {};
  readonly #timers = new Set<{ time: number; callback: () => void }>();

  constructor(start: number) {
    this.#now = start;
  }

  /** How many loops to wait for. */
  set loops(count: number) {
    this.#loops = count;
    this.#changed();
  }

  now = (): number => this.#now;

  at(time: number, callback: () => void): () => void {
    const timer = { time, callback };
    this.#timers.add(timer);
    this.#changed();
    return () => this.#timers.delete(timer);
  }

  breathe(): Promise<void> {
    return new Promise(setImmediate);
  }

  /** As if the machine had been suspended. */
  jump(ms: number): void {
    this.#now += ms;
    for (const timer of this.#timers) timer.time += ms;
  }

  async pass(ms: number, done = (): unknown => false): Promise<void> {
    const end = this.#now + ms;
    for (;;) {
      await this.breathe();
      while (this.#timers.size < this.#loops) await new Promise<void>((resolve) => (this.#changed = resolve));
      if (done()) return;
      const next = Math.min(...[...this.#timers].map(({ time }) => time));
      this.#now = Math.min(next, end);
      if (next > end) return;
      for (const timer of [...this.#timers]) if (timer.time === next) timer.callback();
    }
  }
}
