import { SetMap } from "../core/base/collections.ts";
import { IMPLIED_CLAIM } from "../core/model/devices.ts";
import type { ClaimWrite, ClusterEvent, ClusterPod, ResourceClaim } from "../engine/ports/cluster.ts";

type Report = (event: ClusterEvent) => void;

/** The API server's ResourceClaims and their controller. Like the real ones, they never ask whether a device is free. */
export class MemoryClaims {
  /** By UID. */
  readonly all = new Map<string, ResourceClaim>();
  /** The UIDs of those that pods share, which outlast them. */
  readonly shared = new Set<string>();
  /** By a pod's UID: the claims that it names, and those of them that go with it. */
  readonly #named = new SetMap<string, string>();
  readonly #owned = new SetMap<string, string>();
  readonly #report: Report;
  #version = 0;

  constructor(report: Report) {
    this.#report = report;
  }

  put(claim: Omit<ResourceClaim, "version">): void {
    // A spread that adds a field would give each object a hidden class of its own, at several times its size.
    const stored = Object.assign({}, claim, { version: `${++this.#version}` });
    this.all.set(claim.uid, stored);
    this.#report({ type: "resourceClaim", uid: claim.uid, claim: stored });
  }

  remove(uid: string): void {
    if (this.all.delete(uid)) this.#report({ type: "resourceClaim", uid, claim: undefined });
  }

  /** Makes the claims of a new pod that do not exist yet, and gives all of them. */
  makeFor(pod: ClusterPod): ClusterPod["resourceClaims"] {
    return (
      pod.role.claims &&
      new Map(pod.role.claims.map(({ name, shared }) => [name, this.make(pod, name, shared)]))
    );
  }

  /** Returns its UID. */
  make(pod: ClusterPod, name = IMPLIED_CLAIM, shared?: string): string {
    const uid = shared ?? `${pod.uid}-${name || this.#version}`;
    if (!this.all.has(uid)) this.put({ uid, namespace: pod.namespace, name: uid, users: [] });
    this.#named.add(pod.uid, uid);
    if (shared === undefined) this.#owned.add(pod.uid, uid);
    else this.shared.add(uid);
    return uid;
  }

  /** False if the claim has changed or gone. */
  write({ claim, allocation, pods }: ClaimWrite, node: string): boolean {
    const stored = this.all.get(claim?.uid ?? "");
    if (!stored || stored.version !== claim?.version) return false;
    const { devices, reach, shared } = allocation;
    const fresh = { allocation: { devices, reach, shared }, node: reach ? undefined : node };
    const users = [...new Set([...stored.users, ...pods.map(({ uid }) => uid)])];
    this.put({ ...stored, ...(stored.allocation ? {} : fresh), users });
    return true;
  }

  /** Takes the pod off its claims, and deallocates those that it was the last to have. */
  release(podUid: string): void {
    for (const uid of this.#named.get(podUid)) this.drop(uid, podUid);
  }

  /** The same for one claim. Its version changes whether or not it listed the pod. */
  drop(uid: string, podUid: string): void {
    const claim = this.all.get(uid);
    if (!claim) return;
    const { namespace, name } = claim;
    const users = claim.users.filter((user) => user !== podUid);
    this.put(
      users.length === 0 && claim.users.length > 0 ? { uid, namespace, name, users } : { ...claim, users },
    );
  }

  /** What the controller does once a pod has ended or gone. */
  collect(podUid: string): void {
    this.release(podUid);
    for (const uid of [...this.#owned.get(podUid)]) {
      this.remove(uid);
      this.#owned.delete(podUid, uid);
    }
    for (const uid of [...this.#named.get(podUid)]) this.#named.delete(podUid, uid);
  }
}
