import type { V1ResourceQuota, V1ScopedResourceSelectorRequirement } from "@kubernetes/client-node";
import type { QuotaFit } from "../../engine/ports/capacity.ts";
import type { Source } from "../cache/catalog.ts";
import { type Millis, readMillis } from "../objects/quantity.ts";
import type { Stored } from "../objects/wire.ts";
import type { StatedContainer, StatedRole } from "../pods/shape.ts";

type Scope = V1ScopedResourceSelectorRequirement;

export interface ResourceQuota {
  readonly name: string;
  readonly hard: Record<string, string>;
  readonly used: Record<string, string>;
  readonly scopes: readonly Scope[];
}

export const RESOURCE_QUOTAS: Source<Stored<V1ResourceQuota>, ResourceQuota> = {
  path: "/api/v1/resourcequotas",
  dispensable: true,
  // Admission goes by the status alone.
  keep: ({ metadata, spec, status }) => ({
    name: metadata.name,
    hard: status?.hard ?? {},
    used: status?.used ?? {},
    scopes: [
      ...(spec?.scopes ?? []).map((scopeName) => ({ scopeName, operator: "Exists" })),
      ...(spec?.scopeSelector?.matchExpressions ?? []),
    ],
  }),
  shelf: ({ metadata }) => metadata.namespace ?? "",
};

/** A role's pods once the rest of admission is done with them. */
export interface AdmittedPods {
  /** With its overhead, and the default priority class. */
  readonly role: StatedRole;
  readonly containers: readonly StatedContainer[];
  /** The least that each pod's limits can be. */
  readonly limits: Millis;
}

const ONE = 1000n;
/** A quota on one of these has every container state it. */
const MUST_STATE = /^(?:(requests|limits)\.)?(cpu|memory)$/;

/** Why a quota would refuse these pods however little of it is used. */
export function omissionOf(pods: AdmittedPods, quotas: readonly ResourceQuota[]): string | undefined {
  for (const { name, hard } of quotas.filter((quota) => covers(quota, pods)))
    for (const key of Object.keys(hard)) {
      const [, side, resource] = MUST_STATE.exec(key) ?? [];
      const stated = pods.containers.map((some) => (side === "limits" ? some.limits : some.requests));
      if (resource && stated.some((amounts) => amounts && amounts[resource] === undefined))
        return `ResourceQuota ${name} has each container state its ${side ?? "requests"}.${resource}`;
    }
  return undefined;
}

/** Nothing if no quota counts these pods. */
export function quotaFitOf(
  all: readonly AdmittedPods[],
  quotas: readonly ResourceQuota[],
): QuotaFit | undefined {
  const fits = quotas.flatMap((quota) => {
    const covered = all.filter((pods) => covers(quota, pods));
    const used = readMillis(quota.used);
    return [...readMillis(quota.hard)].flatMap(([key, hard]) => {
      const asked = covered.reduce((sum, pods) => sum + BigInt(pods.role.count) * useOf(pods, key), 0n);
      if (asked === 0n) return [];
      const left = hard - (used.get(key) ?? 0n);
      const count = covered.reduce((sum, { role }) => sum + role.count, 0);
      const rule = `ResourceQuota ${quota.name} allows ${quota.hard[key]} of ${key}`;
      const final = asked > hard;
      const message = final
        ? `${rule}, and its pods alone need more.`
        : `${rule}. With ${quota.used[key]} in use, too little is left for its pods.`;
      const mostPods = Math.max(0, Number((left * BigInt(count)) / asked));
      return { mostPods, excess: asked > left ? { message, final } : undefined };
    });
  });
  if (fits.length === 0) return undefined;
  const excesses = fits.flatMap(({ excess }) => excess ?? []);
  return {
    mostPods: Math.min(...fits.map(({ mostPods }) => mostPods)),
    excess: excesses.find(({ final }) => final) ?? excesses[0],
  };
}

/** What one pod counts for under a quota's key, in thousandths. */
function useOf({ role, limits }: AdmittedPods, key: string): bigint {
  if (key === "pods" || key === "count/pods") return ONE;
  const [, side, resource = key] = /^(requests|limits)\.(.+)$/.exec(key) ?? [];
  // A quota counts an extended resource only by its requests, and only with that prefix.
  if (side !== "requests" && resource.includes("/") && !resource.includes(".deviceclass.")) return 0n;
  return (side === "limits" ? limits : readMillis(role.requests)).get(resource) ?? 0n;
}

function covers({ scopes }: ResourceQuota, pods: AdmittedPods): boolean {
  return scopes.every((scope) => isInScope(scope, pods));
}

function isInScope({ scopeName, operator, values = [] }: Scope, { role, containers }: AdmittedPods): boolean {
  switch (scopeName) {
    // A shape's pods have no `activeDeadlineSeconds`.
    case "NotTerminating":
      return true;
    case "BestEffort":
    case "NotBestEffort":
      return containers.every(isBestEffort) === (scopeName === "BestEffort");
    case "CrossNamespacePodAffinity":
      return crossesNamespaces(role);
    case "PriorityClass": {
      const name = role.priorityClassName ?? "";
      const matches = operator.endsWith("In") ? values.includes(name) : name !== "";
      return matches === (operator === "In" || operator === "Exists");
    }
    default:
      return false;
  }
}

function isBestEffort({ requests, limits }: StatedContainer): boolean {
  return [requests, limits].map(readMillis).every((amounts) => !amounts.get("cpu") && !amounts.get("memory"));
}

function crossesNamespaces({ affinity }: StatedRole): boolean {
  return [affinity?.podAffinity, affinity?.podAntiAffinity]
    .flatMap((some) => [
      ...(some?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
      ...(some?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map((it) => it.podAffinityTerm),
    ])
    .some(({ namespaces, namespaceSelector }) => namespaces?.length || namespaceSelector);
}
