import type { Settings, TenantSpec } from "../../../engine/ports/settings.ts";
import type { Amounts, Sums } from "./amounts.ts";
import { onFlavors, plainOf } from "./amounts.ts";
import type { Evidence, Tenant } from "./evidence.ts";
import type { Run } from "./run.ts";

/** By namespace: its tenant, and then each of that one's ancestors. */
export function lineagesOf({ sharing }: Settings): Map<string, readonly [Tenant, ...Tenant[]]> {
  const specs = sharing?.tenants ?? [];
  const below = (spec: TenantSpec): TenantSpec[] => [
    spec,
    ...specs.filter(({ parent }) => parent === spec.name).flatMap(below),
  ];
  const lineage = (spec: TenantSpec): [Tenant, ...Tenant[]] => [
    {
      ...spec,
      hasChildren: below(spec).length > 1,
      namespaces: below(spec).flatMap(({ namespaces }) => namespaces),
      assured: below(spec).flatMap(({ guaranteed }) => Object.keys(guaranteed).map(plainOf)),
      budget: spec.budget?.hours,
    },
    ...specs.filter(({ name }) => name === spec.parent).flatMap(lineage),
  ];
  return new Map(
    specs.flatMap((spec) => spec.namespaces.map((namespace) => [namespace, lineage(spec)] as const)),
  );
}

export function lineageOf(
  { lineages }: Evidence,
  { job: { namespace } }: Run,
): readonly [Tenant, ...Tenant[]] {
  return (
    lineages.get(namespace) ?? [
      { name: namespace, namespaces: [namespace], limit: {}, guaranteed: {}, assured: [] },
    ]
  );
}

export function tenantOf(evidence: Evidence, run: Run): Tenant {
  return lineageOf(evidence, run)[0];
}

/** The tenants above a run that have a limit. */
export function limitersOf(evidence: Evidence, run: Run): Tenant[] {
  return lineageOf(evidence, run).filter(({ limit }) => Object.keys(limit).length > 0);
}

export function minRunTimeOf(evidence: Evidence, run: Run): number {
  const tenant = lineageOf(evidence, run).find(({ minRunTimeMs }) => minRunTimeMs !== undefined);
  return (!run.job.preemptible && tenant?.minRunTimeMs) || 0;
}

/** For what may turn out to be on any flavor. */
export function onEveryFlavor({ settings }: Evidence, amounts: Amounts): Sums {
  return onFlavors(amounts, ...(settings.layout.flavors ?? []).map(({ name }) => name));
}
