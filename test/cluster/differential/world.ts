import type { V1ObjectMeta, V1PodSpec } from "@kubernetes/client-node";
import type { KubeClient } from "../../../src/kube/client/client.ts";
import type { Metadata, Wire } from "../../../src/kube/objects/wire.ts";
import { Random } from "../../../src/sim/random.ts";

/** The pods that both schedulers are asked about name this one. Neither ever binds them. */
export const SCHEDULER_NAME = "asked";

export const NAMESPACES = { red: { team: "a" }, green: { team: "a" }, blue: { team: "b" } };

export interface Manifest {
  metadata: Wire<V1ObjectMeta> & { name: string };
  [field: string]: unknown;
}

export interface PodDraft extends Manifest {
  metadata: Manifest["metadata"] & { namespace: string; labels: Record<string, string> };
  spec: Wire<V1PodSpec>;
}

/** What happens to an object once it exists. */
export interface Sequel {
  readonly status?: object;
  readonly terminating?: boolean;
  /** A pod that is made its controller. */
  readonly owner?: PodDraft;
}

interface Entry extends Sequel {
  readonly collection: string;
  readonly manifest: Manifest;
}

export interface Rule {
  /** What kube-scheduler says when this rule refuses. */
  readonly refusal: RegExp;
  /** Makes the pod subject to the rule, and adds whatever that takes to the world. */
  apply(pod: PodDraft, world: World): void;
}

export type Rules = Readonly<Record<string, Rule>>;

const AT_ONCE = 16;

/** The objects of one random cluster, and the dice that they are drawn with. */
export class World extends Random {
  readonly nodes: string[] = [];
  readonly #entries: Entry[] = [];
  #names = 0;

  name(prefix: string): string {
    return `${prefix}-${++this.#names}`;
  }

  /** Between `least` and `most` of the items, none twice. */
  some<T>(items: readonly T[], least: number, most: number): T[] {
    const left = [...items];
    return Array.from(
      { length: this.int(least, most) },
      () => left.splice(this.int(0, left.length - 1), 1)[0]!,
    );
  }

  times<T>(least: number, most: number, draw: () => T): T[] {
    return Array.from({ length: this.int(least, most) }, draw);
  }

  maybe<T>(probability: number, value: T): T | undefined {
    return this.chance(probability) ? value : undefined;
  }

  add(collection: string, manifest: Manifest, sequel: Sequel = {}): void {
    this.#entries.push({ collection, manifest, ...sequel });
  }

  /** Adds a pod that asks for nothing and tolerates everything, to be changed from there. */
  pod(
    spec: Partial<PodDraft["spec"]>,
    sequel?: Sequel,
    namespace = this.pick(Object.keys(NAMESPACES)),
  ): PodDraft {
    const pod: PodDraft = {
      metadata: { name: this.name("pod"), namespace, labels: {} },
      spec: { containers: [{ name: "main", image: "none" }], tolerations: [{ operator: "Exists" }], ...spec },
    };
    this.add(`/api/v1/namespaces/${namespace}/pods`, pod, sequel);
    return pod;
  }

  /** Adds a pod that is already on a node, whether or not it fits there. */
  resident(sequel?: Sequel): PodDraft {
    return this.pod({ nodeName: this.pick(this.nodes) }, sequel);
  }

  async create(client: KubeClient): Promise<void> {
    const uids = new Map<Manifest, string>();
    const create = async (entry: Entry): Promise<void> => {
      const { collection, manifest, status, terminating, owner } = entry;
      const metadata = {
        ...manifest.metadata,
        finalizers: terminating ? ["berth.dev/test"] : undefined,
        ownerReferences: owner && [
          {
            apiVersion: "v1",
            kind: "Pod",
            name: owner.metadata.name,
            uid: uids.get(owner),
            controller: true,
          },
        ],
      };
      const created = await client.post<{ metadata: Metadata }>(collection, { ...manifest, metadata });
      uids.set(manifest, created.metadata.uid);
      if (status) await client.patch(`${pathOf(entry)}/status`, { status });
      if (terminating) await client.delete(pathOf(entry));
    };
    await inBatches(
      this.#entries.filter(({ owner }) => !owner),
      create,
    );
    await inBatches(
      this.#entries.filter(({ owner }) => owner),
      create,
    );
  }

  destroy(client: KubeClient): Promise<void> {
    return inBatches(this.#entries, async (entry) => {
      await client.delete(pathOf(entry), { gracePeriodSeconds: 0 });
      if (entry.terminating) await client.patch(pathOf(entry), { metadata: { finalizers: null } });
    });
  }
}

function pathOf({ collection, manifest }: Entry): string {
  return `${collection}/${manifest.metadata.name}`;
}

async function inBatches<T>(items: readonly T[], act: (item: T) => Promise<void>): Promise<void> {
  for (let i = 0; i < items.length; i += AT_ONCE) await Promise.all(items.slice(i, i + AT_ONCE).map(act));
}
