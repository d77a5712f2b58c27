import { SetMap } from "../../core/base/collections.ts";
import type { ClusterEvent, ResourceClaim } from "../../engine/ports/cluster.ts";

/**
 * The real scheduler reserves a pod's claims a moment before it binds the pod. The engine would take that for a leak,
 * and stop the pod's gang. So a shadow sees no claim reserved for a pod of its own until that pod is bound.
 */
export class LateClaims {
  readonly #report: (event: ClusterEvent) => void;
  readonly #byUid = new Map<string, ResourceClaim>();
  readonly #byUser = new SetMap<string, ResourceClaim>();
  readonly #unbound = new Set<string>();

  constructor(report: (event: ClusterEvent) => void) {
    this.#report = report;
  }

  observe(uid: string, claim: ResourceClaim | undefined): void {
    const before = this.#byUid.get(uid);
    if (before) for (const user of before.users) this.#byUser.delete(user, before);
    if (claim) for (const user of claim.users) this.#byUser.add(user, claim);
    if (claim) this.#byUid.set(uid, claim);
    else this.#byUid.delete(uid);
    this.#report({ type: "resourceClaim", uid, claim: claim && this.#shown(claim) });
  }

  setUnbound(pod: string, unbound: boolean): void {
    if (this.#unbound.has(pod) === unbound) return;
    if (unbound) this.#unbound.add(pod);
    else this.#unbound.delete(pod);
    for (const claim of this.#byUser.get(pod))
      this.#report({ type: "resourceClaim", uid: claim.uid, claim: this.#shown(claim) });
  }

  #shown(claim: ResourceClaim): ResourceClaim {
    const { uid, namespace, name, version } = claim;
    const users = claim.users.filter((user) => !this.#unbound.has(user));
    if (users.length === claim.users.length) return claim;
    return users.length > 0 ? { ...claim, users } : { uid, namespace, name, version, users };
  }
}
