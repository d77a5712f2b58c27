import type { V1OwnerReference } from "@kubernetes/client-node";
import type { Labels } from "../../core/model/labels.ts";
import type { WorkloadReference } from "../../engine/ports/cluster.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import type { KubePod, Metadata } from "../objects/wire.ts";
import { type Kind, kindIdOf, MAIN, READ_KINDS } from "./kinds.ts";
import { marksOf } from "./marks.ts";

/** What a pod needs to know of an object that owns it. Its pods are read again whenever this changes. */
export interface Owner {
  readonly name: string;
  /** Its labels and annotations. */
  readonly marks: Labels;
  /** How many pods it runs at once. */
  readonly size?: number;
  readonly needsPlaced?: boolean;
  readonly service?: boolean;
  readonly podSetLabel?: string;
  /** Its own controller. */
  readonly parent?: V1OwnerReference;
}

export type Owned = {
  metadata: Metadata & {
    ownerReferences?: V1OwnerReference[];
    creationTimestamp?: string;
    deletionTimestamp?: string;
  };
};

/** By API version and kind. */
export const OWNERS = new Map(Array.from(READ_KINDS, ([id, kind]) => [id, sourceOf(id, kind)]));

export function controllerOf({ metadata }: Owned): V1OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** The pod's controller, and that one's in turn, for as long as they are of kinds that Berth reads. */
export function ownersOf(pod: KubePod, lookup: Lookup): Owner[] {
  const chain: Owner[] = [];
  for (let reference = controllerOf(pod); reference; reference = chain.at(-1)?.parent) {
    const source = OWNERS.get(kindIdOf(reference));
    const owner = source && lookup.owner(source, pod.metadata.namespace, reference);
    if (!owner || chain.includes(owner)) break;
    chain.push(owner);
  }
  return chain;
}

/** The topmost of the owners, or else the pod's controller, of a kind that Berth does not read. */
export function workloadOf(
  pod: KubePod,
  owners: readonly Owner[],
  mark: (name: string) => string | undefined,
): WorkloadReference | undefined {
  const reference = owners.at(-2)?.parent ?? controllerOf(pod);
  const top = owners.at(-1);
  const podSet = top && (top.podSetLabel ? mark(top.podSetLabel) : MAIN);
  const { labels } = pod.metadata;
  const revision = labels?.["pod-template-hash"] ?? labels?.["controller-revision-hash"];
  return reference && { uid: reference.uid, key: `${reference.kind}/${reference.name}`, podSet, revision };
}

function sourceOf(
  id: string,
  { path, optional, dispensable, service, podSetLabel, describe }: Kind,
): Source<Owned, Owner> {
  const keep = (object: Owned): Owner => {
    const { podSets, needsPlaced } = describe(object as never);
    const size = podSets.reduce((sum, { count }) => sum + count, 0);
    const { name } = object.metadata;
    return {
      name,
      marks: marksOf(object.metadata),
      size,
      needsPlaced,
      service,
      podSetLabel,
      parent: controllerOf(object),
    };
  };
  return { path, optional, dispensable, ownerKind: id, keep };
}
