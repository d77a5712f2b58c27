import { matches } from "../../core/model/labels.ts";
import type { OpenClaim } from "../../core/model/specs.ts";
import type { Lookup } from "../cache/catalog.ts";
import type { Claim } from "./claim.ts";
import { type StorageClass, whereToProvision } from "./provisioning.ts";
import { isKeptFor, VOLUMES, type Volume } from "./volume.ts";

/** The ways in which an unbound `WaitForFirstConsumer` claim can get a volume. */
export function openClaim(claim: Claim, storageClass: StorageClass, lookup: Lookup): OpenClaim {
  // Once a node is selected, a volume is being made.
  const existing = claim.selectedNode === undefined ? candidates(claim, lookup) : [];
  return {
    key: claim.key,
    volumes: existing.map(({ name, affinity }) => ({ name, reach: affinity })),
    ...whereToProvision(claim, storageClass, lookup),
    shareable: claim.shareable,
  };
}

export function smallestFirst(a: { size: bigint }, b: { size: bigint }): number {
  return Number(a.size - b.size);
}

function candidates(claim: Claim, lookup: Lookup): Volume[] {
  const kept = lookup
    .all(VOLUMES, claim.key)
    .find((volume) => isKeptFor(volume, claim) && holds(volume, claim));
  if (kept) return [kept];
  return lookup
    .all(VOLUMES, claim.className)
    .filter((volume) => volume.available && holds(volume, claim) && suits(volume, claim))
    .sort(smallestFirst);
}

function holds(volume: Volume, claim: Claim): boolean {
  return (
    !volume.terminating &&
    volume.size >= claim.size &&
    volume.className === claim.className &&
    volume.attributesClass === claim.attributesClass &&
    volume.volumeMode === claim.volumeMode
  );
}

/** Kubernetes does not ask this of a volume that is kept for the claim. */
function suits({ labels, accessModes }: Volume, claim: Claim): boolean {
  return matches(claim.selector, labels) && claim.accessModes.every((mode) => accessModes.includes(mode));
}
