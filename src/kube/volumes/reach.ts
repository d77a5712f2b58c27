import type { V1PersistentVolume } from "@kubernetes/client-node";
import type { Labels, Requirement } from "../../core/model/labels.ts";
import type { NodeChoice } from "../../core/model/node-terms.ts";
import { nodeChoice } from "../objects/selectors.ts";
import type { Stored } from "../objects/wire.ts";
import { migrationOf } from "./in-tree.ts";

const ZONE = "topology.kubernetes.io/zone";
const REGION = "topology.kubernetes.io/region";
const OLD_ZONE = "failure-domain.beta.kubernetes.io/zone";
const OLD_REGION = "failure-domain.beta.kubernetes.io/region";

const PLACE_LABELS = [ZONE, REGION, OLD_ZONE, OLD_REGION];
const SUCCESSORS: Labels = { [OLD_ZONE]: ZONE, [OLD_REGION]: REGION };

const oneOf = (key: string, values: readonly string[]): Requirement => ({ key, operator: "In", values });
const without = (key: string): Requirement => ({ key, operator: "DoesNotExist", values: [] });

/** The nodes that a volume's affinity allows. For a migrated disk, that is as its CSI driver reads it. */
export function affinityOf({
  metadata: { labels = {} },
  spec = {},
}: Stored<V1PersistentVolume>): NodeChoice[] {
  const stated = spec.nodeAffinity?.required ? [nodeChoice(spec.nodeAffinity.required)] : [];
  const zoneKey = migrationOf(spec)?.zoneKey;
  if (!zoneKey) return stated;

  const renames = new Map([
    [ZONE, zoneKey],
    [OLD_ZONE, zoneKey],
    [OLD_REGION, REGION],
  ]);
  const rename = (part: Requirement): Requirement => ({ ...part, key: renames.get(part.key) ?? part.key });
  const renamed = stated.map((terms) => terms.map((term) => ({ ...term, labels: term.labels.map(rename) })));
  const zoned = renamed.flat().some((term) => term.labels.some(({ key }) => key === zoneKey));
  const zones = placesIn(labels[ZONE] ?? labels[OLD_ZONE]);
  return zoned || !zones ? renamed : [...renamed, [{ labels: [oneOf(zoneKey, zones)] }]];
}

/** The nodes that a volume's zone and region labels allow. A node with no such label at all is allowed. */
export function zonesOf(labels: Labels): NodeChoice[] {
  return PLACE_LABELS.flatMap((key) => {
    const places = placesIn(labels[key]);
    if (!places) return [];
    const terms = [{ labels: [oneOf(key, places)] }, { labels: PLACE_LABELS.map(without) }];
    const successor = SUCCESSORS[key];
    if (successor) terms.push({ labels: [without(key), oneOf(successor, places)] });
    return [terms];
  });
}

/** A replicated disk lists its zones as `a__b`. Kubernetes ignores a list with a gap in it. */
function placesIn(label: string | undefined): string[] | undefined {
  const places = label?.split("__");
  return places?.includes("") ? undefined : places;
}
