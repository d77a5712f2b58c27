import type { V1APIResourceList } from "@kubernetes/client-node";
import type { Logger } from "pino";
import { OBJECT_NAME } from "../../hub/requests.ts";
import type { Delivery, Job } from "../../hub/schemas.ts";
import { ApiError, type KubeClient } from "../../kube/client/client.ts";
import { watch } from "../../kube/client/watch.ts";
import { CLAIM_KINDS, type ClaimReference, collectionOfClaims } from "../../kube/manifests/claims.ts";
import {
  CLAIMS_LABEL,
  CLUSTER_LABEL,
  claimFor,
  FINALIZER,
  JOB_LABEL,
  jobIdOf,
  objectFor,
  type Workload,
} from "./workload.ts";

/** What the cluster's operator lets the hub's jobs be. */
export interface Allowed {
  /** Such as `batch/v1/Job`. */
  readonly kinds: readonly string[];
  readonly namespaces: readonly string[];
}

type Place = Pick<Job, "kind" | "namespace" | "name">;

export interface Held {
  readonly place: Place;
  readonly workload: Workload;
}

/** The hub's workloads in one cluster. It reaches only the allowed kinds and namespaces. */
export class Workloads {
  /** By UID, those that still have the finalizer. It follows a watch, so it may lag. */
  readonly held = new Map<string, Held>();
  readonly #client: KubeClient;
  readonly #cluster: string;
  /** By kind and namespace. */
  readonly #collections = new Map<string, string>();

  constructor(client: KubeClient, cluster: string) {
    this.#client = client;
    this.#cluster = cluster;
  }

  /** Rejects if the cluster lacks a kind, or the agent may not list it. */
  async open({ kinds, namespaces }: Allowed, log: Logger): Promise<void> {
    for (const kind of kinds) {
      const { root, plural } = await discover(this.#client, kind);
      for (const namespace of namespaces) {
        const collection = `${root}/namespaces/${namespace}/${plural}`;
        this.#collections.set(`${kind} ${namespace}`, collection);
        await this.#follow(collection, kind, log);
      }
    }
  }

  /** The hub has checked the name, but it goes into a path, and the hub is not this cluster's to trust. */
  allows({ kind, namespace, name }: Place): boolean {
    return this.#collections.has(`${kind} ${namespace}`) && OBJECT_NAME.test(name);
  }

  /** Whatever has that name now, the hub's or not. */
  find(place: Place): Promise<Workload | undefined> {
    return this.#client.get<Workload>(this.#pathOf(place)).catch(unless(404));
  }

  /** Its claims come first, since a workload that exists is never made again. */
  async create(job: Delivery): Promise<Workload> {
    for (const claim of job.claims ?? [])
      await this.#client
        .post(collectionOfClaims(claim.kind, job.namespace), claimFor(job, claim))
        .catch(unless(409));
    return this.#client.post(this.#collectionOf(job), objectFor(job, this.#cluster));
  }

  /** Those that were made for a job. An agent that may not delete any is taken not to have made any. */
  async deleteClaims({ id, namespace }: Pick<Job, "id" | "namespace">): Promise<void> {
    const query = new URLSearchParams({ labelSelector: `${JOB_LABEL}=${id}` });
    for (const kind of Object.keys(CLAIM_KINDS) as ClaimReference["kind"][])
      await this.#client.delete(`${collectionOfClaims(kind, namespace)}?${query}`).catch(unless(403, 404));
  }

  /** In the foreground, or its pods would run on for as long as the finalizer keeps it. */
  async delete({ place, workload: { metadata } }: Held): Promise<void> {
    const options = { propagationPolicy: "Foreground", preconditions: { uid: metadata.uid } };
    await this.#client.delete(this.#pathOf(place), options).catch(unless(404, 409));
  }

  /** Takes the finalizer off. If the object has changed meanwhile, it stays held, to be tried again. */
  async release({ place, workload }: Held): Promise<void> {
    const { resourceVersion, finalizers = [], labels } = workload.metadata;
    const id = jobIdOf(workload);
    if (id && labels?.[CLAIMS_LABEL]) await this.deleteClaims({ id, namespace: place.namespace });
    const patch = { metadata: { resourceVersion, finalizers: finalizers.filter((it) => it !== FINALIZER) } };
    await this.#client.patch(this.#pathOf(place), patch).catch(unless(404, 409));
  }

  async #follow(collection: string, kind: string, log: Logger): Promise<void> {
    const path = `${collection}?labelSelector=${encodeURIComponent(`${CLUSTER_LABEL}=${this.#cluster}`)}`;
    // A watch would only go on retrying.
    await this.#client.get(`${path}&limit=1`);
    const put = (workload: Workload): void => {
      const { uid, namespace, name, finalizers } = workload.metadata;
      if (!finalizers?.includes(FINALIZER)) this.held.delete(uid);
      else this.held.set(uid, { place: { kind, namespace, name }, workload });
    };
    await watch(this.#client, path, { put, remove: (uid) => this.held.delete(uid) }, { log }).ready;
  }

  #collectionOf({ kind, namespace }: Place): string {
    return this.#collections.get(`${kind} ${namespace}`)!;
  }

  #pathOf(place: Place): string {
    return `${this.#collectionOf(place)}/${place.name}`;
  }
}

async function discover(client: KubeClient, kind: string): Promise<{ root: string; plural: string }> {
  const cut = kind.lastIndexOf("/");
  const apiVersion = kind.slice(0, cut);
  const root = apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
  const list = await client.get<V1APIResourceList>(root).catch(unless(404));
  const found = list?.resources.find(
    (it) => it.kind === kind.slice(cut + 1) && it.namespaced && !it.name.includes("/"),
  );
  if (!found) throw new Error(`this cluster has no namespaced kind ${kind}`);
  return { root, plural: found.name };
}

function unless(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof ApiError && statuses.includes(error.status))) throw error;
  };
}
