import type { Labels } from "../../core/model/labels.ts";
import type { KubeClient } from "../client/client.ts";
import { podPath } from "../client/writes.ts";
import { PLACED } from "../kinds/job.ts";
import type { KubePod } from "../objects/wire.ts";
import type { TranslatedPod } from "./pod.ts";

/** Rejects unless the pod is still at that version. The annotations reach the pod in the same write as its node. */
export async function bindPod(
  client: KubeClient,
  pod: TranslatedPod,
  version: string,
  node: string,
  annotations: Labels,
): Promise<void> {
  const resourceVersion = pod.needsPlaced ? await markPlaced(client, pod, version) : version;
  await client.post(`${podPath(pod)}/binding`, {
    metadata: { name: pod.name, uid: pod.uid, resourceVersion, annotations },
    target: { kind: "Node", name: node },
  });
}

/**
 * A pod that its kubelet rejects has no exit code and loses the kubelet's conditions, so a Job's failure policy
 * has nothing to know it by but this. It goes first, since the Job could count the failure before a later write.
 * Each write names the version before it, so a fence still stops the binding wherever it falls.
 */
async function markPlaced(client: KubeClient, pod: TranslatedPod, resourceVersion: string): Promise<string> {
  const patch = {
    metadata: { uid: pod.uid, resourceVersion },
    status: { conditions: [{ type: PLACED, status: "True" }] },
  };
  const { metadata } = await client.patch<KubePod>(`${podPath(pod)}/status`, patch, "strategic");
  return metadata.resourceVersion;
}
