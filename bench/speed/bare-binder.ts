import { pino } from "pino";
import { KubeClient } from "../../src/kube/client/client.ts";
import { loadConnection } from "../../src/kube/client/kubeconfig.ts";
import { watch } from "../../src/kube/client/watch.ts";
import type { KubePod } from "../../src/kube/objects/wire.ts";

// The ceiling for any scheduler: it watches pods, and binds them to one node after another, 64 at a time.

const [kubeconfig, nodes] = process.argv.slice(2);
const client = new KubeClient(await loadConnection(kubeconfig));
const unbound: string[] = [];
let next = 0;
let workers = 0;
let listed = false;

async function work(): Promise<void> {
  for (workers++; next < unbound.length; ) {
    const target = { kind: "Node", name: `node-${next % Number(nodes)}` };
    const name = unbound[next++];
    await client.post(`/api/v1/namespaces/default/pods/${name}/binding`, { metadata: { name }, target });
  }
  workers--;
}

function hire(): void {
  while (listed && workers < 64 && next < unbound.length) void work();
}

function put({ metadata, spec }: KubePod): void {
  if (!spec.nodeName) unbound.push(metadata.name);
  hire();
}

await watch(client, "/api/v1/pods", { put, remove() {} }, { log: pino({ level: "error" }) }).ready;
listed = true;
hire();
