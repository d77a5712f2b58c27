import type { V1PodDisruptionBudget } from "@kubernetes/client-node";
import type { Budget } from "../../core/preempt/budgets.ts";
import { labelSelector } from "../objects/selectors.ts";
import type { Stored } from "../objects/wire.ts";

export type KubeBudget = Stored<V1PodDisruptionBudget>;

/** The Eviction API allows nothing while the controller has more evictions than this to confirm. */
const MOST_DISRUPTED = 2000;

export function translateBudget({ metadata, spec, status }: KubeBudget): Budget {
  const {
    observedGeneration = 0,
    disruptionsAllowed = 0,
    currentHealthy = 0,
    desiredHealthy = 0,
  } = status ?? {};
  const disrupted = Object.keys(status?.disruptedPods ?? {});
  // Nor does it until the controller has caught up with the budget's spec.
  const current = observedGeneration >= (metadata.generation ?? 0) && disrupted.length <= MOST_DISRUPTED;
  return {
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    selector: labelSelector(spec?.selector),
    allowed: current ? disruptionsAllowed : 0,
    sparesOnlyReady:
      spec?.unhealthyPodEvictionPolicy === "AlwaysAllow" ||
      (desiredHealthy > 0 && currentHealthy >= desiredHealthy),
    disrupted,
  };
}
