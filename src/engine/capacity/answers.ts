import { ensure } from "../../core/base/collections.ts";
import { plural } from "../../core/base/plural.ts";
import { Demand, type DemandSpec } from "../../core/match/demand.ts";
import type { Wait } from "../../core/model/reasons.ts";
import type { DryRun, DryRunResult } from "../../core/queue/dry-run.ts";
import { GRACE_MS, makeOwner } from "../../core/timeline/booking.ts";
import type { Fit, Inquiry, Shape } from "../ports/capacity.ts";
import type { State } from "../state.ts";
import { resized, specOfShape } from "./shapes.ts";

/** Where counting is not enough, each guess at the most that fit takes a placement. */
const MOST_TRIED = 4096;

/** Says of each shape whether, and when, it would start if it joined the line now. */
export function answer(state: State, inquiry: Inquiry): Fit[] {
  const { planner, tenants, orders, now } = state;
  const owner = makeOwner({
    priority: inquiry.priority,
    sequence: Infinity,
    evictable: false,
    preemptible: false,
    account: tenants.of(inquiry.namespace),
  });
  const specOf = (shape: Shape): DemandSpec | Wait => specOfShape(state, inquiry, shape, owner);
  // Shapes differ in their place only by whether a guarantee covers them.
  const places = new Map<boolean, { dryRun: DryRun; waiting: Map<number, Demand> }>();
  const fits = inquiry.shapes.map((shape, i): Fit => {
    const spec = specOf(shape);
    if ("reason" in spec)
      return {
        name: shape.name,
        fits: spec.reason === "Resources" ? "later" : "never",
        message: spec.message,
      };
    const demand = new Demand(spec);
    demand.entitled = owner.account?.entitles(demand) ?? false;
    const { dryRun, waiting } = ensure(places, demand.entitled, () => ({
      dryRun: planner.dryRun((other) => tenants.precedes(other, demand, now), now),
      waiting: new Map(),
    }));
    const result = dryRun.evaluate(demand);
    if (orders.wait && result.type !== "hopeless")
      return { name: shape.name, fits: "later", message: orders.wait.message };
    if (result.type === "wait") waiting.set(i, demand);
    const counted = inquiry.most && shape.roles.length === 1 && !demand.hasPodRules;
    return {
      name: shape.name,
      ...verdictOf(result, now),
      ...(counted && { most: most(state, dryRun, shape, specOf) }),
    };
  });
  for (const { dryRun, waiting } of places.values()) {
    const estimates = dryRun.estimates([...waiting.values()]);
    for (const [nth, i] of [...waiting.keys()].entries()) {
      const estimate = estimates[nth];
      const guess = estimate?.assumed ? " The estimate assumes a run time for pods that state no limit." : "";
      if (estimate) fits[i] = { ...fits[i]!, estimatedStart: estimate.at, message: fits[i]!.message + guess };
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
  { planner, now }: State,
  dryRun: DryRun,
  shape: Shape,
  specOf: (shape: Shape) => DemandSpec | Wait,
): number {
  const of = (count: number): Demand | undefined => {
    const spec = specOf(resized(shape, count));
    return "reason" in spec ? undefined : new Demand(spec);
  };
  const starts = (demand: Demand | undefined): demand is Demand => !!demand && !!dryRun.placement(demand);
  const one = of(1);
  if (!starts(one)) return 0;
  const counted = dryRun.count(one);
  const takesUnits = Object.keys(shape.roles[0]!.units ?? {}).length > 0;
  const plain = !takesUnits && !shape.topology.required && !planner.matcher.dependsOnPodRules(one);
  if (plain && !one.spec.owner.account?.excess(of(counted)!, now)) return counted;
  let [fit, misfit] = [1, Math.min(counted, MOST_TRIED) + 1];
  while (fit + 1 < misfit) {
    const guess = Math.min(2 * fit, (fit + misfit) >> 1);
    if (starts(of(guess))) fit = guess;
    else misfit = guess;
  }
  return fit;
}
