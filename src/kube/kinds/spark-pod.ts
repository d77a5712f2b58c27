import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import type { Metadata, Wire } from "../objects/wire.ts";
import type { Template } from "./kind.ts";

// A SparkApplication need have no pod templates. Spark and the operator's webhook make its pods from its settings.

const MIB = 2 ** 20;
/** Spark's own defaults. */
const LEAST_OVERHEAD = 384 * MIB;
const OVERHEAD_FACTORS = { jvm: 0.1, other: 0.4 };

export type SparkRole = "driver" | "executor";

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

export interface SparkSpec extends Pick<Placing, "nodeSelector"> {
  type?: string;
  batchScheduler?: string;
  memoryOverheadFactor?: string;
  /** A setting here counts where the field for it is left out. */
  sparkConf?: Record<string, string | undefined>;
  driver?: SparkPod;
  executor?: SparkPod & { instances?: number };
}

export function templateOf(app: SparkSpec, role: SparkRole): Template {
  const { sparkConf = {}, batchScheduler, [role]: pod = {} } = app;
  const { labels, annotations, template, sidecars = [], nodeSelector } = pod;
  const { tolerations, affinity, priorityClassName, initContainers } = pod;
  const schedulerName =
    batchScheduler ??
    pod.schedulerName ??
    sparkConf[`spark.kubernetes.${role}.scheduler.name`] ??
    sparkConf["spark.kubernetes.scheduler.name"];
  const stated = Object.entries({ schedulerName, tolerations, affinity, priorityClassName, initContainers });
  const containers = template?.spec?.containers ?? [];
  const main = containers.find(({ name }) => name === `spark-kubernetes-${role}`) ?? containers[0];
  const requests = { ...main?.resources?.requests, ...requestsOf(app, role) };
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
      containers: [
        { name: role, resources: { ...main?.resources, requests } },
        ...containers.filter((container) => container !== main),
        ...sidecars,
      ],
    },
  };
}

function requestsOf(app: SparkSpec, role: SparkRole): Record<string, string> {
  const { sparkConf = {}, type, [role]: pod = {} } = app;
  const {
    cores = sparkConf[`spark.${role}.cores`] ?? 1,
    coreRequest = sparkConf[`spark.kubernetes.${role}.request.cores`] ?? `${cores}`,
    memory = sparkConf[`spark.${role}.memory`] ?? "1g",
    memoryOverhead = sparkConf[`spark.${role}.memoryOverhead`],
    gpu,
  } = pod;
  const factor =
    sparkConf[`spark.${role}.memoryOverheadFactor`] ??
    app.memoryOverheadFactor ??
    sparkConf["spark.kubernetes.memoryOverheadFactor"] ??
    OVERHEAD_FACTORS[type === "Python" || type === "R" ? "other" : "jvm"];
  const heap = bytesOf(memory);
  const overhead = memoryOverhead ? bytesOf(memoryOverhead) : Math.max(LEAST_OVERHEAD, Number(factor) * heap);
  return {
    cpu: coreRequest,
    memory: `${Math.floor((heap + overhead + (role === "executor" ? beyondHeapOf(app) : 0)) / MIB)}Mi`,
    ...(gpu && { [gpu.name]: `${gpu.quantity}` }),
  };
}

/** What an executor has beside its heap and its overhead. */
function beyondHeapOf({ sparkConf = {}, type }: SparkSpec): number {
  const offHeap =
    sparkConf["spark.memory.offHeap.enabled"] === "true" && sparkConf["spark.memory.offHeap.size"];
  const python = type === "Python" && sparkConf["spark.executor.pyspark.memory"];
  return bytesOf(offHeap || "0", "b") + bytesOf(python || "0");
}

/** Of a size as the JVM writes it, such as `512m` or `2g`. */
function bytesOf(size: string, defaultUnit = "m"): number {
  const [, amount, unit = defaultUnit] = /^(\d+)(b|[kmgtp]b?)?$/.exec(size.trim().toLowerCase()) ?? [];
  if (!amount)
    throw new Error(
      `Spark takes memory as a whole number and a unit, such as 512m or 8g, and not as "${size}"`,
    );
  return Number(amount) * 1024 ** "bkmgtp".indexOf(unit.charAt(0));
}
