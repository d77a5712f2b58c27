import { nextTick } from "node:process";
import { Heap } from "../core/base/heap.ts";
import type { Clock } from "../engine/ports/clock.ts";

interface Timer {
  readonly time: number;
  readonly order: number;
  callback: (() => void) | undefined;
}

/** More steps than this at one instant means that something is spinning. */
const MOST_STEPS_PER_INSTANT = 100_000;

/** Time that passes only when nothing else is left to do, so that a run depends on its inputs alone. */
export class VirtualClock implements Clock {
  #now: number;
  #order = 0;
  readonly #timers = new Heap<Timer>((a, b) => a.time - b.time || a.order - b.order);
  #breathers: (() => void)[] = [];

  constructor(start = 0) {
    this.#now = start;
  }

  now(): number {
    return this.#now;
  }

  at(time: number, callback: () => void): () => void {
    const timer: Timer = { time: Math.max(time, this.#now), order: this.#order++, callback };
    this.#timers.push(timer);
    return () => {
      timer.callback = undefined;
    };
  }

  /** Resolves once all else at this instant has happened. */
  breathe(): Promise<void> {
    return new Promise((resolve) => this.#breathers.push(resolve));
  }

  /** Runs all that is due up to `time`, or until `done` holds at the end of an instant, or nothing is left. */
  async run(time: number, done?: () => boolean): Promise<void> {
    for (let steps = 0; steps < MOST_STEPS_PER_INSTANT; steps++) {
      // A tick runs only after every promise that can settle has.
      await new Promise(nextTick);
      if (this.#step()) continue;
      const next = this.#nextTime();
      if (done?.() || (next === Infinity && time === Infinity)) return;
      this.#now = Math.min(next, time);
      if (next > time) return;
      steps = 0;
    }
    throw new Error(`the simulation is spinning at ${this.#now} ms`);
  }

  #step(): boolean {
    if (this.#nextTime() <= this.#now) {
      while (this.#nextTime() <= this.#now) this.#timers.pop()!.callback!();
      return true;
    }
    const breathers = this.#breathers;
    if (breathers.length === 0) return false;
    this.#breathers = [];
    for (const resume of breathers) resume();
    return true;
  }

  #nextTime(): number {
    for (let timer = this.#timers.peek(); timer; timer = this.#timers.peek()) {
      if (timer.callback) return timer.time;
      this.#timers.pop();
    }
    return Infinity;
  }
}
