import { type Labels, labelOf } from "../../core/model/labels.ts";
import type { PodSetSpec, Workload } from "../../engine/ports/cluster.ts";
import type { Description, Owned, PodSetTemplate } from "../kinds/kind.ts";
import { controllerOf, isSeries } from "../kinds/kind.ts";
import { isUnsettled, suspensionOf } from "../kinds/suspension.ts";
import type { Kinds, KnownKind } from "../kinds/table.ts";
import { describeSafely, type Owner, ownerOf } from "./owners.ts";
import type { Parent, TreeNode } from "./tree.ts";

/** Reads a pod set's template as its pods will be read. */
export type TemplateReader = (
  set: PodSetTemplate,
  workload: Owner,
  namespace: string,
) => Pick<PodSetSpec, "marks" | "placeholder">;

/** Where an object is, and what kind it is of. */
export interface Address extends Pick<Workload, "uid" | "namespace"> {
  readonly name: string;
  readonly kind: KnownKind;
  /** The Jobs that are to be ended with it. */
  readonly jobs?: readonly Address[];
}

/** What is kept of one object of a kind that Berth reads. */
export interface Entry extends TreeNode {
  readonly version: number;
  /** As the object alone tells it. */
  readonly own: Workload;
  /** Its controller has yet to act on a suspension of Berth's. */
  readonly unsettled: boolean;
  readonly address: Address;
  readonly labels: Labels;
  /** The labels by which the objects that make each pod set are known. */
  readonly setLabels: Owner["podSets"];
  /** Only a wrapper and its parts keep these, since their templates are read together. */
  readonly wrapping?: { readonly owner: Owner; readonly description: Description };
}

export function entryOf(kinds: Kinds, kind: KnownKind, object: Owned, readTemplate: TemplateReader): Entry {
  const { uid, name, namespace = "", resourceVersion, deletionTimestamp, labels = {} } = object.metadata;
  const description = describeSafely(kinds, kind, object);
  const {
    podSets,
    size,
    needsPlaced,
    failurePolicy,
    indexed,
    deadline,
    suspended = false,
    outcome,
    ...traits
  } = description;
  const owner = ownerOf(kind, object, description);
  const controller = controllerOf(object);
  const master = controller && kinds.of(controller);
  return {
    uid,
    alias: kind.nameLabel && aliasOf(kind, namespace, name),
    parent: master ? { uid: controller.uid } : parentByLabel(kinds, kind, namespace, labels),
    version: Number(resourceVersion),
    unsettled: kind.suspension !== undefined && isUnsettled(kind.suspension, object),
    address: { uid, namespace, name, kind },
    labels,
    setLabels: owner.podSets,
    wrapping: kind.wraps || master?.wraps ? { owner, description } : undefined,
    own: {
      uid,
      namespace,
      key: owner.key,
      createdAt: owner.createdAt ? Date.parse(owner.createdAt) : 0,
      series: controller && isSeries(controller) ? controller.uid : undefined,
      podSets: specsOf(podSets, owner, namespace, readTemplate),
      service: kind.service,
      ...traits,
      ...(kind.suspension ? suspensionOf(kind.suspension, object) : { suspended }),
      outcome: outcome ?? (deletionTimestamp ? "Deleted" : undefined),
    },
  };
}

export function specsOf(
  sets: readonly PodSetTemplate[],
  workload: Owner,
  namespace: string,
  readTemplate: TemplateReader,
): PodSetSpec[] {
  return sets.map((set) => {
    const { template, labels, inherited, numbering, network, ...spec } = set;
    return { ...spec, ...readTemplate(set, workload, namespace) };
  });
}

function parentByLabel(kinds: Kinds, own: KnownKind, namespace: string, labels: Labels): Parent | undefined {
  for (const kind of kinds.all) {
    const name = kind.nameLabel && kind !== own && labelOf(labels, kind.nameLabel);
    if (name) return { alias: aliasOf(kind, namespace, name) };
  }
  return undefined;
}

function aliasOf({ id }: KnownKind, namespace: string, name: string): string {
  return `${id} ${namespace}/${name}`;
}
