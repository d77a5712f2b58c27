import { SECOND } from "../core/base/duration.ts";
import { OverQuota } from "../core/quota/over-quota.ts";
import type { Group, GroupDemand } from "./group/group.ts";
import type { Clock } from "./ports/clock.ts";
import { setEstimate } from "./state/line.ts";
import type { Uses } from "./state/state.ts";

type Parts = Uses<"settings" | "line" | "planner" | "tenants" | "dependants">;

const INTERVAL_MS = SECOND;
/** Forecasts decide nothing, so they get a small part of the time. The back of a long list may go without. */
const BUDGET_MS = 20;

/** Estimates the starts of the groups that are next behind the reservations. */
export class Forecaster {
  readonly #state: Parts;
  readonly #clock: Clock;
  #told = new Set<Group>();
  #outdated = false;
  #lastAt = -Infinity;

  constructor(state: Parts, clock: Clock) {
    this.#state = state;
    this.#clock = clock;
  }

  get dueAt(): number {
    const wanted = this.#outdated && this.#state.settings.forecastDepth > 0;
    return wanted && this.#state.line.demands.length + this.#told.size > 0
      ? this.#lastAt + INTERVAL_MS
      : Infinity;
  }

  outdate(): void {
    this.#outdated = true;
  }

  run(): void {
    const state = this.#state;
    const stopAt = this.#clock.now() + BUDGET_MS;
    const untold = this.#told;
    this.#told = new Set();
    for (const [{ group }, estimate] of state.planner.forecast(this.#next(), state.now)) {
      setEstimate(group, estimate);
      state.dependants.noteGroup(group);
      untold.delete(group);
      this.#told.add(group);
      if (this.#clock.now() > stopAt) break;
    }
    for (const group of untold) if (group.request.estimate?.reserved === false) setEstimate(group, undefined);
    this.#outdated = false;
    this.#lastAt = state.now;
  }

  *#next(): Generator<GroupDemand> {
    const { line, tenants, settings, now } = this.#state;
    let left = settings.forecastDepth;
    for (const demand of tenants.order(line.demands, now)) {
      const { verdict, group } = demand;
      if (verdict?.type !== "wait" || demand !== group.request.demands[0]) continue;
      if (verdict.hopeless && !(verdict.wait instanceof OverQuota && !verdict.wait.final)) continue;
      yield demand;
      if (--left === 0) return;
    }
  }
}
