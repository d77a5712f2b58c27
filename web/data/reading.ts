import { useEffect, useState } from "preact/hooks";
import { SECOND } from "../../src/core/base/duration.ts";
import { useCell } from "./cell.ts";
import { changes, recoveries, useVisible } from "./changes.ts";
import { ApiError, request } from "./request.ts";

/** Nodes, pools and other schedulers' pods change without an event. */
const POLL_MS = 15 * SECOND;
const TIMEOUT_MS = 30 * SECOND;
/** What is shown is marked as old once its successor is this late. */
const LATE_MS = 5 * SECOND;
const SHORTEST_REST_MS = SECOND / 2;
/** A reply that was slow to make is asked for less often, so that a tab left open cannot tie up the scheduler. */
const REST_PER_WORK = 10;

/** Neither is set while it loads. Both are if the data is stale. */
export interface Reading<T> {
  readonly data?: T;
  readonly error?: ApiError;
}

/** Reads a route, and again after each change. */
export function useReading<T>(path: string, pollMs = POLL_MS): Reading<T> {
  const [latest, setLatest] = useState<Reading<T> & { path: string }>({ path });
  const visible = useVisible();
  const recovery = useCell(recoveries);

  useEffect(() => {
    if (!visible) return;
    const stop = new AbortController();
    const markLate = (): void => {
      const error = new ApiError(0, "the server is slow to answer");
      setLatest((old) => (old.data === undefined ? old : { ...old, error }));
    };
    const read = async (): Promise<void> => {
      const late = setTimeout(markLate, LATE_MS);
      try {
        const signal = AbortSignal.any([stop.signal, AbortSignal.timeout(TIMEOUT_MS)]);
        setLatest({ path, data: await request<T>(path, { signal }) });
      } catch (thrown) {
        if (stop.signal.aborted) return;
        const error = thrown as ApiError;
        // What is gone, or may no longer be seen, must not stay on the screen.
        const passing = error.status === 0 || error.status === 429 || error.status >= 500;
        setLatest((old) => ({ path, error, data: passing && old.path === path ? old.data : undefined }));
      } finally {
        clearTimeout(late);
      }
    };
    void repeat(read, pollMs, stop.signal);
    return () => stop.abort();
  }, [path, pollMs, visible, recovery]);

  return latest.path === path ? latest : {};
}

async function repeat(read: () => Promise<void>, pollMs: number, stop: AbortSignal): Promise<void> {
  while (!stop.aborted) {
    const seen = changes.value;
    const began = performance.now();
    await read();
    const restMs = Math.max(SHORTEST_REST_MS, REST_PER_WORK * (performance.now() - began));
    await new Promise((resolve) => setTimeout(resolve, Math.min(restMs, POLL_MS)));
    if (changes.value === seen) await nextChange(pollMs - restMs);
  }
}

function nextChange(withinMs: number): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      unsubscribe();
      resolve();
    };
    const timer = setTimeout(done, withinMs);
    const unsubscribe = changes.subscribe(done);
  });
}
