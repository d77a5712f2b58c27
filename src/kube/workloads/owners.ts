import type { V1Job, V1JobSpec, V1OwnerReference } from "@kubernetes/client-node";
import type { Labels } from "../../core/model/labels.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import type { KubePod, Metadata, Stored } from "../objects/wire.ts";

/** The condition that a pod gets just before it is bound, if its Job asks for it. */
export const PLACED = "berth.dev/Placed";

/** A controller, as far as gangs are concerned. */
export interface Owner {
  readonly name: string;
  /** Its labels and annotations. */
  readonly marks: Labels;
  /** How many pods it runs at once. */
  readonly size?: number;
  /** How many of those it will not run again. */
  readonly spent?: number;
  /** Its failure policy names the condition `PLACED`. */
  readonly needsPlaced?: boolean;
  /** Its own controller. */
  readonly parent?: V1OwnerReference;
  /** A JobSet's replicated jobs. Those of one stage are made together. */
  readonly jobs?: readonly { name: string; stage: string; marks: Labels; size: number }[];
}

type Owned = { metadata: Metadata & { ownerReferences?: V1OwnerReference[] } };

interface JobSet extends Owned {
  spec: {
    startupPolicy?: { startupPolicyOrder?: string };
    replicatedJobs?: {
      name: string;
      replicas?: number;
      dependsOn?: object[];
      template: Pick<V1Job, "metadata" | "spec">;
    }[];
  };
}

/** Annotations can be large, such as kubectl's copy of a whole manifest. No mark is. */
const LONGEST_MARK = 512;

export function keepMarks(annotations: Labels = {}): Record<string, string> {
  const kept = Object.entries(annotations).map(([name, value]) => [name, value.slice(0, LONGEST_MARK)]);
  return Object.fromEntries(
    kept.filter(([name]) => name !== "kubectl.kubernetes.io/last-applied-configuration"),
  );
}

export function marksOf(metadata: Pick<Metadata, "labels" | "annotations"> = {}): Labels {
  return { ...metadata.labels, ...keepMarks(metadata.annotations) };
}

function source<T extends Owned>(
  path: string,
  read: (object: T) => Partial<Owner>,
  optional = false,
): Source<T, Owner> {
  const keep = (object: T): Owner => ({
    name: object.metadata.name,
    marks: marksOf(object.metadata),
    parent: controllerOf(object),
    ...read(object),
  });
  return { path, optional, byUid: true, keep };
}

function jobSize(
  { parallelism = 1, completions = Infinity }: Pick<V1JobSpec, "parallelism" | "completions"> = {},
  done = 0,
): number {
  return Math.max(0, Math.min(parallelism, completions - done));
}

/** Of a list such as `1,3-5`. */
function countIndexes(list = ""): number {
  let count = 0;
  for (const [, first, last = first] of list.matchAll(/(\d+)(?:-(\d+))?/g))
    count += Number(last) - Number(first) + 1;
  return count;
}

const replicated = (path: string): Source<Owned & { spec?: { replicas?: number } }, Owner> =>
  source(path, ({ spec }) => ({ size: spec?.replicas ?? 1 }));

/** By API version and kind. */
export const OWNERS = new Map<string, Source<never, Owner>>([
  [
    "batch/v1 Job",
    source("/apis/batch/v1/jobs", ({ spec, status }: Stored<V1Job>) => {
      const succeeded = (status?.succeeded ?? 0) + (status?.uncountedTerminatedPods?.succeeded?.length ?? 0);
      const done = succeeded + countIndexes(status?.failedIndexes);
      const needsPlaced = spec?.podFailurePolicy?.rules.some(({ onPodConditions }) =>
        onPodConditions?.some(({ type }) => type === PLACED),
      );
      return { size: jobSize(spec), spent: jobSize(spec) - jobSize(spec, done), needsPlaced };
    }),
  ],
  ["apps/v1 StatefulSet", replicated("/apis/apps/v1/statefulsets")],
  ["apps/v1 ReplicaSet", replicated("/apis/apps/v1/replicasets")],
  [
    "jobset.x-k8s.io/v1alpha2 JobSet",
    source(
      "/apis/jobset.x-k8s.io/v1alpha2/jobsets",
      ({ spec }: JobSet) => ({
        jobs: (spec.replicatedJobs ?? []).map(({ name, replicas = 1, dependsOn = [], template }) => ({
          name,
          stage: spec.startupPolicy?.startupPolicyOrder === "InOrder" ? name : JSON.stringify(dependsOn),
          marks: { ...marksOf(template.metadata), ...marksOf(template.spec?.template.metadata) },
          size: replicas * jobSize(template.spec),
        })),
      }),
      true,
    ),
  ],
]);

export function controllerOf({ metadata }: Owned): V1OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** The pod's controller, and that one's in turn, for as long as they are of kinds that Berth reads. */
export function ownersOf(pod: KubePod, lookup: Lookup): Owner[] {
  const chain: Owner[] = [];
  for (let reference = controllerOf(pod); reference; reference = chain.at(-1)?.parent) {
    const kind = OWNERS.get(`${reference.apiVersion} ${reference.kind}`);
    const owner = kind && lookup.owner(kind, pod.metadata.namespace, reference);
    if (!owner || chain.includes(owner)) break;
    chain.push(owner);
  }
  return chain;
}
