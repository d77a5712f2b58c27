export interface Clock {
  /** Milliseconds since the Unix epoch. Never goes back. */
  now(): number;
  /** Returns the way to cancel. */
  at(time: number, callback: () => void): () => void;
  /** Lets other work run, such as watches and health checks. */
  breathe(): Promise<void>;
}

/** Ends early, without an error, if the signal aborts. */
export function sleep(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      cancel();
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const cancel = clock.at(clock.now() + ms, wake);
    if (signal.aborted) wake();
    else signal.addEventListener("abort", wake);
  });
}

/** `first`, doubled for each failure after the first, up to `most`. */
export function backoff(failures: number, first: number, most: number): number {
  return Math.min(first * 2 ** (failures - 1), most);
}
