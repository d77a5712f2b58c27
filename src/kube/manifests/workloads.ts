import { causeOf } from "../../core/base/errors.ts";
import {
  type Description,
  kindIdOf,
  MAIN,
  type Owned,
  type PodSetTemplate,
  type Template as PodTemplate,
  podSet,
} from "../kinds/kind.ts";
import { valueAt } from "../kinds/paths.ts";
import type { SiteKind } from "../kinds/site.ts";
import { Kinds, type KnownKind } from "../kinds/table.ts";
import { type Owner, ownerOf } from "../workloads/owners.ts";
import { isRecord, type Manifest, nameOf, subjectOf } from "./documents.ts";
import { asStored } from "./fields.ts";
import { checked, Template } from "./schemas.ts";
import type { WorkloadTerms } from "./terms.ts";
import { isRuntime, isTrainJob, jobSetOf, runtimeOf } from "./train-job.ts";

/** An object of a file that makes pods. */
export interface StatedWorkload {
  readonly manifest: Manifest;
  /** Missing for a bare pod. */
  readonly owner: Owner | undefined;
  readonly podSets: readonly PodSetTemplate[];
}

/** Of each kind that makes one workload after another: that workload, from the series' spec. */
const NEXT_OF_SERIES = new Map<string, (spec: Record<string, unknown>) => object>([
  ["CronJob", ({ jobTemplate }) => ({ ...(jobTemplate as object), apiVersion: "batch/v1", kind: "Job" })],
  ["RayCronJob", ({ jobTemplate }) => ({ kind: "RayJob", spec: jobTemplate })],
  ["ScheduledSparkApplication", ({ template }) => ({ kind: "SparkApplication", spec: template })],
]);

/** Leaves out the objects that make no pods, such as a Service. */
export function workloadsIn(
  manifests: readonly Manifest[],
  { workloadKinds }: WorkloadTerms,
): StatedWorkload[] {
  const kinds = new Kinds(workloadKinds);
  const siteKindOf = (object: Manifest): SiteKind | undefined =>
    workloadKinds.find((own) => kindIdOf(own) === kindOf(kinds, object)?.id);

  /** With a JobSet in the place of each TrainJob, also inside a wrapper. */
  function resolved(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(resolved);
    if (!isRecord(value)) return value;
    if (!isTrainJob(value) || siteKindOf(value as Manifest))
      return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, resolved(field)]));
    const trainJob = { metadata: {}, ...value } as Manifest;
    return jobSetOf(trainJob, asStored(runtimeOf(trainJob, manifests), siteKindOf));
  }

  function read(manifest: Manifest): StatedWorkload | undefined {
    if (manifest.kind === "Pod")
      return { manifest, owner: undefined, podSets: [podSet(MAIN, 1, templateIn(manifest, manifest))] };
    const written = kindOf(kinds, manifest);
    if (!written && !NEXT_OF_SERIES.has(manifest.kind)) return refuseIfItHasPods(manifest, kinds);

    const stored = asStored(manifest, siteKindOf);
    const made = resolved(written ? stored : nextOf(stored)) as Manifest;
    const kind = kindOf(kinds, made);
    if (!kind) return refuseIfItHasPods(manifest, kinds);
    const name = nameOf(manifest);
    const object = { ...made, metadata: { ...made.metadata, name, uid: name, resourceVersion: "" } } as Owned;
    const description = kinds.describe(kind, object);
    return { manifest, owner: ownerOf(kind, object, description), podSets: podSetsOf(description, manifest) };
  }

  return manifests.flatMap((manifest) => {
    try {
      return read(manifest) ?? [];
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      throw new Error(
        `${subjectOf(manifest)}: a field is missing, or is a list or a map where it should not be (${causeOf(error)})`,
      );
    }
  });
}

/** The API server converts another version to the one that Berth reads. */
function kindOf(kinds: Kinds, manifest: Manifest): KnownKind | undefined {
  const groupOf = (apiVersion: string): string | undefined => apiVersion.split("/")[0];
  const versions = kinds.all.filter(
    ({ name, apiVersion }) => name === manifest.kind && groupOf(apiVersion) === groupOf(manifest.apiVersion),
  );
  return kinds.of(manifest) ?? (versions.length === 1 ? versions[0] : undefined);
}

function nextOf({ apiVersion, kind, spec }: Manifest): Manifest {
  return { apiVersion, kind, metadata: {}, ...NEXT_OF_SERIES.get(kind)?.(isRecord(spec) ? spec : {}) };
}

/** One that is scaled to nothing has none. */
function podSetsOf({ podSets, outcome }: Description, manifest: Manifest): PodSetTemplate[] {
  return (outcome ? [] : podSets)
    .filter(({ count, most = count }) => most > 0)
    .map((set) => ({ ...set, template: templateIn(manifest, set.template, set.name) }));
}

function templateIn(manifest: Manifest, template: unknown, set?: string): PodTemplate {
  const which = set === MAIN ? "its pod template" : `the pod template of ${set}`;
  const subject = set === undefined ? subjectOf(manifest) : `${subjectOf(manifest)}: ${which}`;
  if (!valueAt(template, ["spec"])) throw new Error(`${subject} ${set ? "is missing" : "has no spec"}`);
  return checked(Template, template, subject) as PodTemplate;
}

function refuseIfItHasPods(manifest: Manifest, kinds: Kinds): undefined {
  const { apiVersion, kind, spec = {} } = manifest;
  if (isRuntime(manifest) || !JSON.stringify(spec).includes('"containers":[')) return;
  const versions = kinds.all.filter(({ name }) => name === kind).map((known) => known.apiVersion);
  const advice =
    versions.length > 0
      ? `Its apiVersion is ${apiVersion}, and Berth reads ${versions.join(" and ")}`
      : "Write its shape out, or add its kind to workloadKinds in Berth's config";
  throw new Error(`cannot tell what pods a ${kind} makes. ${advice}`);
}
