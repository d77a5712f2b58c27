import { z } from "zod";
import type { Labels } from "../../core/model/labels.ts";
import type { Granted } from "../../engine/ports/cluster.ts";
import type { Grant } from "../../engine/ports/outside.ts";
import { BRIEFED } from "../marks/coordination.ts";
import { LONGEST_MARK } from "../objects/marks.ts";

// A binding records on the pod which leases it runs under, for a Berth that has lost its database.

/** An id goes into a provider's URL, so it must not pass for a path. */
const Leases = z.array(
  z.object({ pool: z.string(), id: z.string().regex(/^\w[\w-]*$/), count: z.int32().min(1) }),
);

/** The newest of the providers' leases, as many as a mark has room for. Earlier pods have been told of the others. */
export function leaseAnnotation(grants: readonly Grant[]): Labels {
  const leases = grants.flatMap(({ pool, lease: id, count }) => (id ? { pool, id, count } : []));
  let kept = 0;
  while (kept < leases.length && JSON.stringify(leases.slice(-kept - 1)).length <= LONGEST_MARK) kept++;
  return kept > 0 ? { [BRIEFED.leases]: JSON.stringify(leases.slice(-kept)) } : {};
}

/** What a bound pod was told of its pools. Whatever has been garbled since counts as not said. */
export function readGranted(annotations: Labels = {}): Granted | undefined {
  const pools = annotations[BRIEFED.backend]?.split(",");
  if (!pools) return undefined;
  try {
    return { pools, leases: Leases.parse(JSON.parse(annotations[BRIEFED.leases] ?? "[]")) };
  } catch {
    return { pools, leases: [] };
  }
}
