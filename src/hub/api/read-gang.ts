import { alternativesOf, gangsIn } from "../../kube/manifests/manifest.ts";
import type { ReadGang } from "./sources.ts";

/** A manifest that Berth cannot read, or that makes several gangs, is left for its cluster to judge. */
export const readGang: ReadGang = (manifest) => {
  try {
    const [gang, ...more] = gangsIn(JSON.stringify(manifest));
    return gang && more.length === 0
      ? { shapes: alternativesOf(gang), timeLimitMs: gang.timeLimitMs }
      : undefined;
  } catch {
    return undefined;
  }
};
