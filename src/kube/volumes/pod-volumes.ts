import type { NodeChoice } from "../../core/model/node-terms.ts";
import { type Wait, waitFor } from "../../core/model/reasons.ts";
import type { Attachment, Lock, OneNodeVolume, OpenClaim, Volumes } from "../../core/model/specs.ts";
import type { Lookup } from "../cache/catalog.ts";
import type { KubePod } from "../objects/wire.ts";
import { CLAIMS, type Claim, isShareable } from "./claim.ts";
import { diskLocks, driverFor, migratedAttachment } from "./in-tree.ts";
import { openClaim, smallestFirst } from "./open-claim.ts";
import { CLASSES, DRIVERS } from "./provisioning.ts";
import { VOLUMES } from "./volume.ts";

/** What a pod's volumes mean for its placement. */
export interface VolumeRules {
  readonly reach: readonly NodeChoice[];
  /** The CSI drivers that its node must have. */
  readonly drivers?: readonly string[];
  readonly disks: readonly Lock[];
  readonly volumes: Volumes | undefined;
  readonly gate: Wait | undefined;
}

/** A claim that a pod names. */
interface Mount {
  readonly name: string;
  readonly ephemeral: boolean;
  readonly claim: Claim | undefined;
}

/** What one claim asks of a pod's node, or why no node will do yet. */
interface Need {
  readonly reach?: readonly NodeChoice[];
  readonly open?: OpenClaim;
  readonly fault?: string;
}

const NO_RULES: VolumeRules = { reach: [], disks: [], volumes: undefined, gate: undefined };

export function volumeRules(pod: KubePod, lookup: Lookup): VolumeRules {
  const { volumes: stated, nodeName } = pod.spec;
  if (!stated?.length) return NO_RULES;
  const mounts = mountsOf(pod, lookup);
  const claims = mounts.flatMap(({ claim }) => claim ?? []);
  const needs = nodeName ? [] : mounts.map((mount) => ({ ...mount, ...needOf(mount, pod, lookup) }));
  const disks = stated.flatMap(diskLocks);
  const written = new Set(disks.flatMap(({ name, shared }) => (shared ? [] : `disk ${name}`)));

  const volumes: Volumes = {
    attachments: [
      ...stated.flatMap((volume) => migratedAttachment(volume) ?? []),
      ...claims.flatMap((claim) => attachmentOf(claim, lookup) ?? []),
    ],
    exclusive: claims
      .filter(({ accessModes }) => accessModes.includes("ReadWriteOncePod"))
      .map(({ key }) => key),
    oneNode: [
      ...Array.from(written, (key) => ({ key, attached: false })),
      ...claims.flatMap((claim) => oneNodeOf(claim, lookup)),
    ],
    open: needs.flatMap(({ open }) => open ?? []),
  };
  const drivers = [...new Set(volumes.attachments.map(({ driver }) => driver))]
    .filter((driver) => lookup.get(DRIVERS, "", driver)?.required)
    .sort();
  const faulty = needs.find(({ fault }) => fault);
  return {
    reach: needs.flatMap(({ reach }) => reach ?? []),
    drivers: drivers.length > 0 ? drivers : undefined,
    disks,
    volumes: Object.values(volumes).some((list) => list.length > 0) ? volumes : undefined,
    gate: faulty && waitFor("VolumeNotReady", `PersistentVolumeClaim ${faulty.name} ${faulty.fault}.`),
  };
}

/** Each claim once. The smallest come first, and so have first pick of the existing volumes. */
function mountsOf({ metadata, spec }: KubePod, lookup: Lookup): Mount[] {
  const mounts = new Map<string, Mount>();
  for (const volume of spec.volumes ?? []) {
    const ephemeral = volume.ephemeral !== undefined;
    const name = ephemeral ? `${metadata.name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
    if (name) mounts.set(name, { name, ephemeral, claim: lookup.get(CLAIMS, metadata.namespace, name) });
  }
  const missing = { size: 0n };
  return [...mounts.values()].sort((a, b) => smallestFirst(a.claim ?? missing, b.claim ?? missing));
}

function needOf({ claim, ephemeral }: Mount, { metadata }: KubePod, lookup: Lookup): Need {
  if (!claim) return { fault: ephemeral ? "has not been made for the pod yet" : "does not exist" };
  if (ephemeral && claim.controllerUid !== metadata.uid) return { fault: "was not made for this pod" };
  switch (claim.state) {
    case "terminating":
      return { fault: "is being deleted" };
    case "lost":
      return { fault: `has lost its volume ${claim.volume}` };
    case "bound":
      return boundNeed(claim, ephemeral, lookup);
    case "unbound":
      return unboundNeed(claim, lookup);
  }
}

function boundNeed(
  { key, volume: name, shareable }: Claim & { state: "bound" },
  ephemeral: boolean,
  lookup: Lookup,
): Need {
  const volume = lookup.get(VOLUMES, "", name);
  // kube-scheduler does not read the zone labels of an ephemeral volume.
  if (volume) return { reach: ephemeral ? volume.affinity : [...volume.affinity, ...volume.zones] };
  // A new volume can be seen after its claim. Until then the claim stays open, so a starting gang waits for it.
  return {
    open: { key, volumes: [], provision: undefined, shareable },
    fault: `is bound to volume ${name}, which does not exist`,
  };
}

function unboundNeed(claim: Claim, lookup: Lookup): Need {
  const { volume, className } = claim;
  if (volume) return { fault: `is not yet bound to its volume ${volume}` };
  const storageClass = lookup.get(CLASSES, "", className);
  if (storageClass?.waitsForPod) return { open: openClaim(claim, storageClass, lookup) };
  const misnamed = className !== "" && !storageClass;
  return { fault: misnamed ? `is not bound, and there is no StorageClass ${className}` : "is not bound yet" };
}

/** As in Kubernetes, the volume's access modes decide, and not those that its claim asked for. */
function oneNodeOf({ key, state, volume: name }: Claim, lookup: Lookup): OneNodeVolume[] {
  const volume = state === "bound" ? lookup.get(VOLUMES, "", name) : undefined;
  if (!volume || isShareable(volume.accessModes)) return [];
  const driver = volume.attachment?.driver;
  return [{ key, attached: driver !== undefined && (lookup.get(DRIVERS, "", driver)?.attaches ?? true) }];
}

/** A claim with no volume yet counts against the driver that would make one. */
function attachmentOf({ key, volume: name, className }: Claim, lookup: Lookup): Attachment | undefined {
  const volume = name && lookup.get(VOLUMES, "", name);
  if (volume) return volume.attachment;
  const provisioner = lookup.get(CLASSES, "", className)?.provisioner;
  return provisioner ? { driver: driverFor(provisioner), id: `claim ${key}` } : undefined;
}
