import { largest } from "../../core/base/collections.ts";
import { labelOf } from "../../core/model/labels.ts";
import type { Shape } from "../../engine/ports/capacity.ts";
import type { AnySource, Lookup } from "../cache/catalog.ts";
import { type Millis, readMillis } from "../objects/quantity.ts";
import { NAMESPACES } from "../pods/pod-rules.ts";
import { add, overContainers, raise } from "../pods/requests.ts";
import { type StatedContainer, type StatedRole, type StatedShape, translateShape } from "../pods/shape.ts";
import { deviceFault } from "../pods/stated-claims.ts";
import { defaultPriorityClass, PRIORITY_CLASSES, type PriorityClass, RUNTIME_CLASSES } from "./classes.ts";
import { breachOf, LIMIT_RANGES, withDefaults } from "./limit-ranges.ts";
import { type AdmittedPods, omissionOf, quotaFitOf, RESOURCE_QUOTAS } from "./resource-quotas.ts";

// What the API server's built-in admission would make of a shape's pods. Asking it would take the right to create pods.

export const ADMISSION_SOURCES: readonly AnySource[] = [
  LIMIT_RANGES,
  RESOURCE_QUOTAS,
  RUNTIME_CLASSES,
  PRIORITY_CLASSES,
];

type Admitted = PriorityClass & AdmittedPods;

/** The shape as its pods would be once they were created, or with the reason why they could not be. */
export function admitShape(stated: StatedShape, namespace: string, lookup: Lookup): Shape {
  const results = stated.roles.map((role) => admitRole(role, namespace, lookup));
  const admitted = results.filter((result) => typeof result !== "string");
  const quotas = lookup.all(RESOURCE_QUOTAS, namespace);
  const fault =
    results.find((result) => typeof result === "string") ??
    admitted.map((pods) => omissionOf(pods, quotas)).find(Boolean);
  const refusal =
    namespaceFault(namespace, lookup) ??
    (fault && `Its pods would be refused: ${fault}.`) ??
    stated.roles.map((role) => deviceFault(role, namespace, lookup)).find(Boolean);
  if (refusal) return { ...translateShape(stated, namespace, lookup), refusal };
  return {
    ...translateShape({ ...stated, roles: admitted.map(({ role }) => role) }, namespace, lookup),
    priority: largest(admitted, ({ priority }) => priority),
    preempts: admitted.every(({ preempts }) => preempts),
    quota: quotaFitOf(admitted, quotas),
  };
}

/** Why no pod can be created in the namespace, if none can. A simulated cluster lists no namespaces, and has them all. */
export function namespaceFault(name: string, lookup: Lookup): string | undefined {
  const namespace = lookup.get(NAMESPACES, "", name);
  if (namespace) return namespace.terminating ? `Namespace ${name} is being deleted.` : undefined;
  return lookup.all(NAMESPACES).length > 0 ? `Namespace ${name} does not exist.` : undefined;
}

function admitRole(role: StatedRole, namespace: string, lookup: Lookup): Admitted | string {
  const { priorityClassName, runtimeClassName, nodeSelector = {}, tolerations = [] } = role;
  const priorityClass = priorityClassName
    ? lookup.get(PRIORITY_CLASSES, "", priorityClassName)
    : defaultPriorityClass(lookup);
  if (!priorityClass) return `Berth sees no PriorityClass ${priorityClassName}`;

  const ranges = lookup.all(LIMIT_RANGES, namespace);
  const containers = (role.containers ?? [{ requests: role.requests }]).map((some) =>
    withDefaults(some, ranges),
  );
  const requests = raise(totalOf(containers), readMillis(role.requests));
  const breach = breachOf(containers, written(requests), ranges);
  if (breach) return breach;
  // A limit that is not known is the default, and no less than the request.
  const limits = totalOf(
    containers.map((some) => ({
      ...some,
      requests: some.limits ?? { ...some.requests, ...withDefaults({ ...some, limits: {} }, ranges).limits },
    })),
  );
  const classed = { ...role, priorityClassName: priorityClass.name };
  if (!runtimeClassName)
    return { ...priorityClass, containers, limits, role: { ...classed, requests: written(requests) } };

  const runtime = lookup.get(RUNTIME_CLASSES, "", runtimeClassName);
  if (!runtime) return `Berth sees no RuntimeClass ${runtimeClassName}`;
  const clash = Object.entries(runtime.nodeSelector).find(
    ([key, value]) => (labelOf(nodeSelector, key) ?? value) !== value,
  );
  if (clash) return `RuntimeClass ${runtimeClassName} needs nodes with ${clash.join("=")}`;
  const overhead = readMillis(runtime.overhead);
  return {
    ...priorityClass,
    containers,
    limits: add(limits, new Map([...overhead].filter(([resource]) => limits.get(resource)))),
    role: {
      ...classed,
      requests: written(add(requests, overhead)),
      nodeSelector: { ...nodeSelector, ...runtime.nodeSelector },
      tolerations: [...tolerations, ...runtime.tolerations],
    },
  };
}

function totalOf(containers: readonly StatedContainer[]): Millis {
  const specs = (wanted: (kind: StatedContainer["kind"]) => boolean) =>
    containers
      .filter(({ kind }) => wanted(kind))
      .map(({ requests, kind }) => ({
        name: "",
        resources: { requests },
        restartPolicy: kind === "sidecar" ? "Always" : undefined,
      }));
  return overContainers({ containers: specs((kind) => !kind), initContainers: specs(Boolean) });
}

function written(millis: Millis): Record<string, string> {
  const text = (amount: bigint): string => (amount % 1000n === 0n ? `${amount / 1000n}` : `${amount}m`);
  return Object.fromEntries(Array.from(millis, ([resource, amount]) => [resource, text(amount)]));
}
