import type { V1APIResourceList } from "@kubernetes/client-node";
import type { Logger } from "pino";
import { OBJECT_NAME } from "../../hub/requests.ts";
import type { Delivery, Job } from "../../hub/schemas.ts";
import { ApiError, type KubeClient } from "../../kube/client/client.ts";
import { watch } from "../../kube/client/watch.ts";
import type { Kind } from "../../kube/kinds/kind.ts";
import { CLAIM_KINDS, type ClaimReference, collectionOfClaims } from "../../kube/manifests/claims.ts";
import { dormantForm, staysDormant, suspendFieldOf, wakingPatch } from "./dormant.ts";
import {
  CLAIMS_LABEL,
  CLUSTER_LABEL,
  claimFor,
  DORMANT,
  FINALIZER,
  JOB_LABEL,
  jobIdOf,
  objectFor,
  WITHDRAWN,
  type Workload,
} from "./workload.ts";

/** A new workload's controller writes to it a few times, and each write makes a conditional one fail. */
const MOST_TRIES = 8;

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
  /** By UID, those that have not been woken. */
  readonly #dormant = new Map<string, Held>();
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

  /** Whatever has that name now, the hub's or not. A dormant one is deleted first, so that nothing can wake it later. */
  async find(place: Place): Promise<Workload | undefined> {
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const workload = await this.#get(place);
      if (!workload || !this.#isDormant(workload)) return workload;
      if (workload.metadata.deletionTimestamp) return undefined;
      await this.#discard({ place, workload });
    }
    throw new Error(`${place.kind} ${place.namespace}/${place.name} keeps changing`);
  }

  /**
   * Its claims come first, since a workload that exists is never made again.
   * @param announce is awaited before the creation of a workload that cannot be dormant
   */
  async create(job: Delivery, kind: Kind | undefined, announce: () => Promise<void>): Promise<Workload> {
    for (const claim of job.claims ?? [])
      await this.#client
        .post(collectionOfClaims(claim.kind, job.namespace), claimFor(job, claim))
        .catch(unless(409));
    const collection = this.#collectionOf(job);
    const admit = (object: object) => this.#client.post<Workload>(`${collection}?dryRun=All`, object);
    const object = objectFor(job, this.#cluster);
    const wanted = await admit(object);
    const field = suspendFieldOf(kind, wanted);
    if (field) {
      const dormant = dormantForm(object, field);
      const admitted = await admit(dormant).catch(unless(400, 403, 422));
      if (admitted && staysDormant(admitted, field))
        return this.#wake(job, await this.#client.post(collection, dormant), wanted, field);
    }
    await announce();
    return this.#client.post(collection, object);
  }

  /** Deletes the dormant workloads. It is never called during a creation, so each is left over from one. */
  async sweep(): Promise<void> {
    for (const held of [...this.#dormant.values()]) await this.#discard(held);
  }

  async markWithdrawn({ place, workload: { metadata } }: Held): Promise<void> {
    const annotations = { [WITHDRAWN]: "true" };
    await this.#client.patch(this.#pathOf(place), { metadata: { uid: metadata.uid, annotations } });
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

  async #wake(
    place: Place,
    created: Workload,
    wanted: Workload,
    field: readonly string[],
  ): Promise<Workload> {
    let seen: Workload | undefined = created;
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      if (seen?.metadata.uid !== created.metadata.uid || seen.metadata.deletionTimestamp) break;
      const patch = wakingPatch(seen, wanted, field);
      const woken = await this.#client.patch<Workload>(this.#pathOf(place), patch).catch(unless(404, 409));
      if (woken) return woken;
      seen = await this.#get(place);
    }
    throw new Error(`${place.kind} ${place.namespace}/${place.name} was changed before it could start`);
  }

  /** Only as it was seen, since it may have been woken meanwhile. */
  async #discard({ place, workload: { metadata } }: Held): Promise<void> {
    const preconditions = { uid: metadata.uid, resourceVersion: metadata.resourceVersion };
    await this.#client
      .delete(this.#pathOf(place), { propagationPolicy: "Background", preconditions })
      .catch(unless(404, 409));
  }

  #isDormant({ metadata: { labels, annotations, finalizers } }: Workload): boolean {
    const isMarked = labels?.[CLUSTER_LABEL] === this.#cluster && annotations?.[DORMANT] !== undefined;
    return isMarked && !finalizers?.includes(FINALIZER);
  }

  #get(place: Place): Promise<Workload | undefined> {
    return this.#client.get<Workload>(this.#pathOf(place)).catch(unless(404));
  }

  async #follow(collection: string, kind: string, log: Logger): Promise<void> {
    const path = `${collection}?labelSelector=${encodeURIComponent(`${CLUSTER_LABEL}=${this.#cluster}`)}`;
    // A watch would only go on retrying.
    await this.#client.get(`${path}&limit=1`);
    const remove = (uid: string): void => {
      this.held.delete(uid);
      this.#dormant.delete(uid);
    };
    const put = (workload: Workload): void => {
      const { uid, namespace, name, finalizers, deletionTimestamp } = workload.metadata;
      const held = { place: { kind, namespace, name }, workload };
      remove(uid);
      if (finalizers?.includes(FINALIZER)) this.held.set(uid, held);
      else if (this.#isDormant(workload) && !deletionTimestamp) this.#dormant.set(uid, held);
    };
    await watch(this.#client, path, { put, remove }, { log }).ready;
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
