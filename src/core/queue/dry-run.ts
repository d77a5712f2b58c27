import type { Demand } from "../match/demand.ts";
import type { Slot } from "../match/matcher.ts";
import { MisfitWait } from "../match/misfit-wait.ts";
import { budgetFor } from "../match/search.ts";
import type { Estimate } from "../match/verdict.ts";
import type { Wait } from "../model/reasons.ts";
import type { Effort } from "../packing/backtrack.ts";
import type { Booking, Placement } from "../timeline/booking.ts";
import type { PlannerParts } from "./parts.ts";
import { IN_LINE } from "./pass.ts";
import { estimateOf } from "./promises.ts";

export type DryRunResult =
  | { readonly type: "start"; readonly placement: Placement }
  | { readonly type: "preempt"; readonly victims: number }
  | { readonly type: "wait" | "hopeless"; readonly wait: Wait };

/** Whether a pass would come to a demand of the line before the one that is being tried. */
export type Precedes = (other: Demand) => boolean;

/** Tells what a pass would do with a demand that joined the line now, and leaves the plan as it is. */
export class DryRun {
  readonly #parts: PlannerParts;
  readonly #now: number;
  readonly #forecasts: readonly (readonly [Demand, Slot])[];
  /** The reservations further back in line, which it would not have to respect. */
  readonly #overruled: readonly Booking[];
  readonly #due: boolean;
  /** When the last of those that it may not pass would start, if there are any. */
  readonly #turnAt: number | undefined;

  constructor(parts: PlannerParts, forecasts: ReadonlyMap<Demand, Slot>, precedes: Precedes, now: number) {
    const { promises, strategy } = parts;
    const isAhead = ([demand]: readonly [Demand, Slot]): boolean => precedes(demand);
    const ahead = [...promises.all].filter((entry) => isAhead(entry) && entry[1].cause !== "quota");
    const reserved = ahead.filter(([, { cause }]) => cause === "line");
    const blocking = strategy.backfills ? [] : ahead.filter(([{ spec }]) => spec.notBefore === undefined);
    this.#parts = parts;
    this.#now = now;
    this.#forecasts = [...forecasts].filter((entry) => isAhead(entry) && stands(...entry));
    this.#due = blocking.length === 0 && reserved.length < strategy.depth;
    this.#turnAt =
      blocking.length > 0
        ? Math.max(...[...blocking, ...this.#forecasts].map(([, { at }]) => at))
        : undefined;
    this.#overruled = (this.#due ? [...promises.all] : [])
      .filter((entry) => !isAhead(entry) && entry[1].cause !== "preemption")
      .flatMap(([, { bookings }]) => bookings);
  }

  /** Where it would start at once, if it would. */
  placement(demand: Demand): Placement | undefined {
    if (this.#turnAt !== undefined || this.#parts.matcher.quotas.excess(demand, this.#now)) return undefined;
    const { timeline, matcher } = this.#parts;
    const match = timeline.without(this.#overruled, () =>
      matcher.now(demand, this.#now, demand.clearUntil(this.#now)),
    );
    return match.kind === "fit" ? match.placement : undefined;
  }

  /** How many pods like the demand's first there is room for, by counting alone. */
  count(demand: Demand): number {
    const { timeline, matcher } = this.#parts;
    const { role } = demand.spec.pods[0]!;
    return timeline.without(this.#overruled, () =>
      matcher.count(role, this.#now, demand.clearUntil(this.#now)),
    );
  }

  evaluate(demand: Demand): DryRunResult {
    const { timeline, matcher, feasibility, preemption } = this.#parts;
    const now = this.#now;
    return timeline.without(this.#overruled, () => {
      const over = matcher.quotas.excess(demand, now);
      if (over) return { type: over.final ? "hopeless" : "wait", wait: over };
      const halted = this.#turnAt !== undefined;
      const match = halted
        ? matcher.shortage(demand, timeline.present)
        : matcher.now(demand, now, demand.clearUntil(now));
      if (match?.kind === "fit") return { type: "start", placement: match.placement };
      const precheck = halted ? undefined : preemption.precheck(demand, this.#due);
      const eviction = precheck && preemption.plan(demand, now, precheck);
      const victims = eviction?.notBefore === undefined && eviction?.victims.length;
      if (victims) return { type: "preempt", victims };
      const never = feasibility.hopeless(demand);
      if (never) return { type: "hopeless", wait: never };
      return { type: "wait", wait: match ? new MisfitWait(match, "present") : IN_LINE };
    });
  }

  /** When each would start, after those ahead of it that have a reservation or a forecast. */
  estimates(demands: readonly Demand[], effort: Effort): (Estimate | undefined)[] {
    if (demands.length === 0) return [];
    const { timeline, matcher } = this.#parts;
    const supposed = this.#forecasts.flatMap(([demand, { at, placement }]) =>
      placement.map((assignment) => demand.booking("reservation", assignment, at)),
    );
    const from = Math.max(this.#now, this.#turnAt ?? 0);
    const estimate = (demand: Demand): Estimate | undefined => {
      const slot = matcher.placer.onBudget(budgetFor(demand.roles.length, timeline.graph.nodes.length), () =>
        matcher.earliestAllowed(demand, this.#now, from, effort),
      );
      return slot && estimateOf(slot, false);
    };
    return timeline.without(this.#overruled, () => timeline.with(supposed, () => demands.map(estimate)));
  }
}

/** A forecast can be a second old. */
function stands({ forgotten, verdict }: Demand, { placement }: Slot): boolean {
  return !forgotten && verdict?.type === "wait" && placement.every(({ node }) => node.spec);
}
