import type { V1OwnerReference } from "@kubernetes/client-node";
import { sum } from "../../core/base/collections.ts";
import type { Labels } from "../../core/model/labels.ts";
import { labelOf } from "../../core/model/labels.ts";
import type { WorkloadReference } from "../../engine/ports/cluster.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import { EXCUSED } from "../kinds/job-edits.ts";
import type { Description, Kind, Owned, PodSetTemplate } from "../kinds/kind.ts";
import { controllerOf, MAIN, nameWithin } from "../kinds/kind.ts";
import type { KnownKind } from "../kinds/table.ts";
import { BUILT_IN_KINDS, type Kinds } from "../kinds/table.ts";
import { marksOf, TIME_LIMIT } from "../objects/marks.ts";
import type { KubePod } from "../objects/wire.ts";

export interface OwnedSet
  extends Pick<PodSetTemplate, "name" | "labels" | "count" | "most" | "numbering" | "network"> {
  /** The time-limit mark of its template. */
  readonly timeLimit?: string;
}

/** What a pod needs to know of an object that owns it. Its pods are read again whenever this changes. */
export interface Owner
  extends Pick<Kind, "gang" | "service" | "wraps">,
    Pick<Description, "size" | "needsPlaced" | "failurePolicy" | "groupPerReplica" | "indexed" | "deadline"> {
  readonly uid: string;
  readonly name: string;
  /** `Kind/name` */
  readonly key: string;
  readonly createdAt: string | undefined;
  /** Its labels and annotations. */
  readonly marks: Labels;
  /** How many pods it runs at once. */
  readonly pods: number;
  readonly podSets: readonly OwnedSet[];
  /** Its own controller. */
  readonly parent?: V1OwnerReference;
}

/** What is above a pod. */
export interface Lineage {
  /** Its controller first. A template has none, since the objects that will make its pods may not exist yet. */
  readonly owners: readonly Owner[];
  /** The topmost. */
  readonly workload: Owner | undefined;
  /** For a template: the set that it is of. */
  readonly podSet?: OwnedSet;
}

export const NO_LINEAGE: Lineage = { owners: [], workload: undefined };

/** A wrapper may be above any of the others, so it is looked for last. */
const NAMED = BUILT_IN_KINDS.all
  .filter(({ nameLabel }) => nameLabel)
  .sort((a, b) => Number(a.wraps ?? false) - Number(b.wraps ?? false));

export function ownerOf(kind: KnownKind, object: Owned, description: Description): Owner {
  const { uid, name, creationTimestamp: createdAt } = object.metadata;
  const { gang, service, wraps } = kind;
  const { podSets, size, needsPlaced, failurePolicy, groupPerReplica, indexed, deadline } = description;
  // This changes with each pod that is spared, and must not have all the others read again.
  const { [EXCUSED]: _, ...marks } = marksOf(object.metadata);
  return {
    ...{ uid, name, createdAt, gang, service, wraps, size, needsPlaced, groupPerReplica, indexed, deadline },
    key: `${kind.name}/${name}`,
    marks,
    failurePolicy,
    pods: sum(podSets, ({ count }) => count),
    podSets: podSets.map(({ name, labels, count, most, numbering, network, template }) => ({
      name,
      labels,
      count,
      most,
      numbering,
      network,
      timeLimit: template?.metadata?.annotations?.[TIME_LIMIT] ?? template?.metadata?.labels?.[TIME_LIMIT],
    })),
    parent: controllerOf(object),
  };
}

/** A CRD may not be installed, and its workloads' pods can still be scheduled by their own marks. */
export function sourceOf(kinds: Kinds, kind: KnownKind): Source<Owned, Owner> {
  return {
    path: kind.path,
    ownerKind: kind.id,
    optional: !kind.essential,
    dispensable: !kind.essential,
    keep: (object) => ownerOf(kind, object, describeSafely(kinds, kind, object)),
    shelf: kind.nameLabel ? ({ metadata }) => `${metadata.namespace}/${metadata.name}` : undefined,
  };
}

/** A CRD can let anything be written in it. An object that makes no sense has no pod sets, and harms no other. */
export function describeSafely(kinds: Kinds, kind: Kind, object: Owned): Description {
  try {
    const description = kinds.describe(kind, object);
    const counted = description.podSets.every(({ count }) => Number.isInteger(count) && count >= 0);
    return counted ? description : { ...description, podSets: [] };
  } catch {
    return { podSets: [], begun: true, outcome: undefined };
  }
}

/** The pod's controller, and that one's in turn, for as long as they are of kinds that Berth reads. */
export function lineageOf(pod: KubePod, lookup: Lookup): Lineage {
  const chain: Owner[] = [];
  const climb = (from: V1OwnerReference | undefined): void => {
    for (let reference = from; reference; reference = chain.at(-1)?.parent) {
      const owner = lookup.owner(pod.metadata.namespace, reference) as Owner | undefined;
      if (!owner || chain.some(({ uid }) => uid === owner.uid)) return;
      chain.push(owner);
    }
  };
  climb(controllerOf(pod));
  for (const kind of NAMED) climb(namedBy(pod, kind, lookup));
  return { owners: chain, workload: chain.at(-1) };
}

/** Of several that have had the name, the pod is the newest's that is no younger than itself. */
function namedBy({ metadata }: KubePod, kind: KnownKind, lookup: Lookup): V1OwnerReference | undefined {
  const name = kind.nameLabel && labelOf(metadata.labels ?? {}, kind.nameLabel);
  if (!name) return undefined;
  const namesakes = lookup.all(sourceOf(BUILT_IN_KINDS, kind), `${metadata.namespace}/${name}`);
  const owner = namesakes.findLast(
    ({ createdAt = "" }) => createdAt <= (metadata.creationTimestamp ?? createdAt),
  );
  return owner && { apiVersion: kind.apiVersion, kind: kind.name, name, uid: owner.uid };
}

/** The topmost of the owners, or else the pod's controller, of a kind that Berth does not read. */
export function workloadOf(pod: KubePod, owners: readonly Owner[]): WorkloadReference | undefined {
  const { labels } = pod.metadata;
  const revision = labels?.["pod-template-hash"] ?? labels?.["controller-revision-hash"];
  const [top, controller] = [owners.at(-1), controllerOf(pod)];
  if (top) return { uid: top.uid, key: top.key, podSet: podSetOf(pod, owners), revision };
  return controller && { uid: controller.uid, key: `${controller.kind}/${controller.name}`, revision };
}

function podSetOf(pod: KubePod, owners: readonly Owner[]): string | undefined {
  const [top, below] = [owners.at(-1), owners.slice(0, -1)];
  const labels = Object.assign({}, ...below.map(({ marks }) => marks), marksOf(pod.metadata));
  if (!top?.wraps) return setLabelled(top?.podSets ?? [], labels)?.name;
  const part = below.at(-1);
  if (part) return nameWithin(part.key, podSetOf(pod, below) ?? MAIN);
  const controller = controllerOf(pod);
  const maker =
    controller && controller.uid !== top.uid ? controller : { kind: "Pod", name: pod.metadata.name };
  return nameWithin(`${maker.kind}/${maker.name}`, MAIN);
}

/** The first of the pod sets whose labels an object has, or the only one. */
export function setLabelled<S extends Pick<PodSetTemplate, "labels">>(
  sets: readonly S[],
  has: Labels = {},
): S | undefined {
  if (sets.length === 1) return sets[0];
  return sets.find(({ labels = {} }) =>
    Object.entries(labels).every(([key, value]) => labelOf(has, key) === value),
  );
}
