import type { V1Deployment, V1Job, V1JobSpec, V1PodTemplateSpec } from "@kubernetes/client-node";
import type { Labels } from "../../core/model/labels.ts";
import type { EndCause, PodSetSpec, Workload } from "../../engine/ports/cluster.ts";
import type { Metadata, Stored, Wire } from "../objects/wire.ts";
import type { Edit, Edits, SparedPod, Sparing } from "./edit.ts";
import { failJob, isResumable, JOB_TRACKING, resumeJob, spareJob, suspendJob } from "./job-edits.ts";
import { marksOf } from "./marks.ts";

/** The condition that a pod gets just before it is bound, if its Job asks for it. */
export const PLACED = "berth.dev/Placed";

export interface PodSetTemplate extends Omit<PodSetSpec, "marks"> {
  readonly template: Wire<V1PodTemplateSpec> | undefined;
  /** The marks of the objects between the workload and its pods. */
  readonly inherited?: Labels;
}

/** What one object says of itself. */
export interface Description extends Pick<Workload, "begun" | "outcome" | "resumable"> {
  readonly podSets: readonly PodSetTemplate[];
  readonly suspended?: boolean;
  /** Its failure policy names the condition `PLACED`. */
  readonly needsPlaced?: boolean;
}

export interface Kind<Raw = never> {
  /** Of the collection, across namespaces. */
  readonly path: string;
  /** A CRD that may not be installed. */
  readonly optional?: boolean;
  /** Without the right to read it, Berth takes the objects that it makes for the workloads. */
  readonly dispensable?: boolean;
  /** It runs until it is deleted. */
  readonly service?: boolean;
  /** For a kind with several pod sets: the label that names the set, on its pods and on the objects that make them. */
  readonly podSetLabel?: string;
  describe(object: Raw): Description;
  /** Has it make no more pods. */
  end(object: Raw, cause: EndCause, now: number): Edits;
  /** The subresource that `end` writes, which says what right it needs. */
  readonly endedBy?: Edit["subresource"];
  /** For a kind that deletes its pods at no cost when it is suspended. The suspension is marked as Berth's. */
  suspend?(object: Raw, now: number): Edits;
  resume?(object: Raw, now: number): Edits;
  /** For a kind that counts its own pods' failures, and knows those pods by a finalizer. */
  readonly retries?: { readonly finalizer: string; spare(object: Raw, pods: readonly SparedPod[]): Sparing };
}

/** The name of a kind's only pod set. */
export const MAIN = "main";

type Conditions = readonly { type: string; status: string }[] | undefined;

interface JobSet {
  metadata: Metadata;
  spec: {
    suspend?: boolean;
    startupPolicy?: { startupPolicyOrder?: string };
    replicatedJobs?: { name: string; replicas?: number; dependsOn?: object[]; template: Wire<V1Job> }[];
  };
  status?: { conditions?: Conditions };
}

const job: Kind<Stored<V1Job>> = {
  path: "/apis/batch/v1/jobs",
  end: failJob,
  endedBy: "status",
  suspend: suspendJob,
  resume: resumeJob,
  retries: { finalizer: JOB_TRACKING, spare: spareJob },
  describe(object) {
    const { spec, status = {} } = object;
    const { active, terminating, failed, uncountedTerminatedPods: uncounted, conditions } = status;
    const succeeded = (status.succeeded ?? 0) + (uncounted?.succeeded?.length ?? 0);
    const done = succeeded + countIndexes(status.failedIndexes);
    return {
      podSets: [{ ...podsOfJob(spec, 1), name: MAIN, spent: atOnce(spec) - atOnce(spec, done), due: true }],
      suspended: spec?.suspend,
      resumable: isResumable(object),
      begun: Boolean(active || terminating || failed || succeeded || uncounted?.failed?.length),
      outcome: verdictOf(conditions, ["Complete", "SuccessCriteriaMet"], ["Failed", "FailureTarget"]),
      needsPlaced: spec?.podFailurePolicy?.rules.some(({ onPodConditions }) =>
        onPodConditions?.some(({ type }) => type === PLACED),
      ),
    };
  },
};

const jobSet: Kind<JobSet> = {
  path: "/apis/jobset.x-k8s.io/v1alpha2/jobsets",
  optional: true,
  podSetLabel: "jobset.sigs.k8s.io/replicatedjob-name",
  end: ({ spec }) => (spec.suspend ? [] : [{ patch: { spec: { suspend: true } } }]),
  describe: ({ spec: { replicatedJobs = [], startupPolicy, suspend }, status }) => ({
    podSets: replicatedJobs.map(({ name, replicas = 1, dependsOn = [], template }, i) => ({
      ...podsOfJob(template.spec, replicas),
      name,
      spent: 0,
      due: startupPolicy?.startupPolicyOrder === "InOrder" ? i === 0 : dependsOn.length === 0,
      inherited: marksOf(template.metadata),
    })),
    suspended: suspend,
    begun: false,
    outcome: verdictOf(status?.conditions, ["Completed"], ["Failed"]),
  }),
};

function replicated(plural: string): Kind<Stored<V1Deployment>> {
  return {
    path: `/apis/apps/v1/${plural}`,
    service: true,
    endedBy: "scale",
    end({ metadata, spec }) {
      const master = metadata.ownerReferences?.find(({ controller }) => controller);
      if (master) return { refusal: `${master.kind} says how many replicas it has` };
      return spec?.replicas === 0 ? [] : [{ subresource: "scale", patch: { spec: { replicas: 0 } } }];
    },
    describe({ spec, status }) {
      const count = spec?.replicas ?? 1;
      return {
        podSets: [{ name: MAIN, count, spent: 0, waves: false, due: true, template: spec?.template }],
        begun: Boolean(status?.replicas),
        outcome: count === 0 ? "Deleted" : undefined,
      };
    },
  };
}

/**
 * Every kind that Berth reads, by API version and kind. A pod's workload is the topmost of these among its
 * owners. A `series` makes one workload after another, each a run of its own, and is not read itself.
 */
const KINDS: Readonly<Record<string, Kind | "series">> = {
  "batch/v1 Job": job,
  "batch/v1 CronJob": "series",
  "apps/v1 StatefulSet": replicated("statefulsets"),
  "apps/v1 ReplicaSet": replicated("replicasets"),
  "apps/v1 Deployment": { ...replicated("deployments"), dispensable: true },
  "jobset.x-k8s.io/v1alpha2 JobSet": jobSet,
};

export const READ_KINDS = new Map(
  Object.entries(KINDS).flatMap(([id, kind]) => (kind === "series" ? [] : [[id, kind] as const])),
);

export function kindIdOf({ apiVersion, kind }: { apiVersion: string; kind: string }): string {
  return `${apiVersion} ${kind}`;
}

export function isSeries(kindId: string): boolean {
  return KINDS[kindId] === "series";
}

function podsOfJob(
  spec: Wire<V1JobSpec> | undefined,
  jobs: number,
): Pick<PodSetTemplate, "count" | "waves" | "template"> {
  return {
    count: jobs * atOnce(spec),
    waves: (spec?.completions ?? 0) > atOnce(spec),
    template: spec?.template,
  };
}

function atOnce(
  { parallelism = 1, completions = Infinity }: Pick<V1JobSpec, "parallelism" | "completions"> = {},
  done = 0,
): number {
  return Math.max(0, Math.min(parallelism, completions - done));
}

function verdictOf(
  conditions: Conditions,
  success: readonly string[],
  failure: readonly string[],
): Workload["outcome"] {
  const holds = (types: readonly string[]): boolean =>
    conditions?.some(({ type, status }) => status === "True" && types.includes(type)) ?? false;
  if (holds(failure)) return "Failed";
  return holds(success) ? "Succeeded" : undefined;
}

/** Of a list such as `1,3-5`. */
function countIndexes(list = ""): number {
  let count = 0;
  for (const [, first, last = first] of list.matchAll(/(\d+)(?:-(\d+))?/g))
    count += Number(last) - Number(first) + 1;
  return count;
}
