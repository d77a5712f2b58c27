import { ensure } from "../../core/base/collections.ts";
import { plural } from "../../core/base/plural.ts";
import type { DemandSpec } from "../../core/match/demand.ts";
import { Demand } from "../../core/match/demand.ts";
import { dependsOnPodRules } from "../../core/match/rule-scope.ts";
import type { Wait } from "../../core/model/reasons.ts";
import type { DryRun, DryRunResult } from "../../core/queue/dry-run.ts";
import { GRACE_MS, makeOwner } from "../../core/timeline/booking.ts";
import type { Fit, Inquiry, Shape } from "../ports/capacity.ts";
import type { Uses } from "../state/state.ts";
import { resized, specOfShape } from "./shapes.ts";

/** Where counting is not enough, each guess at the most that fit takes a placement. */
const MOST_TRIED = 4096;
/** For all of a query's estimates. A start time that is tried in vain costs a step for each role on each node. */
const STEPS_FOR_ESTIMATES = 2_000_000;
const TOO_LARGE = " The query is too large for an estimate of its start; ask about fewer shapes or roles.";

export type FitParts = Uses<
  "planner" | "tenants" | "orders" | "pools" | "timeline" | "settings" | "startRanges"
>;

/** Says of each shape whether, and when, it would start if it joined the line now. */
export function fitsOf(state: FitParts, inquiry: Inquiry): Fit[] {
  const { planner, tenants, orders, now } = state;
  const account = tenants.supposed(inquiry.namespace);
  const specOf = (shape: Shape): DemandSpec | Wait => {
    const priority = inquiry.priority ?? shape.priority ?? 0;
    const owner = makeOwner({ priority, sequence: Infinity, evictable: false, preemptible: false, account });
    return specOfShape(state, inquiry, shape, owner);
  };
  // Shapes differ in their place only by their priority, and by whether a guarantee covers them.
  const places = new Map<string, { dryRun: DryRun; waiting: Map<number, Demand> }>();
  const reasons = new Map<number, Wait["reason"]>();
  const fits = inquiry.shapes.map((shape, i): Fit => {
    const spec = specOf(shape);
    if ("reason" in spec)
      return {
        name: shape.name,
        fits: spec.reason === "Resources" ? "later" : "never",
        message: spec.message,
      };
    const demand = new Demand(spec);
    demand.rights = planner.matcher.quotas.rights(demand);
    const { dryRun, waiting } = ensure(places, `${spec.owner.priority} ${demand.entitled}`, () => ({
      dryRun: planner.dryRun((other) => tenants.precedes(other, demand, now), now),
      waiting: new Map(),
    }));
    const result = dryRun.evaluate(demand);
    if (orders.wait && result.type !== "hopeless")
      return { name: shape.name, fits: "later", message: orders.wait.message };
    const { mostPods = Infinity, excess } = shape.quota ?? {};
    const barred = excess && (excess.final || result.type !== "hopeless") ? excess : undefined;
    if (result.type === "wait" && !barred) {
      waiting.set(i, demand);
      reasons.set(i, result.wait.reason);
    }
    const [only, other] = shape.roles;
    const counted = inquiry.most && only && !other && !only.role.podRules;
    return {
      name: shape.name,
      ...(barred
        ? { fits: barred.final ? "never" : "later", message: barred.message }
        : verdictOf(result, now)),
      ...(counted && { most: Math.min(mostPods, most(state, dryRun, shape, only, specOf)) }),
    };
  });
  const effort = { stepsLeft: STEPS_FOR_ESTIMATES };
  for (const { dryRun, waiting } of places.values()) {
    const estimates = dryRun.estimates([...waiting.values()], effort);
    for (const [nth, i] of [...waiting.keys()].entries()) {
      const estimate = estimates[nth];
      const guess = estimate?.assumed ? " The estimate assumes a run time for pods that state no limit." : "";
      const fit = fits[i];
      if (fit && estimate)
        fits[i] = {
          ...fit,
          estimatedStart: estimate.at,
          startRange: state.startRanges.suppose(estimate, reasons.get(i), now),
          message: fit.message + guess,
        };
      else if (fit && effort.stepsLeft <= 0) fits[i] = { ...fit, message: fit.message + TOO_LARGE };
    }
  }
  return fits;
}

function verdictOf(result: DryRunResult, now: number): Omit<Fit, "name"> {
  if (result.type === "start") return { fits: "now" };
  if (result.type === "preempt") {
    const message = `It would start by preempting ${plural(result.victims, "group")}.`;
    return { fits: "later", estimatedStart: now + GRACE_MS, message };
  }
  const { reason, message } = result.wait;
  // Outside users give licences back, and an autoscaler adds nodes.
  const final = result.type === "hopeless" && reason !== "WaitingForPool" && reason !== "Resources";
  return { fits: final ? "never" : "later", message };
}

/** The most pods of a shape's one role that would start now. */
function most(
  { planner, timeline, now }: Uses<"planner" | "timeline">,
  dryRun: DryRun,
  shape: Shape,
  only: Shape["roles"][number],
  specOf: (shape: Shape) => DemandSpec | Wait,
): number {
  const of = (count: number): Demand | undefined => {
    const spec = specOf(resized(shape, only, count));
    return "reason" in spec ? undefined : new Demand(spec);
  };
  const starts = (demand: Demand | undefined): demand is Demand => !!demand && !!dryRun.placement(demand);
  const one = of(1);
  if (!starts(one)) return 0;
  const counted = dryRun.count(one);
  const takesUnits = Object.keys(only.units ?? {}).length > 0;
  const plain =
    !takesUnits &&
    !timeline.graph.hasFlavors &&
    !shape.topology.required &&
    !only.rank &&
    !dependsOnPodRules(timeline, one);
  const all = plain ? of(counted) : undefined;
  if (all && !planner.matcher.quotas.excess(all, now)) return counted;
  let [fit, misfit] = [1, Math.min(counted, MOST_TRIED) + 1];
  while (fit + 1 < misfit) {
    const guess = Math.min(2 * fit, (fit + misfit) >> 1);
    if (starts(of(guess))) fit = guess;
    else misfit = guess;
  }
  return fit;
}
