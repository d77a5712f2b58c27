import type { V1Container, V1Toleration } from "@kubernetes/client-node";
import { isDevice } from "../../core/model/amounts.ts";
import type { Lookup } from "../cache/catalog.ts";
import type { KubePod, Wire } from "../objects/wire.ts";
import { withLabelKeys } from "../pods/shape.ts";
import { defaultPriorityClass, PRIORITY_CLASSES, RUNTIME_CLASSES } from "./classes.ts";
import { LIMIT_RANGES, withDefaults } from "./limit-ranges.ts";

/** The API server adds these to every pod, so that a node's blip does not evict it. */
const OUTAGES = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

/** A template's pod, with what the API server's defaults and built-in admission would add to it. */
export function admitPod({ metadata, spec }: KubePod, lookup: Lookup): KubePod {
  const ranges = lookup.all(LIMIT_RANGES, metadata.namespace);
  const admit = (container: Wire<V1Container>): Wire<V1Container> => {
    const { requests, limits } = container.resources ?? {};
    const ports = spec.hostNetwork
      ? container.ports?.map((port) => ({ ...port, hostPort: port.containerPort }))
      : container.ports;
    return {
      ...container,
      ports,
      resources: withDefaults({ requests: asText(requests), limits: asText(limits) }, ranges),
    };
  };
  const containers = spec.containers.map(admit);
  const { priorityClassName, runtimeClassName, tolerations = [] } = spec;
  const { priority, preempts } =
    (priorityClassName && lookup.get(PRIORITY_CLASSES, "", priorityClassName)) ||
    defaultPriorityClass(lookup);
  const runtime = runtimeClassName ? lookup.get(RUNTIME_CLASSES, "", runtimeClassName) : undefined;
  // Many clusters taint their GPU nodes, and have admission tolerate that for each pod that asks for a GPU.
  const devices = containers.flatMap(({ resources }) =>
    Object.keys(resources?.requests ?? {}).filter(isDevice),
  );
  const tolerate = (keys: readonly string[], effect: string): V1Toleration[] =>
    [...new Set(keys)]
      .filter((key) => !tolerations.some((own) => own.key === key))
      .map((key) => ({ key, operator: "Exists", effect }));
  return {
    metadata,
    spec: {
      ...spec,
      containers,
      initContainers: spec.initContainers?.map(admit),
      priority,
      preemptionPolicy: spec.preemptionPolicy ?? (preempts ? undefined : "Never"),
      overhead: runtime?.overhead,
      nodeSelector: { ...spec.nodeSelector, ...runtime?.nodeSelector },
      affinity: spec.affinity && withLabelKeys(spec.affinity, metadata.labels ?? {}),
      tolerations: [
        ...tolerations,
        ...(runtime?.tolerations ?? []),
        ...tolerate(OUTAGES, "NoExecute"),
        ...tolerate(devices, "NoSchedule"),
      ],
    },
  };
}

/** A CRD stores a quantity that was written as a number as a number. */
function asText(quantities: Readonly<Record<string, string | number>> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(quantities).map(([name, quantity]) => [name, `${quantity}`]));
}
