import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";

const POLL_MS = 100;

interface WaitOptions<T> {
  /** By default, any truthy value will do. */
  until?: (value: T) => unknown;
  timeoutMs?: number;
  pollMs?: number;
}

/**
 * Calls `read` until its value will do, and returns that. A throw counts as "not yet". On timeout the
 * error names `what` was awaited and shows the last thing seen.
 */
export async function waitFor<T>(
  what: string,
  read: () => T | Promise<T>,
  { until = Boolean, timeoutMs = 30_000, pollMs = POLL_MS }: WaitOptions<T> = {},
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  let last: unknown;
  do {
    try {
      const value = await read();
      if (value != null && until(value)) return value;
      last = value;
    } catch (error) {
      last = error;
    }
    await sleep(pollMs);
  } while (Date.now() < deadline);
  throw new Error(`Waited ${timeoutMs} ms for ${what}. Last seen: ${inspect(last, { depth: 6 })}`);
}
