import type { V1APIResource, V1APIResourceList } from "@kubernetes/client-node";
import { unlessNotFound } from "../kube/client/api-error.ts";
import type { KubeClient } from "../kube/client/client.ts";

/** What the cluster serves under a path such as `/apis/batch/v1`. Anyone may ask that. */
export async function servedAt(client: KubeClient, path: string): Promise<V1APIResource[]> {
  return (await getIfThere<V1APIResourceList>(client, path))?.resources ?? [];
}

export function getIfThere<T>(client: KubeClient, path: string): Promise<T | undefined> {
  return unlessNotFound(client.get<T>(path));
}
