import { setTimeout as sleep } from "node:timers/promises";
import type { ResourceV1ResourceClaim, V1Pod } from "@kubernetes/client-node";
import { RESOURCE_CLAIMS } from "../../test/support/devices.ts";
import type { DeviceWitness } from "./device-witness.ts";
import { type Admin, feed, type Observer } from "./feed.ts";
import type { Witness } from "./witness.ts";
import { PODS } from "./workload.ts";

/** Shows the witnesses the cluster until the signal is aborted. */
export async function inform(
  witness: Witness,
  deviceWitness: DeviceWitness,
  admin: Admin,
  signal: AbortSignal,
): Promise<void> {
  const pods: Observer<V1Pod> = {
    // Old and new states are never mixed, or a pod that has ended would seem to share room with its successor.
    relist: () => witness.pods.clear(),
    see(pod, revision) {
      witness.see(pod, Date.now());
      deviceWitness.seePod(pod, revision);
    },
    forget: (uid) => witness.forget(uid, Date.now()),
  };
  const claims: Observer<ResourceV1ResourceClaim> = {
    relist: (revision) => deviceWitness.relist(revision),
    see: (claim, revision) => deviceWitness.seeClaim(claim, revision),
    forget: (uid, revision) => deviceWitness.forgetClaim(uid, revision),
    lose: () => deviceWitness.loseSight(),
  };
  const keepTime = async (): Promise<void> => {
    while (await sleep(500, true, { signal }).catch(() => false)) deviceWitness.tick(Date.now());
  };
  await Promise.all([
    feed(PODS, pods, admin, signal),
    feed(RESOURCE_CLAIMS, claims, admin, signal),
    keepTime(),
  ]);
}
