import type { NodeSpec } from "../../core/model/specs.ts";
import type { Taint } from "../../core/model/taints.ts";
import { OUTAGE_TAINTS } from "../../core/timeline/node-filter.ts";
import type { Lookup } from "../cache/catalog.ts";
import { withDevices } from "../devices/inventory.ts";
import { readMillis, toAmounts } from "../objects/quantity.ts";
import type { KubeNode } from "../objects/wire.ts";
import { nodeStorage } from "../volumes/node-storage.ts";

const CONDITIONS_READ = new Set(OUTAGE_TAINTS.values());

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
      declaredFeatures: status?.declaredFeatures,
      conditions: status?.conditions
        ?.filter(({ type }) => CONDITIONS_READ.has(type))
        .map(({ type, status, lastTransitionTime }) => ({ type, status, lastTransitionTime })),
    },
  };
}

export function translateNode(node: KubeNode, lookup: Lookup): NodeSpec {
  const { metadata, spec, status } = node;
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  const down = ready !== undefined && ready.status !== "True";
  // The taints outlast the condition by a moment, which is part of the same outage.
  const causes = spec?.taints?.map(({ key }) => OUTAGE_TAINTS.get(key));
  const outage = down ? ready : status?.conditions?.find(({ type }) => causes?.includes(type));
  const stated: NodeSpec = {
    name: metadata.name,
    labels: metadata.labels ?? {},
    taints: (spec?.taints ?? []).map(({ key, value = "", effect }) => ({
      key,
      value,
      effect: effect as Taint["effect"],
    })),
    cordoned: spec?.unschedulable ?? false,
    down,
    downSince: outage?.lastTransitionTime ? Date.parse(outage.lastTransitionTime) : undefined,
    capacity: toAmounts(readMillis(status?.allocatable), "capacity"),
    features: status?.declaredFeatures,
    ...nodeStorage(node, lookup),
  };
  return withDevices(stated, lookup);
}
