import { type Amounts, classNamedBy } from "../core/model/amounts.ts";
import { labelOf } from "../core/model/labels.ts";
import { renamed } from "./capacity.ts";
import type { Config } from "./config.ts";

/** A resource that the config bounds, and the key that does, such as `the limit of tenant vision`. */
interface Bound {
  readonly where: string;
  readonly resource: string;
}

export function limitsIn({ tenants, holds }: Config): Bound[] {
  return [
    ...tenants.flatMap(({ name, limit }) => boundsOf(`the limit of tenant ${name}`, limit)),
    ...boundsOf("holds.mostHeld", holds.mostHeld),
  ];
}

export function guaranteesIn({ tenants }: Config): Bound[] {
  return tenants.flatMap(({ name, guaranteed }) => boundsOf(`the guarantee of tenant ${name}`, guaranteed));
}

/** Whether a limit is gone. One that is only changed is not. */
export function liftsALimit(was: Config, is: Config): boolean {
  const kept = new Set(limitsIn(is).map((bound) => JSON.stringify(bound)));
  return limitsIn(was).some((bound) => !kept.has(JSON.stringify(bound)));
}

export function boundsAClass(config: Config): boolean {
  return [...limitsIn(config), ...guaranteesIn(config)].some(({ resource }) => classNamedBy(resource));
}

/** With each bound on a DeviceClass under the resource that the class counts as. @param extended by the class's name */
export function withExtendedNames(config: Config, extended: Readonly<Record<string, string>>): Config {
  const rename = (bounds: Amounts): Amounts =>
    renamed(bounds, (resource) => labelOf(extended, classNamedBy(resource) ?? "") ?? resource);
  const { tenants, holds } = config;
  return {
    ...config,
    tenants: tenants.map((some) => ({
      ...some,
      limit: rename(some.limit),
      guaranteed: rename(some.guaranteed),
    })),
    holds: { ...holds, mostHeld: rename(holds.mostHeld) },
  };
}

function boundsOf(where: string, amounts: object): Bound[] {
  return Object.keys(amounts).map((resource) => ({ where, resource }));
}
