import type { Kind, PodSetTemplate, Resource } from "./kind.ts";
import { outcomeByPhase, podSet } from "./kind.ts";
import { type SparkRole, type SparkSpec, templateOf } from "./spark-pod.ts";

interface Spec extends SparkSpec {
  restartPolicy?: { type?: string };
  dynamicAllocation?: { enabled?: boolean; minExecutors?: number; maxExecutors?: number };
}

export const sparkApplication: Kind<Resource<Spec, { applicationState?: { state?: string } }>> = {
  plural: "sparkapplications",
  gang: true,
  // The executors are owned by the driver's pod.
  nameLabel: "sparkoperator.k8s.io/app-name",
  suspension: {
    field: ["spec", "suspend"],
    isSettled: ({ status }) => status?.applicationState?.state === "SUSPENDED",
  },
  describe({ spec = {}, status }) {
    const state = status?.applicationState?.state;
    const setOf = (role: SparkRole): PodSetTemplate =>
      podSet(role, 1, templateOf(spec, role), { "spark-role": role });
    return {
      podSets: [
        setOf("driver"),
        { ...setOf("executor"), ...executorsOf(spec), late: { first: 0, after: "ready" } },
      ],
      begun: state === "RUNNING",
      outcome: outcomeByPhase(state, ["COMPLETED"], ["FAILED"]),
      // Without a restart policy, a lost driver is the end of it.
      revivedBy: (spec.restartPolicy?.type ?? "Never") === "Never" ? "suspension" : undefined,
    };
  },
};

function executorsOf({
  sparkConf = {},
  dynamicAllocation,
  executor,
}: Spec): Pick<PodSetTemplate, "count" | "most"> {
  const setting = (name: string, otherwise: number): number =>
    Number(sparkConf[`spark.${name}`] ?? otherwise);
  const {
    enabled = sparkConf["spark.dynamicAllocation.enabled"] === "true",
    minExecutors = setting("dynamicAllocation.minExecutors", 0),
    maxExecutors = setting("dynamicAllocation.maxExecutors", Number.MAX_SAFE_INTEGER),
  } = dynamicAllocation ?? {};
  return enabled
    ? { count: minExecutors, most: maxExecutors }
    : { count: executor?.instances ?? setting("executor.instances", 1) };
}
