import type { V1Container } from "@kubernetes/client-node";
import type { Wire } from "../objects/wire.ts";
import type { Kind, Numbering, PodSetTemplate, Resource, Template } from "./kind.ts";
import { conditionOf, outcomeByConditions, podSet, withContainer, withLabels } from "./kind.ts";
import { areSlicedAlike } from "./slice-names.ts";

const PREFIX = "training.kubeflow.org";
/** The Training Operator's own defaults. */
const WAIT_FOR_MASTER = { name: "init-pytorch", resources: { requests: { cpu: "50m", memory: "10Mi" } } };
const DELIVER_KUBECTL = {
  name: "kubectl-delivery",
  resources: { requests: { cpu: "100m", memory: "512Mi", "ephemeral-storage": "5Gi" } },
};

interface RunSpec {
  runPolicy?: { cleanPodPolicy?: string };
  /** The Training Operator's MPIJob may have it here. */
  cleanPodPolicy?: string;
  launcherCreationPolicy?: string;
  runLauncherAsWorker?: boolean;
  elasticPolicy?: { minReplicas?: number; maxReplicas?: number };
}

type ReplicaSpecs = Record<string, { replicas?: number; template?: Template } | undefined>;

type KubeflowJob = Resource<
  RunSpec & Record<`${string}ReplicaSpecs`, ReplicaSpecs | undefined>,
  { startTime?: string; replicaStatuses?: Record<string, { active?: number; succeeded?: number }> }
>;

interface Traits {
  /** The label that names a pod's replica type. */
  readonly roleLabel?: string;
  /** How many workers there are if `replicas` is left out. */
  readonly defaultWorkers?: number;
  /** Whether the launcher is made only once the workers are ready. */
  launchesLate?(spec: RunSpec): boolean;
  /** The init container that the operator adds to the pods of this replica type. */
  initContainer?(type: string, all: ReplicaSpecs): Wire<V1Container> | undefined;
}

function kubeflowJob(plural: string, field: `${string}ReplicaSpecs`, traits: Traits = {}): Kind<KubeflowJob> {
  const { roleLabel = "replica-type", defaultWorkers = 1, launchesLate, initContainer } = traits;
  return {
    plural,
    gang: true,
    suspension: {
      field: ["spec", "runPolicy", "suspend"],
      isSettled: (object) =>
        conditionOf(object, ["Suspended"]) !== undefined &&
        !Object.values(object.status?.replicaStatuses ?? {}).some(({ active }) => active),
    },
    describe(object) {
      const { metadata, spec = {}, status } = object;
      const replicaSpecs = spec[field] ?? {};
      const podSets = Object.entries(replicaSpecs).map(([type, replicaSpec]): PodSetTemplate => {
        const name = type.toLowerCase();
        const { replicas = name === "worker" ? defaultWorkers : 1, template } = replicaSpec ?? {};
        const { minReplicas = replicas, maxReplicas = 0 } = (name === "worker" && spec.elasticPolicy) || {};
        const added = initContainer?.(name, replicaSpecs);
        const whole = added ? withContainer(template, "initContainers", added) : template;
        const named = withLabels(whole, { [`${PREFIX}/job-name`]: metadata.name });
        const count = Math.min(replicas, minReplicas);
        const most = Math.max(replicas, maxReplicas);
        return {
          ...podSet(name, count, named, { [`${PREFIX}/${roleLabel}`]: name }),
          most: most > count ? most : undefined,
          spent: Math.min(count, status?.replicaStatuses?.[type]?.succeeded ?? 0),
          numbering: numberingOf(name, spec[field] ?? {}, spec.runLauncherAsWorker),
          late: name === "launcher" && launchesLate?.(spec) ? { first: 0, after: "ready" } : undefined,
        };
      });
      return {
        podSets,
        begun: status?.startTime !== undefined,
        outcome: outcomeByConditions(object, ["Succeeded"], ["Failed"]),
        leavesPods: (spec.runPolicy?.cleanPodPolicy ?? spec.cleanPodPolicy ?? "None") === "None",
      };
    },
  };
}

/** A master, a chief or a launcher that is a worker too has the rank 0, and the workers follow it if they are sliced as it is. */
function numberingOf(name: string, specs: ReplicaSpecs, launcherWorks = false): Numbering | undefined {
  const sets = new Map(Object.entries(specs).map(([type, set]) => [type.toLowerCase(), set]));
  const head = (launcherWorks ? ["launcher"] : ["master", "chief"]).find((type) => sets.has(type));
  if (!head || (name !== head && name !== "worker")) return undefined;
  const [ofHead, ofWorkers] = [sets.get(head), sets.get("worker")];
  const leader =
    (ofHead?.replicas ?? 1) === 1 && areSlicedAlike(ofHead?.template, ofWorkers?.template) ? head : undefined;
  return name === head ? { leader } : { leader, first: leader ? 1 : 0, labelledFrom: launcherWorks ? 1 : 0 };
}

export const mpiJob = kubeflowJob("mpijobs", "mpiReplicaSpecs", {
  roleLabel: "job-role",
  defaultWorkers: 0,
  launchesLate: ({ launcherCreationPolicy }) => launcherCreationPolicy === "WaitForWorkersReady",
});

/** The Training Operator's kinds, by name. */
export const trainingJobs = {
  PyTorchJob: kubeflowJob("pytorchjobs", "pytorchReplicaSpecs", {
    initContainer: (type, all) => (type === "worker" && all.Master ? WAIT_FOR_MASTER : undefined),
  }),
  TFJob: kubeflowJob("tfjobs", "tfReplicaSpecs"),
  XGBoostJob: kubeflowJob("xgboostjobs", "xgbReplicaSpecs"),
  PaddleJob: kubeflowJob("paddlejobs", "paddleReplicaSpecs"),
  JAXJob: kubeflowJob("jaxjobs", "jaxReplicaSpecs"),
  MXJob: kubeflowJob("mxjobs", "mxReplicaSpecs"),
  MPIJob: kubeflowJob("mpijobs", "mpiReplicaSpecs", {
    defaultWorkers: 0,
    launchesLate: () => true,
    initContainer: (type) => (type === "launcher" ? DELIVER_KUBECTL : undefined),
  }),
};

/** Its pods are described by the JobSet that it makes from its runtime, which exists even while it is suspended. */
export const trainJob: Kind<Resource<object, { jobsStatus?: { active?: number }[] }>> = {
  plural: "trainjobs",
  gang: true,
  wraps: true,
  suspension: {
    field: ["spec", "suspend"],
    isSettled: (object) =>
      conditionOf(object, ["Suspended"]) !== undefined &&
      !object.status?.jobsStatus?.some(({ active }) => active),
  },
  describe: (object) => ({
    podSets: [],
    begun: false,
    outcome: outcomeByConditions(object, ["Complete"], ["Failed"]),
  }),
};
