import type { Pod } from "../../core/model/specs.ts";
import type { KubeClient } from "./client.ts";

/** A pod, unless it says otherwise. */
type Subject = Pick<Pod, "namespace" | "name" | "uid"> & {
  readonly apiVersion?: string;
  readonly kind?: string;
};

export function postEvent(
  client: KubeClient,
  { apiVersion = "v1", kind = "Pod", namespace, name, uid }: Subject,
  event: { readonly type: string; readonly reason: string; readonly message: string },
): Promise<unknown> {
  const now = new Date().toISOString();
  return client.post(`/api/v1/namespaces/${namespace}/events`, {
    metadata: { generateName: "berth-" },
    involvedObject: { apiVersion, kind, namespace, name, uid },
    source: { component: "berth" },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
    ...event,
  });
}
