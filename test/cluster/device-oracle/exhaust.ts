import { alternativesOf, HOSTNAME, type Pair, type Result } from "./generate.ts";
import {
  type Allocation,
  breachesOf,
  devicesOf,
  type Located,
  type Request,
  selects,
  shareOf,
} from "./judge.ts";

/** Whether any allocation at all would pass the judge. It tries every one. */
export function isFeasible(pair: Pair): boolean {
  const options = pair.claims.map(({ spec }) => {
    const byRequest = spec.devices.requests!.map((it) =>
      alternativesOf(it).flatMap((one) => waysOf(pair, one)),
    );
    return Array.from(product(byRequest), (ways) => allocationOf(pair, ways.flat()));
  });
  for (const allocations of product(options)) if (breachesOf(pair, allocations).length === 0) return true;
  return false;
}

type Way = { readonly request: Request; readonly located: Located }[];

function waysOf(pair: Pair, request: Request): Way[] {
  const eligible = devicesOf(pair).filter((it) => selects(request, it) && shareOf(request, it) !== undefined);
  const all = eligible.map((located) => ({ request, located }));
  return subsets(all, request.count ?? Math.max(1, all.length));
}

function allocationOf({ name }: Pair, way: Way): Allocation {
  const results = way.map(({ request, located }): Result => {
    const { device, spec } = located;
    const share = { shareID: "any", consumedCapacity: { any: `${shareOf(request, located)}` } };
    const { adminAccess } = request;
    const result = { request: request.name, driver: spec.driver, pool: spec.pool.name, device: device.name };
    return {
      ...result,
      adminAccess,
      bindingConditions: device.bindingConditions,
      ...(device.allowMultipleAllocations && share),
    };
  });
  const local = way.some(
    ({ located: { device, spec } }) => spec.nodeName ?? device.nodeName ?? device.bindsToNode,
  );
  const term = {
    [local ? "matchFields" : "matchExpressions"]: [{ key: HOSTNAME, operator: "In", values: [name] }],
  };
  return { devices: { results }, nodeSelector: { nodeSelectorTerms: [term] } };
}

function subsets<T>(items: readonly T[], size: number): T[][] {
  if (size === 0) return [[]];
  return items
    .slice(0, Math.max(0, items.length - size + 1))
    .flatMap((item, i) => subsets(items.slice(i + 1), size - 1).map((rest) => [item, ...rest]));
}

function* product<T>([first, ...rest]: readonly (readonly T[])[]): Generator<T[]> {
  if (!first) yield [];
  for (const item of first ?? []) for (const others of product(rest)) yield [item, ...others];
}
