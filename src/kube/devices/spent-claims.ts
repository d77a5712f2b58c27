import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { backoff } from "../../engine/ports/clock.ts";
import type { KubeClient } from "../client/client.ts";
import { attempt, isGone } from "../client/writes.ts";
import { controllerOf } from "../kinds/kind.ts";
import { type ClaimAddress, claimsPath, type KubeResourceClaim } from "./api.ts";
import { removeUser } from "./release.ts";

/**
 * Deletes the implied claims of pods that have ended or gone. Kubernetes 1.34 leaves such a claim to the garbage
 * collector, and a Job keeps its finished pods.
 */
export class SpentClaims {
  readonly #client: KubeClient;
  readonly #warn: (message: string) => void;
  readonly #signal: AbortSignal;
  /** By UID. */
  readonly #underWay = new Set<string>();

  constructor(client: KubeClient, warn: (message: string) => void, signal: AbortSignal) {
    this.#client = client;
    this.#warn = warn;
    this.#signal = AbortSignal.any([signal, client.closed]);
  }

  async delete({ uid, namespace, name }: ClaimAddress): Promise<void> {
    const signal = this.#signal;
    if (this.#client.readOnly || this.#underWay.has(uid)) return;
    this.#underWay.add(uid);
    for (let tries = 1; !signal.aborted; tries++) {
      const outcome = await attempt(this.#free(`${claimsPath(namespace)}/${name}`, uid), isGone);
      if (outcome.result === "done") break;
      this.#warn(`cannot delete ResourceClaim ${namespace}/${name}, and will keep trying: ${outcome.cause}`);
      await sleep(backoff(tries, SECOND, MINUTE), undefined, { signal }).catch(() => {});
    }
    this.#underWay.delete(uid);
  }

  /** If the controller sees the deletion before it sees the pod end, it keeps the allocation and never looks again. */
  async #free(path: string, uid: string): Promise<void> {
    const claim = await this.#client.get<KubeResourceClaim>(path);
    if (claim.metadata.uid !== uid) return;
    await removeUser(this.#client, path, claim, controllerOf(claim)?.uid ?? "");
    if (!claim.metadata.deletionTimestamp) await this.#client.delete(path, { preconditions: { uid } });
  }
}
