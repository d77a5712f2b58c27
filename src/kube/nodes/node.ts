import type { NodeSpec, Taint } from "../../core/model/specs.ts";
import type { Lookup } from "../cache/catalog.ts";
import { readMillis, toAmounts } from "../objects/quantity.ts";
import type { KubeNode } from "../objects/wire.ts";
import { nodeStorage } from "../volumes/node-storage.ts";

/** A node's status lists its images, which would be most of Berth's memory. */
export function trimNode({
  metadata: { uid, resourceVersion, name, labels },
  spec,
  status,
}: KubeNode): KubeNode {
  return {
    metadata: { uid, resourceVersion, name, labels },
    spec: { taints: spec?.taints, unschedulable: spec?.unschedulable },
    status: {
      allocatable: status?.allocatable,
      conditions: status?.conditions?.filter(({ type }) => type === "Ready"),
    },
  };
}

export function translateNode(node: KubeNode, lookup: Lookup): NodeSpec {
  const { metadata, spec, status } = node;
  return {
    name: metadata.name,
    labels: metadata.labels ?? {},
    taints: (spec?.taints ?? []).map(({ key, value = "", effect }) => ({
      key,
      value,
      effect: effect as Taint["effect"],
    })),
    cordoned: spec?.unschedulable ?? false,
    down: status?.conditions?.some(({ type, status }) => type === "Ready" && status !== "True") ?? false,
    capacity: toAmounts(readMillis(status?.allocatable), "capacity"),
    ...nodeStorage(node, lookup),
  };
}
