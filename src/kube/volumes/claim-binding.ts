import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { WriteResult } from "../../engine/ports/cluster.ts";
import { unlessNotFound } from "../client/api-error.ts";
import type { KubeClient } from "../client/client.ts";
import { attempt } from "../client/writes.ts";
import { type KubeClaim, readClaim, SELECTED_NODE } from "./claim.ts";
import { isKeptFor, type KubeVolume, readVolume } from "./volume.ts";

const PATIENCE_MS = 10 * MINUTE;
const SHORTEST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 5 * SECOND;

/**
 * Gives each claim its chosen volume, or has one made for the node, and waits until all are bound.
 * Whether the node can reach what they end up with is for the engine to check.
 */
export async function settleClaims(
  client: KubeClient,
  node: string,
  volumes: ReadonlyMap<string, string | undefined>,
): Promise<WriteResult> {
  const startedAt = performance.now();
  let pending = Array.from(volumes, ([key, volume]) => new ClaimBinding(client, key, node, volume));
  while (!client.closed.aborted) {
    // A conflict or an outage only means another look.
    const outcomes = await Promise.all(pending.map((claim) => attempt(claim.advance())));
    const refusal = outcomes.find(({ result }) => result === "refused");
    if (refusal) return refusal;
    for (const claim of pending) if (claim.failure) return refused(claim, claim.failure);
    pending = pending.filter(({ bound }) => !bound);
    if (!pending[0]) return { result: "done" };

    const waitedMs = performance.now() - startedAt;
    if (waitedMs >= PATIENCE_MS)
      return refused(pending[0], `is not bound after ${formatDuration(PATIENCE_MS)}`);
    // Looking less often as time passes adds at most a quarter to the wait.
    const pauseMs = Math.min(Math.max(waitedMs / 4, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    await sleep(pauseMs, undefined, { signal: client.closed }).catch(() => {});
  }
  return { result: "unknown", cause: "the Kubernetes client is closed" };
}

function refused({ name }: ClaimBinding, failure: string): WriteResult {
  return { result: "refused", cause: `PersistentVolumeClaim ${name} ${failure}` };
}

/** One claim on its way to a volume. Each write is decided from a fresh read, and lands only on that version. */
class ClaimBinding {
  readonly name: string;
  bound = false;
  failure: string | undefined;
  /** The request has been seen in place, so if it is missing, it was turned down. */
  #asked = false;
  readonly #client: KubeClient;
  readonly #path: string;
  readonly #node: string;
  readonly #volume: string | undefined;

  constructor(client: KubeClient, key: string, node: string, volume: string | undefined) {
    const slash = key.indexOf("/");
    const [namespace, name] = [key.slice(0, slash), key.slice(slash + 1)];
    this.name = name;
    this.#client = client;
    this.#path = `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${name}`;
    this.#node = node;
    this.#volume = volume;
  }

  async advance(): Promise<void> {
    const claim = await this.#find<KubeClaim>(this.#path);
    const state = claim && readClaim(claim).state;
    if (state === "bound") this.bound = true;
    else if (!claim || state !== "unbound")
      this.failure = state === "lost" ? "has lost its volume" : "was deleted";
    else this.failure = await (this.#volume ? this.#take(claim, this.#volume) : this.#provision(claim));
  }

  /** Points the volume at the claim, and leaves the rest to the PersistentVolume controller. */
  async #take(object: KubeClaim, volumeName: string): Promise<string | undefined> {
    const path = `/api/v1/persistentvolumes/${volumeName}`;
    const found = await this.#find<KubeVolume>(path);
    const volume = found && readVolume(found);
    if (!volume || volume.terminating) return `cannot have volume ${volumeName}, which was deleted`;
    if (!isKeptFor(volume, readClaim(object))) {
      if (volume.keptFor) return `cannot have volume ${volumeName}, which ${volume.keptFor.key} has taken`;
      if (this.#asked) return `was not given volume ${volumeName}`;
      const { namespace, name, uid } = object.metadata;
      // With this mark, the controller frees the volume again if the claim is bound to another.
      const annotations = { "pv.kubernetes.io/bound-by-controller": "yes" };
      await this.#client.patch(path, {
        metadata: { resourceVersion: found.metadata.resourceVersion, annotations },
        spec: { claimRef: { apiVersion: "v1", kind: "PersistentVolumeClaim", namespace, name, uid } },
      });
    }
    this.#asked = true;
    return undefined;
  }

  async #provision(object: KubeClaim): Promise<string | undefined> {
    const { selectedNode, shareable } = readClaim(object);
    if (selectedNode === undefined) {
      if (this.#asked) return `could not be provisioned for ${this.#node}`;
      const { resourceVersion } = object.metadata;
      await this.#client.patch(this.#path, {
        metadata: { resourceVersion, annotations: { [SELECTED_NODE]: this.#node } },
      });
    } else if (selectedNode !== this.#node && !shareable) {
      return `is being provisioned for ${selectedNode}`;
    }
    this.#asked = true;
    return undefined;
  }

  #find<T>(path: string): Promise<T | undefined> {
    return unlessNotFound(this.#client.get<T>(path));
  }
}
