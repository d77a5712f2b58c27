import { setImmediate } from "node:timers/promises";
import type { Clock } from "../engine/ports/clock.ts";

/** `setTimeout` fires at once if it is given more than 24 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

let latest = 0;

/** The wall clock, since plans are compared with the API server's times. Set back, it waits to be caught up. */
export const systemClock: Clock = {
  now() {
    latest = Math.max(latest, Date.now());
    return latest;
  },
  at(time, callback) {
    const timer = setTimeout(callback, Math.min(time - Date.now(), LONGEST_TIMER_MS));
    return () => clearTimeout(timer);
  },
  breathe: () => setImmediate(),
};
