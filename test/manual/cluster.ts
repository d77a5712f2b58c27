import { pino } from "pino";
import { type ControlPlane, startControlPlane } from "../../src/sandbox/control-plane.ts";
import { EXAMPLE_NODES } from "../../src/sandbox/examples.ts";
import { publishDevices } from "../../src/sandbox/stand-in-driver.ts";
import { addNode, playKubelet } from "../../src/sandbox/stand-in-nodes.ts";
import { type Postgres, startPostgres } from "../support/postgres.ts";

/** What the control plane goes on making for itself. */
const SYSTEMS =
  /\/kube-(system|public|node-lease)\/|\/masterleases\/|\/default\/(default|kube-root-ca\.crt)$/;

export interface ManualCluster {
  readonly plane: ControlPlane;
  readonly postgres: Postgres;
  readonly crashed: Promise<Error>;
  /** Leaves only the sandbox's nodes and devices. */
  reset(): Promise<void>;
  stop(): Promise<void>;
}

/** The servers that all pages share. */
export async function startCluster(): Promise<ManualCluster> {
  const [plane, postgres] = await Promise.all([startControlPlane(), startPostgres()]);
  const kubelet = playKubelet(plane.client, { log: pino({ level: "silent" }) });
  const original = new Set(await keysIn(plane));
  const added = async () => (await keysIn(plane)).filter((key) => !original.has(key) && !SYSTEMS.test(key));
  return {
    plane,
    postgres,
    crashed: Promise.race([plane.crashed, postgres.crashed]),
    async reset() {
      // Deleting in etcd takes every kind, and waits for no finalizer. A controller may add something meanwhile.
      for (let keys = await added(); keys.length > 0; keys = await added())
        await Promise.all(keys.map((key) => etcd(plane, "deleterange", { key: btoa(key) })));
      await plane.client.put("/api/v1/namespaces/default", { metadata: { name: "default" } });
      for (const node of EXAMPLE_NODES) await addNode(plane.client, node);
      await publishDevices(plane.client, EXAMPLE_NODES);
    },
    async stop() {
      kubelet.stop();
      await Promise.all([plane.stop(), postgres.stop()]);
    },
  };
}

async function keysIn(plane: ControlPlane): Promise<string[]> {
  const range = { key: btoa("/registry/"), range_end: btoa("/registry0"), keys_only: true };
  const { kvs } = (await etcd(plane, "range", range)) as { kvs: { key: string }[] };
  return kvs.map(({ key }) => atob(key));
}

async function etcd({ etcdUrl }: ControlPlane, call: string, body: object): Promise<unknown> {
  const reply = await fetch(`${etcdUrl}/v3/kv/${call}`, { method: "POST", body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(`etcd refused a ${call}: ${await reply.text()}`);
  return reply.json();
}
