import { add, excess, type Sums } from "./amounts.ts";
import { type Evidence, tenantOf } from "./evidence.ts";
import { demandOf, type Room, take } from "./packing.ts";
import type { Run } from "./run.ts";

/** The rooms with what is plainly borrowed given back, if the run is plainly within its tenant's guarantee. */
export function collectable(
  evidence: Evidence,
  run: Run,
  rooms: ReadonlyMap<string, Room>,
): Map<string, Room> | undefined {
  if (!isEntitled(evidence, run)) return undefined;
  const freed = new Map(Array.from(rooms, ([name, room]) => [name, { ...room, free: { ...room.free } }]));
  for (const other of evidence.witness.present) {
    if (!isBorrower(evidence, other) || tenantOf(evidence, other).name === tenantOf(evidence, run).name)
      continue;
    for (const pod of other.running) {
      const room = freed.get(pod.stay?.node ?? "");
      if (room?.usable) take(room, pod, -1);
    }
  }
  return freed;
}

function isEntitled(evidence: Evidence, run: Run): boolean {
  const { witness, books, settings } = evidence;
  const { namespaces, guaranteed } = tenantOf(evidence, run);
  const { preemptible, pools, hold } = run.job;
  const record = books.entryOf(run)?.record;
  const barred = (record?.backoff?.noPreemptionUntil ?? -Infinity) > witness.now() - evidence.settleMs;
  if (settings.victims === "none" || barred || preemptible || pools || hold || run.running.size > 0)
    return false;
  const demand = demandOf(run, run.next());
  const wanted = Object.keys(demand).filter((resource) => demand[resource]);
  const isOthers = (resource: string): boolean =>
    resource.includes("/") &&
    !(resource in guaranteed) &&
    (settings.sharing?.tenants.some((tenant) => resource in tenant.guaranteed) ?? false);
  if (!wanted.some((resource) => resource in guaranteed) || wanted.some(isOthers)) return false;
  // What its tenant's other runs wait for may be ahead of it in the guarantee.
  const used: Sums = {};
  for (const other of witness.runs) {
    const recent = witness.present.has(other) || other.changedAt > witness.now() - evidence.settleMs;
    if (recent && namespaces.includes(other.job.namespace))
      for (const { pods } of other.specs) for (const { requests } of pods) add(used, requests);
  }
  return !excess(used, guaranteed);
}

/** It has none of what its tenant is guaranteed, and no hold shields it. */
function isBorrower(evidence: Evidence, run: Run): boolean {
  const { guaranteed } = tenantOf(evidence, run);
  const settled = run.changedAt <= evidence.witness.now() - evidence.settleMs;
  return (
    settled && run.job.hold === undefined && !Object.keys(guaranteed).some((resource) => run.used[resource])
  );
}
