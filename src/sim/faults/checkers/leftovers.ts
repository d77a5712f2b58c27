import type { World } from "../../world.ts";
import type { Evidence } from "./evidence.ts";
import { couldRun } from "./packing.ts";

/** Once nothing more happens: a job that still waits must be one that the cluster cannot hold. */
export function checkNothingStranded(evidence: Evidence): void {
  for (const run of evidence.witness.present) {
    if (couldRun(evidence, run, run.next()))
      evidence.complain("nothing-stranded", `${run.name} could run, but waits`);
  }
}

/** Once every Job and pod is gone. */
export function checkNothingLeft(
  { complain }: Evidence,
  { scheduler, store, outside, cluster }: World,
): void {
  const left = {
    leases: [...outside.providers.values(), store].flatMap(({ leases }) => [...leases.keys()]),
    groups: [...scheduler.groups(), ...store.groups.values()].map(({ name }) => name),
    holds: [...store.reservations.keys()],
    claims: [...cluster.claims.all.values()].flatMap(({ uid, allocation }) =>
      allocation || !cluster.claims.shared.has(uid) ? uid : [],
    ),
    members: [...store.members.keys()],
  };
  for (const [what, names] of Object.entries(left))
    if (names.length > 0) complain("nothing-left", `${what} are left over: ${names}`);
}
