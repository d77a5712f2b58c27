import { unpack } from "../../kube/manifests/documents.ts";
import { alternativesOf, gangsOf } from "../../kube/manifests/manifest.ts";
import type { ReadGang } from "./sources.ts";

/** A manifest that Berth cannot read, or that makes several gangs, is left for its cluster to judge. */
export const readGang: ReadGang = (manifest, claims = []) => {
  try {
    const [gang, ...more] = gangsOf([manifest, ...claims].flatMap(unpack));
    return gang && more.length === 0
      ? { shapes: alternativesOf(gang), timeLimitMs: gang.timeLimitMs }
      : undefined;
  } catch {
    return undefined;
  }
};
