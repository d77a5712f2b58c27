import type { V1Toleration } from "@kubernetes/client-node";
import { selectorFor } from "../../core/model/labels.ts";
import type { NodeChoice } from "../../core/model/node-terms.ts";
import type { NodeRules } from "../../core/model/specs.ts";
import type { Taint, Toleration } from "../../core/model/taints.ts";
import { nodeChoice, nodeTerm } from "../objects/selectors.ts";
import type { KubePod } from "../objects/wire.ts";

/** @param reach where the pod's volumes can be reached */
export function nodeRules({ spec }: KubePod, reach: readonly NodeChoice[]): NodeRules {
  const affinity = spec.affinity?.nodeAffinity;
  const required: NodeChoice[] = [];
  const labels = selectorFor(spec.nodeSelector ?? {});
  if (labels.length > 0) required.push([{ labels }]);
  if (affinity?.requiredDuringSchedulingIgnoredDuringExecution) {
    required.push(nodeChoice(affinity.requiredDuringSchedulingIgnoredDuringExecution));
  }
  return {
    tolerations: spec.tolerations?.flatMap(toleration),
    required,
    reach,
    preferred: affinity?.preferredDuringSchedulingIgnoredDuringExecution?.map(({ preference, weight }) => ({
      term: nodeTerm(preference),
      weight,
    })),
  };
}

/** An operator that Berth does not know tolerates nothing, so the pod is never placed wrongly. */
export function toleration({ key, operator, value = "", effect }: V1Toleration): Toleration[] {
  const base = { key: key || undefined, effect: (effect || undefined) as Taint["effect"] | undefined };
  if (operator === "Exists") return [base];
  return !operator || operator === "Equal" ? [{ ...base, value }] : [];
}
