import type { ResourceV1ResourceClaim, V1Pod } from "@kubernetes/client-node";
import { pino } from "pino";
import { KubeClient } from "../../src/kube/client/client.ts";
import { loadConnection } from "../../src/kube/client/kubeconfig.ts";
import { watch } from "../../src/kube/client/watch.ts";
import type { KubeResourceClaim } from "../../src/kube/devices/api.ts";
import type { KubePod } from "../../src/kube/objects/wire.ts";
import { type ControlPlane, startControlPlane } from "../../src/sandbox/control-plane.ts";
import { addNode } from "../../src/sandbox/stand-in-nodes.ts";
import {
  claimTemplate,
  DEVICE_API,
  deviceClass,
  fromTemplates,
  gpus,
  RESOURCE_CLAIMS,
  resourceSlice,
} from "../../test/support/devices.ts";
import { waitFor } from "../../test/support/wait-for.ts";
import type { Contender, ContenderName } from "./contenders.ts";
import { CONTENDERS, SCHEDULER } from "./contenders.ts";
import { withPostgres } from "./postgres.ts";

export const NODES = 1000;
const BARE_NODE = { cpu: "64", memory: "512Gi" };
const BARE_POD = { cpu: "4", memory: "32Gi" };
export const NODE = { ...BARE_NODE, "nvidia.com/gpu": "8" };
export const POD = { ...BARE_POD, "nvidia.com/gpu": "1" };
export const PODS = "/api/v1/namespaces/default/pods";
export const LOG = pino({ level: "error" });
const TEMPLATE = "gpu";

interface Options {
  /** Nodes publish their GPUs in slices, and each pod has a claim from a template. Its controller is the only one that runs. */
  readonly claims?: boolean;
  readonly nodes?: number;
  readonly controllers?: string[];
  readonly apiServerFlags?: string[];
}

/** A new Postgres server and a control plane with idle nodes, on which bindings are timed from outside. */
export class Arena {
  readonly plane: ControlPlane;
  /** For all but the contender. It has a name of its own in the audit log. */
  readonly client: KubeClient;
  /** When each binding was seen. */
  readonly boundAt: number[] = [];
  readonly databaseUrl: string;
  readonly #claims: boolean;
  /** When the first write to a claim was seen. A scheduler may allocate a whole backlog before it binds any of it. */
  #claimedAt = Infinity;
  #onBound = (): void => {};
  /** Told of each pod as it is first seen bound. */
  onBinding = (_pod: KubePod): void => {};

  private constructor(plane: ControlPlane, client: KubeClient, databaseUrl: string, claims: boolean) {
    this.client = client;
    this.plane = plane;
    this.#claims = claims;
    this.databaseUrl = databaseUrl;
  }

  static use<T>(play: (arena: Arena) => Promise<T>, options: Options = {}): Promise<T> {
    const { claims = false, nodes = NODES, apiServerFlags } = options;
    const { controllers = claims ? ["resourceclaim-controller"] : [] } = options;
    return withPostgres(async (url) => {
      const plane = await startControlPlane({ controllers, apiServerFlags });
      const arena = new Arena(plane, await clientOf(plane), url, claims);
      try {
        await arena.#addNodes(nodes);
        await arena.#observe();
        return await play(arena);
      } finally {
        await arena.client.close();
        await plane.stop();
      }
    });
  }

  admit(name: ContenderName): Promise<Contender> {
    return CONTENDERS[name](this.plane, this.databaseUrl, NODES);
  }

  createPod(
    gang: string,
    size: number,
    index: number,
    annotations?: Record<string, string>,
  ): Promise<unknown> {
    const resources = this.#claims ? { limits: BARE_POD, claims: [{ name: TEMPLATE }] } : { limits: POD };
    return this.client.post(PODS, {
      metadata: {
        name: `${gang}-${index}`,
        labels: { "berth.dev/group": gang, "berth.dev/group-size": `${size}` },
        annotations,
      },
      spec: {
        schedulerName: SCHEDULER,
        restartPolicy: "Never",
        containers: [{ name: "main", image: "busybox", resources }],
        ...(this.#claims && fromTemplates(TEMPLATE)),
      },
    });
  }

  /** Makes a backlog of gangs of one size. */
  createGangs(pods: number, size: number): Promise<void> {
    return inParallel(pods, (i) => this.createPod(`gang-${Math.floor(i / size)}`, size, i % size));
  }

  /** Resolves once this many pods are bound. */
  bound(count: number): Promise<void> {
    return new Promise((resolve) => {
      this.#onBound = () => this.boundAt.length >= count && resolve();
      this.#onBound();
    });
  }

  /** The same, with the pods a second from the first write that was seen to the last binding. */
  async rateOf(count: number): Promise<number> {
    await this.bound(count);
    return (1000 * count) / (Math.max(...this.boundAt) - Math.min(this.#claimedAt, ...this.boundAt));
  }

  /** Resolves once the controller has made every pod's claim, so that it sets no scheduler's pace. */
  async claimsMade(): Promise<void> {
    const made = async (): Promise<boolean> => {
      const { items } = await this.client.get<{ items: V1Pod[] }>(PODS);
      return items.every(({ status }) => status?.resourceClaimStatuses);
    };
    await waitFor("every pod to have its claim", made, { timeoutMs: 600_000, pollMs: 2000 });
    await this.#observeClaims();
  }

  /** How many different ones the claims have. */
  async allocatedDevices(): Promise<number> {
    const { items } = await this.client.get<{ items: ResourceV1ResourceClaim[] }>(RESOURCE_CLAIMS);
    const results = items.flatMap(({ status }) => status?.allocation?.devices?.results ?? []);
    return new Set(results.map(({ pool, device }) => `${pool}/${device}`)).size;
  }

  async #addNodes(count: number): Promise<void> {
    const { client } = this;
    const allocatable = this.#claims ? BARE_NODE : NODE;
    await inParallel(count, (i) => addNode(client, { name: `node-${i}`, allocatable }));
    if (!this.#claims) return;
    await client.post(`${DEVICE_API}/deviceclasses`, deviceClass());
    await client.post(`${DEVICE_API}/namespaces/default/resourceclaimtemplates`, claimTemplate(TEMPLATE));
    await inParallel(count, (i) => client.post(`${DEVICE_API}/resourceslices`, sliceOf(`node-${i}`)));
  }

  #observeClaims(): Promise<void> {
    const put = ({ metadata }: KubeResourceClaim): void => {
      if (!metadata.finalizers) return;
      this.#claimedAt = Math.min(this.#claimedAt, performance.now());
      watching.stop();
    };
    const watching = watch(this.client, RESOURCE_CLAIMS, { put, remove() {} }, { log: LOG });
    return watching.ready;
  }

  #observe(): Promise<void> {
    const seen = new Set<string>();
    const put = (pod: KubePod): void => {
      if (seen.size === seen.add(pod.metadata.uid).size) return;
      this.boundAt.push(performance.now());
      this.onBinding(pod);
      this.#onBound();
    };
    const path = `/api/v1/pods?fieldSelector=${encodeURIComponent("spec.nodeName!=")}`;
    return watch(this.client, path, { put, remove() {} }, { log: LOG }).ready;
  }
}

async function clientOf({ kubeconfig }: ControlPlane): Promise<KubeClient> {
  const connection = await loadConnection(kubeconfig);
  const credentials = {
    ...(await connection.credentials?.()),
    headers: { "user-agent": "arena" },
    refreshAt: undefined,
  };
  return new KubeClient({ ...connection, credentials: async () => credentials });
}

function sliceOf(node: string): object {
  const devices = gpus(8, (i) => ({
    attributes: { model: { string: "H100" }, uuid: { string: `GPU-${node}-${i}` } },
    capacity: { memory: { value: "80Gi" } },
  }));
  return resourceSlice(node, devices);
}

export async function inParallel(count: number, task: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < count) await task(next++);
  };
  await Promise.all(Array.from({ length: 64 }, worker));
}
