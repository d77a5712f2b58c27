import { formatDuration, SECOND } from "../../core/base/duration.ts";
import { Problem } from "../../http/problem.ts";
import { MOST } from "../limits.ts";

const MS_PER_STEP = SECOND / MOST.stepsPerSecond;

/** The steps that callers of one kind have cost lately. What a request costs is known only afterwards, so it is the next that waits. */
export class Debts<Caller> {
  /** When each will have paid. */
  readonly #paidAt = new Map<Caller, number>();
  readonly #what: string;

  /** @param what costs the steps, such as "your shapes" */
  constructor(what: string) {
    this.#what = what;
  }

  charge(caller: Caller, steps: number, now: number): void {
    if (steps <= MOST.freeSteps) return;
    const from = Math.max(now, this.#paidAt.get(caller) ?? now);
    this.#paidAt.set(caller, from + (steps - MOST.freeSteps) * MS_PER_STEP);
  }

  isOver(caller: Caller, now: number): boolean {
    return this.#waitMs(caller, now) > 0;
  }

  refuseIfOver(caller: Caller, now: number): void {
    if (!this.isOver(caller, now)) return;
    const retryAfterMs = Math.ceil(this.#waitMs(caller, now) / SECOND) * SECOND;
    const detail = `${this.#what} have cost the hub more than their share of work; try again in ${formatDuration(retryAfterMs)}`;
    throw new Problem(429, detail, { retryAfterMs });
  }

  #waitMs(caller: Caller, now: number): number {
    return (this.#paidAt.get(caller) ?? now) - now - MOST.stepsInBurst * MS_PER_STEP;
  }
}
