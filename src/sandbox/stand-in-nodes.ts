import type { V1Node, V1Taint } from "@kubernetes/client-node";
import type { Logger } from "pino";
import type { KubeClient } from "../kube/client/client.ts";
import { type Watch, watch } from "../kube/client/watch.ts";
import type { KubeDevice } from "../kube/devices/api.ts";
import { type BoundPod, StandInKubelet, type StoredNode } from "./stand-in-kubelet.ts";

/** Marks the nodes that have no kubelet of their own. */
const STAND_IN_LABEL = "sandbox.berth.dev/stand-in";

export interface StandInNode {
  name: string;
  /** Such as `{cpu: "8", memory: "32Gi", "nvidia.com/gpu": "8"}`. `pods` defaults to the kubelet's 110. */
  allocatable: Record<string, string>;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  taints?: V1Taint[];
  /** For the stand-in driver to publish. */
  devices?: readonly KubeDevice[];
}

/** Creates a Ready node with no machine behind it. Its pods run only while `playKubelet` does. */
export async function addNode(
  client: KubeClient,
  { name, allocatable, labels, annotations, taints }: StandInNode,
): Promise<void> {
  const resources = { pods: "110", ...allocatable };
  const node: V1Node = {
    metadata: {
      name,
      annotations,
      labels: {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        [STAND_IN_LABEL]: "true",
        ...labels,
      },
    },
    spec: { taints },
    status: {
      capacity: resources,
      allocatable: resources,
      conditions: [{ type: "Ready", status: "True", reason: "KubeletReady" }],
    },
  };
  await client.post("/api/v1/nodes", node);
}

/**
 * Acts as the kubelet of every node from `addNode`, now or later. No container runs: a pod ends when its
 * annotations or its command say (see pod-script.ts), at its deadline, or when it is deleted.
 */
export function playKubelet(client: KubeClient, { log }: { log: Logger }): Pick<Watch, "ready" | "stop"> {
  const kubelet = new StandInKubelet(client, log);
  const nodes = watch<StoredNode>(
    client,
    `/api/v1/nodes?labelSelector=${STAND_IN_LABEL}`,
    {
      put: (node) => kubelet.putNode(node),
      remove: (uid) => kubelet.removeNode(uid),
    },
    { log },
  );
  const pods = watch<BoundPod>(
    client,
    `/api/v1/pods?fieldSelector=${encodeURIComponent("spec.nodeName!=")}`,
    { put: (pod) => kubelet.putPod(pod), remove: (uid) => kubelet.removePod(uid) },
    { log },
  );
  return {
    ready: nodes.ready.then(() => pods.ready),
    stop() {
      nodes.stop();
      pods.stop();
      kubelet.stop();
    },
  };
}
