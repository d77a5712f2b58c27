import { createHash } from "node:crypto";
import type { Lookup } from "./cache/catalog.ts";
import { NAMESPACES } from "./pods/pod-rules.ts";

/** Few enough to keep a lease's id within the 63 characters of a label. */
const DIGITS = 12;

/**
 * Names this Berth among all that share a provider, by what outlives its database. `kube-system` cannot be deleted,
 * so its UID stands for the cluster, and two Berths in one cluster must have different scheduler names.
 */
export function installationOf(lookup: Lookup, [schedulerName]: readonly string[]): string | undefined {
  const cluster = lookup.get(NAMESPACES, "", "kube-system")?.uid;
  return cluster && createHash("sha256").update(`${cluster}/${schedulerName}`).digest("hex").slice(0, DIGITS);
}
