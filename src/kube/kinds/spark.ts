import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import type { Metadata, Wire } from "../objects/wire.ts";
import type { Kind, PodSetTemplate, Resource, Template } from "./kind.ts";
import { outcomeByPhase, podSet } from "./kind.ts";

const MIB = 2 ** 20;
/** Spark's own defaults. */
const LEAST_OVERHEAD = 384 * MIB;
const OVERHEAD_FACTORS = { jvm: 0.1, other: 0.4 };

type Placing = Pick<
  Wire<V1PodSpec>,
  "schedulerName" | "nodeSelector" | "tolerations" | "affinity" | "priorityClassName" | "initContainers"
>;

interface SparkPod extends Placing, Pick<Metadata, "labels" | "annotations"> {
  cores?: number;
  coreRequest?: string;
  memory?: string;
  memoryOverhead?: string;
  gpu?: { name: string; quantity: number };
  sidecars?: Wire<V1Container>[];
  template?: Template;
}

interface Spec extends Pick<Placing, "nodeSelector"> {
  type?: string;
  batchScheduler?: string;
  memoryOverheadFactor?: string;
  restartPolicy?: { type?: string };
  dynamicAllocation?: { enabled?: boolean; minExecutors?: number; maxExecutors?: number };
  driver?: SparkPod;
  executor?: SparkPod & { instances?: number };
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
    const {
      enabled,
      minExecutors = 0,
      maxExecutors = Number.MAX_SAFE_INTEGER,
    } = spec.dynamicAllocation ?? {};
    const state = status?.applicationState?.state;
    const setOf = (role: "driver" | "executor", count: number): PodSetTemplate =>
      podSet(role, count, templateOf(spec, spec[role]), { "spark-role": role });
    const executors = setOf("executor", enabled ? minExecutors : (spec.executor?.instances ?? 1));
    return {
      podSets: [
        setOf("driver", 1),
        { ...executors, most: enabled ? maxExecutors : undefined, late: { first: 0, after: "ready" } },
      ],
      begun: state === "RUNNING",
      outcome: outcomeByPhase(state, ["COMPLETED"], ["FAILED"]),
      // Without a restart policy, a lost driver is the end of it.
      revivedBy: (spec.restartPolicy?.type ?? "Never") === "Never" ? "suspension" : undefined,
    };
  },
};

/** The pod that Spark and the operator's webhook make of a role's settings. */
function templateOf(app: Spec, role: SparkPod = {}): Template {
  const { cores = 1, coreRequest = `${cores}`, gpu, sidecars = [], labels, annotations, template } = role;
  const {
    schedulerName = app.batchScheduler,
    nodeSelector,
    tolerations,
    affinity,
    priorityClassName,
    initContainers,
  } = role;
  const memory = bytesOf(role.memory ?? "1g");
  const factor = Number(
    app.memoryOverheadFactor ?? OVERHEAD_FACTORS[app.type === "Python" || app.type === "R" ? "other" : "jvm"],
  );
  const overhead = role.memoryOverhead
    ? bytesOf(role.memoryOverhead)
    : Math.max(LEAST_OVERHEAD, factor * memory);
  const requests = {
    cpu: coreRequest,
    memory: `${Math.floor((memory + overhead) / MIB)}Mi`,
    ...(gpu && { [gpu.name]: `${gpu.quantity}` }),
  };
  const stated = Object.entries({ schedulerName, tolerations, affinity, priorityClassName, initContainers });
  return {
    metadata: {
      labels: { ...template?.metadata?.labels, ...labels },
      annotations: { ...template?.metadata?.annotations, ...annotations },
    },
    spec: {
      ...template?.spec,
      ...Object.fromEntries(stated.filter(([, value]) => value !== undefined)),
      nodeSelector: { ...template?.spec?.nodeSelector, ...app.nodeSelector, ...nodeSelector },
      restartPolicy: "Never",
      containers: [{ name: "spark", resources: { requests } }, ...sidecars],
    },
  };
}

/** Of a size as the JVM writes it, such as `512m` or `2g`. A bare number is in MiB. */
function bytesOf(size: string): number {
  const [, amount = "0", unit = "m"] = /^(\d+)([kmgtp])?b?$/.exec(size.trim().toLowerCase()) ?? [];
  return Number(amount) * 1024 ** (1 + "kmgtp".indexOf(unit));
}
