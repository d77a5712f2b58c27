import { type Amounts, classNamedBy } from "../core/model/amounts.ts";
import { splitFlavor } from "../core/model/flavors.ts";
import { labelOf } from "../core/model/labels.ts";
import type { HoldLimits } from "../engine/ports/settings.ts";
import { renamed } from "./amounts.ts";
import type { Tenant } from "./tenants.ts";

/** The parts of the config that name resources. */
interface Bounded {
  readonly tenants: readonly Tenant[];
  readonly holds: HoldLimits;
}

/** A resource that the config bounds. */
interface Bound {
  /** It may name a flavor. */
  readonly resource: string;
  /** Such as `the limit of tenant vision`. */
  readonly where: string;
  readonly path: readonly (string | number)[];
}

/** All that cap what may be had or used. */
export function limitsIn({ tenants, holds }: Bounded): Bound[] {
  return [
    ...tenants.flatMap(({ name, limit, budget }, i) => [
      ...boundsOf(limit, `the limit of tenant ${name}`, "tenants", i, "limit"),
      ...boundsOf(budget?.hours ?? {}, `the budget of tenant ${name}`, "tenants", i, "budget", "hours"),
    ]),
    ...boundsOf(holds.mostHeld, "holds.mostHeld", "holds", "mostHeld"),
  ];
}

/** The limits, and then the guarantees. */
export function boundsIn(config: Bounded): Bound[] {
  const guarantees = config.tenants.flatMap(({ name, guaranteed }, i) =>
    boundsOf(guaranteed, `the guarantee of tenant ${name}`, "tenants", i, "guaranteed"),
  );
  return [...limitsIn(config), ...guarantees];
}

/** Whether a limit is gone, or a tenant is no longer under its parent's. One that is only changed is not. */
export function liftsALimit(was: Bounded, is: Bounded): boolean {
  const tiesIn = (config: Bounded): string[] => [
    ...limitsIn(config).map(({ where, resource }) => `${where} on ${resource}`),
    ...config.tenants.flatMap(({ name, parent }) => (parent ? `${name} under ${parent}` : [])),
  ];
  const kept = new Set(tiesIn(is));
  return tiesIn(was).some((tie) => !kept.has(tie));
}

export function boundsAClass(config: Bounded): boolean {
  return boundsIn(config).some(({ resource }) => classNamedBy(splitFlavor(resource)[0]));
}

/** With each bound on a DeviceClass under the resource that the class counts as. @param extended by the class's name */
export function withExtendedNames<C extends Bounded>(
  config: C,
  extended: Readonly<Record<string, string>>,
): C {
  const rename = (bounds: Amounts): Amounts =>
    renamed(bounds, (resource) => labelOf(extended, classNamedBy(resource) ?? "") ?? resource);
  const { tenants, holds } = config;
  return {
    ...config,
    tenants: tenants.map((some) => ({
      ...some,
      limit: rename(some.limit),
      guaranteed: rename(some.guaranteed),
      budget: some.budget && { ...some.budget, hours: rename(some.budget.hours) },
    })),
    holds: { ...holds, mostHeld: rename(holds.mostHeld) },
  };
}

function boundsOf(amounts: Amounts, where: string, ...path: (string | number)[]): Bound[] {
  return Object.keys(amounts).map((resource) => ({ resource, where, path: [...path, resource] }));
}
