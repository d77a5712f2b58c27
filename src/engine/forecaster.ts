import { SECOND } from "../core/base/duration.ts";
import type { Steps } from "../core/base/steps.ts";
import { OverQuota } from "../core/quota/over-quota.ts";
import type { Group, GroupDemand } from "./group/group.ts";
import type { Clock } from "./ports/clock.ts";
import { setEstimate } from "./state/line.ts";
import type { Uses } from "./state/state.ts";

type Parts = Uses<"settings" | "journal" | "line" | "planner" | "tenants" | "dependants" | "startRanges">;

/** Forecasts decide nothing, so they get this part of the time, within the bounds below. */
const SHARE = 0.05;
const SHORTEST_INTERVAL_MS = SECOND;
const LONGEST_INTERVAL_MS = 4 * SECOND;
/** A round holds up its cycle, so after this long the back of the list goes without. */
const BUDGET_MS = SECOND / 2;

/** Estimates the starts of the groups that are next behind the reservations. */
export class Forecaster {
  readonly #state: Parts;
  readonly #clock: Clock;
  #told = new Set<Group>();
  #outdatedAt = Infinity;
  #nextAt = -Infinity;

  constructor(state: Parts, clock: Clock) {
    this.#state = state;
    this.#clock = clock;
  }

  dueAt(): number {
    const { settings, journal, line, planner } = this.#state;
    if (planner.forecastsOutdated) this.outdate();
    if (settings.forecastDepth === 0 || line.demands.all.length + this.#told.size === 0) return Infinity;
    // A pass that is about to come would outdate the round at once, and bindings should not wait for it.
    const yields = planner.stale || journal.effects.length > 0;
    return Math.max(this.#nextAt, this.#outdatedAt + (yields ? SHORTEST_INTERVAL_MS : 0));
  }

  outdate(): void {
    this.#outdatedAt = Math.min(this.#outdatedAt, this.#state.now);
  }

  *run(): Steps {
    const state = this.#state;
    const beganAt = this.#clock.now();
    const untold = this.#told;
    this.#told = new Set();
    for (const [{ group }, estimate] of state.planner.forecast(this.#next(), state.now)) {
      setEstimate(group, state.startRanges.around(group, estimate, state.now));
      state.dependants.noteGroup(group);
      untold.delete(group);
      this.#told.add(group);
      if (this.#clock.now() > beganAt + BUDGET_MS) break;
      yield;
    }
    for (const group of untold) if (group.request.estimate?.reserved === false) setEstimate(group, undefined);
    this.#outdatedAt = Infinity;
    const fairMs = (this.#clock.now() - beganAt) / SHARE;
    this.#nextAt = state.now + Math.min(Math.max(fairMs, SHORTEST_INTERVAL_MS), LONGEST_INTERVAL_MS);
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
