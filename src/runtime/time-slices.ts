import { setImmediate } from "node:timers/promises";

// Watches, bindings and health checks share one event loop with all else, so long work is done in slices.

const SLICE_MS = 8;

/** Measures how long some work has had the event loop to itself. */
export class TimeSlice {
  #endsAt = performance.now() + SLICE_MS;

  get over(): boolean {
    return performance.now() >= this.#endsAt;
  }

  /** Lets other work run, and begins the next slice. */
  async next(): Promise<void> {
    await setImmediate();
    this.#endsAt = performance.now() + SLICE_MS;
  }
}

/** The first slice is done before this returns. */
export async function inSlices<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  const slice = new TimeSlice();
  for (const item of items) {
    visit(item);
    if (slice.over) await slice.next();
  }
}

/** Takes some steps to their end, and gives what they return. */
export async function paced<T>(steps: Generator<void, T>): Promise<T> {
  for (const slice = new TimeSlice(); ; ) {
    const step = steps.next();
    if (step.done) return step.value;
    if (slice.over) await slice.next();
  }
}

/** Memory that is new to the process is slow to write, so joining many megabytes at once would stall it. */
export async function joinInSlices(pieces: readonly Buffer[]): Promise<Buffer> {
  const whole = Buffer.allocUnsafe(pieces.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  await inSlices(pieces, (piece) => {
    at += piece.copy(whole, at);
  });
  return whole;
}

export async function mapInSlices<T, U>(items: Iterable<T>, map: (item: T) => U): Promise<U[]> {
  const mapped: U[] = [];
  await inSlices(items, (item) => mapped.push(map(item)));
  return mapped;
}

export function* runsOf<T>(items: readonly T[], length: number): Generator<T[]> {
  for (let from = 0; from < items.length; from += length) yield items.slice(from, from + length);
}

/** Does jobs in slices, and in the order in which they came. A job is a generator that yields between its steps. */
export class SlicedQueue {
  readonly #jobs: Iterable<void>[] = [];
  readonly #onError: (error: unknown) => void;

  /** @param onError is told of what has ended one job. The others go on */
  constructor(onError: (error: unknown) => void) {
    this.#onError = onError;
  }

  add(job: Iterable<void>): void {
    if (this.#jobs.push(job) === 1) void inSlices(this.#steps(), () => {});
  }

  *#steps(): Generator<void> {
    for (let [job] = this.#jobs; job; [job] = this.#jobs) {
      try {
        yield* job;
      } catch (error) {
        this.#onError(error);
      }
      this.#jobs.shift();
    }
  }
}
