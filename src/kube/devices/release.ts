import { randomUUID } from "node:crypto";
import type { Pod } from "../../core/model/specs.ts";
import { unlessNotFound } from "../client/api-error.ts";
import type { KubeClient } from "../client/client.ts";
import { FENCE, podPath } from "../client/writes.ts";
import { controllerOf } from "../kinds/kind.ts";
import type { KubePod } from "../objects/wire.ts";
import { claimsPath, type KubeResourceClaim } from "./api.ts";
import { FINALIZER } from "./claim.ts";
import { claimsNamedBy } from "./pod-devices.ts";

/** Takes pods that are known to be unbound off their claims. */
export class ClaimReleaser {
  readonly #client: KubeClient;
  /** By a claim's path. The pods that share a claim take turns, or each would void the others' writes. */
  readonly #lastTurn = new Map<string, Promise<unknown>>();

  constructor(client: KubeClient) {
    this.#client = client;
  }

  /**
   * @param pod as it was after its own version had been changed
   * @param known the names of claims that have been seen reserved for it
   */
  async release(pod: KubePod, known: readonly string[]): Promise<void> {
    const pathOf = (name: string): string => `${claimsPath(pod.metadata.namespace)}/${name}`;
    const names = [...claimsNamedBy(pod).flatMap(({ name }) => name ?? []), ...known];
    const paths = Array.from(new Set(names), pathOf);
    const implied = pod.status?.extendedResourceClaimStatus?.resourceClaimName;
    await Promise.all(paths.map((path) => this.#inTurn(path, () => this.#leave(path, pod))));
    if (implied) await this.#discard(pathOf(implied), pod);
  }

  /** For claims that were made for a pod which does not name them. No write that is in flight can land on one afterwards. */
  async releaseDuplicates(
    pod: Pick<Pod, "uid" | "namespace" | "name">,
    names: readonly string[],
  ): Promise<void> {
    for (const name of names) {
      const path = `${claimsPath(pod.namespace)}/${name}`;
      const claim = await this.#fence(path);
      if (!claim) continue;
      const now = await this.#client.get<KubePod>(podPath(pod));
      if (now.spec.nodeName || claimsNamedBy(now).some((named) => named.name === name))
        throw new Error("the pod has been bound, or names other claims");
      await removeUser(this.#client, path, claim, pod.uid);
    }
  }

  #fence(path: string): Promise<KubeResourceClaim | undefined> {
    const fence = { metadata: { annotations: { [FENCE]: randomUUID() } } };
    return unlessNotFound(this.#client.patch<KubeResourceClaim>(path, fence));
  }

  async #inTurn(path: string, work: () => Promise<unknown>): Promise<void> {
    const turn = (this.#lastTurn.get(path) ?? Promise.resolve()).then(work, work);
    this.#lastTurn.set(path, turn);
    await turn.finally(() => this.#lastTurn.get(path) === turn && this.#lastTurn.delete(path));
  }

  async #leave(path: string, pod: KubePod): Promise<KubeResourceClaim | undefined> {
    const claim = await this.#fence(path);
    if (!claim) return undefined;
    // A leader that is paused here can wake after the next has placed the pod again, which first changes its mark.
    const now = await this.#client.get<KubePod>(podPath(pod.metadata));
    if (now.spec.nodeName || now.metadata.annotations?.[FENCE] !== pod.metadata.annotations?.[FENCE])
      throw new Error("the pod has been bound or fenced off since");
    return removeUser(this.#client, path, claim, pod.metadata.uid);
  }

  /** The pod's next node may have a device plugin, and its kubelet would wait for a claim that the pod still names. */
  async #discard(path: string, pod: KubePod): Promise<void> {
    const client = this.#client;
    const claim = await this.#leave(path, pod);
    if (claim && controllerOf(claim)?.uid === pod.metadata.uid) {
      const finalizers = claim.metadata.finalizers?.filter((name) => name !== FINALIZER);
      const metadata = { resourceVersion: claim.metadata.resourceVersion, finalizers };
      await unlessNotFound(client.patch(path, { metadata }));
      await unlessNotFound(client.delete(path, { preconditions: { uid: claim.metadata.uid } }));
    }
    await client.patch(`${podPath(pod.metadata)}/status`, {
      metadata: { resourceVersion: pod.metadata.resourceVersion },
      status: { extendedResourceClaimStatus: null },
    });
  }
}

/** Kubernetes deallocates a claim only if it has itself removed the last pod, so that is done in the same write. */
export async function removeUser(
  client: KubeClient,
  path: string,
  claim: KubeResourceClaim,
  podUid: string,
): Promise<KubeResourceClaim | undefined> {
  const users = claim.status?.reservedFor ?? [];
  const others = users.filter(({ uid }) => uid !== podUid);
  if (others.length === users.length) return claim;
  const { resourceVersion, finalizers } = claim.metadata;
  const freed = others.length === 0 && finalizers?.includes(FINALIZER) && { allocation: null, devices: null };
  const patch = { metadata: { resourceVersion }, status: { reservedFor: others, ...freed } };
  return unlessNotFound(client.patch<KubeResourceClaim>(`${path}/status`, patch));
}
