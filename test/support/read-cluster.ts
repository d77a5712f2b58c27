import { pino } from "pino";
import type { ClusterEvent } from "../../src/engine/ports/cluster.ts";
import type { KubeClient } from "../../src/kube/client/client.ts";
import { KubeCluster } from "../../src/kube/cluster.ts";

/** The cluster as Berth's own watches list it. */
export async function readCluster(client: KubeClient, schedulerName = "berth") {
  const events: ClusterEvent[] = [];
  const watching = new AbortController();
  const cluster = new KubeCluster(client, [schedulerName], pino({ level: "warn" }));
  await cluster.watch((event) => events.push(event), watching.signal);
  watching.abort();
  return { events, lookup: cluster.lookup };
}
