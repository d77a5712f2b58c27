import type { V1Job } from "@kubernetes/client-node";
import type { Template } from "../kinds/kind.ts";
import type { Wire } from "../objects/wire.ts";
import { isRecord, type Manifest, subjectOf } from "./documents.ts";

// A TrainJob has no templates. In a cluster Berth reads the JobSet that it makes, and here that is worked out.

const API_VERSION = "trainer.kubeflow.org/v1alpha1";
const STEP = "trainer.kubeflow.org/trainjob-ancestor-step";
const RUNTIME_KINDS = ["ClusterTrainingRuntime", "TrainingRuntime"];
/** The name of the container that trains, and under MPI of the workers' job. */
const NODE = "node";

interface ReplicatedJob {
  name: string;
  replicas?: number;
  template?: Wire<V1Job>;
}

interface JobSet {
  metadata?: object;
  spec?: { replicatedJobs?: ReplicatedJob[] };
}

interface RuntimeSpec {
  mlPolicy?: { numNodes?: number; mpi?: { runLauncherAsNode?: boolean } };
  template?: JobSet;
}

interface Targeted {
  targetJobs?: { name: string }[];
}

interface TrainJobSpec {
  runtimeRef?: { name?: string; kind?: string };
  trainer?: { numNodes?: number; resourcesPerNode?: object };
  runtimePatches?: { trainingRuntimeSpec?: { template?: JobSet } }[];
  /** These four came before `runtimePatches`. */
  podTemplateOverrides?: (Targeted & Template)[];
  podSpecOverrides?: (Targeted & Template["spec"])[];
  labels?: object;
  annotations?: object;
}

/** The file lacks a TrainJob's runtime, which the cluster may have. */
export class MissingRuntime extends Error {
  readonly kind: string;
  readonly runtime: string;
  /** The TrainJob's, if it states one. */
  readonly namespace: string | undefined;

  constructor(trainJob: Manifest, kind: string, runtime: string) {
    super(`${subjectOf(trainJob)} takes its pods from ${kind} ${runtime}. Add that to the file`);
    this.kind = kind;
    this.runtime = runtime;
    this.namespace = trainJob.metadata.namespace;
  }

  pathIn(namespace: string): string {
    const scope = this.kind === "TrainingRuntime" ? `/namespaces/${encodeURIComponent(namespace)}` : "";
    return `/apis/${API_VERSION}${scope}/${this.kind.toLowerCase()}s/${encodeURIComponent(this.runtime)}`;
  }
}

export function isTrainJob({ apiVersion, kind }: { apiVersion?: unknown; kind?: unknown }): boolean {
  return apiVersion === API_VERSION && kind === "TrainJob";
}

export function isRuntime({ apiVersion, kind }: Manifest): boolean {
  return apiVersion === API_VERSION && RUNTIME_KINDS.includes(kind);
}

export function runtimeOf(trainJob: Manifest, all: readonly Manifest[]): Manifest {
  const { name, kind = "ClusterTrainingRuntime" } =
    (trainJob.spec as TrainJobSpec | undefined)?.runtimeRef ?? {};
  if (!name || !RUNTIME_KINDS.includes(kind))
    throw new Error(`${subjectOf(trainJob)}: spec.runtimeRef must name a ${RUNTIME_KINDS.join(" or a ")}`);
  const runtime = all.find(
    (some) => isRuntime(some) && some.kind === kind && some.metadata.name === `${name}`,
  );
  if (!runtime) throw new MissingRuntime(trainJob, kind, name);
  return runtime;
}

/** The JobSet that the TrainJob makes, with the TrainJob's own marks. */
export function jobSetOf(trainJob: Manifest, runtime: Manifest): Manifest {
  const own = trainJob.spec as TrainJobSpec;
  const { mlPolicy, template = {} } = (runtime.spec ?? {}) as RuntimeSpec;
  const { metadata, spec } = patchesOf(own).reduce(merged<JobSet>, template);
  return {
    apiVersion: "jobset.x-k8s.io/v1alpha2",
    kind: "JobSet",
    metadata: merged(metadata, trainJob.metadata),
    spec: { ...spec, replicatedJobs: spec?.replicatedJobs?.map((job) => sized(job, own, mlPolicy)) },
  };
}

function patchesOf(own: TrainJobSpec): JobSet[] {
  const { runtimePatches = [], podTemplateOverrides = [], podSpecOverrides = [], labels, annotations } = own;
  const overrides = [
    ...podSpecOverrides.map(({ targetJobs, ...spec }) => ({ targetJobs, spec })),
    ...podTemplateOverrides,
  ];
  return [
    { metadata: { labels, annotations } },
    ...overrides.map(({ targetJobs = [], ...template }) => ({
      spec: { replicatedJobs: targetJobs.map(({ name }) => ({ name, template: { spec: { template } } })) },
    })),
    ...runtimePatches.map(({ trainingRuntimeSpec }) => trainingRuntimeSpec?.template ?? {}),
  ];
}

/** With the TrainJob's count of nodes, and its resources for each. */
function sized(
  job: ReplicatedJob,
  { trainer = {} }: TrainJobSpec,
  policy: RuntimeSpec["mlPolicy"],
): ReplicatedJob {
  const { mpi, numNodes: byDefault = 1 } = policy ?? {};
  const { numNodes, resourcesPerNode: resources } = trainer;
  const trains = job.template?.metadata?.labels?.[STEP] === "trainer";
  const works = mpi ? job.name === NODE : trains;
  const nodes = !mpi
    ? (numNodes ?? byDefault)
    : numNodes && (mpi.runLauncherAsNode ? Math.max(1, numNodes - 1) : numNodes);
  const count = works && nodes !== undefined ? Math.ceil(nodes / (job.replicas || 1)) : undefined;
  const hasNode = job.template?.spec?.template?.spec?.containers?.some(({ name }) => name === NODE);
  const containers =
    hasNode && (works || (trains && mpi?.runLauncherAsNode)) ? [{ name: NODE, resources }] : [];
  const spec = { parallelism: count, completions: count, template: { spec: { containers } } };
  return merged(job, { name: job.name, template: { spec } });
}

/** As a strategic merge patch does: maps by key, containers and jobs by name, and any other list whole. */
function merged<T>(base: unknown, patch: T): T {
  if (patch === undefined) return base as T;
  if (isRecord(base) && isRecord(patch)) {
    const fields = Object.entries(patch).map(([key, value]) => [key, merged(base[key], value)]);
    return { ...base, ...Object.fromEntries(fields) };
  }
  if (!isNamedList(base) || !isNamedList(patch)) return patch;
  const byName = new Map(base.map((item) => [item.name, item]));
  for (const item of patch) byName.set(item.name, merged(byName.get(item.name), item));
  return [...byName.values()] as T;
}

function isNamedList(value: unknown): value is Record<string, unknown>[] {
  return Array.isArray(value) && value.every((item) => isRecord(item) && "name" in item);
}
