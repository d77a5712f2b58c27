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

function boundsOf(where: string, amounts: object): Bound[] {
  return Object.keys(amounts).map((resource) => ({ where, resource }));
}
