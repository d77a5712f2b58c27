import { groupBy } from "../../core/base/collections.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { isDevice, maxAmounts, sumAmounts } from "../../core/model/amounts.ts";
import { namesFlavor, splitFlavor } from "../../core/model/flavors.ts";
import type { TenantSpec } from "../ports/settings.ts";

/** The listed tenants as they are enforced, each after its parent. */
export function resolveTree(specs: readonly TenantSpec[]): TenantSpec[] {
  const children = groupBy(specs, ({ parent }) => parent);
  const guarantees = guaranteesOf(specs);
  // A tenant that is guaranteed cores must not get another's guaranteed GPUs along with them.
  const devices = new Set(
    specs.flatMap(({ guaranteed }) => Object.keys(guaranteed).filter(isDevice).map(plainOf)),
  );
  const resolve = (spec: TenantSpec, parent?: TenantSpec): TenantSpec[] => {
    const own = guarantees.get(spec.name) ?? {};
    const named = new Set(Object.keys(own).map(plainOf));
    const none = named.size > 0 ? [...devices].filter((device) => !named.has(device)) : [];
    const longestTimeLimitMs = Math.min(
      spec.longestTimeLimitMs ?? Infinity,
      parent?.longestTimeLimitMs ?? Infinity,
    );
    const defaultTimeLimitMs = spec.defaultTimeLimitMs ?? parent?.defaultTimeLimitMs;
    const resolved = {
      ...spec,
      guaranteed: { ...Object.fromEntries(none.map((device) => [device, 0])), ...own },
      longestTimeLimitMs: longestTimeLimitMs < Infinity ? longestTimeLimitMs : undefined,
      defaultTimeLimitMs: defaultTimeLimitMs && Math.min(defaultTimeLimitMs, longestTimeLimitMs),
      minRunTimeMs: spec.minRunTimeMs ?? parent?.minRunTimeMs,
    };
    return [resolved, ...(children.get(spec.name) ?? []).flatMap((child) => resolve(child, resolved))];
  };
  return (children.get(undefined) ?? []).flatMap((root) => resolve(root));
}

/** By name. A parent is guaranteed what its children are between them, or its own figure if that is more. */
function guaranteesOf(specs: readonly TenantSpec[]): Map<string, Amounts> {
  const children = groupBy(specs, ({ parent }) => parent);
  const all = new Map<string, Amounts>();
  const add = ({ name, guaranteed }: TenantSpec): Amounts => {
    const below = (children.get(name) ?? []).map(add);
    // Beside a child that may have a resource on any flavor, a sibling's flavors are a part of the same total.
    const anywhere = new Set(below.flatMap(Object.keys).filter((resource) => !namesFlavor(resource)));
    const total = maxAmounts([guaranteed, sumAmounts(below.map((amounts) => merged(amounts, anywhere)))]);
    all.set(name, total);
    return total;
  };
  for (const root of children.get(undefined) ?? []) add(root);
  return all;
}

function merged(amounts: Amounts, anywhere: ReadonlySet<string>): Amounts {
  const parts = Object.entries(amounts).filter(
    ([name]) => !namesFlavor(name) || !(plainOf(name) in amounts && anywhere.has(plainOf(name))),
  );
  return sumAmounts(
    parts.map(([name, amount]) => ({ [anywhere.has(plainOf(name)) ? plainOf(name) : name]: amount })),
  );
}

function plainOf(name: string): string {
  return splitFlavor(name)[0];
}
