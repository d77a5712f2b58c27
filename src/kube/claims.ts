import type { Attempt, ClusterPod } from "../engine/cluster.ts";
import type { KubeClient } from "./client.ts";

export async function settleClaims(
  _client: KubeClient,
  _pod: ClusterPod,
  _node: string,
  _volumes: ReadonlyMap<string, string | undefined>,
): Promise<Attempt> {
  return { result: "refused", cause: "Berth cannot settle claims" };
}
