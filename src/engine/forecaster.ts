import { SECOND } from "../core/duration.ts";
import type { Verdict } from "../core/pass.ts";
import { explain } from "./asking.ts";
import type { Clock } from "./clock.ts";
import type { Group, GroupDemand } from "./group.ts";
import type { State } from "./state.ts";

const INTERVAL_MS = SECOND;
/** Forecasts decide nothing, so they get a small part of the time. The back of a long list may go without. */
const BUDGET_MS = 20;

/** Estimates the starts of the groups that are next behind the reservations. */
export class Forecaster {
  readonly #state: State;
  readonly #clock: Clock;
  #next: GroupDemand[] = [];
  #told = new Set<Group>();
  #outdated = false;
  #lastAt = -Infinity;

  constructor(state: State, clock: Clock) {
    this.#state = state;
    this.#clock = clock;
  }

  get dueAt(): number {
    return this.#outdated && this.#next.length + this.#told.size > 0 ? this.#lastAt + INTERVAL_MS : Infinity;
  }

  beginPass(): void {
    this.#next = [];
    this.#outdated = true;
  }

  hear(demand: GroupDemand, verdict: Verdict): void {
    if (this.#next.length >= this.#state.settings.forecastDepth) return;
    if (verdict.type === "wait" && !verdict.hopeless && demand === demand.group.demands[0])
      this.#next.push(demand);
  }

  run(): void {
    const state = this.#state;
    const stopAt = this.#clock.now() + BUDGET_MS;
    const untold = this.#told;
    this.#told = new Set();
    const current = this.#next.filter(({ forgotten }) => !forgotten);
    for (const [{ group }, estimate] of state.planner.forecast(current, state.now)) {
      explain(state, group, group.wait, estimate);
      untold.delete(group);
      this.#told.add(group);
      if (this.#clock.now() > stopAt) break;
    }
    for (const group of untold) if (group.estimate?.reserved === false) explain(state, group, group.wait);
    this.#outdated = false;
    this.#lastAt = state.now;
  }
}
