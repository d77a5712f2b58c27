import { pino } from "pino";
import type { ClusterEvent } from "../../engine/ports/cluster.ts";
import { Catalog, type Source } from "../cache/catalog.ts";
import { Feed } from "../cache/feed.ts";
import type { KubeClient } from "../client/client.ts";
import { translateNode } from "../nodes/node.ts";
import type { KubeNode, KubePod } from "../objects/wire.ts";
import { stored } from "../objects.fixture.ts";
import { translatePod } from "../pods/pod.ts";
import { claimFeed } from "./claim-feed.ts";
import { DEVICE_CLASSES } from "./classes.ts";
import { CLAIM_TEMPLATES } from "./pod-devices.ts";
import { SliceFeed } from "./slice-feed.ts";

/** Berth's readers with no API server, which lets through the fields of any version of Kubernetes. */
export function readers() {
  const catalog = new Catalog({} as KubeClient, pino({ level: "error" }));
  const nodes = new Map<string, ReturnType<typeof translateNode>>();
  const pods = new Map<string, ReturnType<typeof translatePod>>();
  const events: ClusterEvent[] = [];
  /** The names of the nodes and pods, each time that one is read. */
  const reads: string[] = [];
  const feed = <Raw extends KubeNode | KubePod, Value extends { name: string }>(
    into: Map<string, Value>,
    translate: (object: Raw, lookup: Catalog["glance"]) => Value,
  ) =>
    new Feed<Raw, Value>(catalog, {
      trim: (object) => object,
      translate,
      put: (value) => reads.push(value.name) && into.set(value.name, value),
      remove() {},
    });
  const kept = <Raw extends { metadata: KubeNode["metadata"] }, Kept>(
    source: Source<Raw, Kept>,
    namespace: string,
  ) => ({
    put: (object: Raw) => catalog.publish(source, namespace, object.metadata.name, source.keep(object)),
  });
  const slices = new SliceFeed(catalog);
  const watchers: Record<string, { put(object: never): void }> = {
    Node: feed(nodes, translateNode),
    Pod: feed(pods, (pod: KubePod, lookup) => translatePod(pod, true, lookup)),
    ResourceSlice: slices,
    ResourceClaim: claimFeed(catalog, (event) => events.push(event)),
    DeviceClass: kept(DEVICE_CLASSES, ""),
    ResourceClaimTemplate: kept(CLAIM_TEMPLATES, "default"),
  };

  async function put(...manifests: object[]): Promise<void> {
    for (const manifest of manifests as { kind: string }[])
      watchers[manifest.kind]?.put(stored(manifest) as never);
    await catalog.settled();
  }

  return { put, slices, nodes, pods, events, reads };
}

export function node(name: string, allocatable = {}, labels = {}): object {
  return { kind: "Node", metadata: { name, labels }, status: { allocatable } };
}
