import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { backoff } from "../../engine/ports/clock.ts";
import type { KubeClient } from "../client/client.ts";
import { attempt, isGone } from "../client/writes.ts";
import { claimsPath } from "./api.ts";

export interface ClaimAddress {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
}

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
      const deletion = this.#client.delete(`${claimsPath(namespace)}/${name}`, { preconditions: { uid } });
      const outcome = await attempt(deletion, isGone);
      if (outcome.result === "done") break;
      this.#warn(`cannot delete ResourceClaim ${namespace}/${name}, and will keep trying: ${outcome.cause}`);
      await sleep(backoff(tries, SECOND, MINUTE), undefined, { signal }).catch(() => {});
    }
    this.#underWay.delete(uid);
  }
}
