import type { V1PodDisruptionBudget } from "@kubernetes/client-node";
import type { Budget } from "../../core/preempt/budgets.ts";
import { labelSelector } from "../objects/selectors.ts";
import type { Stored } from "../objects/wire.ts";

export type KubeBudget = Stored<V1PodDisruptionBudget>;

export function translateBudget({ metadata, spec, status }: KubeBudget): Budget {
  // The Eviction API allows nothing until the controller has caught up with the budget's spec.
  const current = (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  return {
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    selector: labelSelector(spec?.selector),
    allowed: current ? (status?.disruptionsAllowed ?? 0) : 0,
  };
}
