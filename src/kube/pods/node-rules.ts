import { selectorFor } from "../../core/model/labels.ts";
import type { NodeChoice } from "../../core/model/node-terms.ts";
import type { NodeRules } from "../../core/model/specs.ts";
import { nodeChoice, nodeTerm } from "../objects/selectors.ts";
import { toleration } from "../objects/toleration.ts";
import type { KubePod } from "../objects/wire.ts";

export function nodeRules(
  { spec }: KubePod,
  { reach, drivers }: Pick<NodeRules, "reach" | "drivers">,
): NodeRules {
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
    features: featuresNeeded(spec),
    drivers,
    preferred: affinity?.preferredDuringSchedulingIgnoredDuringExecution?.map(({ preference, weight }) => ({
      term: nodeTerm(preference),
      weight,
    })),
  };
}

/** What a node must list in `status.declaredFeatures`, or its kubelet would refuse the pod. */
function featuresNeeded({
  containers,
  initContainers = [],
  hostNetwork,
  hostUsers,
}: KubePod["spec"]): string[] | undefined {
  const features: string[] = [];
  const restartsAll = [...containers, ...initContainers].some(({ restartPolicyRules }) =>
    restartPolicyRules?.some(({ action }) => action === "RestartAllContainers"),
  );
  if (restartsAll) features.push("RestartAllContainersOnContainerExits");
  if (hostNetwork && hostUsers === false) features.push("UserNamespacesHostNetworkSupport");
  return features.length > 0 ? features : undefined;
}
