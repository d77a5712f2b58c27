import { mostAmountsOf } from "../../core/devices/amounts.ts";
import type { DemandSpec } from "../../core/match/demand.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { scaleAmounts, sumAmounts } from "../../core/model/amounts.ts";
import type { Wait } from "../../core/model/reasons.ts";
import { waitFor } from "../../core/model/reasons.ts";
import type { Pod, RoleSpec } from "../../core/model/specs.ts";
import { lifetimeOf, makeRole, placeholder } from "../../core/model/specs.ts";
import type { Owner } from "../../core/timeline/booking.ts";
import { poolRoles } from "../pools/needs.ts";
import { resourceOf } from "../pools/pool.ts";
import type { Inquiry, Shape } from "../ports/capacity.ts";
import type { Uses } from "../state/state.ts";

/** What a job of that shape would ask of the planner, or why it could not ask. */
export function specOfShape(
  { pools, tenants, timeline, settings }: Uses<"pools" | "tenants" | "timeline" | "settings">,
  { namespace, timeLimitMs: statedMs }: Pick<Inquiry, "namespace" | "timeLimitMs">,
  shape: Shape,
  owner: Owner,
): DemandSpec | Wait {
  const tenant = tenants.supposed(namespace);
  const objection = shape.refusal ?? tenant?.objection(statedMs);
  if (objection) return waitFor("InvalidGroup", objection);
  // The graph keeps every resource that it is asked about, so a made-up one must not reach it.
  const alien = shape.roles
    .flatMap(({ role }) => Object.entries(role.requests))
    .find(([name, amount]) => amount > 0 && timeline.graph.total(name) === 0);
  if (alien) return waitFor(settings.autoscaling ? "Resources" : "NeverFits", `No node has any ${alien[0]}.`);
  const timeLimitMs = tenant ? tenant.timeLimit(statedMs) : statedMs;
  const lifetime = lifetimeOf(shape.roles);
  const wanted = poolRoles(pools, { units: shape.pools, required: shape.require, lifetime, leases: [] });
  if (!Array.isArray(wanted)) return wanted;
  return {
    owner,
    pods: shape.roles.flatMap(({ count, role, labels, volumes, rank }) =>
      new Array<Pod>(count).fill({ ...placeholder(namespace, labels, makeRole(role)), volumes, rank }),
    ),
    pools: wanted,
    durationMs: timeLimitMs ?? settings.assumedMs,
    limitMs: timeLimitMs,
    assumed: timeLimitMs === undefined,
    unlimited: timeLimitMs === undefined,
    topology: shape.topology,
    preempts: (shape.preempts ?? true) && settings.victims !== "none",
  };
}

/** The most that it may take, whichever devices it gets. */
export function amountsOf({ roles, pools }: Shape): Amounts {
  return sumAmounts([
    mostAmountsOf(roles.flatMap(({ count, role }) => new Array<{ role: RoleSpec }>(count).fill({ role }))),
    Object.fromEntries(Object.entries(pools).map(([type, units]) => [resourceOf(type), units])),
  ]);
}

/** A shape of one role, with another number of pods. */
export function resized(shape: Shape, only: Shape["roles"][number], count: number): Shape {
  const more = scaleAmounts(only.units ?? {}, count - only.count);
  return { ...shape, roles: [{ ...only, count }], pools: sumAmounts([shape.pools, more]) };
}
