import { add, excess, FLAVOR, plainOf, type Sums } from "./amounts.ts";
import type { Evidence } from "./evidence.ts";
import { demandOf, type Room, take } from "./packing.ts";
import type { Run } from "./run.ts";
import { lineageOf, minRunTimeOf, tenantOf } from "./tenants.ts";

/** The rooms with what is plainly borrowed given back, if the run is plainly within its tenant's guarantee. */
export function collectable(
  evidence: Evidence,
  run: Run,
  rooms: ReadonlyMap<string, Room>,
): Map<string, Room> | undefined {
  if (!isEntitled(evidence, run)) return undefined;
  const freed = new Map(Array.from(rooms, ([name, room]) => [name, { ...room, free: { ...room.free } }]));
  const flavor = Object.keys(tenantOf(evidence, run).guaranteed)[0]?.split("@")[1];
  for (const other of evidence.witness.present) {
    if (!isBorrower(evidence, other, run) || tenantOf(evidence, other).name === tenantOf(evidence, run).name)
      continue;
    for (const pod of other.running) {
      const room = freed.get(pod.stay?.node ?? "");
      if (room?.usable && (flavor === undefined || room.labels[FLAVOR] === flavor)) take(room, pod, -1);
    }
  }
  return freed;
}

function isEntitled(evidence: Evidence, run: Run): boolean {
  const { witness, books, settings } = evidence;
  const tenant = tenantOf(evidence, run);
  const { namespaces } = tenant;
  const guaranteed = Object.fromEntries(
    Object.entries(tenant.guaranteed).map(([name, amount]) => [plainOf(name), amount]),
  );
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
    [...evidence.lineages.values()].flat().some(({ assured }) => assured.includes(resource));
  if (!wanted.some((resource) => resource in guaranteed) || wanted.some(isOthers)) return false;
  // What its tenant's other runs wait for may be ahead of it in the guarantee.
  const used: Sums = {};
  for (const other of witness.runs) {
    const recent = witness.present.has(other) || other.changedAt > witness.now() - evidence.settleMs;
    if (recent && namespaces.includes(other.job.namespace))
      for (const { pods, spares = 0 } of other.specs)
        for (const { requests } of pods) add(used, requests, 1 + spares / pods.length);
  }
  return !excess(used, guaranteed);
}

/** It has none of what is guaranteed to a tenant that is above it and not above the taker, and nothing shields it. */
function isBorrower(evidence: Evidence, run: Run, taker: Run): boolean {
  const apart = lineageOf(evidence, run).filter(
    ({ namespaces }, level) => level === 0 || !namespaces.includes(taker.job.namespace),
  );
  const settled = run.changedAt + minRunTimeOf(evidence, run) <= evidence.witness.now() - evidence.settleMs;
  return (
    settled &&
    run.job.hold === undefined &&
    !apart.some(({ assured }) => assured.some((resource) => run.used[resource]))
  );
}
