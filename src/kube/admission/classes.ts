import type { V1PriorityClass, V1RuntimeClass, V1Toleration } from "@kubernetes/client-node";
import type { Labels } from "../../core/model/labels.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import type { Stored } from "../objects/wire.ts";

export interface RuntimeClass {
  readonly overhead: Record<string, string>;
  readonly nodeSelector: Labels;
  readonly tolerations: readonly V1Toleration[];
}

export const RUNTIME_CLASSES: Source<Stored<V1RuntimeClass>, RuntimeClass> = {
  path: "/apis/node.k8s.io/v1/runtimeclasses",
  dispensable: true,
  keep: ({ overhead, scheduling }) => ({
    overhead: overhead?.podFixed ?? {},
    nodeSelector: scheduling?.nodeSelector ?? {},
    tolerations: scheduling?.tolerations ?? [],
  }),
};

export interface PriorityClass {
  readonly name?: string;
  readonly priority: number;
  readonly preempts: boolean;
}

const DEFAULT = "default";

export const PRIORITY_CLASSES: Source<Stored<V1PriorityClass>, PriorityClass> = {
  path: "/apis/scheduling.k8s.io/v1/priorityclasses",
  dispensable: true,
  keep: ({ metadata, value = 0, preemptionPolicy }) => ({
    name: metadata.name,
    priority: value,
    preempts: preemptionPolicy !== "Never",
  }),
  shelf: ({ globalDefault }) => (globalDefault ? DEFAULT : ""),
};

/** For a pod that names none. A race can leave two defaults, and then the lower holds. */
export function defaultPriorityClass(lookup: Lookup): PriorityClass {
  const [lowest] = lookup.all(PRIORITY_CLASSES, DEFAULT).sort((a, b) => a.priority - b.priority);
  return lowest ?? { priority: 0, preempts: true };
}
