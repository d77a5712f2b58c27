import type { KubernetesObject, V1Pod } from "@kubernetes/client-node";
import type { AnySource, Lookup } from "./cache/catalog.ts";
import { BUILT_IN_KINDS } from "./kinds/table.ts";
import type { KubePod, Metadata } from "./objects/wire.ts";
import { translatePod, trimPod } from "./pods/pod.ts";
import { sourceOf } from "./workloads/owners.ts";

/** An object in the cluster, and the collection that it is in. */
export type Known = readonly [AnySource, { metadata: Metadata }];

type Manifest = KubernetesObject & { spec?: object; status?: object };

/** As the API server would return it. Its UID is its name. */
export function stored<T extends Manifest>(manifest: T): T & { metadata: Metadata } {
  const name = manifest.metadata!.name!;
  return {
    ...manifest,
    metadata: { namespace: "default", uid: name, resourceVersion: "1", ...manifest.metadata, name },
  };
}

export function ownedBy<T extends Manifest>({ apiVersion, kind, metadata }: Manifest, manifest: T): T {
  const ownerReferences = [{ apiVersion, kind, name: metadata!.name, uid: metadata!.name, controller: true }];
  return { ...manifest, metadata: { ...manifest.metadata, ownerReferences } };
}

export function asOwner(manifest: Manifest): Known {
  return [sourceOf(BUILT_IN_KINDS, BUILT_IN_KINDS.of(manifest)), stored(manifest)];
}

/** One of Berth's pods as the engine sees it, in a cluster that holds these other objects. */
export function translated(pod: V1Pod, ...others: Known[]) {
  const all = (source: AnySource, name?: string) =>
    others
      .filter(
        ([from, { metadata }]) => from.path === source.path && (name === undefined || metadata.name === name),
      )
      .map(([, object]) => source.keep(object as never));
  const lookup = {
    all: (source) => all(source),
    get: (source, _namespace, name) => all(source, name)[0],
    owner: (_namespace, reference) => {
      const kind = BUILT_IN_KINDS.of(reference);
      return kind && all(sourceOf(BUILT_IN_KINDS, kind), reference.name)[0];
    },
  } as Lookup;
  return translatePod(trimPod(stored(pod) as KubePod), true, lookup);
}
