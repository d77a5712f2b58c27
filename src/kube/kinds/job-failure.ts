import type { V1JobSpec, V1PodFailurePolicyRule } from "@kubernetes/client-node";
import type { ClusterPod } from "../../engine/ports/cluster.ts";
import type { KubePod, Wire } from "../objects/wire.ts";

const INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count";
const DISRUPTED = "DisruptionTarget";

/** What a Job makes of one pod's failure, besides counting it. */
export interface FailurePolicy {
  readonly rules: readonly V1PodFailurePolicyRule[];
  readonly retriesPerIndex: number | undefined;
}

export function failurePolicyOf(spec: Wire<V1JobSpec> | undefined): FailurePolicy | undefined {
  const { podFailurePolicy, backoffLimitPerIndex: retriesPerIndex } = spec ?? {};
  const rules = podFailurePolicy?.rules ?? [];
  return rules.length > 0 || retriesPerIndex !== undefined ? { rules, retriesPerIndex } : undefined;
}

/** What the Job will give up on once this pod has failed with the exit codes that it shows. The first rule to match decides. */
export function failureOf(pod: KubePod, { rules, retriesPerIndex }: FailurePolicy): ClusterPod["fails"] {
  const { action, onPodConditions } =
    rules.find((rule) => (rule.onExitCodes ? matchesExit(rule, pod) : mayMatchConditions(rule, pod))) ?? {};
  if (onPodConditions?.length) return undefined;
  if (action === "FailJob") return "workload";
  const failures = Number(pod.metadata.annotations?.[INDEX_FAILURES] ?? 0);
  const isLast = action !== "Ignore" && failures >= (retriesPerIndex ?? Infinity);
  return action === "FailIndex" || isLast ? "index" : undefined;
}

function matchesExit({ onExitCodes }: V1PodFailurePolicyRule, { status }: KubePod): boolean {
  const { containerName, operator, values = [] } = onExitCodes ?? {};
  return (status?.containerStatuses ?? []).some(({ name, state }) => {
    const code = name === (containerName ?? name) && state?.terminated?.exitCode;
    return code && values.includes(code) === (operator === "In");
  });
}

/** Any other condition may yet change before the pod has failed. */
function mayMatchConditions({ onPodConditions = [] }: V1PodFailurePolicyRule, { status }: KubePod): boolean {
  const disrupted = status?.conditions?.some(({ type }) => type === DISRUPTED);
  return onPodConditions.some(({ type }) => type !== DISRUPTED || disrupted);
}
