import type { Lookup } from "../cache/catalog.ts";
import { controllerOf } from "../kinds/kind.ts";
import type { KubePod } from "../objects/wire.ts";
import { CLAIMS } from "../volumes/claim.ts";
import { diskLocks } from "../volumes/in-tree.ts";

/** Whether the pod must be known to have stopped before another takes its name or its volumes. */
export function isUnique(pod: KubePod, lookup: Lookup): boolean {
  const { metadata, spec } = pod;
  if (controllerOf(pod)?.kind === "StatefulSet") return true;
  return (spec.volumes ?? []).some((volume) => {
    const name = volume.ephemeral
      ? `${metadata.name}-${volume.name}`
      : volume.persistentVolumeClaim?.claimName;
    if (name === undefined) return diskLocks(volume).length > 0;
    const modes = lookup.get(CLAIMS, metadata.namespace, name)?.accessModes;
    return modes?.some((mode) => mode.startsWith("ReadWriteOnce")) ?? true;
  });
}
