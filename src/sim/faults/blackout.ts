import { SECOND } from "../../core/base/duration.ts";
import type { Clock } from "../../engine/ports/clock.ts";

/** How long Berth takes to notice that the API server is silent, and to list everything again afterwards. */
const NOTICE_MS = 5 * SECOND;
export const CATCH_UP_MS = 2 * SECOND;

export type BlackoutKind = "outage" | "pause";

/** A time in which Berth hears nothing of the cluster, because the API server is out or its own process is paused. */
export class Blackout {
  readonly kind: BlackoutKind;
  readonly from: number;
  /** Calls get through again, and timers run. The watch has yet to catch up. */
  readonly until: number;
  /** What the watch will deliver then, in order. */
  readonly backlog: (() => void)[] = [];

  constructor(kind: BlackoutKind, from: number, ms: number) {
    this.kind = kind;
    this.from = from;
    this.until = from + ms;
  }

  blindSince(now: number): number | undefined {
    return this.kind === "pause" || now >= Math.min(this.from + NOTICE_MS, this.until)
      ? this.from
      : undefined;
  }
}

/** A clock whose timers wait for as long as the process is paused. */
export function pausableClock(clock: Clock, current: () => Blackout | undefined): Clock {
  const at = (time: number, callback: () => void): (() => void) => {
    let cancel = clock.at(time, () => {
      const blackout = current();
      if (blackout?.kind === "pause" && blackout.until > clock.now())
        cancel = clock.at(blackout.until, callback);
      else callback();
    });
    return () => cancel();
  };
  return { now: () => clock.now(), breathe: () => clock.breathe(), at };
}
