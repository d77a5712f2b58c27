import type { V1Container } from "@kubernetes/client-node";
import type { EndCause, Workload } from "../../engine/ports/cluster.ts";
import type { Wire } from "../objects/wire.ts";
import type { Edits } from "./edit.ts";
import type { Kind, PodSetTemplate, Resource, Template } from "./kind.ts";
import { conditionOf, outcomeByPhase, podSet, withContainer, withLabels } from "./kind.ts";
import { shelve } from "./suspension.ts";

const NODE_TYPE = "ray.io/node-type";
const SUSPEND = ["spec", "suspend"];
/** KubeRay suspends only a RayJob that shuts down, and most deletion strategies rule that out. */
const SHUTS_DOWN = { shutdownAfterJobFinishes: true, deletionStrategy: null };
/** KubeRay's own defaults. */
const MOST_REPLICAS = 2 ** 31 - 1;
const AUTOSCALER = { requests: { cpu: "500m", memory: "512Mi" } };
const SIDECAR_SUBMITTER = { name: "submitter", resources: { requests: { cpu: "500m", memory: "200Mi" } } };
const WAIT_FOR_HEAD = { name: "wait-gcs-ready", resources: { requests: { cpu: "200m", memory: "256Mi" } } };

interface WorkerGroup {
  groupName: string;
  replicas?: number;
  minReplicas?: number;
  maxReplicas?: number;
  numOfHosts?: number;
  suspend?: boolean;
  template?: Template;
}

interface ClusterSpec {
  enableInTreeAutoscaling?: boolean;
  autoscalerOptions?: Pick<Wire<V1Container>, "resources">;
  headGroupSpec?: { template?: Template };
  workerGroupSpecs?: WorkerGroup[];
}

type RayCluster = Resource<ClusterSpec, { state?: string }>;

type RayJob = Resource<
  {
    rayClusterSpec?: ClusterSpec;
    clusterSelector?: object;
    submissionMode?: string;
    jobId?: string;
    submitterPodTemplate?: Template;
    shutdownAfterJobFinishes?: boolean;
    ttlSecondsAfterFinished?: number;
  },
  { jobDeploymentStatus?: string; jobStatus?: string; dashboardURL?: string }
>;

export const rayCluster: Kind<RayCluster> = {
  plural: "rayclusters",
  gang: true,
  service: true,
  suspension: {
    field: SUSPEND,
    isSettled: (object) =>
      object.status?.state === "suspended" || conditionOf(object, ["RayClusterSuspended"]) !== undefined,
  },
  describe: ({ metadata, spec, status }) => ({
    podSets: podSetsOf(spec, "least").map((set) => ({
      ...set,
      template: withLabels(set.template, { "ray.io/cluster": metadata.name }),
    })),
    begun: status?.state !== undefined,
    outcome: undefined,
  }),
};

export const rayJob: Kind<RayJob> = {
  plural: "rayjobs",
  gang: true,
  suspension: {
    field: SUSPEND,
    isSettled: ({ status }) => status?.jobDeploymentStatus === "Suspended",
    objection: objectionToSuspending,
    needs: { spec: SHUTS_DOWN, isLacking: ({ spec }) => !spec?.shutdownAfterJobFinishes },
  },
  end: endRayJob,
  leavesJobs: true,
  describe(object) {
    const { spec = {}, status } = object;
    const { rayClusterSpec, submissionMode = "K8sJobMode", submitterPodTemplate } = spec;
    const own = borrowsCluster(object) ? undefined : rayClusterSpec;
    // Its job is submitted only once all the workers that it first asks for are running.
    const cluster = podSetsOf(own, status?.dashboardURL ? "least" : "desired");
    const submitter: PodSetTemplate = {
      ...podSet("submitter", 1, submitterPodTemplate),
      late: { first: 0, after: "ready" },
    };
    const headOfJob = ({ template, ...set }: PodSetTemplate): PodSetTemplate => ({
      ...set,
      vital: true,
      template:
        submissionMode === "SidecarMode"
          ? withContainer(template, "containers", SIDECAR_SUBMITTER)
          : template,
    });
    return {
      podSets: [
        ...cluster.map((set) => (set.name === "head" ? headOfJob(set) : set)),
        ...(submissionMode === "K8sJobMode" && submitterPodTemplate ? [submitter] : []),
      ],
      begun: status?.dashboardURL !== undefined,
      outcome: outcomeOf(object),
      // KubeRay never makes a RayJob's head again.
      revivedBy: own && (objectionToSuspending(object) ? "nothing" : "suspension"),
      leavesPods: !spec.shutdownAfterJobFinishes || Boolean(spec.ttlSecondsAfterFinished),
    };
  },
};

function endRayJob(object: RayJob, cause: EndCause): Edits {
  if (borrowsCluster(object)) return [{ patch: { spec: { activeDeadlineSeconds: 1 } } }];
  const [suspension] = outcomeOf(object) ? [] : shelve(SUSPEND, object, cause);
  // These settings also have a finished one delete its cluster.
  const shutdown = { ...SHUTS_DOWN, ttlSecondsAfterFinished: 0 };
  // It heeds nothing else while it waits to be told of a job.
  const awaitsJob = object.spec?.submissionMode === "InteractiveMode" && !object.spec.jobId;
  const spec = { ...suspension?.patch.spec, ...shutdown, ...(awaitsJob && { jobId: "none" }) };
  return [{ patch: { ...suspension?.patch, spec } }];
}

function outcomeOf({ status }: RayJob): Workload["outcome"] {
  const outcome = outcomeByPhase(status?.jobDeploymentStatus, ["Complete"], ["Failed", "ValidationFailed"]);
  return outcome && status?.jobStatus === "STOPPED" ? "Deleted" : outcome;
}

function borrowsCluster({ spec }: RayJob): boolean {
  return Object.keys(spec?.clusterSelector ?? {}).length > 0;
}

function objectionToSuspending(object: RayJob): string | undefined {
  if (borrowsCluster(object)) return "a RayJob with a clusterSelector cannot be suspended";
  if (object.spec?.submissionMode === "InteractiveMode")
    return "nobody would submit the job of a RayJob in InteractiveMode again";
  return undefined;
}

/** @param needs how many workers of an autoscaled group it cannot do without */
function podSetsOf(spec: ClusterSpec | undefined, needs: "least" | "desired"): PodSetTemplate[] {
  if (!spec) return [];
  const workers = (spec.workerGroupSpecs ?? []).map((group): PodSetTemplate => {
    const {
      groupName,
      minReplicas = 0,
      maxReplicas = MOST_REPLICAS,
      replicas = minReplicas,
      numOfHosts = 1,
    } = group;
    const podsFor = (count: number): number =>
      group.suspend ? 0 : Math.min(Math.max(count, minReplicas), maxReplicas) * numOfHosts;
    const elastic = spec.enableInTreeAutoscaling === true;
    const labels = { "ray.io/group": groupName };
    const count = podsFor(elastic && needs === "least" ? minReplicas : replicas);
    const template = withContainer(group.template, "initContainers", WAIT_FOR_HEAD);
    return {
      ...podSet(`workers/${groupName}`, count, withLabels(template, { [NODE_TYPE]: "worker" }), labels),
      most: elastic ? podsFor(maxReplicas) : undefined,
    };
  });
  return [podSet("head", 1, headOf(spec), { [NODE_TYPE]: "head" }), ...workers];
}

function headOf({
  headGroupSpec,
  enableInTreeAutoscaling,
  autoscalerOptions,
}: ClusterSpec): Template | undefined {
  const template = headGroupSpec?.template;
  return enableInTreeAutoscaling
    ? withContainer(template, "containers", {
        name: "autoscaler",
        resources: autoscalerOptions?.resources ?? AUTOSCALER,
      })
    : template;
}
