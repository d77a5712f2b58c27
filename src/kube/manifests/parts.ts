import type { Marks } from "../../engine/ports/cluster.ts";
import { podOf } from "../admission/template.ts";
import type { AnySource, Lookup } from "../cache/catalog.ts";
import type { PodSetTemplate } from "../kinds/kind.ts";
import type { KubePod } from "../objects/wire.ts";
import { type TranslatedPod, translatePod } from "../pods/pod.ts";
import type { StatedClaim } from "../pods/stated-claims.ts";
import type { Owner } from "../workloads/owners.ts";
import { statedClaim } from "./claims.ts";
import { type Manifest, subjectOf } from "./documents.ts";
import type { StatedWorkload } from "./workloads.ts";

/** One pod set of a file's workload. */
export interface Part {
  readonly workload: StatedWorkload;
  readonly set: PodSetTemplate;
  readonly stated: KubePod;
  /** As the scheduler would read it. */
  readonly pod: TranslatedPod;
  readonly marks: Marks;
  readonly isArray: boolean;
  readonly claims: readonly StatedClaim[] | undefined;
}

export function partOf(
  workload: StatedWorkload,
  set: PodSetTemplate,
  all: readonly Manifest[],
  levels?: readonly string[],
): Part {
  const { manifest, owner } = workload;
  const subject = subjectOf(manifest);
  const { metadata, spec } = podOf(
    set,
    owner ?? ({ key: subject } as Owner),
    manifest.metadata.namespace ?? "",
  );
  // A pod that was read back from a cluster has its RuntimeClass's overhead, which is not to be added twice.
  const stated = { metadata, spec: { ...spec, overhead: spec.runtimeClassName ? undefined : spec.overhead } };
  let lacksPodGroup = false;
  const lookup = lookupIn(all, () => {
    lacksPodGroup = true;
  });
  const pod = translatePod(
    stated,
    true,
    { ...lookup, levels },
    { owners: owner ? [owner] : [], workload: owner, podSet: owner && set },
  );
  if (pod.gate?.reason === "InvalidGroup" || pod.gate?.reason === "Unsupported")
    throw new Error(`${subject}: ${pod.gate.message}`);
  const claims = spec.resourceClaims?.map((entry) => statedClaim(entry, manifest.metadata.namespace, all));
  const marks = pod.marks as Marks;
  // In the cluster, a Job that names a PodGroup is that one's gang.
  const isArray = Boolean(marks.independent && owner?.indexed) && !lacksPodGroup;
  return { workload, set, stated, pod, claims, marks, isArray };
}

/** The file stands in for the cluster, as far as gangs go. A PodGroup that it lacks states nothing. */
function lookupIn(manifests: readonly Manifest[], onLack: () => void): Lookup {
  const get = (source: AnySource, _namespace: string, name: string): unknown => {
    if (!source.path.endsWith("/podgroups")) return undefined;
    const named = manifests.filter((it) => it.kind === "PodGroup" && it.metadata.name === name);
    const own = named.find(({ apiVersion }) => source.path.includes(apiVersion));
    if (own) return source.keep(own as never);
    if (named.length > 0) return undefined;
    onLack();
    return { minimum: undefined };
  };
  return { get, all: () => [], owner: () => undefined } as Lookup;
}
