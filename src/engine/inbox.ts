import type { Clock } from "./ports/clock.ts";

/** Holds events between cycles, so that nothing changes under a plan that is being made. */
export class Inbox<T> {
  #events: T[] = [];
  #wake: (() => void) | undefined;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;

  constructor(clock: Clock, signal: AbortSignal) {
    this.#clock = clock;
    this.#signal = signal;
    signal.addEventListener("abort", () => this.#wake?.(), { once: true });
  }

  put(event: T): void {
    this.#events.push(event);
    this.wake();
  }

  /** Ends a wait that is under way. */
  wake(): void {
    this.#wake?.();
    this.#wake = undefined;
  }

  take(): T[] {
    const events = this.#events;
    this.#events = [];
    return events;
  }

  /** Until the next event, however many are here already, or until the signal aborts. */
  next(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  /** Until there is an event, `time` comes, or the signal aborts; and then for whatever else is arriving. */
  async wait(time: number): Promise<void> {
    if (this.#events.length === 0 && !this.#signal.aborted && time > this.#clock.now()) {
      let cancel: (() => void) | undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        if (time !== Infinity) cancel = this.#clock.at(time, resolve);
      });
      this.#wake = undefined;
      cancel?.();
    }
    await this.#clock.breathe();
  }
}
